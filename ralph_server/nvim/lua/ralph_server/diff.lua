-- What a run or a round changed, side by side in a tab of its own.
local conflicts = require('ralph_server.conflicts')
local notice = require('ralph_server.notice')
local runs = require('ralph_server.runs')
local server = require('ralph_server.server')
local workspace = require('ralph_server.workspace')

local M = {}

local LIST_ROWS = 6

---@param name string
---@param lines string[]
---@return integer
local function scratch(name, lines)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, ('ralph://%d/%s'):format(buffer, name))
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.bo[buffer].bufhidden, vim.bo[buffer].modifiable = 'wipe', false
  vim.keymap.set('n', 'q', '<Cmd>tabclose<CR>', { buffer = buffer, desc = 'Close the diff' })
  return buffer
end

---@param text string
---@return string[]
local function lines_of(text)
  return vim.split(text:gsub('\r?\n$', ''), '\r?\n')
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
  vim.wo[window][0].winbar = ' ' .. heading:gsub('%%', '%%%%'):gsub('%c', '?')
end

---@param path string
---@param lines string[]
---@return integer
local function version(path, lines)
  local buffer = scratch(path, lines)
  vim.bo[buffer].filetype = vim.filetype.match({ filename = path, buf = buffer }) or ''
  return buffer
end

---@return integer left
---@return integer right
local function new_tab()
  vim.cmd('tab sbuffer ' .. scratch('diff', {}))
  local left = vim.api.nvim_get_current_win()
  return left, vim.api.nvim_open_win(0, true, { split = 'right' })
end

---@param files ralph.FileDiff[]
---@param span string
local function view(files, span)
  local left, right = new_tab()
  local list, list_window, show ---@type integer?, integer?, fun(index: integer)

  ---@param buffer integer
  ---@param index fun(): integer
  local function map_steps(buffer, index)
    for keys, step in pairs({ [']f'] = 1, ['[f'] = -1 }) do
      vim.keymap.set('n', keys, function()
        show((index() + step - 1) % #files + 1)
      end, { buffer = buffer, desc = step > 0 and 'Next file' or 'Previous file' })
    end
  end

  function show(index)
    if not (vim.api.nvim_win_is_valid(left) and vim.api.nvim_win_is_valid(right)) then
      return notice.say('One side of this diff is closed. Open it again with :Ralph diff')
    end
    local file = files[index]
    for window, when in pairs({ [left] = 'before', [right] = 'after' }) do
      local absent = when == 'before' and 'added' or 'deleted'
      local text = file.omitted and ('(not shown: %s)'):format(file.omitted) or file[when] or ''
      local buffer = version(file.path, lines_of(text))
      local note = file.change == absent and ' (no such file)' or ''
      put(window, buffer, ('%s %s %s%s'):format(file.path, when, span, note))
      map_steps(buffer, function()
        return index
      end)
    end
    if list_window and vim.api.nvim_win_is_valid(list_window) then
      vim.api.nvim_win_set_cursor(list_window, { index, 0 })
    end
    vim.api.nvim_set_current_win(right)
    vim.cmd('silent! normal! gg]c[c')
  end

  local names = vim.tbl_map(function(file)
    return (' %-9s %s'):format(file.change, (file.path:gsub('%c', '?')))
  end, files)
  list = scratch('changed files', names)
  local height = math.min(#files, LIST_ROWS) + 1
  list_window = vim.api.nvim_open_win(list, false, { split = 'below', win = -1, height = height })
  local options = vim.wo[list_window][0]
  options.cursorline, options.winfixheight, options.number = #files > 1, true, false
  options.winbar = ' Changed files%='
    .. (#files > 1 and ']f next   [f previous   ' or '')
    .. 'q close '
  local function under_cursor()
    return vim.fn.line('.')
  end
  map_steps(list, under_cursor)
  vim.keymap.set('n', '<CR>', function()
    show(under_cursor())
  end, { buffer = list, desc = 'Show this file' })
  show(1)
end

---@param round integer? Default: the whole run.
function M.open(round)
  server.request('diff', { round = round }, function(diff)
    local span = round and 'round ' .. round or 'the run'
    if #diff.files == 0 then
      return notice.say(('No file has changed in %s.'):format(span))
    end
    local doubted = vim.tbl_get(runs.current() or {}, 'review', 'files') or {}
    local first, rest = {}, {}
    for _, file in ipairs(diff.files) do
      table.insert(vim.list_contains(doubted, file.path) and first or rest, file)
    end
    view(vim.list_extend(first, rest), span)
  end)
end

--- The current buffer beside its file on disk, so that `do` can take the agent's changes.
function M.compare()
  local buffer = vim.api.nvim_get_current_buf()
  local file, name = workspace.file_of(buffer), workspace.name_of(buffer)
  if not file or vim.fn.filereadable(file) == 0 then
    return notice.say('This buffer has no file on disk.')
  end
  conflicts.close(buffer)
  local left, right = new_tab()
  put(left, version(name, vim.fn.readfile(file)), name .. ' on disk')
  put(right, buffer, name .. ' as you have it')
end

return M
