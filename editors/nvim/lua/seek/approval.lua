--- Approvals wait in the chat until the user turns to them. A picker that opened by itself would take
--- keys that were meant for something else.
local chat = require('seek.chat')
local state = require('seek.state')
local task = require('seek.task')

local M = {}

---@class seek.Waiting
---@field request seek.ApprovalRequest
---@field answer fun(answer: table)

---@type seek.Waiting[] Only the first is shown.
local queue = {}

local function show_first()
  state.asking = queue[1] ~= nil
  state.changed()
  chat.hint()
  chat.transcript():remove('approval')
  if queue[1] then
    chat.transcript():put({ id = 'approval', type = 'approval', request = queue[1].request })
    chat.transcript():reveal('approval')
    if not chat.is_visible() then
      task.mention('Waiting for :Seek approve. ' .. queue[1].request.summary, vim.log.levels.WARN)
    end
    state.announce('SeekApproval', queue[1].request)
  end
end

---@param waiting seek.Waiting
---@param answer table
---@return boolean was_waiting
local function settle(waiting, answer)
  for index, each in ipairs(queue) do
    if each == waiting then
      table.remove(queue, index)
      waiting.answer(answer)
      if index == 1 then
        show_first()
      end
      return true
    end
  end
  return false
end

---@async
---@param request seek.ApprovalRequest
---@return table
function M.request(request)
  return task.await(function(done)
    queue[#queue + 1] = { request = request, answer = done }
    if #queue == 1 then
      show_first()
    end
  end)
end

--- Closes the prompts that no longer need an answer: those of an item, or all.
---@param item_id? string
function M.withdraw(item_id)
  for index = #queue, 1, -1 do
    if not item_id or queue[index].request.item_id == item_id then
      settle(queue[index], { decision = 'deny' })
    end
  end
end

---@return seek.Waiting
local function first()
  return queue[1] or task.fail('Nothing is waiting for approval.')
end

---@param decision 'allow'|'allow_always'|'deny'
---@param reason? string
---@param waiting? seek.Waiting
function M.answer(decision, reason, waiting)
  waiting = waiting or first()
  if decision == 'allow_always' and not waiting.request.always then
    task.fail('This can only be allowed once: use :Seek allow')
  end
  if not settle(waiting, { decision = decision, reason = reason ~= '' and reason or nil }) then
    task.fail('That request is no longer waiting.')
  end
end

---@async
function M.choose()
  local waiting = first()
  chat.show()
  chat.transcript():reveal('approval')
  local choices = { { 'allow', 'Allow' }, { 'deny', 'Deny' }, { 'deny', 'Deny, and say why', why = true } }
  if waiting.request.always then
    choices[4] = { 'allow_always', 'Always allow: ' .. table.concat(waiting.request.always, ', ') }
  end
  local choice = task.select(require('seek.text').line(waiting.request.summary, 70), choices, function(each)
    return each[2]
  end)
  M.answer(choice[1], choice.why and task.input('Why? ') or nil, waiting)
end

return M
