-- Completion on the :Ralph command line.
local flags = require('ralph_server.flags')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local workspace = require('ralph_server.workspace')

local M = {}

local WAIT_MS = 4000

---@param value string
---@return string
local function quoted(value)
  return value:find('%s') and ('"%s"'):format((value:gsub('"', '\\"'))) or value
end

--- The checks that the server suggests from the project's files.
---@return string[]
local function suggested_checks()
  local checks
  local function done(options)
    checks = options and options.checks or {}
  end
  if vim.fn.executable(require('ralph_server.config').get().cmd[1]) == 1 then
    server.request('options', { workspace = workspace.here() }, done, done)
    vim.wait(WAIT_MS, function()
      return checks ~= nil
    end, 20)
  end
  return vim.tbl_map(quoted, checks or {})
end

---@param first integer
---@return string[]
local function rounds(first)
  return vim.tbl_map(tostring, vim.fn.range(first, (runs.current() or {}).round or first - 1))
end

---@param words string[] The finished words after `:Ralph`.
---@param lead string
---@return string[]
local function candidates(words, lead)
  local name, flag = words[1], flags.short[words[#words]] or words[#words]
  if not name then
    local names = vim.tbl_keys(require('ralph_server.commands').subcommands)
    table.sort(names)
    return names
  elseif name == 'diff' or name == 'undo' then
    return #words == 1 and rounds(name == 'diff' and 1 or 0) or {}
  elseif name == 'answer' then
    return #words == 1 and (runs.current() or {}).permission and { 'once', 'run', 'deny' } or {}
  elseif name ~= 'goal' and name ~= 'resume' then
    return {}
  elseif flag == '--verify' then
    return suggested_checks()
  end
  return flags.values[flag] or (lead == '' or lead:find('^%-')) and flags[name] or {}
end

---@param lead string
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local finished = line:sub(1, #line - #lead):match('R%a*%s+(.*)$') or ''
  local words = vim.split(finished, '%s+', { trimempty = true })
  local path_kind = flags.paths[flags.short[words[#words]] or words[#words]]
  if path_kind then
    return vim.tbl_map(quoted, vim.fn.getcompletion(lead, path_kind))
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead) or vim.startswith(candidate, '"' .. lead)
  end, candidates(words, lead))
end

return M
