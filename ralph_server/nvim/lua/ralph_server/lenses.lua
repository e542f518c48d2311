-- Showing this server's code lenses. Neovim's own switches would turn on every server's.
local config = require('ralph_server.config')

local M = {}

local marks = vim.api.nvim_create_namespace('ralph_server.lenses')
local group = vim.api.nvim_create_augroup('ralph_server.lenses', {})
---@type table<integer, vim.lsp.Client>
local watched = {}

---@param buffer integer
---@param lenses lsp.CodeLens[]
local function draw(buffer, lenses)
  vim.api.nvim_buf_clear_namespace(buffer, marks, 0, -1)
  if vim.lsp.codelens.is_enabled({ bufnr = buffer }) then
    return
  end
  local titles = {}
  for _, lens in ipairs(lenses) do
    local row = lens.range.start.line
    titles[row] = (titles[row] and titles[row] .. ' | ' or '') .. lens.command.title
  end
  for row, title in pairs(titles) do
    local mark = { virt_text = { { title, 'LspCodeLens' } }, hl_mode = 'combine', strict = false }
    vim.api.nvim_buf_set_extmark(buffer, marks, row, 0, mark)
  end
end

---@param buffer integer
---@param done? fun()
local function refresh(buffer, done)
  local client = watched[buffer]
  local wanted = done or config.get().lenses
  if not (wanted and client and vim.lsp.buf_is_attached(buffer, client.id)) then
    return done and done()
  end
  local params = { textDocument = { uri = vim.uri_from_bufnr(buffer) } }
  client:request('textDocument/codeLens', params, function(failure, lenses, context)
    if failure or not watched[buffer] then
      return
    elseif vim.fn.has('nvim-0.12') == 1 then
      draw(buffer, lenses or {})
    else
      -- In 0.11, vim.lsp.codelens.run() knows only the lenses that went through here.
      ---@diagnostic disable-next-line: deprecated
      vim.lsp.codelens.on_codelens(nil, lenses, context)
    end
    return done and done()
  end, buffer)
end

--- Run the lens on the cursor's line, even if the server has only just started.
function M.run()
  refresh(vim.api.nvim_get_current_buf(), vim.lsp.codelens.run)
end

--- Buffers in no window are refreshed when they get one.
function M.refresh_all()
  for buffer in pairs(watched) do
    if #vim.fn.win_findbuf(buffer) > 0 then
      refresh(buffer)
    end
  end
end

---@param client vim.lsp.Client
---@param buffer integer
function M.watch(client, buffer)
  if watched[buffer] == client then
    return
  end
  watched[buffer] = client
  vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
  vim.api.nvim_create_autocmd({ 'BufWinEnter', 'TextChanged', 'InsertLeave', 'BufReadPost' }, {
    group = group,
    buffer = buffer,
    callback = vim.schedule_wrap(function()
      refresh(buffer)
    end),
  })
  vim.api.nvim_create_autocmd('LspDetach', {
    group = group,
    buffer = buffer,
    callback = function(event)
      if event.data.client_id == client.id then
        watched[buffer] = nil
        vim.api.nvim_buf_clear_namespace(buffer, marks, 0, -1)
      end
    end,
  })
  refresh(buffer)
end

return M
