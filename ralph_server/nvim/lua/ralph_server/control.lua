-- Starting, steering and stopping a run. The changes of status that follow are announced elsewhere.
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local unsaved = require('ralph_server.unsaved')
local workspace = require('ralph_server.workspace')

local M = {}

local VERBS = { 'status', 'pause', 'resume', 'clear', 'accept' }

--- Send a request that sets the agent to work on the files as they are on disk.
---@param name string
---@param params table
local function set_going(name, params)
  unsaved.settle(params.workspace, function()
    if not server.client() then
      notice.say('Starting the server…')
    end
    server.request(name, params, function(status)
      if status.state == 'active' then
        runs.follow(status.workspace)
        server.connect(status.workspace)
      end
    end)
  end)
end

---@param line string
function M.goal(line)
  local verb = vim.trim(line):lower():gsub('^/goal%s+', '')
  if verb == '' then
    prompt.text({
      title = 'Goal',
      details = {
        'Say what the agent should achieve, and the check that proves it:',
        '  fix the failing tests --verify "pytest -q"',
      },
    }, M.goal)
  elseif vim.list_contains(VERBS, verb) then
    require('ralph_server.commands').run(verb)
  else
    local folder = verb:find('^resume%s+%-') and runs.workspace() or workspace.here()
    set_going('goal', { line = line, workspace = folder })
  end
end

--- Have the server show a goal in full, and start it if the user agrees.
---@param spec table
function M.offer(spec)
  if vim.fn.mode():find('[vV\22]') then
    vim.cmd('normal! \27') -- A code action leaves its selection standing.
  end
  set_going('offer', spec)
end

---@param folder string
---@param message? string
function M.resume_in(folder, message)
  set_going('resume', { workspace = folder, message = message })
end

---@param rest string Flags, or a message for the agent.
function M.resume(rest)
  if rest:find('^%-%-?%a') then
    return M.goal('resume ' .. rest)
  end
  M.resume_in(runs.workspace(), rest ~= '' and rest or nil)
end

function M.pause()
  local was_active = (runs.current() or {}).state == 'active'
  server.request('pause', {}, function(status)
    if not was_active then
      notice.say('Nothing is running. ' .. status.summary)
    end
  end)
end

---@param message string
function M.steer(message)
  if message == '' then
    return prompt.text({ title = 'Tell the agent' }, M.steer)
  end
  server.request('steer', { message = message }, function(status)
    local when = status.state == 'active' and 'in its next round' or 'when you resume'
    notice.say(('The agent reads this %s.'):format(when))
  end)
end

function M.clear()
  server.request('clear', {}, function()
    notice.say('Cleared. The files stay as they are.')
  end)
end

function M.accept()
  server.request('accept', {}, function(status)
    notice.say(status.summary)
  end)
end

return M
