-- What a run asks of the user: a permission, or the agent's own question.
local control = require('ralph_server.control')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local report = require('ralph_server.report')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')

local M = {}

local ANSWERS = { { 'once', 'Allow once' }, { 'run', 'Allow for this run' }, { 'deny', 'Deny' } }

--- The question that was last put to the user, who is not asked twice unless they say so.
---@type string?
local asked

---@param status ralph.Status?
---@return string?
local function question_id(status)
  if status and (status.permission or status.question) then
    return status.runId .. ' ' .. (status.permission and status.permission.id or status.round)
  end
end

--- A run of this Neovim that waits for a permission.
---@return ralph.Status?
function M.open_permission()
  return vim.iter(runs.active()):find(function(status)
    return status.permission ~= nil and not status.holder
  end)
end

---@param status ralph.Status
---@param answer string
local function permit(status, answer)
  local params = { workspace = status.workspace, id = status.permission.id, answer = answer }
  server.request('answer', params)
end

---@param status ralph.Status
local function ask(status)
  asked = question_id(status)
  if status.permission then
    return prompt.choose({
      title = ('Allow the agent to %s?'):format(report.one_line(status.permission.title, 50)),
      choices = vim.tbl_map(function(answer)
        return {
          label = answer[2],
          run = function()
            permit(status, answer[1])
          end,
        }
      end, ANSWERS),
    })
  end
  prompt.text({
    title = 'Your answer',
    details = { 'The agent asks:', status.question },
    dismissed = function()
      notice.reply(report.card(status))
    end,
  }, function(text)
    control.resume_in(status.workspace, text)
  end)
end

---@param status ralph.Status
function M.when_idle(status)
  local id = question_id(status)
  prompt.when_idle(function()
    return asked ~= id and question_id(runs.by_workspace[status.workspace]) == id
  end, function()
    ask(status)
  end)
end

--- `:Ralph answer`
---@param text string
function M.answer(text)
  local waiting = M.open_permission()
  server.request('status', { workspace = waiting and waiting.workspace }, function(status)
    local is_answer = vim.iter(ANSWERS):any(function(answer)
      return answer[1] == text
    end)
    if not question_id(status) then
      notice.say('Nothing is waiting for an answer.')
    elseif status.holder then
      notice.say(status.holder .. ' is running this goal. Answer there.')
    elseif text == '' or status.permission and not is_answer then
      ask(status)
    elseif status.permission then
      asked = question_id(status)
      permit(status, text)
    else
      asked = question_id(status)
      control.resume_in(status.workspace, text)
    end
  end)
end

return M
