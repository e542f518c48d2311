-- Questions through vim.ui, with what does not fit a title shown in a card.
local card = require('ralph_server.card')
local notice = require('ralph_server.notice')
local windows = require('ralph_server.windows')

local M = {}

local QUIET_MS = 600
local asking = 0

---@param act function
---@return fun()
local function bind(act, ...)
  local arguments = vim.F.pack_len(...)
  return function()
    act(vim.F.unpack_len(arguments))
  end
end

---@param question { details?: string[], level?: 'Error' }
---@param ask fun(done: fun(answer: any))
---@param answered fun(answer: any)
local function around(question, ask, answered)
  asking = asking + 1
  notice.dismiss()
  local details = question.details or {}
  card.set('prompt', details[1] and { title = 'Ralph', lines = details, level = question.level })
  vim.cmd.redraw()
  local open = true
  local function done(answer)
    if not open then
      return
    end
    open = false
    vim.schedule(function()
      asking = asking - 1
      card.set('prompt', nil)
      answered(answer)
    end)
    -- The built-in prompts leave their lines behind, and the next message would ask for Enter.
    vim.cmd('redraw | echo')
  end
  local asked, failure = pcall(ask, done)
  if not asked then
    done(nil)
    assert(tostring(failure):find('Keyboard interrupt'), failure)
  end
end

--- A window over the whole screen, for a question that is too long for its card.
---@param text string
---@param closed fun()
local function read_all(text, closed)
  local buffer = windows.scratch(nil, vim.split(text, '\n'))
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = 'editor',
    row = 0,
    col = 0,
    width = math.max(vim.o.columns - 2, 1),
    height = math.max(vim.o.lines - 4, 1),
    style = 'minimal',
    border = 'rounded',
    footer = ' q returns to the question ',
    zindex = 160,
  })
  vim.wo[window][0].wrap = true
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, desc = 'Return to the question' })
  vim.api.nvim_create_autocmd(
    'BufWipeout',
    { buffer = buffer, callback = vim.schedule_wrap(closed) }
  )
end

---@class ralph.Choice
---@field label string
---@field run? fun()

---@class ralph.Question
---@field title string
---@field details? string[]
---@field level? 'Error'
---@field choices ralph.Choice[]
---@field dismissed? fun()

---@param label string
---@param act function Called with the arguments that follow.
---@return ralph.Choice
function M.choice(label, act, ...)
  return { label = label, run = bind(act, ...) }
end

---@param question ralph.Question
function M.choose(question)
  around(question, function(done)
    local choices = vim.list_slice(question.choices)
    local overflow = card.overflow(question.details and 'prompt' or 'permission')
    if overflow then
      local again = bind(M.choose, question)
      table.insert(choices, M.choice('Read all of it first', read_all, overflow, again))
    end
    vim.ui.select(choices, {
      prompt = question.title,
      kind = 'ralph_server',
      format_item = function(choice)
        return choice.label
      end,
    }, done)
  end, function(choice)
    local act = choice and choice.run or not choice and question.dismissed
    if act then
      act()
    end
  end)
end

---@class ralph.TextQuestion
---@field title string
---@field details? string[]
---@field default? string
---@field completion? string
---@field may_be_empty? boolean
---@field dismissed? fun()

---@param question ralph.TextQuestion
---@param answered fun(text: string)
---@return fun(text: string?)
local function on_text(question, answered)
  return function(text)
    if text and (question.may_be_empty or text:find('%S')) then
      answered(text)
    elseif question.dismissed then
      question.dismissed()
    end
  end
end

--- A prompt takes its default as typed keys: a line break becomes a space, and CTRL-R is obeyed.
--- So control characters stand in it as their pictures, such as ␊.
---@param question ralph.TextQuestion
---@param answered fun(text: string)
function M.text(question, answered)
  local pictured = {}
  local default = question.default
    and question.default:gsub('%c', function(control)
      local picture = vim.fn.nr2char(0x2400 + math.min(control:byte(), 0x21))
      pictured[picture] = control
      return picture
    end)
  around(question, function(done)
    local options =
      { prompt = question.title .. ': ', default = default, completion = question.completion }
    vim.ui.input(options, function(text)
      done(text and (text:gsub('\226\144.', pictured)))
    end)
  end, on_text(question, answered))
end

---@param question ralph.TextQuestion
---@param answered fun(text: string)
function M.secret(question, answered)
  around(question, function(done)
    done(vim.fn.inputsecret(question.title .. ': '))
  end, on_text(question, answered))
end

--- Ask what follows a command of the user's, who may have begun to type since.
---@param act function Called with the arguments that follow.
function M.soon(act, ...)
  local ask = bind(act, ...)
  if vim.fn.mode():find('[nvV\22]') and asking == 0 and not windows.in_cmdwin() then
    return vim.schedule(ask)
  end
  M.when_idle(require('ralph_server.server').is_started, ask)
end

--- Ask what the user did not call for once their hands are still, in Normal mode: a key that was
--- meant for the buffer must not allow a command or resume a run.
---@param wanted fun(): boolean Whether the question still stands.
---@param ask fun()
function M.when_idle(wanted, ask)
  local busy = false
  local listener = vim.on_key(function()
    busy = true
  end)
  local function try()
    local resting = not busy and vim.fn.mode(true) == 'n' and vim.fn.state('mo') == ''
    if not wanted() then
      vim.on_key(nil, listener)
    elseif resting and asking == 0 and not windows.in_cmdwin() then
      vim.on_key(nil, listener)
      ask()
    else
      busy = false
      vim.defer_fn(try, QUIET_MS)
    end
  end
  vim.defer_fn(try, QUIET_MS)
end

return M
