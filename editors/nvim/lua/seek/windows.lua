--- Scratch buffers, and the windows that show them.
local api = vim.api

local M = {}

---@param name string
---@return integer
function M.scratch(name)
  for _, buf in ipairs(api.nvim_list_bufs()) do
    if api.nvim_buf_get_name(buf) == name then -- After :bdelete, or from a saved Vim session.
      api.nvim_buf_delete(buf, { force = true })
    end
  end
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].modeline = false -- The model writes this text.
  api.nvim_buf_set_name(buf, name)
  return buf
end

--- The window of this tab page that shows the buffer.
---@param buf? integer
---@return integer?
function M.showing(buf)
  local win = buf and vim.fn.bufwinid(buf) or -1
  return win ~= -1 and win or nil
end

--- Runs `body` as a task when the keys are typed in the buffer.
---@param buf integer
---@param mode string
---@param keys string
---@param desc string
---@param body async fun()
function M.map(buf, mode, keys, desc, body)
  vim.keymap.set(mode, keys, function()
    require('seek.task').run(body)
  end, { buffer = buf, desc = 'seek: ' .. desc, nowait = true })
end

--- Moves from the chat or the prompt to a window for files, if there is one.
function M.leave_chat()
  local candidates = { 0, vim.fn.win_getid(vim.fn.winnr('#')), unpack(api.nvim_tabpage_list_wins(0)) }
  for _, win in ipairs(candidates) do
    if vim.bo[api.nvim_win_get_buf(win)].buftype == '' then
      return api.nvim_set_current_win(win)
    end
  end
end

return M
