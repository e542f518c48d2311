-- Taking a step that the server offers: get what it asks for, and send its request.
local asks = require('ralph_server.asks')
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local prompt = require('ralph_server.prompt')
local requests = require('ralph_server.requests')
local windows = require('ralph_server.windows')

local M = {}

--- The steps that have no request.
---@type table<string, fun(status: ralph.Status, params: table)>
local OWN = {
  review = function(status, params)
    require('ralph_server.review').open(status, params)
  end,
  diff = require('ralph_server.diff').open,
  report = require('ralph_server.pages').report,
  log = require('ralph_server.log').open,
  undo = require('ralph_server.undo').undo,
  open = function(_, params)
    windows.folder(params.path)
  end,
  openPlan = function(_, params)
    windows.edit(params.path)
  end,
  setKey = function(status, params)
    require('ralph_server.keys').ask(params.name, function()
      local resume = M.find(status.steps, 'resume')
      prompt.choose({
        title = 'The key is in force. Go on?',
        choices = vim.list_extend(M.choices(status, { resume }), { { label = 'Not now' } }),
      })
    end)
  end,
}

---@param steps ralph.Step[]
---@param id string
---@return ralph.Step?
function M.find(steps, id)
  return vim.iter(steps):find(function(step)
    return step.id == id
  end)
end

---@param steps ralph.Step[]
---@return ralph.Step[]
function M.known(steps)
  return vim.tbl_filter(function(step)
    return step.request ~= nil or OWN[step.id] ~= nil
  end, steps)
end

---@class ralph.Taking
---@field given? table Values that need not be asked for.
---@field details? string[] Shown while the user is asked.
---@field dismissed? fun()

---@param status ralph.Status
---@param step ralph.Step
---@param how? ralph.Taking
function M.take(status, step, how)
  how = how or {}
  local params = vim.tbl_deep_extend('force', vim.deepcopy(step.params), how.given or {})
  if not step.request then
    return OWN[step.id](status, params)
  end
  params.workspace = params.workspace or status.workspace
  if params.message then
    asks.keep(params, 'message', { params.message })
  end
  local open = vim.tbl_filter(function(ask)
    return asks.get(how.given or {}, ask.field) == nil
  end, step.asks)
  local need = vim.iter(status.needsYou):find(function(one)
    return one.item == params.item
  end)
  local details = how.details or need and labels.need(status, need) or { labels.goal(status) }
  asks.fill(open, params, { details = details, dismissed = how.dismissed }, function()
    requests.about(step.request, params)
  end)
end

---@param status ralph.Status
---@param steps ralph.Step[]
---@param how? ralph.Taking
---@return ralph.Choice[]
function M.choices(status, steps, how)
  return vim.tbl_map(function(step)
    return prompt.choice(step.title, M.take, status, step, how)
  end, M.known(steps))
end

--- Take the run's step with this id, or else that of a parked item.
---@param status ralph.Status
---@param id string
---@param item? string
---@param how? ralph.Taking
---@return boolean found
function M.take_by_id(status, id, item, how)
  local own = not item and M.find(M.known(status.steps), id)
  local choices = M.choices(status, { own or nil }, how)
  for _, need in ipairs(not own and status.needsYou or {}) do
    if not item or item == need.item or item == need.title then
      for _, choice in ipairs(M.choices(status, { M.find(need.steps, id) }, how)) do
        table.insert(choices, { label = labels.one_line(need.title, 70), run = choice.run })
      end
    end
  end
  if #choices == 1 then
    choices[1].run()
  elseif #choices > 1 then
    prompt.choose({ title = 'Which item?', choices = choices })
  end
  return #choices > 0
end

---@param status ralph.Status
---@param what string
function M.lacking(status, what)
  local card = labels.card(status)
  table.insert(card.lines, 1, what)
  notice.reply(card)
end

return M
