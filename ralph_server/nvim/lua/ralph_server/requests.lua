-- Sending a request that changes a run. The changes of status that follow are announced elsewhere.
local asks = require('ralph_server.asks')
local keys = require('ralph_server.keys')
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local remedies = require('ralph_server.remedies')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local workspace = require('ralph_server.workspace')

local M = {}

---@class ralph.Job
---@field request string
---@field params table
---@field flags? table What the flags in `params.line` set.
---@field retype? fun() Lets the user edit the line that it came from.
---@field taken? fun()

--- These read the files as they are on disk.
local READS_FILES = { offer = true, resume = true, recheck = true, verify = true, apply = true }

---@param buffer integer
---@return string? failure
local function save(buffer)
  local written, failure = pcall(vim.api.nvim_buf_call, buffer, function()
    vim.cmd('silent update')
  end)
  if not written or vim.bo[buffer].modified then
    local why = not written and tostring(failure):match('E%d+:[^\n]*') or ''
    return ('%s was not saved, so nothing was started. %s'):format(workspace.name_of(buffer), why)
  end
end

--- The agent and the checks read the disk, so offer to save the folders' buffers first.
---@param folders string[]
---@param go_on fun()
local function save_first(folders, go_on)
  local buffers = {}
  for _, folder in ipairs(folders) do
    vim.list_extend(buffers, workspace.buffers(folder))
  end
  buffers = vim.tbl_filter(function(buffer)
    return vim.bo[buffer].modified
  end, buffers)
  if #buffers == 0 then
    return go_on()
  end
  local details = { 'The agent and the checks see only what is saved. Not saved:' }
  for _, buffer in ipairs(buffers) do
    table.insert(details, '  ' .. workspace.name_of(buffer))
  end
  local function save_all()
    for _, buffer in ipairs(buffers) do
      local failure = vim.api.nvim_buf_is_loaded(buffer) and save(buffer)
      if failure then
        return notice.say(failure, 'Error')
      end
    end
    go_on()
  end
  prompt.choose({
    title = 'Save first?',
    details = details,
    choices = {
      { label = 'Save and go on', run = save_all },
      { label = 'Go on without saving', run = go_on },
      { label = 'Cancel' },
    },
  })
end

---@param status ralph.Status
local function show(status)
  notice.reply(labels.card(status))
end

--- For requests whose effect no announcement tells.
---@type table<string, fun(result: any, params: table)>
local REPLIES = {
  accept = show,
  skip = show,
  sync = function(status)
    if status.state ~= 'active' then
      notice.say('There is nothing to merge.')
    end
  end,
  steer = function(status)
    local when = status.state == 'active' and 'in its next round' or 'when you resume'
    notice.say(('The agent reads this %s.'):format(when))
  end,
  clear = function(_, params)
    require('ralph_server.handlers').cleared(params.runId)
    notice.say('Cleared. The files stay as they are.')
  end,
  discard = function(result)
    notice.say(result.summary)
  end,
}

---@param job ralph.Job
function M.send(job)
  local params = job.params
  keys.sync(function()
    server.call(job.request, params, function(refusal, result)
      if refusal then
        return remedies.refused(job, refusal, function()
          M.send(job)
        end)
      end
      asks.spend(params)
      if job.taken then
        job.taken()
      end
      local status = result.status or result
      if status.runId and (status.state == 'active' or result.status) then
        runs.follow(status)
        server.connect(status.workspace)
      end
      if REPLIES[job.request] then
        REPLIES[job.request](result, params)
      end
    end)
  end)
end

--- Offer to save, and say so if the server has yet to start.
---@param folders string[]
---@param go_on fun()
function M.prepare(folders, go_on)
  save_first(folders, function()
    if not server.client() then
      notice.say('Starting the server…')
    end
    go_on()
  end)
end

--- Send a request about a run, or an offer, with whatever has to come before it.
---@param request string
---@param params table
function M.about(request, params)
  local status = runs.by_id[params.runId or ''] or {}
  params.workspace = params.workspace or status.workspace or runs.workspace()
  if params.message then
    asks.keep(params, 'message', { params.message })
  end
  local function send()
    M.send({ request = request, params = params })
  end
  if READS_FILES[request] then
    local workdir = status.workdir or params.workspace
    M.prepare({ workdir, request == 'apply' and params.workspace or nil }, send)
  elseif request == 'discard' and runs.has_worktree(status) then
    local discard = prompt.choice('Discard', save_first, { status.workdir }, send)
    prompt.choose({
      title = 'Discard this worktree?',
      details = { labels.goal(status), 'Its folder is deleted. Its work is kept on a branch.' },
      choices = { discard, { label = 'Cancel' } },
    })
  else
    send()
  end
end

return M
