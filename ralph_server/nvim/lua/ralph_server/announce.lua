-- What the user is shown as a run's status changes.
local answering = require('ralph_server.answering')
local card = require('ralph_server.card')
local config = require('ralph_server.config')
local notice = require('ralph_server.notice')
local report = require('ralph_server.report')
local runs = require('ralph_server.runs')

local M = {}

---@param status ralph.Status
function M.status(status)
  notice.reply(report.card(status))
end

---@param before ralph.Status?
---@param status ralph.Status
function M.change(before, status)
  local was_active = before and before.runId == status.runId and before.state == 'active'
  local earlier = was_active and before and before.permission or {}
  if status.holder then
    return
  elseif status.permission and status.permission.id ~= earlier.id then
    notice.dismiss()
    answering.when_idle(status)
  elseif status.state == 'active' and not was_active then
    if vim.fn.mode() == 'n' then
      vim.cmd.echo() -- The command line may still say that the server is starting.
    end
    notice.passing(report.start(status))
  elseif was_active and status.state ~= 'active' and status.state ~= 'idle' then
    notice.news(report.card(status))
    if status.question and not (before and before.holder) then
      answering.when_idle(status)
    end
  end
end

---@return ralph.Card?
local function permission()
  local status = answering.open_permission()
  return status
    and {
      title = 'Ralph needs permission',
      lines = {
        'The agent asks to ' .. status.permission.title,
        '',
        ':Ralph answer   allow or deny',
      },
      level = 'Warn',
    }
end

---@return ralph.Card?
local function progress()
  local status = runs.current()
  if status and status.state == 'active' and config.get().cards and not runs.in_statusline then
    return { lines = { 'Ralph: ' .. status.summary } }
  end
end

--- Show what lasts: a permission that is still open, and progress if no statusline has it.
function M.standing()
  card.set('progress', progress())
  card.set('permission', permission())
end

return M
