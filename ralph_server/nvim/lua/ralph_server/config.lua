-- `vim.g.ralph_server`, read at each use so that a change needs no restart.
local M = {}

---@class ralph.Options
---@field cmd? string[] The command that starts the server.
---@field settings? table Defaults for a goal, with the keys of ralph-server.toml.
---@field root? fun(): string? The project's folder, if that is not the current directory.
---@field autostart? 'used'|'always'|'never' Where the server starts unasked.
---@field cards? boolean Show messages in a floating window rather than through vim.notify.
---@field lenses? boolean Show code lenses.

local DEFAULTS = {
  cmd = { 'ralph-server', 'serve' },
  settings = {},
  autostart = 'used',
  cards = true,
  lenses = true,
}

local function is(kind)
  return function(value)
    return type(value) == kind
  end
end

---@type table<string, [(fun(value: any): boolean), string]>
local RULES = {
  cmd = {
    function(value)
      return vim.islist(value) and #value > 0 and vim.iter(value):all(is('string'))
    end,
    "a list such as { 'ralph-server', 'serve' }",
  },
  settings = { is('table'), 'a table' },
  root = { is('function'), 'a function' },
  autostart = {
    function(value)
      return vim.list_contains({ 'used', 'always', 'never' }, value)
    end,
    "'used', 'always' or 'never'",
  },
  cards = { is('boolean'), 'true or false' },
  lenses = { is('boolean'), 'true or false' },
}

--- The options in force, and what is wrong with those given. A wrong one keeps its default.
---@return ralph.Options options
---@return string[] mistakes
function M.get()
  local options, mistakes, given = vim.deepcopy(DEFAULTS), {}, vim.g.ralph_server or {}
  if type(given) ~= 'table' then
    return options, { 'vim.g.ralph_server should be a table.' }
  end
  for key, value in pairs(given) do
    local rule, name = RULES[key], 'vim.g.ralph_server.' .. key
    if not rule then
      table.insert(mistakes, name .. ' is not an option. Defaults for a goal go in `settings`.')
    elseif not rule[1](value) then
      table.insert(mistakes, ('%s should be %s.'):format(name, rule[2]))
    else
      options[key] = value
    end
  end
  return options, mistakes
end

return M
