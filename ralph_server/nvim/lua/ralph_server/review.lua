-- Work that needs review: the tests that do not pass, above the files that were changed.
local diff = require('ralph_server.diff')
local server = require('ralph_server.server')
local steps = require('ralph_server.steps')
local windows = require('ralph_server.windows')

local M = {}

local KEYS = { accept = 'ga', reject = 'gr', skip = 'gs' }

--- The open reviews, by tab page.
---@type table<integer, { status: ralph.Status, review: ralph.Reviewing }>
local open = {}

--- Windows that the user has opened in the tab stay.
---@param tab integer
local function close(tab)
  open[tab] = nil
  for _, window in
    ipairs(vim.api.nvim_tabpage_is_valid(tab) and vim.api.nvim_tabpage_list_wins(tab) or {})
  do
    local buffer = vim.api.nvim_win_is_valid(window) and vim.api.nvim_win_get_buf(window)
    if buffer and vim.b[buffer].ralph_review then
      vim.api.nvim_buf_delete(buffer, { force = true })
    end
  end
end

---@param status ralph.Status
---@param review ralph.Reviewing
local function show(status, review)
  local hints = {}
  for _, step in ipairs(review.steps) do
    table.insert(hints, KEYS[step.id] and KEYS[step.id] .. ' ' .. step.title or nil)
  end
  local function adopt(buffer)
    local variables = vim.b[buffer]
    variables.ralph_run, variables.ralph_item, variables.ralph_review =
      review.runId, review.item, true
    for _, step in ipairs(review.steps) do
      if KEYS[step.id] then
        vim.keymap.set('n', KEYS[step.id], function()
          steps.take(status, step, { details = {} })
        end, { buffer = buffer, nowait = true, desc = step.title })
      end
    end
  end
  local page = diff.scratch('review.md', windows.lines_of(review.markdown))
  if #review.files > 0 then
    local after = review.onDisk and 'on disk' or 'as set aside'
    diff.view({
      files = review.files,
      before = 'at the start',
      after = after,
      adopt = adopt,
      page = page,
    })
  else
    vim.cmd('tab sbuffer ' .. page)
    adopt(page)
  end
  local window = vim.api.nvim_get_current_win()
  windows.markdown(window)
  windows.head(window, 'Review', table.concat(vim.list_extend(hints, { 'q close' }), '   '))
  open[vim.api.nvim_get_current_tabpage()] = { status = status, review = review }
end

---@param status ralph.Status
---@param part ralph.Part
function M.open(status, part)
  server.request('review', { runId = status.runId, item = part.item }, function(review)
    for tab, other in pairs(open) do
      if other.review.runId == review.runId and other.review.item == review.item then
        close(tab)
      end
    end
    show(status, review)
  end)
end

--- A review closes once it is settled, wherever that was done.
---@param status ralph.Status
function M.on_status(status)
  for tab, shown in pairs(open) do
    local stands = vim.iter(status.needsYou):any(function(need)
      return need.kind == 'review' and need.item == shown.review.item and #need.steps > 0
    end)
    stands = stands or not status.cleared and steps.find(status.steps, 'review') ~= nil
    if shown.review.runId == status.runId and not stands then
      windows.outside_cmdwin(function()
        close(tab)
      end)
    end
  end
end

vim.api.nvim_create_autocmd('TabEnter', {
  group = vim.api.nvim_create_augroup('ralph_server.review', {}),
  desc = 'The user may have saved one of the files in another tab',
  callback = function()
    local tab = vim.api.nvim_get_current_tabpage()
    local shown = open[tab]
    if not (shown and server.client()) then
      return
    end
    local params = { runId = shown.review.runId, item = shown.review.item }
    server.call('review', params, function(_, review)
      local is_in_view = open[tab] == shown and vim.api.nvim_get_current_tabpage() == tab
      if review and is_in_view and not vim.deep_equal(review.files, shown.review.files) then
        close(tab)
        show(shown.status, review)
      end
    end)
  end,
})

return M
