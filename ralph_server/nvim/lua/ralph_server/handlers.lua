-- What the server sends, passed on to the module whose job it is.
local announce = require('ralph_server.announce')
local config = require('ralph_server.config')
local documents = require('ralph_server.documents')
local lenses = require('ralph_server.lenses')
local log = require('ralph_server.log')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local quickfix = require('ralph_server.quickfix')
local reload = require('ralph_server.reload')
local requests = require('ralph_server.requests')
local review = require('ralph_server.review')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local tree = require('ralph_server.tree')

local M = {}

--- The active runs, as last announced.
---@type table<string, ralph.Status>
local active = {}

--- Redraw whatever shows the runs.
function M.changed()
  announce.lasting()
  reload.keep_up()
  tree.draw()
  vim.cmd('redrawstatus! | redrawtabline')
end

---@param status ralph.Status?
local function tell_listeners(status)
  vim.api.nvim_exec_autocmds('User', { pattern = 'RalphStatus', data = status, modeline = false })
end

---@param status ralph.Status
local function hear(status)
  local before, client = active[status.runId], server.client()
  active[status.runId] = status.state == 'active' and status or nil
  runs.hear(status)
  if client and runs.has_worktree(status) then
    documents.watch(client, status.workdir)
  end
  review.on_status(status)
  announce.change(before, status)
  log.on_status(status, active[status.runId] and not before)
  quickfix.on_status(status, active[status.runId] and not before)
  M.changed()
end

--- The status that the server sends for a cleared run is an idle one, and names no run.
---@param id string?
function M.cleared(id)
  local status = runs.by_id[id or '']
  if status and not status.cleared then
    hear(vim.tbl_extend('force', status, { cleared = true, needsYou = {} }))
  end
end

--- The built-in handler puts the whole message in the picker's one-line title.
---@param params lsp.ShowMessageRequestParams
local function ask(_, params)
  local request = coroutine.running()
  local choices = vim.tbl_map(function(action)
    return prompt.choice(action.title, coroutine.resume, request, action)
  end, params.actions or {})
  local question = { title = 'Go ahead?', details = { params.message }, choices = choices }
  function question.dismissed()
    coroutine.resume(request, vim.NIL)
  end
  prompt.soon(prompt.choose, question)
  return coroutine.yield()
end

---@type table<string, lsp.Handler>
M.methods = {
  ['ralph/didChangeStatus'] = function(_, params)
    local status = server.without_nulls(params)
    if status.runId then
      hear(status)
    end
    tell_listeners(status)
  end,
  ['ralph/event'] = function(_, params)
    local event = server.without_nulls(params)
    log.on_event(event)
    reload.on_event(event)
    if event.event.type == 'cleared' then
      M.cleared(event.runId)
    end
  end,
  ['window/showMessage'] = function(_, params)
    notice.say(params.message, params.type <= 2 and 'Warn' or nil)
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

---@param act fun(params: table)
---@return fun(command: lsp.Command)
local function lens(act)
  return function(command)
    lenses.refresh_all() -- Neovim 0.11 wipes a lens that it runs.
    act(server.without_nulls(vim.deepcopy(command.arguments[1] --[[@as table]])))
  end
end

--- The commands of code lenses and code actions.
---@type table<string, fun(command: lsp.Command)>
M.commands = {
  ['ralph.offer'] = lens(require('ralph_server.goals').offer),
  ['ralph.status'] = lens(function(params)
    require('ralph_server.target').fetch(params.runId, function(status)
      require('ralph_server.needs').lead_to(status, params.item)
    end)
  end),
  ['ralph.resume'] = lens(function(params)
    requests.about('resume', params)
  end),
  ['ralph.skip'] = lens(function(params)
    requests.about('skip', params)
  end),
}

function M.server_gone()
  active = {}
  runs.forget()
  M.changed()
  tell_listeners(nil)
end

return M
