-- Files before and after, side by side in a tab of their own.
local notice = require('ralph_server.notice')
local reload = require('ralph_server.reload')
local server = require('ralph_server.server')
local windows = require('ralph_server.windows')
local workspace = require('ralph_server.workspace')

local M = {}

local LIST_ROWS = 6

---@param name string
---@param lines string[]
---@return integer
function M.scratch(name, lines)
  local buffer = windows.scratch(name, lines)
  vim.keymap.set('n', 'q', function()
    vim.cmd(vim.fn.tabpagenr('$') > 1 and 'tabclose' or 'enew | only')
  end, { buffer = buffer, desc = 'Close the diff' })
  return buffer
end

---@param window integer
---@param buffer integer
---@param heading string
local function put(window, buffer, heading)
  vim.api.nvim_win_call(window, function()
    vim.cmd.diffoff()
    vim.api.nvim_win_set_buf(window, buffer)
    vim.cmd.diffthis()
  end)
  windows.head(window, heading)
end

---@param path string
---@param lines string[]
---@return integer
local function version(path, lines)
  local buffer = M.scratch(path, lines)
  vim.bo[buffer].filetype = vim.filetype.match({ filename = path, buf = buffer }) or ''
  return buffer
end

---@return integer left
---@return integer right
local function new_tab()
  vim.cmd('tab sbuffer ' .. M.scratch('diff', {}))
  local left = vim.api.nvim_get_current_win()
  return left, vim.api.nvim_open_win(0, true, { split = 'right' })
end

---@param files ralph.FileDiff[]
---@param show fun(index: integer)
---@return integer window
local function list_of(files, show)
  local names = vim.tbl_map(function(file)
    return (' %-9s %s'):format(file.change, (file.path:gsub('%c', '?')))
  end, files)
  local list, height = M.scratch('changed files', names), math.min(#files, LIST_ROWS) + 1
  local window = vim.api.nvim_open_win(list, false, { split = 'below', win = -1, height = height })
  local options = vim.wo[window][0]
  options.cursorline, options.winfixheight, options.number = #files > 1, true, false
  windows.head(
    window,
    'Changed files',
    (#files > 1 and ']f next   [f previous   ' or '') .. 'q close'
  )
  vim.keymap.set('n', '<CR>', function()
    show(vim.fn.line('.'))
  end, { buffer = list, desc = 'Show this file' })
  return window
end

---@class ralph.DiffView
---@field files ralph.FileDiff[]
---@field before string What the left side is, after the file's name.
---@field after string
---@field adopt fun(buffer: integer) Called with each buffer of the tab.
---@field page? integer A buffer to show above the files. It gets the cursor.

---@param view ralph.DiffView
function M.view(view)
  local files, left, right = view.files, new_tab()
  local list_window, show ---@type integer?, fun(index: integer)
  local shown = 1

  ---@param buffer integer
  local function adopt(buffer)
    view.adopt(buffer)
    for keys, step in pairs({ [']f'] = 1, ['[f'] = -1 }) do
      vim.keymap.set('n', keys, function()
        show((shown + step - 1) % #files + 1)
      end, { buffer = buffer, desc = step > 0 and 'Next file' or 'Previous file' })
    end
  end

  function show(index)
    if not (vim.api.nvim_win_is_valid(left) and vim.api.nvim_win_is_valid(right)) then
      return notice.say('One side of this diff is closed. Open it again with :Ralph diff')
    end
    local file = files[index]
    shown = index
    for window, when in pairs({ [left] = 'before', [right] = 'after' }) do
      local absent = when == 'before' and 'added' or 'deleted'
      local text = file.omitted and ('(not shown: %s)'):format(file.omitted) or file[when] or ''
      local buffer = version(file.path, windows.lines_of(text))
      local note = file.change == absent and ' (no such file)' or ''
      put(window, buffer, ('%s %s%s'):format(file.path, view[when], note))
      adopt(buffer)
    end
    if list_window and vim.api.nvim_win_is_valid(list_window) then
      vim.api.nvim_win_set_cursor(list_window, { index, 0 })
    end
    for _, window in ipairs({ left, right }) do
      vim.api.nvim_set_current_win(window)
      vim.cmd('silent! normal! gg]c[czz')
    end
    vim.cmd.syncbind()
  end

  if #files > 1 or not view.page then
    list_window = list_of(files, show)
    adopt(vim.api.nvim_win_get_buf(list_window))
  end
  local page_window
  if view.page then
    local height =
      math.min(vim.api.nvim_buf_line_count(view.page) + 1, math.floor(vim.o.lines * 0.4))
    page_window =
      vim.api.nvim_open_win(view.page, false, { split = 'above', win = -1, height = height })
    adopt(view.page)
  end
  show(1)
  vim.api.nvim_set_current_win(page_window or right)
end

---@param status ralph.Status
---@param part ralph.Part Default: the whole run.
function M.open(status, part)
  local params = { runId = status.runId, round = part.round, item = part.item }
  server.request('diff', params, function(diff)
    local span = part.round and 'round ' .. part.round or part.item and 'the item' or 'the run'
    if #diff.files == 0 then
      return notice.say(('No file has changed in %s.'):format(span))
    end
    local doubted, first, rest = (status.review or {}).files or {}, {}, {}
    for _, file in ipairs(diff.files) do
      table.insert(vim.list_contains(doubted, file.path) and first or rest, file)
    end
    M.view({
      files = vim.list_extend(first, rest),
      before = 'before ' .. span,
      after = 'after ' .. span,
      adopt = function(buffer)
        vim.b[buffer].ralph_run, vim.b[buffer].ralph_item = diff.runId, part.item
      end,
    })
  end)
end

--- The current buffer beside its file on disk, so that `do` can take the agent's changes.
function M.compare()
  local buffer = vim.api.nvim_get_current_buf()
  local file, name = workspace.file_of(buffer), workspace.name_of(buffer)
  if not file or vim.fn.filereadable(file) == 0 then
    return notice.say('This buffer has no file on disk.')
  end
  reload.close_conflict(buffer)
  local left, right = new_tab()
  put(left, version(name, vim.fn.readfile(file)), name .. ' on disk')
  put(right, buffer, name .. ' as you have it')
end

return M
