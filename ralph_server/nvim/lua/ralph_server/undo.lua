-- Taking rounds back: pick where to go, see the files, confirm.
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local server = require('ralph_server.server')

local M = {}

---@param round integer
---@return string
local function place(round)
  return round == 0 and 'the start of the run' or 'the end of round ' .. round
end

---@param params { runId: string, toRound: integer, keep?: string[] }
local function go_back(params)
  server.request('undo', params, function(done)
    local lines = { ('Back at %s.'):format(place(params.toRound)), done.summary }
    notice.reply({
      title = 'Ralph',
      lines = lines,
      foot = { ':Ralph undo   a later round takes this back' },
    })
  end)
end

---@param status ralph.Status
---@param round integer
---@param keep string[]? The files to leave as they are.
local function preview(status, round, keep)
  local params = { runId = status.runId, toRound = round, keep = keep }
  server.request('undo', vim.tbl_extend('error', params, { preview = true }), function(plan)
    if #plan.blocking > 0 then
      local kept = vim.list_extend(plan.blocking, keep or {})
      local rest = prompt.choice('Undo the rest', preview, status, round, kept)
      return prompt.choose({
        title = 'The undo conflicts',
        details = { plan.summary },
        choices = { rest, { label = 'Cancel' } },
      })
    elseif #plan.restored == 0 then
      return notice.say(
        vim.trim(('No file to put back for %s.\n%s'):format(place(round), plan.summary))
      )
    end
    local confirm = prompt.choice('Undo', go_back, params)
    prompt.choose({
      title = ('Go back to %s?'):format(place(round)),
      details = { plan.summary },
      choices = { confirm, { label = 'Cancel' } },
    })
  end)
end

---@param round ralph.Round
---@return string
local function label(round)
  local parts = { round.round == 0 and 'The start' or 'End of round ' .. round.round }
  table.insert(parts, round.summary .. (round.best and ' (best)' or ''))
  if #round.files > 0 then
    table.insert(parts, labels.one_line(table.concat(round.files, ', '), 24))
  end
  return table.concat(parts, ' · ')
end

---@param status ralph.Status
---@param part ralph.Part The round whose end to go back to; 0 is the start. Default: ask.
function M.undo(status, part)
  if status.state == 'active' then
    return notice.say('The run is active. Stop it first with :Ralph pause', 'Warn')
  elseif part.round then
    return preview(status, part.round)
  end
  server.request('rounds', { runId = status.runId }, function(history)
    local choices = vim.tbl_map(function(past)
      return prompt.choice(label(past), preview, status, past.round)
    end, history.rounds)
    -- The start goes last, so that the built-in picker gives each round its own number.
    table.insert(choices, table.remove(choices, 1))
    prompt.choose({ title = 'Go back to where?', choices = choices })
  end)
end

return M
