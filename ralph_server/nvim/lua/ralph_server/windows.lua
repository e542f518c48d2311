-- The plugin's own buffers, and opening files from them. No name or text is read as a command.
local M = {}

--- While the command-line window is open, Neovim refuses most work on other windows and buffers.
---@return boolean
function M.in_cmdwin()
  return vim.fn.getcmdwintype() ~= ''
end

--- Do this now, or once that window has closed.
---@param work fun()
function M.outside_cmdwin(work)
  if not M.in_cmdwin() then
    return work()
  end
  vim.api.nvim_create_autocmd('CmdwinLeave', {
    once = true,
    callback = vim.schedule_wrap(function()
      M.outside_cmdwin(work)
    end),
  })
end

---@param buffer integer
---@param lines string[]
---@param from? integer Default: all lines are replaced.
---@param to? integer
function M.fill(buffer, lines, from, to)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, from or 0, to or -1, false, lines)
  vim.bo[buffer].modifiable = false
end

---@param text string
---@return string[]
function M.lines_of(text)
  return vim.split(text:gsub('\r?\n$', ''), '\r?\n')
end

--- A buffer that goes with its last window. A `:doautocmd` would obey a modeline even here.
---@param name string?
---@param lines string[]
---@return integer
function M.scratch(name, lines)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].modeline, vim.bo[buffer].bufhidden = false, 'wipe'
  vim.bo[buffer].undolevels = -1
  if name then
    vim.api.nvim_buf_set_name(buffer, ('ralph://%d/%s'):format(buffer, name))
  end
  M.fill(buffer, lines)
  return buffer
end

---@param window integer
---@param heading string
---@param keys? string In the format of 'statusline'.
function M.head(window, heading, keys)
  local text = heading:gsub('%%', '%%%%'):gsub('%c', '?')
  vim.wo[window][0].winbar = ' ' .. text .. (keys and '%= %<' .. keys .. ' ' or '')
end

--- For prose.
---@param window integer
function M.plain(window)
  local options = vim.wo[window][0]
  options.wrap, options.linebreak, options.breakindent = true, true, true
  options.number, options.relativenumber, options.spell, options.list = false, false, false, false
  options.signcolumn, options.foldcolumn, options.foldenable = 'no', '0', false
end

---@param window integer
function M.markdown(window)
  vim.bo[vim.api.nvim_win_get_buf(window)].filetype = 'markdown'
  M.plain(window)
  vim.wo[window][0].conceallevel, vim.wo[window][0].concealcursor = 2, 'nc'
end

---@param window integer
---@return boolean
local function is_for_files(window)
  return vim.bo[vim.api.nvim_win_get_buf(window)].buftype == ''
    and vim.api.nvim_win_get_config(window).relative == ''
    and not vim.wo[window].winfixbuf
end

--- In the current window, or from one of the plugin's in the window that the user came from.
---@param path string
---@param line? integer
function M.edit(path, line)
  local windows = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr('#')) }
  local window = vim
    .iter(vim.list_extend(windows, vim.api.nvim_tabpage_list_wins(0)))
    :find(function(one)
      return one ~= 0 and is_for_files(one)
    end)
  if window then
    vim.api.nvim_set_current_win(window)
  end
  local buffer = vim.fn.bufadd(vim.fn.fnamemodify(path, ':.'))
  vim.bo[buffer].buflisted = true
  vim.cmd((window and 'silent hide buffer ' or 'silent topleft sbuffer ') .. buffer)
  if line then
    vim.fn.cursor(line, 1)
    vim.cmd('normal! ^zv')
  end
end

--- In a tab page that has the folder as its directory.
---@param path string
function M.folder(path)
  if vim.fn.isdirectory(path) == 0 then
    return require('ralph_server.notice').say(path .. ' is gone.', 'Error')
  end
  vim.cmd.tabnew()
  vim.bo.bufhidden = 'wipe'
  vim.cmd('silent tcd .') -- After this, chdir() is for the tab page alone.
  vim.fn.chdir(path)
  vim.cmd('silent edit .')
end

return M
