-- The one language server of this Neovim: starting it, asking it, and outliving it.
local config = require('ralph_server.config')
local notice = require('ralph_server.notice')
local runs = require('ralph_server.runs')
local windows = require('ralph_server.windows')
local workspace = require('ralph_server.workspace')

local M = {}

M.PROTOCOL_VERSION = 1

--- The variables that the server has: those of its start, and the keys that it was sent since.
---@type table<string, string>
M.environment = {}

---@type integer?
local client_id
--- What waits for the server to answer `initialize`; nil once it has.
---@type fun(client: vim.lsp.Client)[]?
local waiting
---@type fun()?
local after_exit

--- Neovim 0.12 decodes null as vim.NIL, which is truthy.
---@generic T
---@param value T
---@return T
function M.without_nulls(value)
  if type(value) == 'table' then
    for key, inner in pairs(value) do
      value[key] = M.without_nulls(inner)
    end
  end
  if value == vim.NIL then
    return nil
  end
  return value
end

---@param program string
---@return string[]
function M.install_hint(program)
  local plugin = debug.getinfo(1, 'S').source:sub(2)
  local above = vim.fn.fnamemodify(workspace.real(plugin), ':h:h:h:h:h')
  local is_clone = vim.uv.fs_stat(above .. '/pyproject.toml')
  return {
    ('Cannot find the program %s. Install it from a clone of the project:'):format(program),
    '  pipx install ' .. (is_clone and vim.fn.shellescape(above) or '/path/to/clone'),
    'or say where it is:',
    "  vim.g.ralph_server = { cmd = { '/path/to/ralph-server', 'serve' } }",
  }
end

---@return boolean
function M.is_started()
  return client_id ~= nil
end

--- The server, if it is ready.
---@return vim.lsp.Client?
function M.client()
  return client_id and not waiting and vim.lsp.get_client_by_id(client_id) or nil
end

---@param client vim.lsp.Client
local function on_init(client)
  local version =
    vim.tbl_get(client.server_capabilities, 'experimental', 'ralph', 'protocolVersion')
  if version ~= M.PROTOCOL_VERSION then
    after_exit = function()
      local text = 'The server speaks protocol %s, and this plugin %d. '
        .. 'Load the plugin from the folder that `ralph-server nvim-path` prints.'
      notice.say(text:format(version or 'none', M.PROTOCOL_VERSION), 'Error')
    end
    client:stop(true)
    return
  end
  -- Nothing waits if Neovim has restarted the server by itself, as for `:lsp restart`.
  local callers = waiting or {
    function()
      M.connect(client.root_dir)
    end,
  }
  client_id, waiting = client.id, nil
  vim.api.nvim_create_autocmd({ 'FocusGained', 'TermLeave' }, {
    group = vim.api.nvim_create_augroup('ralph_server.history', {}),
    callback = require('ralph_server.history').catch_up,
  })
  for _, caller in ipairs(callers) do
    vim.schedule(function()
      caller(client)
    end)
  end
end

---@param code integer
---@param signal integer
local function on_exit(code, signal)
  local expected, was_running = after_exit, #runs.active() > 0
  client_id, waiting, after_exit = nil, nil, nil
  if vim.v.exiting ~= vim.NIL then
    return
  end
  require('ralph_server.handlers').server_gone()
  if expected then
    expected()
  elseif was_running or code ~= 0 or signal ~= 0 then
    local how = signal ~= 0 and 'signal ' .. signal or 'exit code ' .. code
    notice.news({
      title = ('Ralph: the server stopped (%s)'):format(how),
      lines = {
        'Its error output is in ' .. vim.fn.fnamemodify(vim.lsp.log.get_filename(), ':~'),
        was_running and ':Ralph resume   go on with the run' or 'See :checkhealth ralph_server',
      },
      level = 'Error',
    })
  end
end

--- Neovim is told of a clean exit, as its own report of any other ends at a hit-enter prompt.
---@param command string[]
local function spawner(command)
  ---@param dispatchers vim.lsp.rpc.Dispatchers
  return function(dispatchers)
    local ours = vim.tbl_extend('force', dispatchers, {
      on_exit = function(code, signal)
        dispatchers.on_exit(0, 0)
        vim.schedule_wrap(on_exit)(code, signal)
      end,
    })
    return vim.lsp.rpc.start(command, ours)
  end
end

---@param folder string
local function start(folder)
  local options, mistakes = config.get()
  if #mistakes > 0 then
    return notice.say(table.concat(mistakes, '\n'), 'Error')
  end
  if vim.fn.executable(options.cmd[1]) == 0 then
    return notice.say(table.concat(M.install_hint(options.cmd[1]), '\n'), 'Error')
  end
  local handlers = require('ralph_server.handlers')
  M.environment = vim.fn.environ()
  client_id = vim.lsp.start({
    name = 'ralph_server',
    cmd = spawner(options.cmd),
    root_dir = folder,
    init_options = next(options.settings) and { ralph = options.settings } or nil,
    capabilities = {
      experimental = { ralph = { ownUi = true } },
      -- Neovim warns when the servers of one buffer count columns differently; most use this.
      general = { positionEncodings = { 'utf-16' } },
      workspace = { codeLens = { refreshSupport = true } },
    },
    handlers = handlers.methods,
    commands = handlers.commands,
    on_init = on_init,
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  waiting = client_id and {}
end

---@param client vim.lsp.Client
---@param folder string
local function add_folder(client, folder)
  local entry = { uri = vim.uri_from_fname(folder), name = folder }
  client.workspace_folders = client.workspace_folders or {}
  for _, known in ipairs(client.workspace_folders) do
    if known.uri == entry.uri then
      return
    end
  end
  table.insert(client.workspace_folders, entry)
  client:notify(
    'workspace/didChangeWorkspaceFolders',
    { event = { added = { entry }, removed = {} } }
  )
end

--- Start the server if need be, and have it serve the folder and its buffers.
---@param folder string
---@param ready? fun(client: vim.lsp.Client)
function M.connect(folder, ready)
  local function serve(client)
    if not runs.working_in(folder) then
      add_folder(client, folder)
    end
    require('ralph_server.documents').watch(client, folder)
    if ready then
      ready(client)
    end
  end
  if not client_id then
    start(folder)
  end
  if waiting then
    table.insert(waiting, serve)
  elseif M.client() then
    serve(M.client())
  end
end

--- Send a `ralph/*` request.
---@param name string
---@param params table
---@param answered fun(refusal: ralph.Refusal?, result: any)
function M.call(name, params, answered)
  M.connect(params.workspace or runs.workspace(), function(client)
    client:request('ralph/' .. name --[[@as any]], params, function(refusal, result)
      windows.outside_cmdwin(function()
        answered(M.without_nulls(refusal --[[@as ralph.Refusal?]]), M.without_nulls(result))
      end)
    end)
  end)
end

--- The same, with a refusal shown to the user.
---@param name string
---@param params table `workspace` defaults to that of the current run.
---@param answered fun(result: any)
---@param refused? fun()
function M.request(name, params, answered, refused)
  params.workspace = params.workspace or runs.workspace()
  M.call(name, params, function(refusal, result)
    if not refusal then
      return answered(result)
    end
    notice.say(refusal.message, 'Error')
    if refused then
      refused()
    end
  end)
end

--- An active run is paused, as when Neovim quits.
function M.restart()
  local folder, client = runs.workspace(), client_id and vim.lsp.get_client_by_id(client_id)
  local function again()
    M.connect(folder, function()
      notice.say('The server has restarted.')
    end)
  end
  if not client then
    return again()
  end
  after_exit = again
  client:stop()
end

return M
