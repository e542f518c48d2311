"""Each backend set up as a user would set it up, but with a scripted model as its provider."""

import contextlib
import json
import os
import re
import subprocess

import anyio
import genai_prices
import psutil
import pytest

from ralph_server.agents import registry
from ralph_server.core.agent.ports import Call, SessionContext, Trouble
from ralph_server.core.base.policy import Policy
from ralph_server.core.settings.agent_ref import AcpAgent, parse_agent
from ralph_server.host.processes.environment import LocalEnvironment
from ralph_server.host.sandbox import user_places
from ralph_server.runner.sandbox import agent_places
from tests.support import programs
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Fail, Say, use

BIN = programs.TOOLS / "agents" / "bin"
KEY = "scripted-key-0123456789"


class Rig:
    program = None
    choice = None
    other_model = None
    """A second model, as a spec names it and as the provider is asked for it."""
    key_hint = None
    listed_as = None
    """The model and its provider in the price list, unless the agent has a price of its own."""
    bad_key = Fail(401, "invalid key", "authentication_error")
    short_limit = Fail(429, type="rate_limit_error", headers={"retry-after": "1"})
    overflow = Fail(400, "maximum context length is 9 tokens", code="context_length_exceeded")

    def __init__(self, scratch, workspace):
        self.scratch = scratch
        self.home = scratch / "home"
        self.workspace = workspace
        self.judged = []
        """Requests to the judge of a goal, which do not use up a step."""

    @property
    def model_calls(self):
        return len(self.model.requests) + len(self.judged)

    @property
    def dollars_per_call(self):
        """The cost of a scripted step. A list price changes with the date, so it is looked up."""
        if self.listed_as is None:
            return (100 * 3 + 10 * 15) / 1_000_000
        usage = genai_prices.Usage(input_tokens=100, output_tokens=10)
        model, provider = self.listed_as
        return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price)

    @property
    def real_program(self):
        return BIN / self.program

    @contextlib.contextmanager
    def running(self):
        for folder in ("tmp", "shims", "folder"):
            (self.scratch / folder).mkdir()
        os.environ["TMPDIR"] = str(self.scratch / "tmp")
        os.environ["PATH"] = f"{self.scratch / 'shims'}:{BIN}:{os.environ['PATH']}"
        subprocess.run(["git", "init", "-q", self.workspace], check=True)
        with ScriptedModel(default=Say("Nothing more."), aside=self.aside) as self.model:
            self.configure()
            yield

    def script(self, *steps):
        self.model.steps += steps

    def aside(self, request):
        return None

    def run_unasked(self, command):
        """Return the step of a model that runs a command without asking for more rights."""
        return self.run(command)

    def allow_everything(self):
        """Change the user's own settings so that the agent asks about nothing."""

    def give_up_at_once(self):
        """Change the user's own settings so that the agent does not wait to retry."""

    def write_config(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def write_project(self, files):
        """Write files into the workspace, as JSON unless they are text."""
        for name, content in files.items():
            path = self.workspace / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))

    def before_start(self, script):
        """Run a shell script in the agent's own process, just before the real program."""
        shim = self.scratch / "shims" / self.program
        shim.write_text(f'#!/bin/sh\n{script}\nexec "{self.real_program}" "$@"\n')
        shim.chmod(0o755)

    def backend(self, choice=None):
        return registry.create(parse_agent(choice or self.choice), registry.Access())

    @contextlib.asynccontextmanager
    async def session(self, choice=None, sandboxed=True, **context):
        folder = self.scratch / "folder"
        own = agent_places(parse_agent(choice or self.choice), folder) if sandboxed else {}
        places = {**user_places.usual(), self.scratch: "write", self.workspace: "write", **own}
        environment = LocalEnvironment(
            self.workspace, {"RIG": str(self.scratch)}, policy=Policy(places) if sandboxed else None
        )
        session = self.backend(choice).session(SessionContext(environment, folder, **context))
        try:
            yield session
        finally:
            with anyio.CancelScope(shield=True):
                await session.close()

    async def call(self, prompt, heard, **context):
        async with self.session(**context) as session:
            return await session.send(prompt if isinstance(prompt, Call) else Call(prompt), heard)

    async def interrupt(self, prompt, heard, when):
        """Start a call, and cancel it once `when()` returns."""
        async with anyio.create_task_group() as group:
            group.start_soon(self.call, prompt, heard)
            await when()
            group.cancel_scope.cancel()

    def processes(self):
        """The live processes that inherited this rig's `SessionContext.env`."""
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("RIG") == str(self.scratch)
        ]


