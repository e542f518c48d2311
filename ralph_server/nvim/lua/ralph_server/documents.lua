-- The server's view of the buffers: which are attached, and which files the user saves.
local lenses = require('ralph_server.lenses')
local workspace = require('ralph_server.workspace')

local M = {}

local MAX_BYTES = 1024 * 1024

---@param client vim.lsp.Client
---@param buffer integer
local function attach(client, buffer)
  local size = vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer))
  if size <= MAX_BYTES and not vim.bo[buffer].binary then
    vim.lsp.buf_attach_client(buffer, client.id)
    lenses.watch(client, buffer)
  end
end

---@type table<string, integer>
local watched_by = {}

---@param client vim.lsp.Client
---@param folder string
function M.watch(client, folder)
  if watched_by[folder] == client.id then
    return
  end
  watched_by[folder] = client.id
  local group = vim.api.nvim_create_augroup('ralph_server.documents ' .. folder, {})
  vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost' }, {
    group = group,
    -- Later, so that the file type is known, and a buffer that :vimgrep opened is gone again.
    callback = vim.schedule_wrap(function(event)
      local file = workspace.file_of(event.buf)
      if file and workspace.holds(folder, file) and not client:is_stopped() then
        attach(client, event.buf)
      end
    end),
  })
  vim.api.nvim_create_autocmd({ 'BufWritePost', 'FileWritePost', 'FileAppendPost' }, {
    group = group,
    desc = 'Undo spares what the user saved, and Neovim reports attached buffers only',
    callback = function(event)
      local file = workspace.real(event.match)
      local reported = event.event == 'BufWritePost'
        and vim.lsp.buf_is_attached(event.buf, client.id)
        and workspace.file_of(event.buf) == file
      if workspace.holds(folder, file) and not reported and not client:is_stopped() then
        client:notify('textDocument/didSave', { textDocument = { uri = vim.uri_from_fname(file) } })
      end
    end,
  })
  for _, buffer in ipairs(workspace.buffers(folder)) do
    attach(client, buffer)
  end
end

return M
