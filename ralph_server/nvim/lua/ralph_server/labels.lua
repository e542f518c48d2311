-- A status in words: where the run stands, why, and the commands that take its likeliest steps.
local runs = require('ralph_server.runs')

local M = {}

M.LEVELS = { ok = 'Ok', info = 'Info', warning = 'Warn', error = 'Error' }

local DETAIL_LINES = 8
local STEPS = 4
local NEEDS = {
  question = 'Question',
  review = 'Review',
  permission = 'Permission',
  failing = 'Not done',
}
--- The subcommand of a step, where that is neither its id nor `step ID`.
local COMMANDS = {
  ['answer.once'] = 'answer once',
  ['answer.run'] = 'answer run',
  ['answer.deny'] = 'answer deny',
  setKey = 'key',
  openPlan = 'open',
  startPlan = 'start',
  verify = 'step verify',
}

---@param text string
---@param most integer
---@return string
function M.one_line(text, most)
  local line = vim.trim(text:sub(1, 8 * most):gsub('%s+', ' '):gsub('%c', ''))
  return vim.fn.strchars(line) > most and vim.fn.strcharpart(line, 0, most - 1) .. '…' or line
end

---@param time number
---@return string
function M.date(time)
  local is_this_year = os.date('%Y', math.floor(time)) == os.date('%Y')
  return os.date(is_this_year and '%b %d %H:%M' or '%Y %b %d', math.floor(time)) --[[@as string]]
end

---@param status ralph.Status
---@return boolean
function M.is_failing(status)
  return vim.iter(status.checks):any(function(check)
    return not check.passed
  end)
end

--- For a picker.
---@param status ralph.Status
---@return string
function M.label(status)
  local parts =
    { M.one_line(status.title, 28), M.date(status.startedAt), M.one_line(status.headline, 26) }
  return table.concat(parts, ' · ')
end

---@param status ralph.Status
---@return string
function M.goal(status)
  local file = status.file and vim.fn.fnamemodify(status.file, ':~:.')
  return 'Goal: ' .. M.one_line(file or status.title, 140)
end

---@param status ralph.Status
---@param need ralph.Need
---@return string
function M.need_label(status, need)
  local is_here = status.workspace == require('ralph_server.workspace').here()
  local folder = is_here and '' or vim.fs.basename(status.workspace) .. ': '
  local parts = {
    NEEDS[need.kind] or need.kind,
    folder .. M.one_line(need.title, 32),
    need.question or need.why,
  }
  return M.one_line(table.concat(parts, ' · '), 74)
end

---@param status ralph.Status
---@param need ralph.Need
---@return string[]
function M.need(status, need)
  local about = need.item and 'Item: ' .. M.one_line(need.title, 140) or M.goal(status)
  return need.question and { about, 'The agent asks:', need.question } or { about, need.why }
end

---@param status ralph.Status
---@return [string, string][]
local function next_steps(status)
  local subcommands, found = require('ralph_server.commands').subcommands, {}
  local is_implied = require('ralph_server.target').is_implied(status)
  local which = is_implied and '' or ' --run ' .. status.runId
  local parked = #status.needsYou > 0 and status.needsYou[#status.needsYou].item
  if parked then
    table.insert(found, { 'needs', ('Needs You (%d)'):format(#status.needsYou) })
  end
  for _, step in ipairs(vim.list_slice(require('ralph_server.steps').known(status.steps), 1, STEPS)) do
    local command = COMMANDS[step.id] or subcommands[step.id] and step.id or 'step ' .. step.id
    table.insert(found, { command:gsub('^%w+', '%0' .. which), step.title })
  end
  if M.is_failing(status) then
    table.insert(found, { 'failures' .. which, 'Show Failures' })
  end
  table.insert(found, { vim.trim(which), 'All Steps' })
  return found
end

---@param status ralph.Status
---@return string[]
local function commands(status)
  local found = status.runId and next_steps(status) or { { 'goal', 'Start a Goal' } }
  local width = vim.iter(found):fold(0, function(most, step)
    return math.max(most, #step[1])
  end)
  return vim.tbl_map(function(step)
    return (':Ralph %s%s   %s'):format(step[1], (' '):rep(width - #step[1]), step[2])
  end, found)
end

---@param status ralph.Status
---@return string[]
local function detail(status)
  local lines = vim.split(status.detail, '\n+', { trimempty = true })
  local shown = vim.tbl_map(function(line)
    return (line:find('^ ') and '  ' or '') .. M.one_line(line, 300)
  end, vim.list_slice(lines, 1, DETAIL_LINES))
  if #lines > DETAIL_LINES then
    local note = status.undeliveredNote ~= '' and status.undeliveredNote or nil
    vim.list_extend(shown, { '… :Ralph report has the rest', note })
  end
  return shown
end

---@param status ralph.Status
---@return ralph.Card
function M.start(status)
  local lines = { status.message }
  for _, warning in ipairs(status.warnings) do
    table.insert(lines, 'Warning: ' .. warning)
  end
  vim.list_extend(lines, { '', ':Ralph log    Show Log', ':Ralph runs   Show All Runs' })
  return { title = 'Ralph', lines = lines, level = #status.warnings > 0 and 'Warn' or 'Info' }
end

---@param status ralph.Status
---@return ralph.Card
function M.card(status)
  local lines = { status.summary, M.goal(status) }
  -- The ending of complete work says for itself how the branch stands.
  local is_finished = status.state == 'complete' and not status.undoneTo
  if runs.has_worktree(status) and not is_finished then
    table.insert(lines, 'In a worktree, on the branch ' .. status.branch)
  end
  if status.state == 'idle' then
    lines = { 'There is no run in ' .. vim.fn.fnamemodify(status.workspace, ':~') }
  elseif status.state == 'active' then
    vim.list_extend(lines, { status.message, status.holder and status.holder .. ' is running it.' })
  else
    vim.list_extend(lines, detail(status))
  end
  return {
    title = 'Ralph',
    lines = lines,
    foot = commands(status),
    level = M.LEVELS[status.severity],
  }
end

return M
