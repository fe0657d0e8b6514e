--- A review's findings, as diagnostics and in the quickfix list.
local paths = require('seek.paths')
local quickfix = require('seek.quickfix')

local M = {}

M.namespace = vim.api.nvim_create_namespace('seek.findings')

local SEVERITIES = { blocker = 'ERROR', high = 'ERROR', medium = 'WARN', low = 'INFO', nit = 'HINT' }

function M.clear()
  vim.diagnostic.reset(M.namespace)
end

---@param review seek.Item
function M.show(review)
  M.clear()
  local by_buffer, entries = vim.defaulttable(), {}
  for _, finding in
    ipairs(review.findings --[=[@as seek.Finding[]]=])
  do
    local buf, severity = vim.fn.bufadd(paths.absolute(finding.file)), SEVERITIES[finding.severity] or 'WARN'
    table.insert(by_buffer[buf], {
      lnum = (finding.line or 1) - 1,
      col = 0,
      severity = vim.diagnostic.severity[severity],
      source = 'seek',
      code = finding.category,
      message = table.concat({ finding.title, finding.detail, finding.suggestion }, '\n'),
    })
    local kind = severity == 'HINT' and 'N' or severity:sub(1, 1)
    entries[#entries + 1] = { bufnr = buf, lnum = finding.line or 1, type = kind, text = finding.title }
  end
  for buf, diagnostics in pairs(by_buffer) do
    vim.diagnostic.set(M.namespace, buf, diagnostics)
  end
  quickfix.set('findings', 'seek: review', entries)
end

---@param review seek.Item
function M.open(review)
  M.show(review)
  quickfix.open('findings')
end

return M
