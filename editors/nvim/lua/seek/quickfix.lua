--- Quickfix lists that are updated in place, so that they don't push the user's own off the stack.
local M = {}

---@type table<string, integer>
local ids = {}

---@param name string
---@return integer? number Its place on the stack, if it is still there.
local function place(name)
  local number = ids[name] and vim.fn.getqflist({ id = ids[name], nr = 0 }).nr
  return number ~= 0 and number or nil
end

---@param name string
---@return boolean
function M.exists(name)
  return place(name) ~= nil
end

---@param name string
---@param title string
---@param entries table[]
function M.set(name, title, entries)
  if M.exists(name) then
    local index = math.min(vim.fn.getqflist({ id = ids[name], idx = 0 }).idx, #entries)
    vim.fn.setqflist({}, 'r', { id = ids[name], title = title, items = entries, idx = math.max(index, 1) })
  else
    vim.fn.setqflist({}, ' ', { nr = '$', title = title, items = entries })
    ids[name] = vim.fn.getqflist({ id = 0 }).id
  end
end

---@param name string
function M.open(name)
  vim.cmd(('silent %dchistory'):format(assert(place(name))))
  require('seek.windows').leave_chat()
  vim.cmd('botright copen ' .. math.min(math.max(vim.fn.getqflist({ size = 0 }).size, 3), 10))
end

--- The `user_data` of the entry under the cursor, in the quickfix window.
---@return any
function M.data_at_cursor()
  if vim.fn.win_gettype() == 'quickfix' then
    return (vim.fn.getqflist()[vim.fn.line('.')] or {}).user_data
  end
end

return M
