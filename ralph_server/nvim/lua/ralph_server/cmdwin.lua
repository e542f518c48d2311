-- While the command-line window is open, Neovim refuses most work on other windows and buffers.
local M = {}

---@return boolean
function M.is_open()
  return vim.fn.getcmdwintype() ~= ''
end

--- Do this now, or once that window has closed.
---@param work fun()
function M.outside(work)
  if not M.is_open() then
    return work()
  end
  vim.api.nvim_create_autocmd('CmdwinLeave', {
    once = true,
    callback = vim.schedule_wrap(function()
      M.outside(work)
    end),
  })
end

return M
