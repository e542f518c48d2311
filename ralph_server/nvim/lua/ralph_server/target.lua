-- Which run a command means. If it may mean several, the user is asked.
local history = require('ralph_server.history')
local labels = require('ralph_server.labels')
local prompt = require('ralph_server.prompt')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local workspace = require('ralph_server.workspace')

local M = {}

--- A round or an item of a run.
---@class ralph.Part
---@field round? integer
---@field item? string

---@class ralph.Which
---@field run? string
---@field item? string

--- The run that the cursor is on or in: that of a buffer of the plugin's, or of an open worktree.
---@return string?
function M.in_view()
  return vim.b.ralph_run or (runs.working_in(workspace.here()) or {}).runId
end

---@param status ralph.Status
---@param step? string A step's id, or its request.
---@return boolean
local function offers(status, step)
  local all = vim.list_slice(status.steps)
  for _, need in ipairs(status.needsYou) do
    vim.list_extend(all, need.steps)
  end
  return not step
    or vim.iter(all):any(function(one)
      return one.id:match('^%w*') == step or one.id == step or one.request == step
    end)
end

--- Of the runs in the folder itself only the latest counts, as the files are that one's.
---@param statuses ralph.Status[] The latest first.
---@param step? string
---@return ralph.Status[]
local function candidates(statuses, step)
  local found, has_latest = {}, false
  for _, status in ipairs(statuses) do
    local in_place, fits = status.workdir == status.workspace, offers(status, step)
    if
      fits
      and not status.cleared
      and (runs.has_worktree(status) or in_place and not has_latest)
    then
      table.insert(found, status)
    end
    -- A verdict on the branch, or an apply, leaves a goal as fit to resume as it was.
    has_latest = has_latest or in_place and (fits or step ~= 'resume')
  end
  return found
end

--- A run that a terminal has started since takes the place of this Neovim's run in that folder.
---@param folder string
---@param latest ralph.Status
---@return ralph.Status[]
local function in_play(folder, latest)
  local found, is_newer = runs.in_play(folder), latest.state == 'active'
  for _, status in ipairs(found) do
    if status.runId == latest.runId then
      return found
    end
  end
  -- The server's latest is never a verdict on the branch, so it may be the older of the two.
  local own = vim.iter(found):find(function(status)
    return status.workdir == status.workspace
  end)
  is_newer = is_newer or own and (latest.endedAt or 0) > (own.endedAt or math.huge)
  return is_newer and latest.workdir == latest.workspace and { latest, unpack(found) } or found
end

--- Whether a command with no `--run`, typed here, means this run as a whole.
---@param status ralph.Status
---@return boolean
function M.is_implied(status)
  local meant = M.in_view() or (runs.in_play(runs.workspace())[1] or {}).runId
  return meant == status.runId and not vim.b.ralph_item
end

---@param id string?
---@param use fun(status: ralph.Status)
function M.fetch(id, use)
  local asked_at = runs.clock
  local params = { runId = id, workspace = (runs.by_id[id or ''] or {}).workspace }
  server.request('status', params, function(status)
    runs.learn(status, asked_at)
    use(status)
  end)
end

---@param found ralph.Status[]
---@param use fun(status: ralph.Status)
function M.one_of(found, use)
  if #found == 1 then
    return M.fetch(found[1].runId, use)
  end
  local choices = vim.tbl_map(function(status)
    return prompt.choice(labels.label(status), M.fetch, status.runId, use)
  end, found)
  prompt.choose({ title = 'Which run?', choices = choices })
end

--- With no run that offers the step, `use` gets the folder's latest, and the server says why not.
---@param which ralph.Which
---@param step? string
---@param use fun(status: ralph.Status)
function M.choose(which, step, use)
  local id, folder = which.run or M.in_view(), runs.workspace()
  if id then
    return M.fetch(id, use)
  end
  M.fetch(nil, function(latest)
    local found = candidates(in_play(folder, latest), step)
    if #found > 0 and step ~= 'apply' and step ~= 'discard' then
      return M.one_of(found, use)
    elseif offers(latest, step) and latest.workdir == latest.workspace then
      return use(latest)
    end
    history.load({ folder }, function()
      local apart = runs.all(function(status)
        return status.workspace == folder and runs.has_worktree(status) and offers(status, step)
      end)
      apart = step and apart or candidates(apart)
      if #apart == 0 then
        return use(latest)
      end
      M.one_of(apart, use)
    end)
  end)
end

return M
