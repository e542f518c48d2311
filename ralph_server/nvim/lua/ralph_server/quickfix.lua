-- The failures of the checks, in a quickfix list of their own.
local notice = require('ralph_server.notice')
local rounds = require('ralph_server.rounds')
local runs = require('ralph_server.runs')
local windows = require('ralph_server.windows')

local M = {}

local TITLE = 'Ralph: failing checks'
local OUTPUT_LINES = 20
-- The server reads a run's whole journal for each update, so a long run's list gets fewer.
local REST_FACTOR, REST_MS = 10, 30000

local list_id, rest_until = -1, 0
--- The run that the list is kept up with, as it was then. A past round's list stays as it is.
---@type { run: string, stamp?: table }?
local shown

---@param finding ralph.Finding
---@param kind 'E'|'W'
---@return vim.quickfix.entry
local function entry(finding, kind)
  return {
    filename = finding.file,
    lnum = finding.file and (finding.line or 1),
    col = finding.file and (finding.column or 1),
    type = kind,
    text = (finding.name and finding.name .. ': ' or '') .. finding.message,
  }
end

---@param status ralph.Status
---@param round ralph.Round
---@return vim.quickfix.entry[]
local function entries(status, round)
  local found, unplaced = {}, {}
  for _, check in ipairs(round.checks) do
    local placed = false
    for _, finding in ipairs(not check.passed and check.findings or {}) do
      placed = placed or finding.file ~= nil
      table.insert(finding.file and found or unplaced, entry(finding, 'E'))
    end
    if not (check.passed or placed) then
      table.insert(unplaced, { text = 'Failed: ' .. check.command })
      for _, line in ipairs(rounds.last_lines(check, OUTPUT_LINES)) do
        table.insert(unplaced, { text = line })
      end
    end
  end
  for _, finding in ipairs(status.reason ~= 'accepted' and round.objections or {}) do
    table.insert(found, entry(finding, 'W'))
  end
  return vim.list_extend(found, unplaced)
end

--- The list's place in the stack, or 0 if it has none.
---@return integer
local function place()
  return vim.fn.getqflist({ id = list_id, nr = 0 }).nr
end

---@param title string
---@param items vim.quickfix.entry[]
local function set(title, items)
  if place() > 0 then
    vim.fn.setqflist({}, 'r', { id = list_id, title = title, items = items })
  elseif #items > 0 then
    -- At the end of the stack, which frees none of the user's newer lists, and then back to theirs.
    local theirs = vim.fn.getqflist({ id = 0, size = 0 })
    vim.fn.setqflist({}, ' ', { nr = '$', title = title, items = items })
    list_id = vim.fn.getqflist({ id = 0 }).id
    local number = theirs.size > 0 and vim.fn.getqflist({ id = theirs.id, nr = 0 }).nr or 0
    if number > 0 then
      vim.cmd(('silent %dchistory'):format(number))
    end
  end
end

--- The list goes on to a run that starts, unless its own is still at work.
---@param status ralph.Status
---@param has_begun boolean
function M.on_status(status, has_begun)
  local own = shown and runs.by_id[shown.run]
  if not shown or has_begun and (shown.run == status.runId or not own or own.state ~= 'active') then
    shown = { run = status.runId, stamp = {} }
  end
  local stamp = rounds.stamp(status)
  if shown.run ~= status.runId or not shown.stamp or vim.deep_equal(shown.stamp, stamp) then
    return
  end
  local asked = { run = status.runId, stamp = stamp }
  shown = asked
  if status.cleared then
    return windows.outside_cmdwin(function()
      set(TITLE, {})
    end)
  end
  local function update()
    local began = vim.uv.now()
    rounds.checked(status, nil, function(round)
      rest_until = vim.uv.now() + math.min(REST_FACTOR * (vim.uv.now() - began), REST_MS)
      if shown == asked then
        set(TITLE, entries(status, round))
      end
    end)
  end
  vim.defer_fn(function()
    if shown == asked and runs.by_id[status.runId] then
      update()
    end
  end, status.state == 'active' and math.max(rest_until - vim.uv.now(), 0) or 0)
end

---@param status ralph.Status
---@param part ralph.Part
function M.open(status, part)
  local number = part.round
  if not status.runId then
    return notice.say('No failures are known.')
  end
  rounds.checked(status, number, function(round)
    local items = entries(status, round)
    if #items == 0 then
      return notice.say(number and 'Nothing failed in that round.' or 'No failures are known.')
    end
    shown = { run = status.runId, stamp = not number and rounds.stamp(status) or nil }
    set(number and ('%s of round %d'):format(TITLE, number) or TITLE, items)
    vim.cmd(('silent %dchistory | botright copen'):format(place()))
    vim.bo.modeline = false -- It holds what the checks printed.
  end)
end

return M
