-- The flags of a /goal line, for completion only: the server reads the line.
local function words(text)
  return vim.split(text, '%s+', { trimempty = true })
end

local AGENTS = words('anthropic/ claude codex kimi ollama/ openai/ opencode')

return {
  goal = words([[
    --agent --agent-acp --agent-command --allow --base-url --budget --completion-promise --dollars
    --execution-mode --file --flow --hours --item --max-iterations --max-turns --output-tokens
    --permissions --plain --protect --reviewer --round-timeout --unprotect --verify --verify-repeat
    --verify-timeout --workspace
  ]]),
  resume = words([[
    --budget --dollars --fresh --hours --max-iterations --max-turns --message --output-tokens
    --workspace
  ]]),
  short = { ['-a'] = '--agent', ['-c'] = '--budget', ['-f'] = '--flow', ['-m'] = '--message' },
  values = {
    ['--agent'] = AGENTS,
    ['--reviewer'] = AGENTS,
    ['--execution-mode'] = words('fresh_context reuse_context'),
    ['--flow'] = words('continue_loop goal ralph_loop rlar stateful_ralph'),
    ['--permissions'] = words('ask auto'),
  },
  paths = {
    ['--budget'] = 'file',
    ['--file'] = 'file',
    ['--protect'] = 'file',
    ['--unprotect'] = 'file',
    ['--workspace'] = 'dir',
  },
}
