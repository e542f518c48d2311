-- Folders, and the buffers that belong to them. Links are resolved, as the server resolves them.
local config = require('ralph_server.config')

local M = {}

---@param path string
---@return string
function M.real(path)
  local parent = vim.fs.dirname(path)
  local found = vim.uv.fs_realpath(path)
    or vim.fs.joinpath(vim.uv.fs_realpath(parent) or parent, vim.fs.basename(path))
  return vim.fs.normalize(found, { expand_env = false })
end

--- The folder in which a new goal starts.
---@return string
function M.here()
  local root = config.get().root
  return M.real(root and root() or vim.fn.getcwd())
end

---@param folder string
---@param path string
---@return boolean
function M.holds(folder, path)
  return path == folder or vim.startswith(path, folder:gsub('/$', '') .. '/')
end

--- The file that a loaded, ordinary buffer edits.
---@param buffer integer
---@return string?
function M.file_of(buffer)
  local name = vim.api.nvim_buf_is_loaded(buffer) and vim.api.nvim_buf_get_name(buffer) or ''
  if name ~= '' and vim.bo[buffer].buftype == '' and not name:find('^%a[%w+.-]+://') then
    return M.real(name)
  end
end

---@param folder string
---@return integer[]
function M.buffers(folder)
  return vim.tbl_filter(function(buffer)
    local file = M.file_of(buffer)
    return file ~= nil and M.holds(folder, file)
  end, vim.api.nvim_list_bufs())
end

--- A buffer's name as the user would type it.
---@param buffer integer
---@return string
function M.name_of(buffer)
  return vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ':~:.')
end

return M
