-- Keeping buffers up with the agent's edits. A buffer with unsaved text is never touched.
local card = require('ralph_server.card')
local config = require('ralph_server.config')
local notice = require('ralph_server.notice')
local runs = require('ralph_server.runs')
local windows = require('ralph_server.windows')
local workspace = require('ralph_server.workspace')

local M = {}

local POLL_MS = 500
local EDITS = { 'agent_finished', 'changes_submitted', 'item_finished', 'run_ended', 'undone' }
local timer = assert(vim.uv.new_timer())

--- Each buffer's file as it was when last looked at.
---@type table<integer, string>
local stamps = {}

local group = vim.api.nvim_create_augroup('ralph_server.conflicts', {})
--- The names of buffers whose unsaved text and whose file have both changed.
---@type table<integer, string>
local conflicts = {}

local function show_conflicts()
  local lines = {}
  for _, name in vim.spairs(conflicts) do
    table.insert(lines, name .. ' changed on disk. Your unsaved text is kept.')
  end
  vim.list_extend(lines, { '', ':Ralph compare   see both; then :w keeps yours, and :e! drops it' })
  local shown = next(conflicts) and { title = 'Ralph', lines = lines, level = 'Warn' }
  if config.get().cards then
    card.set('conflict', shown)
  elseif shown then
    notice.news(shown)
  end
end

---@param buffer integer
function M.close_conflict(buffer)
  if conflicts[buffer] then
    conflicts[buffer] = nil
    vim.api.nvim_clear_autocmds({ group = group, buffer = buffer })
    vim.schedule(show_conflicts)
  end
end

---@param buffer integer
local function add_conflict(buffer)
  if conflicts[buffer] then
    return
  end
  conflicts[buffer] = workspace.name_of(buffer)
  vim.schedule(show_conflicts)
  vim.api.nvim_create_autocmd({ 'BufWritePost', 'BufReadPost', 'BufUnload' }, {
    group = group,
    buffer = buffer,
    callback = function()
      M.close_conflict(buffer)
    end,
  })
end

---@param buffer integer
---@return boolean
local function is_new(buffer)
  return vim.api.nvim_buf_call(buffer, function()
    return vim.fn.execute('file'):find(vim.fn.gettext('[New]'), 1, true) ~= nil
  end)
end

--- :checktime would stop the editor with a dialog, and no autocommand can stand in for this one.
---@param buffer integer
local function on_created(buffer)
  if vim.bo[buffer].modified then
    return add_conflict(buffer)
  end
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd('silent! edit')
  end)
end

---@param buffer integer
local function on_changed(buffer)
  -- Without this, :checktime stops the editor with a dialog or an error.
  local listener = vim.api.nvim_create_autocmd('FileChangedShell', {
    buffer = buffer,
    callback = function()
      local reason = vim.v.fcs_reason
      vim.v.fcs_choice = (reason == 'conflict' or reason == 'deleted') and '' or 'reload'
      if reason == 'conflict' then
        add_conflict(buffer)
      elseif reason == 'deleted' then
        vim.schedule_wrap(notice.say)(workspace.name_of(buffer) .. ' is gone. Its buffer is kept.')
      end
    end,
  })
  vim.cmd('silent! checktime ' .. buffer)
  vim.api.nvim_del_autocmd(listener)
end

---@param folder string
local function check(folder)
  for _, buffer in ipairs(workspace.buffers(folder)) do
    local file = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buffer))
    local stamp = file and table.concat({ file.mtime.sec, file.mtime.nsec, file.size }, ' ') or ''
    if stamps[buffer] ~= stamp then
      stamps[buffer] = stamp
      if file and is_new(buffer) then
        on_created(buffer)
      else
        on_changed(buffer)
      end
    end
  end
end

local function check_active()
  for _, status in ipairs(runs.active()) do
    -- The guard has the starting tests in place for a moment.
    if status.phase ~= 'guard' and not windows.in_cmdwin() then
      check(status.workdir)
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
  if vim.list_contains(EDITS, event.event.type) then
    windows.outside_cmdwin(function()
      check((runs.by_id[event.runId] or {}).workdir or event.workspace)
    end)
  end
end

return M