class Claude(Rig):
    program = "claude"
    choice = "claude/claude-sonnet-4-5"
    other_model = ("claude/claude-opus-4-6", "claude-opus-4-6")
    key_hint = "ANTHROPIC_API_KEY"
    overflow = Fail(400, "prompt is too long: 250000 tokens > 200000 maximum")

    def configure(self):
        self.verdicts = []
        os.environ.update(
            ANTHROPIC_BASE_URL=self.model.origin,
            ANTHROPIC_API_KEY=KEY,
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        )

    def aside(self, request):
        if not request.body.get("tools") and "stopping condition" in request.last:
            self.judged.append(request)
            verdict = self.verdicts.pop(0) if self.verdicts else {"ok": False, "reason": "Not yet."}
            return Say(json.dumps(verdict))
        return None

    def allow_everything(self):
        settings = {"permissions": {"allow": ["Bash", "Write", "Edit"]}}
        self.write_config(".claude/settings.json", json.dumps(settings))

    def give_up_at_once(self):
        os.environ["CLAUDE_CODE_MAX_RETRIES"] = "0"

    def write(self, name, content):
        return use("Write", file_path=str(self.workspace / name), content=content)

    def run(self, command):
        return use("Bash", command=command)

    def delegate(self, task):
        return [use("Agent", description="Help", prompt=task, subagent_type="general-purpose")]

    def meet_goal(self):
        self.verdicts.append({"ok": True, "reason": "It is done."})
        return [Say("Finished.")]

    def abandon_goal(self):
        self.verdicts.append({"ok": False, "impossible": True, "reason": "It cannot be done."})
        return [Say("I cannot.")]

    def fall_short(self):
        self.verdicts.append({"ok": False, "reason": "Not yet."})
        return [Say("Halfway.")]


class Codex(Rig):
    program = "codex"
    choice = "codex"
    other_model = ("codex/other-model", "other-model")
    key_hint = "SCRIPTED_KEY"
    listed_as = ("gpt-4.1", "openai")

    def configure(self, top="", provider=""):
        os.environ["SCRIPTED_KEY"] = KEY
        # The model has a list price but is not in Codex's catalogue, whose models get other tools.
        self.write_config(
            ".codex/config.toml",
            f"""
            model = "gpt-4.1"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features = {{ plugins = false, apps = false }}
            {top}
            [model_providers.scripted]
            name = "scripted"
            base_url = "{self.model.url}"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
            {provider}
            """,
        )

    def allow_everything(self):
        self.configure(top='approval_policy = "never"\nsandbox_mode = "danger-full-access"')
        self.run = self.run_unasked

    def run_unasked(self, command):
        return use("exec_command", cmd=command)

    def give_up_at_once(self):
        self.configure(provider="request_max_retries = 0\nstream_max_retries = 0")

    def write(self, name, content):
        patch = f"*** Begin Patch\n*** Add File: {name}\n+{content.strip()}\n*** End Patch"
        return use("exec_command", cmd=f"apply_patch <<'P'\n{patch}\nP")

    def run(self, command):
        escalation = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
        return use("exec_command", cmd=command, **escalation)

    def delegate(self, task):
        def wait(request):
            (subagent,) = re.findall(r'"agent_id":"([^"]+)"', request.text)
            arguments = {"targets": [subagent]}
            return Say(tool="wait_agent", namespace="multi_agent_v1", arguments=arguments)

        return [
            Say(tool="spawn_agent", namespace="multi_agent_v1", arguments={"message": task}),
            wait,
        ]

    def meet_goal(self):
        return [self._goal("complete"), Say("Finished.")]

    def abandon_goal(self):
        return [self._goal("blocked"), Say("I cannot.")]

    def fall_short(self):
        return [Say("Halfway.")]

    def _goal(self, status):
        return Say(tool="update_goal", namespace="goals", arguments={"status": status})


class Opencode(Rig):
    program = "opencode"
    choice = "opencode"
    other_model = ("opencode/scripted/other", "other")
    key_hint = "opencode auth login"

    def configure(self, permission="ask"):
        rules = {"edit": permission, "bash": permission}
        self.configure_with(permission=rules, agent={"build": {"permission": rules}})

    def configure_with(self, **settings):
        """Write the user's settings: the scripted provider, and no more than what is given."""
        for switch in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            os.environ[f"OPENCODE_DISABLE_{switch}"] = "1"
        os.environ["NPM_CONFIG_OFFLINE"] = "true"  # A plugin would wait for its packages.
        model = {
            "reasoning": True,
            "limit": {"context": 2_000_000, "output": 8000},
            "cost": {"input": 3, "output": 15},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.model.url, "apiKey": KEY},
            "models": {"first": model, "other": model},
        }
        config = {
            "$schema": "https://opencode.ai/config.json",
            "model": "scripted/first",
            "enabled_providers": ["scripted"],
            "provider": {"scripted": provider},
            **settings,
        }
        self.write_config(".config/opencode/opencode.json", json.dumps(config))

    def aside(self, request):
        return Say("A title") if "You are a title generator" in request.text else None

    def allow_everything(self):
        self.configure("allow")

    def write(self, name, content):
        return use("write", filePath=str(self.workspace / name), content=content)

    def run(self, command):
        return use("bash", command=command, description="Run it")

    def delegate(self, task):
        return [use("task", description="Help", prompt=task, subagent_type="general")]


