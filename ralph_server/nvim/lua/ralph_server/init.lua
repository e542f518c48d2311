-- The public functions. A statusline calls this module at once, so it loads little.
local labels = require('ralph_server.labels')
local runs = require('ralph_server.runs')

local M = {}

-- Left for the rest of a statusline. Neovim cuts a full one at the start, where the result is.
local OTHER_COLUMNS = 25

--- Optional: the same as setting `vim.g.ralph_server`.
---@param options? ralph.Options
function M.setup(options)
  vim.g.ralph_server = options or {}
end

--- Start a goal, as `:Ralph goal` does. The line may hold line breaks.
---@param line string
function M.goal(line)
  require('ralph_server.goals').goal(line)
end

--- The run that commands act on, or nil if there is none.
---@return ralph.Status?
function M.status()
  return runs.current()
end

--- The run's summary with `%` escaped, and counts of what other runs do; "" if there is no run.
---@return string
function M.statusline()
  runs.in_statusline = true
  local status = runs.current()
  local room = math.max(vim.o.columns - OTHER_COLUMNS, OTHER_COLUMNS)
  local parts = { status and labels.one_line(status.summary, room) }
  local others = #runs.active() - (status and status.state == 'active' and 1 or 0)
  local needs = #runs.needs()
  if others > 0 then
    table.insert(parts, others .. ' more running')
  end
  if needs > (status and #status.needsYou or 0) then
    table.insert(parts, 'needs you: ' .. needs)
  end
  return parts[1] and 'Ralph: ' .. table.concat(parts, ' · '):gsub('%%', '%%%%') or ''
end

return M
