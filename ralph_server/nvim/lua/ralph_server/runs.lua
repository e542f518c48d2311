-- The latest status of each workspace, and which workspace commands act on.
local M = {}

---@type table<string, ralph.Status>
M.by_workspace = {}

--- Whether the user's statusline shows the summary.
M.in_statusline = false

--- The goal that was last started, and the folder that the user was in then.
---@type { workspace: string, from: string }?
local followed

---@param workspace string
---@return boolean
local function is_active(workspace)
  return (M.by_workspace[workspace] or {}).state == 'active'
end

---@param workspace string
function M.follow(workspace)
  followed = { workspace = workspace, from = require('ralph_server.workspace').here() }
end

--- The current folder, unless `--workspace` or `:cd` has parted it from the user's goal.
---@return string
function M.workspace()
  local folders = require('ralph_server.workspace')
  local here = folders.here()
  if is_active(here) then
    return here
  end
  if followed and (followed.from == here or folders.holds(followed.workspace, here)) then
    return followed.workspace
  end
  local running = M.active()[1]
  return running and running.workspace or here
end

---@return ralph.Status?
function M.current()
  local status = next(M.by_workspace) and M.by_workspace[M.workspace()] or nil
  return status and status.state ~= 'idle' and status or nil
end

---@return ralph.Status[]
function M.active()
  return vim.tbl_filter(function(status)
    return status.state == 'active'
  end, vim.tbl_values(M.by_workspace))
end

return M