class Kimi(Rig):
    program = "kimi"
    choice = "kimi"
    other_model = ("kimi/scripted/other", "other")
    key_hint = "kimi login"
    listed_as = ("gpt-4.1", "openai")

    def configure(self, top=""):
        os.environ.update(KIMI_DISABLE_TELEMETRY="1", KIMI_CODE_NO_AUTO_UPDATE="1")
        self.write_config(
            ".kimi-code/config.toml",
            f"""
            default_model = "scripted/first"
            {top}
            [providers.scripted]
            type = "openai"
            base_url = "{self.model.url}"
            api_key = "{KEY}"
            [models."scripted/first"]
            provider = "scripted"
            model = "gpt-4.1"
            max_context_size = 2000000
            [models."scripted/other"]
            provider = "scripted"
            model = "other"
            max_context_size = 2000000
            capabilities = ["thinking", "tool_use"]
            support_efforts = ["low", "high"]
            off_effort = "none"
            """,
        )

    def allow_everything(self):
        self.configure('default_permission_mode = "yolo"')

    def give_up_at_once(self):
        os.environ["KIMI_LOOP_MAX_ATTEMPTS_PER_STEP"] = "1"

    def write(self, name, content):
        return use("Write", path=name, content=content)

    def run(self, command):
        return use("Bash", command=command)

    def delegate(self, task):
        return [use("Agent", description="Help", prompt=task)]

    def meet_goal(self):
        return [use("UpdateGoal", status="complete"), Say("Finished.")]

    def abandon_goal(self):
        return [use("UpdateGoal", status="blocked"), Say("I cannot.")]

    def fall_short(self):
        return [Say("Halfway.")]


class Gemini(Rig):
    program = "gemini"
    choice = "gemini/gemini-3.8-flash"
    key_hint = "GEMINI_API_KEY"
    listed_as = ("gemini-3.8-flash", "google")
    bad_key = Fail(400, "API key not valid. Please pass a valid API key.")
    short_limit = Fail(429, "Resource exhausted. Please retry in 0.1s.")
    overflow = Fail(400, "The input token count (9) exceeds the maximum number of tokens allowed")

    def configure(self, **settings):
        os.environ.update(GEMINI_API_KEY=KEY, GOOGLE_GEMINI_BASE_URL=self.model.origin)
        self.write_config(".gemini/settings.json", json.dumps(settings))

    def allow_everything(self):
        self.configure(tools={"allowed": ["run_shell_command", "write_file"]})

    def write(self, name, content):
        return use("write_file", file_path=name, content=content)

    def run(self, command):
        return use("run_shell_command", command=command, description="Run it")


class AnyAcp(Opencode):
    """opencode again, through nothing but the protocol."""

    choice = AcpAgent(acp=["opencode", "acp"])


class Builtin(Rig):
    def write(self, name, content):
        return use("write_file", path=name, content=content)

    def run(self, command):
        return use("run", command=command)


class OpenAI(Builtin):
    choice = "openai/gpt-4.1"
    other_model = ("openai/other-model", "other-model")
    key_hint = "OPENAI_API_KEY"
    listed_as = ("gpt-4.1", "openai")

    def configure(self):
        os.environ.update(OPENAI_BASE_URL=self.model.url, OPENAI_API_KEY=KEY)


class Anthropic(Builtin):
    choice = "anthropic/claude-sonnet-4-5"
    other_model = ("anthropic/claude-opus-4-6", "claude-opus-4-6")
    key_hint = "ANTHROPIC_API_KEY"
    listed_as = ("claude-sonnet-4-5", "anthropic")
    overflow = Claude.overflow

    def configure(self):
        os.environ.update(ANTHROPIC_BASE_URL=self.model.origin, ANTHROPIC_API_KEY=KEY)


RIGS = {
    "claude": Claude,
    "codex": Codex,
    "opencode": Opencode,
    "kimi": Kimi,
    "gemini": Gemini,
    "acp": AnyAcp,
    "openai": OpenAI,
    "anthropic": Anthropic,
}
PROGRAMS = ("claude", "codex", "opencode", "kimi")
BUILTIN = ("openai", "anthropic")


async def trouble_of(call):
    with pytest.raises(Trouble) as caught:
        await call
    return caught.value


def on(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)
