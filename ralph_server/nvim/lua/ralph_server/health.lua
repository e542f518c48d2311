-- :checkhealth ralph_server
local M = {}

local TIMEOUT_MS = 30000

local function check_server()
  local server = require('ralph_server.server')
  local program = require('ralph_server.config').get().cmd[1]
  if vim.fn.executable(program) == 0 then
    local hint = server.install_hint(program)
    return vim.health.error(hint[1], table.concat(hint, '\n', 2))
  end
  local options, settled
  local folder = require('ralph_server.workspace').here()
  server.connect(folder, function(client)
    ---@diagnostic disable-next-line: param-type-mismatch
    client:request('ralph/options', { workspace = folder }, function(failure, result)
      options, settled = server.without_nulls(result), failure and failure.message or true
    end)
  end)
  vim.wait(TIMEOUT_MS, function()
    return settled ~= nil or not server.is_started()
  end, 20)
  local client = server.client()
  if not (client and settled) then
    local advice = 'Its error output is in ' .. vim.lsp.log.get_filename()
    return vim.health.error(
      vim.fn.exepath(program) .. ' does not answer as a ralph-server.',
      advice
    )
  end
  local text = 'ralph-server %s speaks protocol %d: %s'
  local version = (client.server_info or {}).version
  vim.health.ok(text:format(version, server.PROTOCOL_VERSION, vim.fn.exepath(program)))

  vim.health.start('Goals in ' .. folder)
  if not options then
    return vim.health.error(tostring(settled))
  end
  local agent = options.settings.agent or (options.agents[1] or {}).name
  if agent then
    vim.health.ok('Agent: ' .. (type(agent) == 'string' and agent or vim.json.encode(agent)))
  else
    vim.health.warn('No agent is set, and no agent program is installed.', {
      "Set one: vim.g.ralph_server = { settings = { agent = 'ollama/qwen3:8b' } }",
      '`ralph-server doctor` shows what each agent needs.',
    })
  end
  local checks = options.settings.verify.commands
  if #checks > 0 then
    vim.health.ok('Checks: ' .. table.concat(checks, '; '))
  else
    local example = options.checks[1] or 'COMMAND'
    vim.health.info(('No check is set. Give one with each goal: --verify "%s"'):format(example))
  end
  local keys = require('ralph_server.keys').names()
  vim.health.info(
    #keys > 0 and 'Keys that are set: ' .. table.concat(keys, ', ')
      or 'No API key is set. If the agent needs one: :Ralph key NAME'
  )
  if options.base then
    vim.health.info((':Ralph verify holds the work to the tests of %s.'):format(options.base))
  end
end

function M.check()
  require('ralph_server.notice').dismiss() -- It would cover the report.
  vim.health.start('Plugin and server')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim 0.11 or later is needed.')
  end
  local _, mistakes = require('ralph_server.config').get()
  for _, mistake in ipairs(mistakes) do
    vim.health.error(mistake, 'See :help ralph-server-config')
  end
  if vim.fn.executable('git') == 1 then
    vim.health.ok('git is installed.')
  else
    vim.health.error('git is not on PATH, and no run can start without it.')
  end
  if #mistakes == 0 then
    check_server()
  end
end

return M
