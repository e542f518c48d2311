-- The subcommands that act on a run: each finds the run, and takes the step of its own name.
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local requests = require('ralph_server.requests')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local steps = require('ralph_server.steps')
local target = require('ralph_server.target')

local M = {}

--- Where the run offers no such step, the request is sent all the same: the server says why not.
---@param request string
---@param which ralph.Which
---@param message? string
function M.request(request, which, message)
  target.choose(which, request, function(status)
    if not steps.take_by_id(status, request, which.item, { given = { message = message } }) then
      local params = { workspace = status.workspace, runId = status.runId, item = which.item }
      params.message = message
      requests.about(request, params)
    end
  end)
end

---@param id string
---@param which ralph.Which
---@param message? string
function M.step(id, which, message)
  target.choose(which, id, function(status)
    if not steps.take_by_id(status, id, which.item, { given = { message = message } }) then
      steps.lacking(status, ('There is no step %s now.'):format(labels.one_line(id, 30)))
    end
  end)
end

---@param which ralph.Which
function M.pause(which)
  target.choose(which, 'pause', function(status)
    if not steps.take_by_id(status, 'pause') then
      notice.say('Nothing is running. ' .. status.summary)
    end
  end)
end

--- Follow the detached runs, and be shown their open prompts.
function M.attach()
  for _, status in ipairs(runs.active()) do
    if status.detached then
      server.request('attach', { runId = status.runId }, function() end)
    end
  end
end

---@param rest string Flags, or a message for the agent.
---@param which ralph.Which
function M.resume(rest, which)
  local function resume(given)
    target.choose(which, 'resume', function(status)
      if rest:find('^%d+$') and not status.question then
        return notice.say('For more turns: :Ralph resume --max-turns ' .. rest, 'Error')
      end
      local params = { workspace = status.workspace, runId = status.runId, item = which.item }
      requests.about('resume', vim.tbl_extend('keep', params, given))
    end)
  end
  if not rest:find('^%-%-?%a') then
    return resume({ message = rest ~= '' and rest or nil })
  end
  local folder = (runs.by_id[which.run or ''] or {}).workspace or runs.workspace()
  server.request('parse', { workspace = folder, request = 'resume', line = rest }, function(read)
    if read.params.workspace == folder then
      return resume(read.params)
    end
    requests.about('resume', vim.tbl_extend('keep', read.params, { runId = which.run }))
  end)
end

---@param message string
---@param which ralph.Which
function M.steer(message, which)
  if message == '' then
    return M.step('steer', which)
  end
  M.request('steer', which, message)
end

---@param which ralph.Which
function M.skip(which)
  if which.item then
    return M.request('skip', which)
  end
  target.choose(which, 'skip', function(status)
    server.request('rounds', { runId = status.runId, round = 0 }, function(found)
      local choices = {}
      for _, item in ipairs(found.items) do
        if item.state ~= 'done' and item.state ~= 'skipped' then
          local label = ('%s · %s'):format(labels.one_line(item.title, 60), item.state)
          local params = { runId = found.runId, item = item.id }
          table.insert(choices, prompt.choice(label, requests.about, 'skip', params))
        end
      end
      if #choices == 0 then
        return notice.say('The run has no item to skip.')
      end
      prompt.choose({ title = 'Skip which item?', choices = choices })
    end)
  end)
end

---@param which ralph.Which
function M.open(which)
  local current = not (which.run or target.in_view()) and runs.current()
  if current and steps.take_by_id(current, 'openPlan') then
    return
  end
  target.choose(which, 'open', function(status)
    if not (steps.take_by_id(status, 'open') or steps.take_by_id(status, 'openPlan')) then
      notice.say('The run has no worktree, and has written no plan.')
    end
  end)
end

---@param name string
---@param which ralph.Which
function M.key(name, which)
  if name == '' then
    return target.choose(which, 'setKey', function(status)
      if not steps.take_by_id(status, 'setKey') then
        notice.say('Name the variable: :Ralph key OPENAI_API_KEY', 'Error')
      end
    end)
  end
  require('ralph_server.keys').ask(name, function()
    notice.say(name .. ' is in force from the next start or resume.')
  end)
end

--- All that can be done with a run.
---@param status ralph.Status
function M.menu(status)
  local commands, choices = require('ralph_server.commands'), {}
  local function add(label, line)
    table.insert(choices, prompt.choice(label, commands.run, line))
  end
  local others = vim.tbl_filter(function(entry)
    return entry.need.item ~= nil or entry.status.runId ~= status.runId
  end, runs.needs())
  if #others > 0 then
    add(('Needs You (%d)'):format(#runs.needs()), 'needs')
  elseif status.state == 'idle' then
    return commands.run('goal')
  end
  vim.list_extend(choices, steps.choices(status, status.steps))
  if labels.is_failing(status) then
    add('Show Failures', 'failures --run ' .. status.runId)
  end
  add('Start a New Goal', 'goal')
  add('Show All Runs', 'runs')
  prompt.choose({ title = 'Ralph: ' .. labels.one_line(status.summary, 70), choices = choices })
end

return M
