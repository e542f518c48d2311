-- Floating windows in the top right corner. A message of several lines on the command line would
-- stop the editor at a hit-enter prompt, and a picker has room for a one-line title only.
local windows = require('ralph_server.windows')

local M = {}

---@class ralph.Card
---@field title? string A card with none has no border.
---@field lines string[]
---@field foot? string[] Commands to type. On a small screen the lines give way to these.
---@field level? 'Ok'|'Info'|'Warn'|'Error'

---@alias ralph.Slot 'progress'|'permission'|'prompt'|'conflict'|'notice'

local SLOTS = { 'progress', 'permission', 'prompt', 'conflict', 'notice' }
local MAX_WIDTH = 78
local PICKER_ROWS = 7
local STATUS_ROWS = 2

---@type table<ralph.Slot, ralph.Card>
local cards = {}
---@type table<ralph.Slot, integer>
local floats = {}
---@type table<ralph.Slot, boolean>
local clipped = {}
local drawing = false

---@param slot ralph.Slot
local function close(slot)
  if floats[slot] and vim.api.nvim_win_is_valid(floats[slot]) then
    vim.api.nvim_win_close(floats[slot], true)
  end
  floats[slot] = nil
end

---@param slot ralph.Slot
---@param row integer
---@return integer rows
local function open(slot, row)
  local card = cards[slot]
  local title = card.title and (' %s '):format(card.title)
  local width, color = vim.fn.strdisplaywidth(title or ''), 'Diagnostic' .. (card.level or 'Info')
  local foot = card.foot and { '', unpack(card.foot) } or {}
  local lines = vim.tbl_map(function(line)
    width = math.max(width, vim.fn.strdisplaywidth(line) + 2)
    return ' ' .. line
  end, vim.list_extend(vim.split(table.concat(card.lines, '\n'), '\n'), foot))
  local buffer = windows.scratch(nil, lines)
  local window = vim.api.nvim_open_win(buffer, false, {
    relative = 'editor',
    anchor = 'NE',
    row = row,
    col = vim.o.columns,
    width = math.max(math.min(width, MAX_WIDTH, vim.o.columns - 2), 1),
    height = 1,
    style = 'minimal',
    border = title and 'rounded' or 'none',
    title = title and { { title, color } },
    focusable = false,
    noautocmd = true,
    zindex = slot == 'progress' and 40 or 150,
  })
  floats[slot] = window
  local options = vim.wo[window][0]
  options.wrap, options.linebreak, options.breakindent = true, true, true
  options.foldenable, options.showbreak = false, 'NONE'
  options.winhighlight = title and 'FloatBorder:' .. color or 'NormalFloat:' .. color
  vim.fn.matchadd('Special', [[^ \zs:Ralph\( \S\+\)*]], 10, -1, { window = window })

  local needed = vim.api.nvim_win_text_height(window, {}).all
  local room = vim.o.lines - row - 2 - (slot == 'notice' and STATUS_ROWS or PICKER_ROWS)
  local kept = needed
  while slot == 'notice' and kept > room and #lines > #foot + 1 do
    table.remove(lines, #lines - #foot)
    windows.fill(buffer, lines)
    kept = vim.api.nvim_win_text_height(window, {}).all
  end
  local height = math.max(math.min(kept, room), 1)
  vim.api.nvim_win_set_height(window, height)
  clipped[slot] = height < needed
  if title and clipped[slot] then
    local footer = (' %d more lines '):format(needed - height)
    vim.api.nvim_win_set_config(window, { footer = { { footer, 'DiagnosticWarn' } } })
  end
  return height + (title and 2 or 0)
end

local function draw()
  if drawing or windows.in_cmdwin() then
    return
  end
  drawing = true
  local has_tabline = vim.o.showtabline == 2 or vim.o.showtabline == 1 and vim.fn.tabpagenr('$') > 1
  local row = has_tabline and 1 or 0
  local drawn, failure = pcall(function()
    for _, slot in ipairs(SLOTS) do
      close(slot)
      row = row + (cards[slot] and open(slot, row) or 0)
    end
  end)
  drawing = false
  assert(drawn, failure)
end

vim.api.nvim_create_autocmd({ 'TabEnter', 'VimResized', 'CmdwinLeave', 'WinClosed' }, {
  group = vim.api.nvim_create_augroup('ralph_server.card', {}),
  desc = 'Keep cards in view, after :only too',
  callback = function(event)
    local lost = vim.list_contains(vim.tbl_values(floats), tonumber(event.match))
    if not drawing and (next(cards) or next(floats)) and (lost or event.event ~= 'WinClosed') then
      vim.schedule(draw)
    end
  end,
})

--- Show a card in a slot, or with nil take it away.
---@param slot ralph.Slot
---@param card ralph.Card?
function M.set(slot, card)
  if not vim.deep_equal(cards[slot], card) then
    cards[slot] = card
    draw()
  end
end

--- The whole text of a card that the screen is too small for.
---@param slot ralph.Slot
---@return string?
function M.overflow(slot)
  return cards[slot] and clipped[slot] and table.concat(cards[slot].lines, '\n') or nil
end

return M
