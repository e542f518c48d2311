-- What is known of each run, and which folder and run are the current ones.
local M = {}

---@type table<string, ralph.Status>
M.by_id = {}

--- Whether the user's statusline shows the summary.
M.in_statusline = false

--- Counts the statuses that the server has sent unasked.
M.clock = 0

--- For each run that the server has sent a status of, the clock at the latest.
---@type table<string, integer>
local heard = {}

--- The run that was last set going, and the folder that the user was in then.
---@type { id: string, workspace: string, from: string }?
local followed

---@param status ralph.Status
function M.hear(status)
  M.clock = M.clock + 1
  M.by_id[status.runId], heard[status.runId] = status, M.clock
end

--- Take a status from an answer, unless a newer one has come since it was asked for.
---@param status ralph.Status
---@param asked_at integer
function M.learn(status, asked_at)
  if status.runId and (heard[status.runId] or 0) <= asked_at then
    M.by_id[status.runId] = status
  end
end

function M.forget()
  M.by_id, heard = {}, {}
end

---@param status ralph.Status
function M.follow(status)
  local from = require('ralph_server.workspace').here()
  followed = { id = status.runId, workspace = status.workspace, from = from }
end

---@param status ralph.Status
---@return boolean
function M.has_worktree(status)
  return status.workdir ~= nil and status.workdir ~= status.workspace and not status.discarded
end

--- Whether another editor or terminal drives it, and so shows its prompts.
---@param status ralph.Status
---@return boolean
function M.is_anothers(status)
  return status.holder ~= nil and not status.detached
end

--- The newest first.
---@param wanted? fun(status: ralph.Status): boolean?
---@return ralph.Status[]
function M.all(wanted)
  local found = vim.tbl_filter(function(status)
    return not wanted or wanted(status) or false
  end, vim.tbl_values(M.by_id))
  table.sort(found, function(a, b)
    return a.startedAt > b.startedAt
  end)
  return found
end

---@return ralph.Status[]
function M.active()
  return M.all(function(status)
    return status.state == 'active'
  end)
end

--- The run whose worktree this folder is in.
---@param folder string
---@return ralph.Status?
function M.working_in(folder)
  return M.all(function(status)
    return M.has_worktree(status)
      and require('ralph_server.workspace').holds(status.workdir, folder)
  end)[1]
end

--- The current folder, unless `--workspace` or `:cd` has parted it from the user's goal.
---@return string
function M.workspace()
  local folders = require('ralph_server.workspace')
  local here, active = folders.here(), M.active()
  local visited = M.working_in(here)
  if visited then
    return visited.workspace
  end
  for _, status in ipairs(active) do
    if status.workspace == here then
      return here
    end
  end
  if followed and (followed.from == here or folders.holds(followed.workspace, here)) then
    return followed.workspace
  end
  return active[1] and #M.in_play(here) == 0 and active[1].workspace or here
end

--- A folder's runs that have stirred while this server ran: active ones first, then the latest.
---@param folder string
---@return ralph.Status[]
function M.in_play(folder)
  local found = M.all(function(status)
    return heard[status.runId] and status.workspace == folder and not status.cleared
  end)
  table.sort(found, function(a, b)
    if a.endedAt == b.endedAt then
      return a.startedAt > b.startedAt
    end
    return (a.endedAt or math.huge) > (b.endedAt or math.huge)
  end)
  return found
end

---@return ralph.Status?
function M.current()
  if not next(M.by_id) then
    return nil
  end
  local visited = M.working_in(require('ralph_server.workspace').here())
  local folder, chosen = M.workspace(), followed and M.by_id[followed.id]
  local first = M.in_play(folder)[1]
  if visited or not (chosen and chosen.workspace == folder) then
    return visited or first
  elseif first and first.state == 'active' then
    return chosen.state == 'active' and chosen or first
  end
  return not chosen.cleared and first or nil
end

--- Over all runs and folders.
---@param only? string A run's id.
---@return { status: ralph.Status, need: ralph.Need }[]
function M.needs(only)
  local found = {}
  for _, status in ipairs(M.all()) do
    for _, need in ipairs((only or status.runId) == status.runId and status.needsYou or {}) do
      table.insert(found, { status = status, need = need })
    end
  end
  return found
end

return M
