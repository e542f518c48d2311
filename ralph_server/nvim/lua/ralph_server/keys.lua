-- API keys. They live in Neovim's environment, and the server is told of each that changes there.
local notice = require('ralph_server.notice')
local server = require('ralph_server.server')

local M = {}

---@param name string
---@return boolean
local function is_key(name)
  return name:find('^%u[%u%d_]*_API_KEY$') ~= nil and #name <= 69
end

---@return string[]
function M.names()
  local found = vim.tbl_filter(function(name)
    return is_key(name) and vim.env[name] ~= nil and vim.env[name]:find('%S') ~= nil
  end, vim.tbl_keys(vim.fn.environ()))
  table.sort(found)
  return found
end

---@param go_on fun()
function M.sync(go_on)
  local now, changed = {}, {}
  for _, name in ipairs(M.names()) do
    now[name] = vim.env[name]
  end
  for name in pairs(vim.tbl_extend('force', server.environment, now)) do
    if is_key(name) and server.environment[name] ~= now[name] then
      changed[name] = now[name] or vim.NIL
    end
  end
  if not (server.is_started() and next(changed)) then
    return go_on()
  end
  server.call('keys', { keys = changed }, function(failure)
    if failure then
      return notice.say(failure.message, 'Error')
    end
    for name in pairs(changed) do
      server.environment[name] = now[name]
    end
    go_on()
  end)
end

--- Not through vim.ui.input, which would show the key and put it in the history.
---@param name string
---@param given fun()
function M.ask(name, given)
  if not is_key(name) then
    -- It may be the key itself, and the history is saved in the ShaDa file.
    if vim.fn.histget('cmd'):find(name, 1, true) then
      vim.fn.histdel('cmd', -1)
    end
    return notice.say('Name a variable that ends in _API_KEY, such as OPENAI_API_KEY.', 'Error')
  end
  require('ralph_server.prompt').secret({
    title = name,
    details = { 'The key stays in the environment of this Neovim until it quits.' },
  }, function(key)
    vim.env[name] = vim.trim(key)
    M.sync(given)
  end)
end

return M
