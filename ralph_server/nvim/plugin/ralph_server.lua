-- This file runs at every start of Neovim, so it loads no module until one is needed.
if vim.g.loaded_ralph_server then
  return
end
vim.g.loaded_ralph_server = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.api.nvim_create_user_command('Ralph', function()
    vim.notify('Ralph needs Neovim 0.11 or later.', vim.log.levels.ERROR)
  end, { nargs = '*' })
  return
end

-- With no -bar and no file completion, Neovim leaves | " % and # in the line alone.
vim.api.nvim_create_user_command('Ralph', function(call)
  require('ralph_server.commands').run(call.args, call.mods)
end, {
  nargs = '*',
  desc = 'Keep a coding agent working until your checks pass',
  complete = function(lead, line, column)
    return require('ralph_server.completion').complete(lead, line:sub(1, column))
  end,
})

vim.keymap.set('n', '<Plug>(ralph-menu)', '<Cmd>Ralph<CR>', { desc = 'Ralph: menu' })
local MAPPED = 'goal status pause resume steer answer clear log failures diff undo accept lens '
  .. 'runs needs review reject report output plan start verify open apply discard skip recheck '
  .. 'sync'
for name in MAPPED:gmatch('%S+') do
  local keys = ('<Plug>(ralph-%s)'):format(name)
  vim.keymap.set('n', keys, ('<Cmd>Ralph %s<CR>'):format(name), { desc = 'Ralph: ' .. name })
end

local function arrive()
  local options = type(vim.g.ralph_server) == 'table' and vim.g.ralph_server or {}
  local may_be_used = vim.uv.fs_stat('.ralph-server') or vim.uv.fs_stat('.git/worktrees')
  if options.root or options.autostart == 'always' or may_be_used then
    require('ralph_server.arrival').arrive()
  end
end

vim.api.nvim_create_autocmd({ 'VimEnter', 'DirChanged' }, {
  group = vim.api.nvim_create_augroup('ralph_server.arrival', {}),
  callback = vim.schedule_wrap(arrive),
})
if vim.v.vim_did_enter == 1 then
  vim.schedule(arrive) -- A plugin manager loaded this file late.
end
