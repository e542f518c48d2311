-- The buffer that shows the runs as a tree, and its keys.
local control = require('ralph_server.control')
local diff = require('ralph_server.diff')
local history = require('ralph_server.history')
local needs = require('ralph_server.needs')
local notice = require('ralph_server.notice')
local outline = require('ralph_server.outline')
local pages = require('ralph_server.pages')
local rounds = require('ralph_server.rounds')
local server = require('ralph_server.server')
local target = require('ralph_server.target')
local windows = require('ralph_server.windows')

local M = {}

local marks = vim.api.nvim_create_namespace('ralph_server.tree')

---@class ralph.Tree: ralph.Outline
---@field buffer integer
---@field rows ralph.Row[]
---@field stamps table<string, table> By run: its status when its rounds were last asked for.
---@field asking table<string, boolean>
---@field is_stale? boolean What was known went with the server.

---@type ralph.Tree?
local tree

---@return ralph.Tree?
local function current()
  return tree and vim.api.nvim_buf_is_loaded(tree.buffer) and tree or nil
end

---@param shown ralph.Tree
---@return ralph.Row
local function under_cursor(shown)
  return shown.rows[vim.fn.line('.')] or {}
end

--- Of a long run's early rounds the server gives the failures only one round at a time.
---@param shown ralph.Tree
---@param row ralph.Row
local function fetch_details(shown, row)
  local status = assert(row.status)
  local known = shown.rounds[status.runId].rounds
  if not known[row.round + 1].detailed and not shown.asking[row.key] then
    shown.asking[row.key] = true
    rounds.checked(status, row.round, function(round)
      known[row.round + 1], shown.asking[row.key] = round, nil
      M.draw()
    end)
  end
end

