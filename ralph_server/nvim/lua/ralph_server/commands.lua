-- The subcommands of :Ralph.
local answers = require('ralph_server.answers')
local control = require('ralph_server.control')
local diff = require('ralph_server.diff')
local goals = require('ralph_server.goals')
local labels = require('ralph_server.labels')
local notice = require('ralph_server.notice')
local pages = require('ralph_server.pages')
local server = require('ralph_server.server')
local target = require('ralph_server.target')
local windows = require('ralph_server.windows')
local workspace = require('ralph_server.workspace')

local M = {}

---@class ralph.Call: ralph.Which, ralph.Part
---@field rest string
---@field modifiers string Such as "vertical".

---@class ralph.Subcommand
---@field takes? 'text'|'word'|'round' What may follow. Default: nothing.
---@field names? string[] Which of `--run` and `--item` it takes.
---@field run fun(call: ralph.Call)

local RUN, ITEM = { 'run' }, { 'run', 'item' }

---@param call ralph.Call
---@return string?
local function text_of(call)
  return call.rest ~= '' and call.rest or nil
end

---@param act fun(text: string, which: ralph.Which)
---@param names? string[]
---@return ralph.Subcommand
local function with_text(act, names)
  return {
    takes = 'text',
    names = names,
    run = function(call)
      act(call.rest, call)
    end,
  }
end

---@param request string
---@param names string[]
---@return ralph.Subcommand
local function sent(request, names)
  return {
    names = names,
    run = function(call)
      control.request(request, call)
    end,
  }
end

---@param step string?
---@param names string[]
---@param takes 'round'?
---@param show fun(status: ralph.Status, call: ralph.Call)
---@return ralph.Subcommand
local function shown(step, names, takes, show)
  return {
    takes = takes,
    names = names,
    run = function(call)
      target.choose(call, step, function(status)
        show(status, call)
      end)
    end,
  }
end

---@param ready fun()
---@return ralph.Subcommand
local function connected(ready)
  return {
    run = function()
      server.connect(workspace.here(), ready)
    end,
  }
end

---@type table<string, ralph.Subcommand>
M.subcommands = {
  goal = with_text(goals.goal),
  plan = with_text(goals.plan),
  verify = with_text(goals.verify),
  start = with_text(goals.start, RUN),
  resume = with_text(control.resume, ITEM),
  steer = with_text(control.steer, RUN),
  answer = with_text(answers.answer, ITEM),
  key = with_text(control.key, RUN),
  reject = with_text(function(text, which)
    control.step('reject', which, text ~= '' and text or nil)
  end, ITEM),
  accept = sent('accept', ITEM),
  recheck = sent('recheck', RUN),
  sync = sent('sync', RUN),
  apply = sent('apply', RUN),
  discard = sent('discard', RUN),
  clear = sent('clear', RUN),
  detach = sent('detach', RUN),
  pause = { names = RUN, run = control.pause },
  skip = { names = ITEM, run = control.skip },
  open = { names = RUN, run = control.open },
  step = {
    takes = 'word',
    names = ITEM,
    run = function(call)
      if text_of(call) then
        return control.step(call.rest, call)
      end
      target.choose(call, nil, control.menu)
    end,
  },
  status = shown(nil, RUN, nil, function(status)
    notice.reply(labels.card(status))
  end),
  log = shown(nil, RUN, nil, require('ralph_server.log').open),
  report = shown(nil, RUN, nil, pages.report),
  review = shown('review', ITEM, nil, function(status, call)
    if not require('ralph_server.steps').take_by_id(status, 'review', call.item) then
      require('ralph_server.review').open(status, call)
    end
  end),
  failures = shown(nil, RUN, 'round', require('ralph_server.quickfix').open),
  output = shown(nil, RUN, 'round', pages.pick_output),
  diff = shown('diff', ITEM, 'round', diff.open),
  undo = shown('undo', RUN, 'round', require('ralph_server.undo').undo),
  runs = {
    run = function(call)
      require('ralph_server.tree').open(call.modifiers)
    end,
  },
  needs = { run = require('ralph_server.needs').open },
  compare = { run = diff.compare },
  lens = connected(require('ralph_server.lenses').run),
  attach = connected(function()
    notice.say('Code lenses, code actions and diagnostics are on.')
    require('ralph_server.history').load({ workspace.here() }, control.attach)
  end),
  restart = { run = server.restart },
}

---@param quoted string
---@return string
local function blank(quoted)
  return ('_'):rep(#quoted)
end

--- Take `--run` or `--item` with its value off the text. In a message or in quotes they are words.
---@param text string
---@param name string
---@param anywhere boolean
---@return string rest
---@return string? value
local function without(text, name, anywhere)
  local whole = ' ' .. text
  local bare = whole:gsub('\\"', blank):gsub('%b""', blank):gsub("%f[%S]'.-'%f[%s%z]", blank)
  local from, at = bare:match((anywhere and '' or '^') .. '() %-%-' .. name .. '[%s=]+()')
  for _, value in ipairs(from and { '^"([^"]*)"()', '^(%S+)()' } or {}) do
    local found, after = whole:match(value, at)
    if found then
      return vim.trim(whole:sub(1, from - 1) .. whole:sub(after)), found
    end
  end
  return text
end

---@param name string
---@param subcommand ralph.Subcommand
---@param call ralph.Call
---@return string? mistake
local function read(name, subcommand, call)
  local names, takes = subcommand.names or {}, subcommand.takes
  local is_flags = name == 'resume' and call.rest:find('^%-%-?%a') ~= nil
  local anywhere = takes ~= 'text' or is_flags
  for _ = 1, #names do
    for _, option in ipairs(names) do
      if not call[option] then
        call.rest, call[option] = without(call.rest, option, anywhere)
      end
    end
  end
  -- A review, a diff or a row of the tree stands for its item, unless the line says otherwise.
  local is_named = call.run or takes == 'round' and text_of(call)
  call.item = call.item or not is_named and names == ITEM and vim.b.ralph_item or nil
  if takes == 'round' then
    call.round = call.rest:find('^%d+$') and #call.rest < 10 and tonumber(call.rest) or nil
    return text_of(call) and not call.round and name .. " takes a round's number, or nothing."
      or nil
  elseif not takes and text_of(call) then
    local but = #names > 0 and ' but --' .. table.concat(names, ' ID and --') .. ' ID' or ''
    return ('%s takes no argument%s.'):format(name, but)
  end
end

---@param text string What follows `:Ralph`.
---@param modifiers? string
function M.run(text, modifiers)
  notice.dismiss()
  local typed, rest = text:match('^%s*(%S*)%s*(.*)$')
  local name = typed:lower():gsub('^/', '')
  if name == '' or vim.startswith(name, '--run') then
    name, rest = 'step', text
  end
  local subcommand, call =
    M.subcommands[name], { rest = vim.trim(rest), modifiers = modifiers or '' }
  if windows.in_cmdwin() then
    return notice.say('Close the command-line window first.', 'Warn')
  elseif not subcommand then
    local names = vim.tbl_keys(M.subcommands)
    table.sort(names)
    local hint = 'There is no subcommand %s. To start a goal: :Ralph goal OBJECTIVE\nKnown: %s.'
    return notice.say(hint:format(labels.one_line(typed, 20), table.concat(names, ', ')), 'Error')
  end
  local mistake = read(name, subcommand, call)
  if mistake then
    return notice.say(mistake, 'Error')
  end
  subcommand.run(call)
end

return M
