-- Long texts to read or to yank: a run's report, and all that a check printed.
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local server = require('ralph_server.server')
local windows = require('ralph_server.windows')

local M = {}

---@param name string
---@param text string
---@param run string
---@return integer window
local function page(name, text, run)
  local buffer = windows.scratch(name, windows.lines_of(text))
  vim.b[buffer].ralph_run = run
  vim.keymap.set('n', 'q', '<C-w>q', { buffer = buffer, desc = 'Close' })
  vim.cmd('tab sbuffer ' .. buffer)
  return vim.api.nvim_get_current_win()
end

---@param status ralph.Status
function M.report(status)
  server.request('report', { runId = status.runId }, function(found)
    local window = page('report.md', found.markdown, found.status.runId)
    windows.markdown(window)
    windows.head(window, 'Report', ':%%y + copy   q close')
  end)
end

---@param status ralph.Status
---@param round integer
---@param index integer The check's place in the round, from 1.
function M.output(status, round, index)
  local params = { runId = status.runId, round = round, check = index - 1 }
  server.request('output', params, function(found)
    local window = page('output', found.text, found.runId)
    windows.plain(window)
    windows.head(window, round == 0 and 'At the start' or 'Round ' .. round, 'q close')
  end)
end

---@param status ralph.Status
---@param part ralph.Part
function M.pick_output(status, part)
  require('ralph_server.rounds').checked(status, part.round, function(round)
    local choices = {}
    for index, check in ipairs(round.checks) do
      local label = (check.passed and 'Passed: ' or 'Failed: ')
        .. labels.one_line(check.command, 66)
      choices[index] = prompt.choice(label, M.output, status, round.round, index)
    end
    if #choices == 0 then
      notice.say('No check has run.')
    elseif #choices == 1 then
      choices[1].run()
    else
      prompt.choose({ title = 'Which check?', choices = choices })
    end
  end)
end

return M
