-- What the server sends, passed on to the module whose job it is.
local announce = require('ralph_server.announce')
local cmdwin = require('ralph_server.cmdwin')
local config = require('ralph_server.config')
local control = require('ralph_server.control')
local lenses = require('ralph_server.lenses')
local log = require('ralph_server.log')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local quickfix = require('ralph_server.quickfix')
local reload = require('ralph_server.reload')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')

local M = {}

---@param status ralph.Status?
local function changed(status)
  announce.standing()
  reload.keep_up()
  vim.api.nvim_exec_autocmds('User', { pattern = 'RalphStatus', data = status, modeline = false })
  vim.cmd('redrawstatus! | redrawtabline')
end

--- The built-in handler puts the whole message in the picker's one-line title.
---@param params lsp.ShowMessageRequestParams
local function ask(_, params)
  local request = coroutine.running()
  local function answer(action)
    return function()
      coroutine.resume(request, action)
    end
  end
  local choices = vim.tbl_map(function(action)
    return { label = action.title, run = answer(action) }
  end, params.actions or {})
  local function choose()
    prompt.choose({
      title = 'Go ahead?',
      details = { params.message },
      choices = choices,
      dismissed = answer(vim.NIL),
    })
  end
  -- This follows a command of the user's, but they may have begun to type since.
  if vim.fn.mode():find('[nvV\22]') and not cmdwin.is_open() then
    vim.schedule(choose)
  else
    prompt.when_idle(server.is_started, choose)
  end
  return coroutine.yield()
end

---@type table<string, lsp.Handler>
M.methods = {
  ['ralph/didChangeStatus'] = function(_, params)
    local status = server.without_nulls(params)
    local before = runs.by_workspace[status.workspace]
    runs.by_workspace[status.workspace] = status
    announce.change(before, status)
    log.on_status(status)
    changed(status)
  end,
  ['ralph/event'] = function(_, params)
    local event = server.without_nulls(params)
    log.on_event(event)
    quickfix.on_event(event)
    reload.on_event(event)
  end,
  ['textDocument/publishDiagnostics'] = function(failure, params, context)
    quickfix.on_diagnostics(params)
    vim.lsp.handlers['textDocument/publishDiagnostics'](failure, params, context)
  end,
  ['window/showMessage'] = function(_, params)
    notice.say(params.message:gsub('^Ralph: ', ''), params.type <= 2 and 'Warn' or nil)
  end,
  ['window/showMessageRequest'] = ask,
  ['workspace/codeLens/refresh'] = function(failure, params, context)
    lenses.refresh_all()
    local built_in = vim.lsp.handlers['workspace/codeLens/refresh']
    return built_in and built_in(failure, params, context) or vim.NIL
  end,
  ['workspace/configuration'] = function()
    -- With a key that sets nothing, so that no settings do not mean those of the server's start.
    return { vim.tbl_extend('keep', config.get().settings, { agent = vim.NIL }) }
  end,
}

--- The commands of code lenses and code actions.
---@type table<string, fun(command: lsp.Command)>
M.commands = {
  ['ralph.offer'] = function(command)
    lenses.refresh_all() -- Neovim 0.11 wipes a lens that it runs.
    control.offer(server.without_nulls(command.arguments[1]) --[[@as table]])
  end,
  ['ralph.status'] = function(command)
    lenses.refresh_all()
    server.request('status', command.arguments[1] --[[@as table]], announce.status)
  end,
}

function M.server_gone()
  runs.by_workspace = {}
  changed(nil)
end

return M
