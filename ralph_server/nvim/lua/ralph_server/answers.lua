-- What a run asks of the user as it happens: a permission, or the agent's own question.
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local runs = require('ralph_server.runs')
local steps = require('ralph_server.steps')
local target = require('ralph_server.target')

local M = {}

M.TO_PERMISSION = { 'once', 'run', 'deny' }

--- By run: the question that was last put to the user, who is not asked twice unless they say so.
---@type table<string, string>
local asked = {}

---@param status ralph.Status?
---@return string?
local function question_id(status)
  if status and (status.permission or status.question) then
    return status.permission and status.permission.id or 'round ' .. status.round
  end
end

--- The runs of this Neovim, and the detached ones, that wait for a permission.
---@return ralph.Status[]
function M.open_permissions()
  return runs.all(function(status)
    return status.permission ~= nil and not runs.is_anothers(status)
  end)
end

---@param status ralph.Status
---@param item? string
---@param text? string
---@return boolean found
local function ask(status, item, text)
  asked[status.runId] = question_id(status)
  if not status.permission then
    return steps.take_by_id(status, 'answer', item, {
      given = { message = text },
      dismissed = function()
        notice.reply(labels.card(status))
      end,
    })
  elseif not (text and steps.take_by_id(status, 'answer.' .. text)) then
    prompt.choose({
      title = ('Allow the agent to %s?'):format(labels.one_line(status.permission.title, 50)),
      choices = steps.choices(status, status.needsYou[1].steps),
    })
  end
  return true
end

---@param status ralph.Status
function M.when_idle(status)
  local run, id = status.runId, question_id(status)
  prompt.when_idle(function()
    return asked[run] ~= id and question_id(runs.by_id[run]) == id
  end, function()
    ask(runs.by_id[run])
  end)
end

--- `:Ralph answer`
---@param text string
---@param which ralph.Which
function M.answer(text, which)
  local function settle(status)
    if not (status.runId and ask(status, which.item, text ~= '' and text or nil)) then
      if #status.needsYou == 0 then
        return notice.say('Nothing is waiting for an answer.')
      end
      require('ralph_server.needs').lead_to(status, '')
    end
  end
  -- The card of a permission names this command, whichever run or folder the cursor is in.
  local waiting, viewed = M.open_permissions(), runs.by_id[target.in_view() or ''] or {}
  local is_for_permission = vim.list_contains(M.TO_PERMISSION, text)
    or text == '' and not (which.item or viewed.question)
  if #waiting > 0 and is_for_permission and not (which.run or viewed.permission) then
    return target.one_of(waiting, settle)
  end
  target.choose(which, 'answer', settle)
end

return M
