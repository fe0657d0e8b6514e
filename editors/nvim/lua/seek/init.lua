local M = {}

--- Optional: the same as setting `vim.g.seek`.
---@param options? seek.Options
function M.setup(options)
  vim.g.seek = vim.tbl_extend('force', vim.g.seek or {}, options or {})
end

--- What the agent is doing, and the session's token counts. Empty until there is a session.
---@return string
function M.statusline()
  return package.loaded['seek.state'] and require('seek.status').line() or ''
end

return M
