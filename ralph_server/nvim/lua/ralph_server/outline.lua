-- The rows of the runs tree: what needs the user, then folder, run, item, round, check and test.
local labels = require('ralph_server.labels')
local rounds = require('ralph_server.rounds')
local runs = require('ralph_server.runs')

local M = {}

--- Between the parts of a key. No folder's name or item's id has it.
M.SEPARATOR = '\0'

local FINDINGS = 100
local OUTPUT_LINES = 3
local ITEM_COLORS = { done = 'DiagnosticOk', parked = 'DiagnosticWarn', active = 'DiagnosticInfo' }

--- What a row stands for. It has whatever the rows above it have.
---@class ralph.Subject
---@field status? ralph.Status
---@field need? ralph.Need
---@field item? string
---@field round? integer
---@field check? integer
---@field finding? ralph.Finding

---@class ralph.Row: ralph.Subject
---@field key string The same for the same thing each time.
---@field depth integer
---@field pieces [string, string?][] Texts, each with its highlight group.
---@field is_open? boolean nil if it has nothing below it.

---@class ralph.Outline
---@field folders string[]
---@field totals table<string, integer>
---@field opened table<string, boolean> By key, where the user has chosen.
---@field rounds table<string, { rounds: ralph.Round[], items: ralph.Item[] }> By run.

---@param outline ralph.Outline
---@return ralph.Row[]
function M.rows(outline)
  local rows = {}

  ---@param parent ralph.Row
  ---@param name string|integer
  ---@param pieces [string, string?][]
  ---@param subject? ralph.Subject
  ---@param starts_open? boolean
  ---@return ralph.Row
  local function add(parent, name, pieces, subject, starts_open)
    local row = vim.tbl_extend('force', parent, subject or {})
    row.key, row.depth, row.pieces = parent.key .. M.SEPARATOR .. name, parent.depth + 1, pieces
    row.is_open = vim.F.if_nil(outline.opened[row.key], starts_open)
    table.insert(rows, row)
    return row
  end

  local function add_findings(parent, findings, color)
    for index, finding in ipairs(vim.list_slice(findings, 1, FINDINGS)) do
      local place = finding.path and finding.path .. (finding.line and ':' .. finding.line or '')
      local name = labels.one_line(finding.name or place or '', 120)
      local pieces = { { name, color }, { labels.one_line(finding.message, 160) } }
      add(parent, color .. index, pieces, { finding = finding })
    end
    if #findings > FINDINGS then
      add(parent, 'more', { { ('and %d more'):format(#findings - FINDINGS), 'Comment' } })
    end
  end

  local function add_check(parent, index, check)
    local verdict = check.passed and { '✓', 'DiagnosticOk' } or { '✗', 'DiagnosticError' }
    local pieces = { verdict, { labels.one_line(check.command, 120) } }
    local row = add(parent, index, pieces, { check = index })
    if check.passed then
      return
    end
    add_findings(row, check.findings, 'DiagnosticError')
    for at, line in ipairs(#check.findings == 0 and rounds.last_lines(check, OUTPUT_LINES) or {}) do
      add(row, at, { { labels.one_line(line, 160), 'Comment' } })
    end
  end

  local function add_round(parent, round, starts_open)
    local color = round.undone and 'Comment' or nil
    local pieces = {
      { round.round == 0 and 'Start' or 'Round ' .. round.round, color },
      { round.at and os.date('%H:%M', math.floor(round.at)) or '', 'Comment' },
      { round.summary .. (round.best and round.round > 0 and ' (best)' or ''), color },
    }
    local row = add(parent, 'round ' .. round.round, pieces, { round = round.round }, starts_open)
    if #round.checks == 0 then
      row.is_open = nil
    elseif row.is_open then
      for index, check in ipairs(round.checks) do
        add_check(row, index, check)
      end
      add_findings(row, round.objections, 'DiagnosticWarn')
    end
  end

  local function add_work(parent, status, found)
    local by_item, known, loose = {}, {}, {}
    for _, item in ipairs(found.items) do
      by_item[item.id] = {}
    end
    for _, round in ipairs(found.rounds) do
      table.insert(by_item[round.item or ''] or round.round == 0 and known or loose, round)
    end
    local function add_rounds(under, these)
      for _, round in ipairs(these) do
        add_round(under, round, round.current and not status.verified)
      end
    end
    add_rounds(parent, known)
    for _, item in ipairs(found.items) do
      local own = by_item[item.id]
      local pieces = {
        { labels.one_line(item.title, 120) },
        { item.state, ITEM_COLORS[item.state] or 'Comment' },
      }
      local is_live = item.state == 'active' or item.state == 'parked'
      local row = add(parent, 'item ' .. item.id, pieces, { item = item.id }, is_live)
      if #own == 0 then
        row.is_open = nil
      elseif row.is_open then
        add_rounds(row, own)
      end
    end
    add_rounds(parent, loose)
  end

  local function add_run(parent, status, is_first)
    local color = status.cleared and 'Comment' or 'Diagnostic' .. labels.LEVELS[status.severity]
    local pieces = {
      { labels.date(status.startedAt), 'Comment' },
      { labels.one_line(status.title, 120), status.cleared and 'Comment' or nil },
      { status.cleared and 'cleared' or runs.has_worktree(status) and 'worktree' or '', 'Special' },
    }
    local starts_open = status.state == 'active' or is_first
    local row = add(parent, status.runId, pieces, { status = status }, starts_open)
    add(row, 'summary', { { status.summary, color } })
    if row.is_open and outline.rounds[status.runId] then
      add_work(row, status, outline.rounds[status.runId])
    end
  end

  local root, needs = { key = '', depth = -1, pieces = {} }, runs.needs()
  if #needs > 0 then
    local heading = add(root, 'needs', { { ('Needs you (%d)'):format(#needs), 'Title' } })
    for _, entry in ipairs(needs) do
      local name, need = entry.status.runId .. (entry.need.item or ''), entry.need
      local subject = { status = entry.status, need = need, item = need.item }
      add(heading, name, { { labels.need_label(entry.status, need), 'DiagnosticWarn' } }, subject)
    end
  end
  for _, folder in ipairs(outline.folders) do
    local name = labels.one_line(vim.fn.fnamemodify(folder, ':~'), 200)
    local heading = add(root, folder, { { name, 'Title' } })
    local found = runs.all(function(status)
      return status.workspace == folder
    end)
    for index, status in ipairs(found) do
      add_run(heading, status, index == 1)
    end
    local older = (outline.totals[folder] or 0) - #found
    if #found == 0 then
      add(heading, 'none', { { 'No run yet. Start one with :Ralph goal', 'Comment' } })
    elseif older > 0 then
      add(heading, 'older', { { ('%d older runs are not listed'):format(older), 'Comment' } })
    end
  end
  return rows
end

return M
