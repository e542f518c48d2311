-- Keeping buffers up with the agent's edits. A buffer with unsaved text is never touched.
local card = require('ralph_server.card')
local config = require('ralph_server.config')
local notice = require('ralph_server.notice')
local runs = require('ralph_server.runs')
local workspace = require('ralph_server.workspace')

local M = {}

local POLL_MS = 500
local EDITS = { agent_finished = true, item_finished = true, run_ended = true, undone = true }
local timer = assert(vim.uv.new_timer())

--- Buffers whose unsaved text and whose file have both changed.
---@type table<integer, true>
local conflicts = {}

local function show_conflicts()
  local lines = {}
  for buffer in vim.spairs(conflicts) do
    table.insert(lines, workspace.name_of(buffer) .. ' changed on disk. Your unsaved text is kept.')
  end
  local advice = { '', ':Ralph compare   see both; then :w keeps yours, and :e! drops it' }
  local shown = #lines > 0
    and { title = 'Ralph', lines = vim.list_extend(lines, advice), level = 'Warn' }
  if config.get().cards then
    card.set('conflict', shown or nil)
  elseif shown then
    notice.news(shown)
  end
end

---@param buffer integer
local function add_conflict(buffer)
  conflicts[buffer] = true
  vim.schedule(show_conflicts)
  vim.api.nvim_create_autocmd({ 'BufWritePost', 'BufReadPost', 'BufUnload' }, {
    group = vim.api.nvim_create_augroup('ralph_server.conflict ' .. buffer, {}),
    buffer = buffer,
    callback = function()
      conflicts[buffer] = nil
      vim.schedule(show_conflicts)
      return true
    end,
  })
end

---@param folder string
local function check(folder)
  -- Without this, :checktime stops the editor with a dialog or an error.
  local listener = vim.api.nvim_create_autocmd('FileChangedShell', {
    callback = function(event)
      local reason, name = vim.v.fcs_reason, workspace.name_of(event.buf)
      vim.v.fcs_choice = (reason == 'conflict' or reason == 'deleted') and '' or 'reload'
      if reason == 'conflict' then
        add_conflict(event.buf)
      elseif reason == 'deleted' then
        vim.schedule(function()
          notice.say(name .. ' was deleted. Its buffer is kept.')
        end)
      end
    end,
  })
  for _, buffer in ipairs(workspace.buffers(folder)) do
    vim.cmd('silent! checktime ' .. buffer)
  end
  vim.api.nvim_del_autocmd(listener)
end

local function check_active()
  for _, status in ipairs(runs.active()) do
    -- The guard has the starting tests in place for a moment.
    if status.phase ~= 'guard' then
      check(status.workspace)
    end
  end
end

--- Poll while a run is active: a command of the agent's may write any file at any time.
function M.keep_up()
  if #runs.active() == 0 then
    timer:stop()
  elseif not timer:is_active() then
    timer:start(POLL_MS, POLL_MS, vim.schedule_wrap(check_active))
  end
end

---@param event ralph.EventNotice
function M.on_event(event)
  if EDITS[event.event.type] then
    check(event.workspace)
  end
end

return M
