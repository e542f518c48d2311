-- What the user is shown as a run's status changes.
local answers = require('ralph_server.answers')
local card = require('ralph_server.card')
local config = require('ralph_server.config')
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local runs = require('ralph_server.runs')

local M = {}

---@param before ralph.Status? The same run's, if it was active.
---@param status ralph.Status
function M.change(before, status)
  if runs.is_anothers(status) then
    return
  elseif
    status.permission and status.permission.id ~= vim.tbl_get(before or {}, 'permission', 'id')
  then
    notice.dismiss()
    answers.when_idle(status)
  elseif status.state == 'active' and not before then
    notice.wipe()
    notice.passing(labels.start(status))
  elseif before and status.state ~= 'active' then
    notice.news(labels.card(status))
    if status.question and #status.needsYou == 1 and not runs.is_anothers(before) then
      answers.when_idle(status)
    end
  end
end

---@return ralph.Card?
local function permission()
  local lines, several = {}, #runs.active() > 1
  for _, status in ipairs(answers.open_permissions()) do
    vim.list_extend(lines, { several and labels.goal(status) or nil })
    table.insert(lines, 'The agent asks to ' .. status.permission.title)
  end
  local foot = { ':Ralph answer   allow or deny' }
  return lines[1]
    and { title = 'Ralph needs permission', lines = lines, foot = foot, level = 'Warn' }
end

---@return ralph.Card?
local function progress()
  local active = runs.active()
  if not config.get().cards or runs.in_statusline then
    return nil
  end
  local lines = vim.tbl_map(function(status)
    return (#active > 1 and labels.one_line(status.title, 24) or 'Ralph') .. ': ' .. status.summary
  end, active)
  return lines[1] and { lines = lines }
end

--- Show what lasts: a permission that is still open, and progress if no statusline has it.
function M.lasting()
  card.set('progress', progress())
  card.set('permission', permission())
end

return M
