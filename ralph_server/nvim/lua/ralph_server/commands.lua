-- The subcommands of :Ralph.
local announce = require('ralph_server.announce')
local answering = require('ralph_server.answering')
local cmdwin = require('ralph_server.cmdwin')
local control = require('ralph_server.control')
local diff = require('ralph_server.diff')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local report = require('ralph_server.report')
local server = require('ralph_server.server')
local workspace = require('ralph_server.workspace')

local M = {}

---@param action fun()
---@return fun(rest: string, name: string)
local function bare(action)
  return function(rest, name)
    if rest ~= '' then
      return notice.say(name .. ' takes no argument.', 'Error')
    end
    action()
  end
end

---@param action fun(round: integer?)
---@return fun(rest: string, name: string)
local function with_round(action)
  return function(rest, name)
    if not rest:find('^%d*$') or #rest > 9 then
      return notice.say(name .. " takes a round's number, or nothing.", 'Error')
    end
    action(tonumber(rest))
  end
end

---@type table<string, fun(rest: string, name: string)>
M.subcommands = {
  goal = control.goal,
  status = bare(function()
    server.request('status', {}, announce.status)
  end),
  pause = bare(control.pause),
  resume = control.resume,
  steer = control.steer,
  answer = answering.answer,
  clear = bare(control.clear),
  accept = bare(control.accept),
  log = bare(require('ralph_server.log').open),
  failures = bare(require('ralph_server.quickfix').open),
  diff = with_round(diff.open),
  compare = bare(diff.compare),
  undo = with_round(require('ralph_server.undo').undo),
  lens = bare(function()
    server.connect(workspace.here(), function()
      require('ralph_server.lenses').run()
    end)
  end),
  attach = bare(function()
    server.connect(workspace.here(), function()
      notice.say('Code lenses, code actions and diagnostics are on.')
    end)
  end),
  restart = bare(server.restart),
}

---@param step ralph.Step
local function take(step)
  local command, blank = step.command:match('^(.*) (%u+)$')
  if not command then
    return M.run(step.command)
  end
  prompt.text({ title = blank:sub(1, 1) .. blank:sub(2):lower() }, function(text)
    M.run(command .. ' ' .. text)
  end)
end

local function menu()
  server.request('status', {}, function(status)
    if status.state == 'idle' then
      return control.goal('')
    end
    local steps = report.steps(status)
    if status.state ~= 'active' then
      table.insert(steps, { command = 'goal', about = 'start a new goal' })
    end
    local choices = {}
    for index, label in ipairs(report.table_of(steps)) do
      choices[index] = {
        label = label:gsub('^:Ralph ', ''),
        run = function()
          take(steps[index])
        end,
      }
    end
    prompt.choose({ title = 'Ralph: ' .. report.one_line(status.summary, 70), choices = choices })
  end)
end

---@param line string What follows `:Ralph`.
function M.run(line)
  notice.dismiss()
  local name, rest = line:match('^%s*(%S*)%s*(.*)$')
  local subcommand = M.subcommands[name:lower():gsub('^/', '')]
  if cmdwin.is_open() then
    notice.say('Close the command-line window first.', 'Warn')
  elseif name == '' then
    menu()
  elseif subcommand then
    subcommand(vim.trim(rest), name)
  else
    local names = vim.tbl_keys(M.subcommands)
    table.sort(names)
    local text = 'There is no subcommand %s. To start a goal: :Ralph goal OBJECTIVE\nKnown: %s.'
    notice.say(text:format(report.one_line(name, 20), table.concat(names, ', ')), 'Error')
  end
end

return M
