-- Opening a folder that has had a run: start the server, and offer to resume what was interrupted.
local config = require('ralph_server.config')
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
  local control, prompt = require('ralph_server.control'), require('ralph_server.prompt')
  local runs = require('ralph_server.runs')
  prompt.when_idle(function()
    local now = runs.by_workspace[status.workspace] or status
    return now.runId == status.runId and now.reason == status.reason
  end, function()
    prompt.choose({
      title = 'Resume this goal?',
      details = { status.summary, require('ralph_server.report').goal(status) },
      choices = {
        {
          label = 'Resume',
          run = function()
            control.resume_in(status.workspace)
          end,
        },
        { label = 'Not now' },
        {
          label = 'Clear it, and do not ask again',
          run = function()
            require('ralph_server.server').request('clear', { workspace = status.workspace })
          end,
        },
      },
    })
  end)
end

function M.arrive()
  local folder, autostart = workspace.here(), config.get().autostart
  local used = vim.fn.isdirectory(folder .. '/.ralph-server') == 1
  if
    visited[folder]
    or is_errand()
    or not (autostart == 'always' or autostart == 'used' and used)
  then
    return
  end
  visited[folder] = true
  require('ralph_server.server').request('status', { workspace = folder }, function(status)
    if status.reason == 'editor_closed' or status.reason == 'crashed' then
      offer(status)
    end
  end)
end

return M
