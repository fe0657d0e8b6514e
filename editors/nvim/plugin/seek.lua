if vim.g.loaded_seek then
  return
end
vim.g.loaded_seek = true

if vim.fn.has('nvim-0.10') == 0 then
  vim.notify('seek: Neovim 0.10 or later is needed.', vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command('Seek', function(command)
  require('seek.commands').run(command)
end, {
  desc = 'Work with the seek coding agent',
  nargs = '*',
  range = true,
  bang = true,
  complete = function(lead, line, position)
    return require('seek.commands').complete(lead, line:sub(1, position))
  end,
})

local plugs = 'open toggle ask add diagnostics cancel approve allow deny changes diff reject undo redo '
  .. 'revert restore branch compact distill new resume sessions jobs trust review findings'
for name in plugs:gmatch('%S+') do
  vim.keymap.set('n', ('<Plug>(seek-%s)'):format(name), ('<Cmd>Seek %s<CR>'):format(name))
end
for _, name in ipairs({ 'ask', 'add', 'diagnostics' }) do
  vim.keymap.set('x', ('<Plug>(seek-%s)'):format(name), (':Seek %s<CR>'):format(name), { silent = true })
end
