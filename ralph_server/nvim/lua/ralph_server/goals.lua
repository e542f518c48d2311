-- Starting a goal, a plan or a verdict on the branch, from a typed line.
local asks = require('ralph_server.asks')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local remedies = require('ralph_server.remedies')
local requests = require('ralph_server.requests')
local server = require('ralph_server.server')
local steps = require('ralph_server.steps')
local target = require('ralph_server.target')
local workspace = require('ralph_server.workspace')

local M = {}

local VERBS = { 'status', 'pause', 'resume', 'clear', 'accept' }
-- Apart from the drafts of fields, one of which is called verify.
local DRAFT = 'line of '
local QUESTIONS = {
  goal = {
    title = 'Goal',
    details = {
      'Say what the agent should achieve, and the check that proves it:',
      '  fix the failing tests --verify "pytest -q"',
      'With --worktree it works apart from your files, and beside other goals.',
    },
  },
  plan = {
    title = 'Plan',
    details = { 'Say what the plan should achieve. The agent writes PLAN.md, and no code.' },
  },
  verify = {
    title = 'Base',
    details = { 'Name the branch or commit that the work started from. Flags may follow.' },
  },
}

---@param request 'goal'|'plan'|'verify'
---@param proposed? string
local function retype(request, proposed)
  local draft = asks.draft({ workspace = workspace.here() }, DRAFT .. request) or {}
  local question = vim.tbl_extend('force', QUESTIONS[request], { default = draft[1] or proposed })
  prompt.text(question, M[request])
end

--- Have the server read the line, and send what `complete` makes of it.
---@param request 'goal'|'plan'|'verify'
---@param line string
---@param complete fun(job: ralph.Job, read: table)
local function from_line(request, line, complete)
  local here = { workspace = workspace.here() }
  local job = { request = request, params = vim.deepcopy(here) }
  asks.keep(here, DRAFT .. request, { line })
  function job.retype()
    retype(request)
  end
  function job.taken()
    if (asks.draft(here, DRAFT .. request) or {})[1] == line then
      asks.keep(here, DRAFT .. request, nil)
    end
  end
  local function read()
    local params = { workspace = here.workspace, request = request, line = line }
    server.call('parse', params, function(refusal, parsed)
      if refusal then
        return remedies.refused(job, refusal, read)
      end
      complete(job, parsed.params)
    end)
  end
  requests.prepare({ here.workspace }, read)
end

---@param line string
function M.goal(line)
  local text = vim.trim(line):gsub('^/[Gg]oal%s+', '')
  local verb = text:lower()
  if verb == '' then
    return retype('goal')
  elseif vim.list_contains(VERBS, verb) or verb:find('^resume%s+%-%-?%a') then
    return require('ralph_server.commands').run(text)
  end
  from_line('goal', line, function(job, read)
    job.params.line, job.flags = line, read
    requests.send(job)
  end)
end

---@param line string
function M.plan(line)
  if line == '' then
    return retype('plan')
  end
  from_line('plan', line, function(job, read)
    job.params = read
    requests.send(job)
  end)
end

---@param line string
function M.verify(line)
  local function options(folder, use)
    server.call('options', { workspace = folder }, function(_, found)
      use(found or {})
    end)
  end
  if line == '' then
    return options(workspace.here(), function(found)
      retype('verify', found.base)
    end)
  end
  from_line('verify', line, function(job, read)
    job.params = read
    options(read.workspace, function(found)
      read.base = read.base or found.base
      requests.send(job)
    end)
  end)
end

--- Have the server show a goal in full, and start it if the user agrees.
---@param spec table
function M.offer(spec)
  if vim.fn.mode():find('[vV\22]') then
    vim.cmd('normal! \27') -- A code action leaves its selection standing.
  end
  requests.about('offer', spec)
end

--- Offer a task file. One that the agent has just written brings the checks it was written for.
---@param name string Default: that file, or else the current buffer's.
---@param which ralph.Which
function M.start(name, which)
  local named = name ~= '' and workspace.real(vim.fs.abspath((name:gsub('^"(.*)"$', '%1'))))
  local spec = { workspace = workspace.here(), file = named or workspace.file_of(0) }
  target.choose(which, 'startPlan', function(status)
    local step = steps.find(status.steps, 'startPlan')
    local drafted = step and workspace.real(vim.fs.joinpath(status.workspace, step.params.file))
    if step and (not named or named == drafted) then
      steps.take(status, step)
    elseif spec.file then
      M.offer(spec)
    else
      notice.say('Name a plan or a task file: :Ralph start PLAN.md', 'Error')
    end
  end)
end

return M
