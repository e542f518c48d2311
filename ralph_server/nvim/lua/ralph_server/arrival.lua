-- Opening a folder that has had a run: start the server, and offer to resume what was interrupted.
local config = require('ralph_server.config')
local runs = require('ralph_server.runs')
local workspace = require('ralph_server.workspace')

local M = {}

---@type table<string, true>
local visited = {}

--- A script, or an editor that git or a diff tool has opened, is no time for a question.
---@return boolean
local function is_errand()
  local filetype = vim.bo.filetype
  return #vim.api.nvim_list_uis() == 0
    or vim.wo.diff
    or filetype == 'gitcommit'
    or filetype == 'gitrebase'
end

---@param status ralph.Status
local function offer(status)
  local prompt, requests = require('ralph_server.prompt'), require('ralph_server.requests')
  local which = { workspace = status.workspace, runId = status.runId }
  local resume = require('ralph_server.steps').find(status.steps, 'resume') or {}
  local terms = vim.tbl_extend('keep', which, resume.params or {})
  prompt.when_idle(function()
    local now = runs.by_id[status.runId] or status
    return now.reason == status.reason and not now.cleared
  end, function()
    prompt.choose({
      title = 'Resume this goal?',
      details = { status.summary, require('ralph_server.labels').goal(status) },
      choices = {
        prompt.choice('Resume', requests.about, 'resume', terms),
        { label = 'Not now' },
        prompt.choice('Clear it, and do not ask again', requests.about, 'clear', which),
      },
    })
  end)
end

---@param latest ralph.Status
local function greet(latest)
  local cut_short = runs.all(function(status)
    return status.workspace == latest.workspace
      and (status.reason == 'editor_closed' or status.reason == 'crashed')
      and (status.runId == latest.runId or runs.has_worktree(status))
      and require('ralph_server.steps').find(status.steps, 'resume') ~= nil
      and not status.cleared
  end)
  vim.iter(cut_short):each(offer)
  if #cut_short == 0 and #runs.needs() > 0 then
    require('ralph_server.notice').say(('needs you: %d. See :Ralph needs'):format(#runs.needs()))
  end
end

function M.arrive()
  local folder, autostart = workspace.here(), config.get().autostart
  -- A run in a worktree leaves nothing here but its branch.
  local used = vim.fn.isdirectory(folder .. '/.ralph-server') == 1
    or vim.fn.isdirectory(folder .. '/.git/logs/refs/heads/ralph') == 1
  if
    visited[folder]
    or is_errand()
    or runs.working_in(folder)
    or not (autostart == 'always' or autostart == 'used' and used)
  then
    return
  end
  visited[folder] = true
  require('ralph_server.server').request('status', { workspace = folder }, function(latest)
    require('ralph_server.history').load({ folder }, function()
      greet(latest)
    end)
  end)
end

return M
