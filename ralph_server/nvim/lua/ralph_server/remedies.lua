-- What follows a refused request: the ways to mend its cause, each of which sends it again.
local asks = require('ralph_server.asks')
local config = require('ralph_server.config')
local keys = require('ralph_server.keys')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local server = require('ralph_server.server')
local windows = require('ralph_server.windows')

local M = {}

local WRONG_STATE = 1003
local KINDS = { agent = 'agent', fallback = 'agents', ['verify.commands'] = 'checks' }

---@class ralph.Refusal
---@field code integer
---@field message string
---@field data? ralph.ErrorData

---@param setting string
---@param value any
---@return ralph.Ask
local function ask_for(setting, value)
  local proposed = vim.islist(value) and value or { type(value) ~= 'table' and value or nil }
  return {
    field = setting,
    prompt = setting,
    kind = KINDS[setting] or (setting == 'baseUrl' and 'text' or 'number'),
    proposed = vim.tbl_map(tostring, proposed),
  }
end

--- In the editor's settings, until Neovim quits.
---@param job ralph.Job
---@param setting string
---@param details string[]
---@param again fun()
local function correct(job, setting, details, again)
  local options, holder = vim.g.ralph_server, { workspace = job.params.workspace }
  local ask = ask_for(setting, asks.get(options.settings, setting))
  asks.fill({ ask }, holder, { details = details }, function()
    asks.put(options.settings, setting, asks.get(holder, setting))
    asks.spend(holder)
    vim.g.ralph_server = options
    again()
  end)
end

---@param job ralph.Job
---@param refusal ralph.Refusal
---@param again fun()
---@return ralph.Choice[]
local function choices_for(job, refusal, again)
  local data, choices, details = refusal.data or {}, {}, { refusal.message }
  local function add(...)
    table.insert(choices, prompt.choice(...))
  end
  -- The flags of a goal's line win over whatever is sent beside it.
  local function is_free(field)
    return asks.get(job.flags or {}, field) == nil
  end
  local retry, setting = data.retry, data.setting
  if retry and vim.iter(vim.tbl_keys(retry.params)):all(is_free) then
    add(retry.title, function()
      job.params = vim.tbl_deep_extend('force', job.params, retry.params)
      again()
    end)
  end
  if data.key then
    add('Set ' .. data.key, keys.ask, data.key, again)
  end
  if setting and data.inSettings then
    add(('Change %s until Neovim quits'):format(setting), correct, job, setting, details, again)
  elseif setting and is_free(setting) then
    local value = asks.get(job.params, setting) or asks.get(config.get().settings, setting)
    local wanted = { ask_for(setting, value) }
    add('Change ' .. setting, asks.fill, wanted, job.params, { details = details }, again)
  end
  if data.inSettings and vim.env.MYVIMRC then
    add('Open ' .. vim.fn.fnamemodify(vim.env.MYVIMRC, ':~'), windows.edit, vim.env.MYVIMRC)
  end
  if data.file then
    local is_absolute = vim.fn.isabsolutepath(data.file) == 1
    local path = is_absolute and data.file or job.params.workspace .. '/' .. data.file
    add(('Open %s at line %d'):format(data.file, data.line or 1), windows.edit, path, data.line)
  end
  return choices
end

---@param job ralph.Job
---@param refusal ralph.Refusal
---@param again fun()
local function offer(job, refusal, again)
  local lines, choices = { refusal.message }, choices_for(job, refusal, again)
  if (refusal.data or {}).inSettings then
    table.insert(lines, 'They are in vim.g.ralph_server.settings.')
  end
  local function leave()
    local kept = job.retype and (':Ralph %s   edit the line, which is kept'):format(job.request)
      or job.params.message and 'Your message is kept. The next prompt for one starts with it.'
    local more = job.params.runId and ':Ralph   see what can be done' or nil
    local hints = vim.list_extend({ kept or nil }, { more })
    vim.list_extend(lines, #hints > 0 and { '', unpack(hints) } or {})
    notice.wipe()
    notice.reply({ title = 'Ralph', lines = lines, level = 'Error' })
  end
  if #choices == 0 then
    return leave()
  end
  vim.list_extend(choices, { job.retype and { label = 'Edit the line', run = job.retype } })
  table.insert(choices, { label = 'Try again', run = again })
  prompt.soon(prompt.choose, {
    title = 'What now?',
    details = lines,
    level = 'Error',
    choices = choices,
    dismissed = leave,
  })
end

---@param job ralph.Job
---@param status ralph.Status
---@return ralph.Ask[]
local function spent_limits(job, status)
  local step = vim.iter(status.steps):find(function(one)
    return one.id == 'resume' or one.id == 'followUp' and job.params.message ~= nil
  end)
  -- One that the user gave is asked for last, and only if it alone can be at fault.
  local all = vim.tbl_filter(asks.is_limit, step and step.asks or {})
  local missing = vim.tbl_filter(function(ask)
    return asks.get(job.params, ask.field) == nil
  end, all)
  return #missing > 0 and missing or all
end

---@param job ralph.Job
---@param refusal ralph.Refusal
---@param again fun()
function M.refused(job, refusal, again)
  if job.request == 'answer' then
    -- The picker stays open after the prompt has timed out. The run has other steps by then.
    return require('ralph_server.target').fetch(job.params.runId, function(status)
      require('ralph_server.steps').lacking(status, refusal.message)
    end)
  elseif job.request ~= 'resume' or refusal.code ~= WRONG_STATE then
    return offer(job, refusal, again)
  end
  local which = { workspace = job.params.workspace, runId = job.params.runId }
  server.call('status', which, function(_, status)
    local limits = status and spent_limits(job, status) or {}
    local function give_up()
      offer(job, refusal, again)
    end
    if #limits == 0 then
      return give_up()
    end
    local around = { details = { refusal.message }, dismissed = give_up }
    prompt.soon(asks.fill, limits, job.params, around, again)
  end)
end

return M
