-- Getting the values that a request lacks. What the user typed is offered again until it is taken.
local prompt = require('ralph_server.prompt')
local server = require('ralph_server.server')

local M = {}

---@type table<string, string[]>
local drafts = {}

---@param ask ralph.Ask
---@return boolean
function M.is_limit(ask)
  return ask.field == 'maxTurns' or vim.startswith(ask.field, 'budget.')
end

---@param params table
---@param field string
---@return any
function M.get(params, field)
  return vim.tbl_get(params, unpack(vim.split(field, '.', { plain = true })))
end

---@param params table
---@param field string
---@param value any
function M.put(params, field, value)
  local group, name = field:match('^(.-)%.(.*)$')
  if group then
    params[group] = type(params[group]) == 'table' and params[group] or {}
    return M.put(params[group], name, value)
  end
  params[field] = value
end

---@param params table
---@return string
local function owner(params)
  return ('%s\n%s\n'):format(params.runId or params.workspace, params.item or '')
end

---@param params table Those of the request that the text is for.
---@param field string
---@param typed string[]?
function M.keep(params, field, typed)
  drafts[owner(params) .. field] = typed
end

---@param params table
---@param field string
---@return string[]?
function M.draft(params, field)
  return drafts[owner(params) .. field]
end

--- The server has taken these.
---@param params table
function M.spend(params)
  local prefix = owner(params)
  for key in pairs(drafts) do
    if vim.startswith(key, prefix) and M.get(params, key:sub(#prefix + 1)) ~= nil then
      drafts[key] = nil
    end
  end
end

---@param lead string
---@return string[]
function M.complete_agent(lead)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, require('ralph_server.flags').values['--agent'])
end

---@class ralph.Asking
---@field ask ralph.Ask
---@field params table
---@field details string[]
---@field dismissed? fun()

---@param asking ralph.Asking
---@param default string?
---@param more? string[] Further details.
---@return ralph.TextQuestion
local function question(asking, default, more)
  return {
    title = asking.ask.prompt,
    details = vim.list_extend(vim.list_slice(asking.details), more or {}),
    default = default,
    dismissed = asking.dismissed,
  }
end

--- One prompt for each check, since a command may hold any separator.
---@param asking ralph.Asking
---@param known string[]
---@param options table
---@param done fun(value: string[])
local function checks(asking, known, options, done)
  local given = {}
  known = #known > 0 and known or { options.checks[1] }
  local function next_one(index)
    local help = { 'A check is a shell command. An empty line drops one, or ends the list.' }
    for _, command in ipairs(given) do
      table.insert(help, '  ' .. command)
    end
    local asked = question(asking, known[index], help)
    asked.title, asked.may_be_empty = 'Check ' .. #given + 1, true
    prompt.text(asked, function(text)
      if text:find('%S') then
        table.insert(given, text)
        local rest = vim.list_slice(known, index + 1)
        M.keep(asking.params, asking.ask.field, vim.list_extend(vim.list_slice(given), rest))
      elseif index >= #known and #given > 0 then
        return done(given)
      elseif index >= #known then
        return
      end
      next_one(index + 1)
    end)
  end
  next_one(1)
end

---@param asking ralph.Asking
---@param known string[]
---@param options table
---@param done fun(value: string|string[])
local function agents(asking, known, options, done)
  local help = { 'Name an agent program, or openai/MODEL, anthropic/MODEL or ollama/MODEL.' }
  for _, agent in ipairs(options.agents) do
    table.insert(help, ('  %-10s %s is installed'):format(agent.name, agent.about))
  end
  local asked = question(asking, table.concat(known, ' '), help)
  asked.completion = "customlist,v:lua.require'ralph_server.asks'.complete_agent"
  prompt.text(asked, function(text)
    M.keep(asking.params, asking.ask.field, { text })
    local several = asking.ask.kind == 'agents'
    done(several and vim.split(text, '[%s,]+', { trimempty = true }) or vim.trim(text))
  end)
end

local WITH_OPTIONS = { checks = checks, agent = agents, agents = agents }

---@param asking ralph.Asking
---@param done fun(value: any)
local function value_of(asking, done)
  local ask, params = asking.ask, asking.params
  -- A limit that was typed earlier may be spent by now.
  local known = not M.is_limit(ask) and M.draft(params, ask.field) or ask.proposed or {}
  local with_options = WITH_OPTIONS[ask.kind]
  if with_options then
    return server.call('options', { workspace = params.workspace }, function(_, options)
      with_options(asking, known, options or { checks = {}, agents = {} }, done)
    end)
  end
  prompt.text(question(asking, known[1]), function(text)
    M.keep(params, ask.field, { text })
    done(ask.kind == 'number' and tonumber(text) or text)
  end)
end

--- Put a value for each of the asks into the params. `done` is not called if the user gives up.
---@param asks ralph.Ask[]
---@param params table
---@param around { details?: string[], dismissed?: fun() }
---@param done fun()
function M.fill(asks, params, around, done)
  local ask = asks[1]
  if not ask then
    return done()
  end
  local asking =
    { ask = ask, params = params, details = around.details or {}, dismissed = around.dismissed }
  value_of(asking, function(value)
    M.put(params, ask.field, value)
    M.fill(vim.list_slice(asks, 2), params, around, done)
  end)
end

return M
