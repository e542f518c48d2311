-- "Needs you": every question, review, permission and parked item, each settled from the list.
local history = require('ralph_server.history')
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local runs = require('ralph_server.runs')
local steps = require('ralph_server.steps')

local M = {}

---@param status ralph.Status
---@param need ralph.Need
function M.settle(status, need)
  local look = steps.find(need.steps, 'review')
  if look then
    return steps.take(status, look)
  elseif #need.steps == 1 and #need.steps[1].asks > 0 then
    return steps.take(status, need.steps[1])
  end
  local choices = steps.choices(status, need.steps)
  prompt.choose({ title = 'What now?', details = labels.need(status, need), choices = choices })
end

--- The list may have been open for a while, so the need is looked up again.
---@param run string
---@param item? string
local function settle_if_open(run, item)
  for _, now in ipairs(runs.needs(run)) do
    if now.need.item == item then
      return M.settle(now.status, now.need)
    end
  end
  notice.say('That has been settled meanwhile.')
end

---@param entries { status: ralph.Status, need: ralph.Need }[]
local function pick(entries)
  local choices = vim.tbl_map(function(entry)
    local label = labels.need_label(entry.status, entry.need)
    return prompt.choice(label, settle_if_open, entry.status.runId, entry.need.item)
  end, entries)
  prompt.choose({ title = 'Needs you', choices = choices })
end

function M.open()
  history.load(history.folders(), function()
    local entries = runs.needs()
    if #entries == 0 then
      return notice.say('Nothing needs you.')
    end
    pick(entries)
  end)
end

--- For a lens that tells a run's state, or that of one parked item.
---@param status ralph.Status
---@param item? string
function M.lead_to(status, item)
  local own = vim.iter(status.needsYou):find(function(need)
    return item ~= nil and need.item == item
  end)
  local meant = own and { own } or status.needsYou
  if #meant == 1 then
    M.settle(status, meant[1])
  elseif #meant > 1 then
    pick(runs.needs(status.runId))
  else
    notice.reply(labels.card(status))
  end
end

return M