---@param shown ralph.Tree
---@param status ralph.Status
local function fetch_rounds(shown, status)
  local id = status.runId
  local more = { round = status.round, item = status.item, needs = #status.needsYou }
  local stamp = vim.tbl_extend('error', rounds.stamp(status), more)
  if shown.asking[id] or vim.deep_equal(shown.stamps[id], stamp) then
    return
  end
  shown.stamps[id], shown.asking[id] = stamp, true
  server.request('rounds', { workspace = status.workspace, runId = id }, function(found)
    shown.rounds[id], shown.asking[id] = found, nil
    M.draw()
  end, function()
    shown.asking[id] = nil
  end)
end

---@param shown ralph.Tree
local function write(shown)
  local lines, colors = {}, {}
  for index, row in ipairs(shown.rows) do
    local arrow = row.is_open == nil and '  ' or row.is_open and '▾ ' or '▸ '
    local line = row.depth == 0 and '' or ('  '):rep(row.depth - 1) .. arrow
    local gap = ''
    for _, piece in ipairs(row.pieces) do
      if piece[1] ~= '' then
        table.insert(colors, piece[2] and { index - 1, #line + #gap, #piece[1], piece[2] })
        line = line .. gap .. piece[1]
        gap = vim.fn.strchars(piece[1]) == 1 and ' ' or '  '
      end
    end
    lines[index] = line
  end
  windows.fill(shown.buffer, lines)
  vim.api.nvim_buf_clear_namespace(shown.buffer, marks, 0, -1)
  for _, color in ipairs(colors) do
    local mark = { end_col = color[2] + color[3], hl_group = color[4] }
    vim.api.nvim_buf_set_extmark(shown.buffer, marks, color[1], color[2], mark)
  end
end

---@param shown ralph.Tree
local function note_subject(shown)
  if vim.api.nvim_get_current_buf() == shown.buffer then
    local row = under_cursor(shown)
    vim.b.ralph_run, vim.b.ralph_item = row.status and row.status.runId, row.item
  end
end

--- The cursor stays on its row, so that a key never acts on what has moved under it.
function M.draw()
  local shown = current()
  if not shown or windows.in_cmdwin() then
    return
  elseif not server.client() then
    shown.rows, shown.asking, shown.stamps, shown.is_stale = {}, {}, {}, true
    vim.b[shown.buffer].ralph_run, vim.b[shown.buffer].ralph_item = nil, nil
    return windows.fill(shown.buffer, { 'The server has stopped. R reads the runs again.' })
  elseif shown.is_stale then
    shown.is_stale = false
    history.load(history.folders(), M.draw)
  end
  local cursors = {}
  for _, window in ipairs(vim.fn.win_findbuf(shown.buffer)) do
    cursors[window] = shown.rows[vim.api.nvim_win_get_cursor(window)[1]]
  end
  shown.folders = history.folders()
  shown.rows = outline.rows(shown)
  write(shown)
  for index, row in ipairs(shown.rows) do
    for window, was in pairs(cursors) do
      if was.key == row.key or vim.startswith(was.key, row.key .. outline.SEPARATOR) then
        vim.api.nvim_win_set_cursor(window, { index, 0 })
      end
    end
    if row.is_open then
      if row.round then
        fetch_details(shown, row)
      elseif not row.item then
        shown.opened[row.key] = true -- It does not fold as it ends, or as another run starts.
        fetch_rounds(shown, assert(row.status))
      end
    end
  end
  note_subject(shown)
end

local function reload()
  history.load(history.folders(), M.draw)
end

---@param row ralph.Row
---@param shown ralph.Tree
local function toggle(row, shown)
  if row.is_open ~= nil then
    shown.opened[row.key] = not row.is_open
    M.draw()
  end
end

---@param row ralph.Row
---@return ralph.Need?
local function need_of(row)
  return row.need
    or row.item and vim.iter(row.status.needsYou):find(function(need)
      return need.item == row.item
    end)
    or nil
end

---@param row ralph.Row
local function act(row)
  local need = need_of(row)
  if need then
    return needs.settle(row.status, need)
  end
  target.fetch(row.status.runId, control.menu)
end

---@param row ralph.Row
---@param shown ralph.Tree
local function enter(row, shown)
  local finding, status = row.finding, assert(row.status)
  if finding and finding.file then
    windows.edit(finding.file, finding.line)
    notice.reply({ title = 'Ralph', lines = { finding.message }, level = 'Error' })
  elseif row.check then
    pages.output(status, row.round, row.check)
  elseif finding then
    notice.say(finding.message)
  elseif row.is_open ~= nil then
    toggle(row, shown)
  else
    act(row)
  end
end

---@param row ralph.Row
local function show_diff(row)
  diff.open(row.status, { round = row.round ~= 0 and row.round or nil, item = row.item })
end

---@param row ralph.Row
local function undo(row)
  require('ralph_server.undo').undo(row.status, { round = row.round })
end

---@type [string, string, fun(row: ralph.Row, shown: ralph.Tree)][]
local KEYS = {
  { '<CR>', 'Open this', enter },
  { '<Tab>', 'Fold or unfold', toggle },
  { 'a', 'Offer what can be done', act },
  { 'd', 'Show what this changed', show_diff },
  { 'u', 'Go back to the end of this round', undo },
}

---@return ralph.Tree
local function create()
  local buffer = windows.scratch('runs', { 'Reading the runs…' })
  local shown = {
    buffer = buffer,
    rows = {},
    folders = {},
    totals = history.totals,
    opened = {},
    rounds = {},
    stamps = {},
    asking = {},
  }
  for _, key in ipairs(KEYS) do
    vim.keymap.set('n', key[1], function()
      local row = under_cursor(shown)
      if row.status then
        key[3](row, shown)
      end
    end, { buffer = buffer, nowait = true, desc = key[2] })
  end
  vim.keymap.set('n', 'R', reload, { buffer = buffer, desc = 'Read the runs again' })
  vim.keymap.set('n', 'q', '<C-w>q', { buffer = buffer, desc = 'Close the runs' })
  vim.keymap.set('n', 'g?', '<Cmd>help ralph-server-runs<CR>', { buffer = buffer, desc = 'Help' })
  vim.api.nvim_create_autocmd({ 'CursorMoved', 'CmdlineEnter' }, {
    buffer = buffer,
    callback = function()
      note_subject(shown)
    end,
  })
  return shown
end

---@param modifiers string
function M.open(modifiers)
  tree = current() or create()
  local window = vim.fn.bufwinid(tree.buffer)
  if window == -1 then
    vim.cmd(('%s sbuffer %d'):format(modifiers ~= '' and modifiers or 'botright', tree.buffer))
    window = vim.api.nvim_get_current_win()
    windows.plain(window)
    local keys = "%{winwidth(0) > 52 ? '<CR> open   a act   d diff   u undo   ' : ''}g? help"
    windows.head(window, 'Runs', keys)
    vim.wo[window][0].cursorline, vim.wo[window][0].breakindentopt = true, 'shift:4,min:12'
    vim.bo[tree.buffer].filetype = 'ralphruns'
  end
  vim.api.nvim_set_current_win(window)
  reload()
end

return M
