--- `nvim -l tests/bench.lua NVIM...` streams 20,000 deltas into each of those editors. Each draws to a
--- terminal, while a timer in it notes the longest time between two turns of its main loop.
package.path = vim.fs.dirname(vim.fn.fnamemodify(arg[0], ':p')) .. '/?.lua;' .. package.path
local World = require('world')

local DELTAS, DELTA_LENGTH, LIMIT_MS = 20000, 4, 100

local PROBE = [[
  _G.longest, _G.busiest, _G.deltas = 0, 0, 0
  local handlers, last, used = require('seek.events').notifications, vim.uv.hrtime(), os.clock()
  local handle = handlers['item/delta']
  handlers['item/delta'] = function(params)
    deltas = deltas + 1
    handle(params)
  end
  vim.fn.timer_start(1, function()
    local now = vim.uv.hrtime()
    longest, last = math.max(longest, (now - last) / 1e6), now
    busiest, used = math.max(busiest, (os.clock() - used) * 1e3), os.clock()
  end, { ['repeat'] = -1 })
]]

local function filled(piece)
  return piece:rep(DELTAS * DELTA_LENGTH / #piece + 1):sub(1, DELTAS * DELTA_LENGTH)
end

local SENTENCE = 'The **parser** reads `input`, and [the guide](guide.md) says _why_ it stops there. '
local MARKDOWN =
  filled('## A part\n\n' .. SENTENCE:rep(4) .. '\n\n- one\n- two\n\n```lua\nlocal a = b(1, 2)\n```\n\n')
-- The server joins the chunks that reach it together, so only a paced stream is as many notifications.
local PACE = 0.0005
local CASES = {
  { 'Markdown, paced', { text = MARKDOWN, delay = PACE } },
  { 'Markdown, at once', { text = MARKDOWN } },
  { 'one line, paced', { text = filled(SENTENCE), delay = PACE } },
  { 'reasoning, paced', { text = 'Done.', reasoning = MARKDOWN, delay = PACE } },
}

local function longest_stall(step)
  local w = World.new({ terminal = true })
  w:turn('Warm up', 'Ready.')
  w:lua(PROBE)
  w:turn('Go', vim.tbl_extend('error', step, { chunk_size = DELTA_LENGTH }))
  vim.wait(300) -- For the last redraw.
  assert(w:chat():find(vim.trim(step.text), 1, true), 'the reply is not whole')
  local figures = w:lua('return { deltas, longest, busiest }')
  w:close()
  return unpack(figures)
end

local worst = 0
for _, nvim in ipairs(arg) do
  World.nvim = nvim
  for _, case in ipairs(CASES) do
    local deltas, longest, busiest = longest_stall(case[2])
    worst = math.max(worst, longest)
    local row = '%-8s %-18s %5d notifications, longest stall %4.0f ms (most CPU time %3.0f ms)\n'
    io.stdout:write(row:format(World.version(), case[1], deltas, longest, busiest))
  end
end
vim.cmd.cquit({ count = worst < LIMIT_MS and 0 or 1 })
