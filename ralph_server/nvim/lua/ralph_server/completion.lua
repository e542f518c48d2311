-- Completion on the :Ralph command line.
local answers = require('ralph_server.answers')
local flags = require('ralph_server.flags')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local workspace = require('ralph_server.workspace')

local M = {}

local WAIT_MS = 4000
local KEYS = { 'ANTHROPIC_API_KEY', 'OLLAMA_API_KEY', 'OPENAI_API_KEY' }

---@param value string
---@return string
local function quoted(value)
  return value:find('%s') and ('"%s"'):format((value:gsub('"', '\\"'))) or value
end

--- The server's answer, or an empty one if it is refused or late.
---@param request string
---@param params table
---@return table
local function ask(request, params)
  local answer
  if vim.fn.executable(require('ralph_server.config').get().cmd[1]) == 1 then
    params.workspace = params.workspace or runs.workspace()
    server.call(request, params, function(_, result)
      answer = result or {}
    end)
    vim.wait(WAIT_MS, function()
      return answer ~= nil
    end, 20)
  end
  return answer or {}
end

---@param list table[]?
---@param field string
---@return string[]
local function each(list, field)
  return vim.tbl_map(function(one)
    return quoted(one[field])
  end, list or {})
end

---@param words string[]
---@return string?
local function run_id(words)
  for index, word in ipairs(words) do
    if word == '--run' then
      return words[index + 1]
    end
  end
  return require('ralph_server.target').in_view() or (runs.current() or {}).runId
end

---@param words string[]
---@return table
local function status_of(words)
  local id = run_id(words)
  return runs.by_id[id or ''] or ask('status', { runId = id })
end

---@param words string[]
---@return string[]
local function step_ids(words)
  local status = status_of(words)
  local ids = each(status.steps, 'id')
  for _, need in ipairs(status.needsYou or {}) do
    for _, id in ipairs(each(need.steps, 'id')) do
      vim.list_extend(ids, { not vim.list_contains(ids, id) and id or nil })
    end
  end
  return ids
end

--- What a subcommand takes beside flags.
---@param name string
---@param words string[]
---@return string[]
local function arguments(name, words)
  if require('ralph_server.commands').subcommands[name].takes == 'round' then
    local first = name == 'diff' and 1 or 0
    return vim.tbl_map(tostring, vim.fn.range(first, status_of(words).round or first - 1))
  elseif name == 'answer' then
    return answers.open_permissions()[1] and answers.TO_PERMISSION or {}
  elseif name == 'verify' and #words == 1 then
    return { ask('options', { workspace = workspace.here() }).base }
  end
  return name == 'step' and step_ids(words) or name == 'key' and KEYS or {}
end

---@param words string[] The finished words after `:Ralph`.
---@param lead string
---@return string[]
local function candidates(words, lead)
  local subcommands = require('ralph_server.commands').subcommands
  local name, flag = words[1], flags.short[words[#words]] or words[#words]
  if not name then
    local names = vim.tbl_keys(subcommands)
    table.sort(names)
    return names
  elseif not subcommands[name] and name ~= '--run' then
    return {}
  elseif flag == '--run' then
    return each(ask('runs', {}).runs, 'runId')
  elseif name == '--run' then
    return {}
  elseif flag == '--item' and name ~= 'goal' then
    return each(ask('rounds', { runId = run_id(words), round = 0 }).items, 'id')
  elseif flag == '--verify' then
    return vim.tbl_map(quoted, ask('options', { workspace = workspace.here() }).checks or {})
  elseif flags.values[flag] then
    return flags.values[flag]
  end
  local found = lead:find('^%-') and {} or arguments(name, words)
  if #found > 0 or not (lead == '' or lead:find('^%-')) then
    return found
  end
  found = vim.list_slice(flags[name] or {})
  for _, option in ipairs(subcommands[name].names or {}) do
    vim.list_extend(
      found,
      { not vim.list_contains(found, '--' .. option) and '--' .. option or nil }
    )
  end
  table.sort(found)
  return found
end

---@param lead string
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local finished = line:sub(1, #line - #lead):match('R%a*%s+(.*)$') or ''
  local words = vim.split(finished, '%s+', { trimempty = true })
  local path_kind = words[1] == 'start' and words[#words] ~= '--run' and 'file'
    or flags.paths[flags.short[words[#words]] or words[#words]]
  if path_kind then
    return vim.tbl_map(quoted, vim.fn.getcompletion(lead, path_kind))
  end
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead) or vim.startswith(candidate, '"' .. lead)
  end, candidates(words, lead))
end

return M
