-- The live log buffer. It is kept up only while it exists; the journal fills in the rest.
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local windows = require('ralph_server.windows')

local M = {}

local NAME = 'ralph://log'
local MAX_LINES = 20000

---@class ralph.Log
---@field buffer integer
---@field workspace string
---@field run_id string?
---@field seq integer The last event shown.
---@field fetching? boolean
---@field behind? boolean More has happened since the fetch began.

---@type ralph.Log?
local log

---@return ralph.Log?
local function current()
  return log and vim.api.nvim_buf_is_loaded(log.buffer) and log or nil
end

---@param buffer integer
---@param text string
local function append(buffer, text)
  if text == '' then
    return
  end
  local count = vim.api.nvim_buf_line_count(buffer)
  local following = vim.tbl_filter(function(window)
    return vim.api.nvim_win_get_cursor(window)[1] == count
  end, vim.fn.win_findbuf(buffer))
  local unfinished = vim.api.nvim_buf_get_lines(buffer, -2, -1, true)[1]
  windows.fill(buffer, vim.split(unfinished .. text, '\n'), -2, -1)
  local excess = vim.api.nvim_buf_line_count(buffer) - MAX_LINES
  if excess > 0 then
    windows.fill(buffer, { '… `ralph-server log` prints the earlier lines.' }, 0, excess + 1)
  end
  for _, window in ipairs(following) do
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
  end
end

---@param shown ralph.Log
local function catch_up(shown)
  shown.behind = shown.fetching
  if shown.fetching or not shown.run_id then
    return
  end
  shown.fetching = true
  local params = { workspace = shown.workspace, runId = shown.run_id, after = shown.seq }
  server.request('events', params, function(page)
    shown.fetching = false
    if shown ~= current() then
      return
    end
    append(shown.buffer, page.log)
    shown.seq = #page.events > 0 and page.events[#page.events].seq or shown.seq
    if page.more or shown.behind then
      catch_up(shown)
    end
  end, function()
    shown.fetching = false
  end)
end

---@param buffer integer
---@param status ralph.Status
local function show_run(buffer, status)
  local run_id = status.runId
  log = { buffer = buffer, workspace = status.workspace, run_id = run_id, seq = 0 }
  windows.fill(buffer, { not run_id and 'There is no run yet. Start one with :Ralph goal' or nil })
  vim.b[buffer].ralph_run = run_id
  catch_up(log)
end

---@param notice ralph.EventNotice
function M.on_event(notice)
  local shown, seq = current(), notice.event.seq
  if not shown or shown.run_id ~= notice.runId then
    return
  elseif seq == shown.seq + 1 and not shown.fetching then
    shown.seq = seq
    append(shown.buffer, notice.log)
  elseif seq > shown.seq then
    catch_up(shown)
  end
end

--- The log goes on to a run that starts in its folder, unless its own is still at work.
---@param status ralph.Status
---@param has_begun boolean
function M.on_status(status, has_begun)
  local shown = current()
  if not shown or shown.workspace ~= status.workspace then
    return
  elseif shown.run_id ~= status.runId then
    if has_begun and (runs.by_id[shown.run_id or ''] or {}).state ~= 'active' then
      show_run(shown.buffer, status)
    end
  elseif status.state ~= 'active' or status.permission then
    catch_up(shown) -- The last events of a run have no later one to show that they were missed.
  end
end

---@return integer
local function create()
  if log and vim.api.nvim_buf_is_valid(log.buffer) then
    vim.api.nvim_buf_delete(log.buffer, { force = true })
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, NAME)
  vim.bo[buffer].modeline = false
  vim.bo[buffer].undolevels, vim.bo[buffer].filetype = -1, 'ralphlog'
  vim.keymap.set('n', 'q', '<C-w>q', { buffer = buffer, desc = 'Close the log' })
  return buffer
end

---@param status ralph.Status
function M.open(status)
  local shown = current()
  local buffer = shown and shown.buffer or create()
  local window = vim.fn.bufwinid(buffer)
  if window == -1 then
    local height = math.max(math.floor(vim.o.lines / 3), 5)
    window = vim.api.nvim_open_win(buffer, false, { split = 'below', win = -1, height = height })
    local options = vim.wo[window][0]
    options.wrap, options.linebreak, options.winfixheight = true, true, true
    options.number, options.relativenumber, options.spell = false, false, false
    vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
  end
  vim.api.nvim_set_current_win(window)
  show_run(buffer, status)
end

return M
