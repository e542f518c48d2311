-- One round's checks.
local server = require('ralph_server.server')

local M = {}

---@param status ralph.Status
---@param number? integer Default: the current one.
---@param use fun(round: ralph.Round)
function M.checked(status, number, use)
  local params = { workspace = status.workspace, runId = status.runId, round = number }
  server.request('rounds', params, function(found)
    local round = vim.iter(found.rounds):find(function(one)
      return one.current or one.round == number
    end)
    if not round.detailed then
      return M.checked(status, round.round, use)
    end
    use(round)
  end)
end

--- What a check printed last, for one that names no failure.
---@param check ralph.Check
---@param most integer
---@return string[]
function M.last_lines(check, most)
  local lines = vim.split(check.output or '', '[\r\n]+', { trimempty = true })
  return vim.list_slice(lines, math.max(#lines - most + 1, 1))
end

--- Changes whenever `ralph/rounds` has something new to say.
---@param status ralph.Status
---@return table
function M.stamp(status)
  return {
    run = status.runId,
    state = status.state,
    cleared = status.cleared,
    undone_to = status.undoneTo,
    checks = status.checks,
    proof = status.proof,
  }
end

return M
