-- The failures of the checks, in a quickfix list of their own.
local cmdwin = require('ralph_server.cmdwin')
local notice = require('ralph_server.notice')
local runs = require('ralph_server.runs')
local workspace = require('ralph_server.workspace')

local M = {}

local TITLE = 'Ralph: failing checks'
local OUTPUT_LINES = 20
local RESETS = { run_started = true, cleared = true, undone = true }

--- By file. The server has already worked out which file a check's output means.
---@type table<string, lsp.Diagnostic[]>
local located = {}
---@type table<string, ralph.Check[]>
local results = {}
local list_id = -1

---@param folder string
---@return vim.quickfix.entry[]
local function entries(folder)
  local found = {}
  for file, diagnostics in vim.spairs(located) do
    for _, diagnostic in ipairs(workspace.holds(folder, file) and diagnostics or {}) do
      local start, name = diagnostic.range.start, diagnostic.code
      table.insert(found, {
        filename = file,
        lnum = start.line + 1,
        col = start.character + 1,
        type = 'E',
        text = (type(name) == 'string' and name .. ': ' or '') .. diagnostic.message,
      })
    end
  end
  local any_located = #found > 0
  for _, check in ipairs(results[folder] or (runs.by_workspace[folder] or {}).checks or {}) do
    local names_files = vim.iter(check.findings or {}):any(function(finding)
      return finding.path ~= nil
    end)
    if not check.passed and not (names_files and any_located) then
      table.insert(found, { text = 'Failed: ' .. check.command })
      local output = vim.split(check.output or '', '\r?\n', { trimempty = true })
      for _, line in ipairs(vim.list_slice(output, math.max(#output - OUTPUT_LINES + 1, 1))) do
        table.insert(found, { text = line })
      end
    end
  end
  return found
end

--- The list's place in the stack, or 0 if it has none.
---@return integer
local function place()
  return vim.fn.getqflist({ id = list_id, nr = 0 }).nr
end

---@param folder string
---@return boolean any
local function update(folder)
  local items = entries(folder)
  if place() > 0 then
    vim.fn.setqflist({}, 'r', { id = list_id, items = items })
  elseif #items > 0 then
    -- At the end of the stack, which frees none of the user's newer lists, and then back to theirs.
    local theirs = vim.fn.getqflist({ id = 0, size = 0 })
    vim.fn.setqflist({}, ' ', { nr = '$', title = TITLE, items = items })
    list_id = vim.fn.getqflist({ id = 0 }).id
    local number = theirs.size > 0 and vim.fn.getqflist({ id = theirs.id, nr = 0 }).nr or 0
    if number > 0 then
      vim.cmd(('silent %dchistory'):format(number))
    end
  end
  return #items > 0
end

---@param params lsp.PublishDiagnosticsParams
function M.on_diagnostics(params)
  located[workspace.real(vim.uri_to_fname(params.uri))] = params.diagnostics
end

--- The server sends an event's diagnostics before the event.
---@param event ralph.EventNotice
function M.on_event(event)
  if event.event.type == 'checks_finished' or RESETS[event.event.type] then
    results[event.workspace] = event.event.results or {}
    cmdwin.outside(function()
      update(event.workspace)
    end)
  end
end

function M.open()
  if not update(runs.workspace()) then
    return notice.say('No failures are known.')
  end
  vim.cmd(('silent %dchistory | botright copen'):format(place()))
end

return M
