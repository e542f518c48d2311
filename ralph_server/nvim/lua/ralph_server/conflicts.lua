-- Buffers whose unsaved text and whose file have both changed. They are named until dealt with.
local card = require('ralph_server.card')
local config = require('ralph_server.config')
local notice = require('ralph_server.notice')
local workspace = require('ralph_server.workspace')

local M = {}

local group = vim.api.nvim_create_augroup('ralph_server.conflicts', {})
--- The buffers' names.
---@type table<integer, string>
local open = {}

local function show()
  local lines = {}
  for _, name in vim.spairs(open) do
    table.insert(lines, name .. ' changed on disk. Your unsaved text is kept.')
  end
  vim.list_extend(lines, { '', ':Ralph compare   see both; then :w keeps yours, and :e! drops it' })
  local shown = next(open) and { title = 'Ralph', lines = lines, level = 'Warn' }
  if config.get().cards then
    card.set('conflict', shown)
  elseif shown then
    notice.news(shown)
  end
end

---@param buffer integer
function M.close(buffer)
  if open[buffer] then
    open[buffer] = nil
    vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
    vim.schedule(show)
  end
end

---@param buffer integer
function M.add(buffer)
  if open[buffer] then
    return
  end
  open[buffer] = workspace.name_of(buffer)
  vim.schedule(show)
  vim.api.nvim_create_autocmd({ 'BufWritePost', 'BufReadPost', 'BufUnload' }, {
    group = group,
    buffer = buffer,
    callback = function()
      M.close(buffer)
    end,
  })
end

return M
