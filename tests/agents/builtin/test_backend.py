"""Finding the endpoint, and refusing before anything is spent."""

import base64
import socket
import ssl
import sys

import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.agents import registry
from ralph_server.agents.builtin.api.endpoint import PROVIDERS, resolve
from ralph_server.agents.registry import Access
from ralph_server.core.agent.ports import Call, Trouble
from ralph_server.core.base.errors import Code, Refusal
from ralph_server.core.settings.agent_ref import parse_agent
from ralph_server.host.processes import process
from tests.agents.builtin.raw_server import delta, serving
from tests.agents.builtin.rig import KEY
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import Fail, Say, use

pytestmark = pytest.mark.anyio


def create(agent, url=None, key=None):
    return registry.create(parse_agent(agent), Access(url, key))


async def ask(backend, rig):
    session = backend.session(rig.context)
    try:
        return await session.send(Call("Hello."), rig.heard)
    finally:
        await session.close()


@pytest.fixture
def dead_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("0.0.0.0:9", "http://127.0.0.1:9"),
        (":9", "http://127.0.0.1:9"),
        ("9", "http://127.0.0.1:9"),
        ("box", "http://box:11434"),
        (' "box:9/" ', "http://box:9"),
        ("::", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        ("[::]:9", "http://[::1]:9"),
        ("http://0.0.0.0:9/", "http://127.0.0.1:9"),
        ("http://box:9/v1/", "http://box:9"),
        ("http://box:9/api", "http://box:9"),
        ("https://box/ollama", "https://box/ollama"),
    ],
)
def test_ollama_host_forms(monkeypatch, host, origin):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert resolve(PROVIDERS["ollama"], Access()).url == f"{origin}/api/chat"


@pytest.mark.parametrize(
    ("backend", "base", "url"),
    [
        ("openai", None, "https://api.openai.com/v1/responses"),
        ("openai", "https://eu.api.openai.com/v1", "https://eu.api.openai.com/v1/responses"),
        ("openai", "https://box/a/responses", "https://box/a/responses"),
        ("ollama", "https://box/v1/chat/completions", "https://box/v1/chat/completions"),
        ("openai", "http://box:9", "http://box:9/v1/chat/completions"),
        ("openai", "https://box/a/?version=2", "https://box/a/chat/completions?version=2"),
        ("openai", "https://box/chat/completions", "https://box/chat/completions"),
        ("anthropic", None, "https://api.anthropic.com/v1/messages"),
        ("anthropic", "https://box/a", "https://box/a/v1/messages"),
        ("anthropic", "https://box/v1/", "https://box/v1/messages"),
    ],
)
def test_base_url_forms(backend, base, url):
    assert resolve(PROVIDERS[backend], Access(base, KEY)).url == url


@given(st.sampled_from(list(PROVIDERS)), st.text("ab1:/@#?[]. %\né", max_size=8))
def test_no_url_crashes_or_shows_its_password(backend, noise):
    try:
        said = resolve(PROVIDERS[backend], Access(f"http://me:{noise}hunter2@box/v1")).shown
    except Refusal as refusal:
        said = str(refusal)
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("agent", "url", "key", "words"),
    [
        ("openai", None, KEY, "openai/MODEL"),
        ("ollama", None, None, "ollama list"),
        ("openai/m", None, None, "OPENAI_API_KEY is not set"),
        ("anthropic/m", "https://api.anthropic.com/", None, "ANTHROPIC_API_KEY is not set"),
        ("openai/m", "localhost:8080", None, "not an http or https URL"),
        ("openai/m", "http://box:port", None, "not an http or https URL"),
        ("openai/m", None, f"{KEY}\n{KEY}", "Copy the key again"),
    ],
)
def test_refusals_name_the_fix(agent, url, key, words):
    with pytest.raises(Refusal, match=words) as raised:
        create(agent, url, key)
    assert raised.value.code == Code.AGENT_UNAVAILABLE
    assert KEY not in str(raised.value)


async def test_an_unreachable_endpoint_is_refused(monkeypatch, dead_port):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://me:hunter2@127.0.0.1:{dead_port}/v1?key=sesame")
    with pytest.raises(Refusal, match=r"was refused.*OPENAI_BASE_URL") as raised:
        await create("openai/m").preflight()
    assert raised.value.code == Code.AGENT_UNAVAILABLE
    assert "hunter2" not in str(raised.value)
    assert "sesame" not in str(raised.value)


async def test_a_server_that_goes_away_is_unreachable(rig, dead_port):
    with pytest.raises(Trouble) as raised:
        await ask(create("ollama/m", f"127.0.0.1:{dead_port}"), rig)
    assert raised.value.kind == "unreachable"


async def test_a_local_server_needs_no_key_and_no_proxy(rig, monkeypatch, dead_port):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{dead_port}")
    with ScriptedModel(Say("Hi.")) as model:
        monkeypatch.setenv("OLLAMA_HOST", model.origin.removeprefix("http://"))
        backend = create("ollama/qwen3:8b")
        assert await backend.preflight() == []
        assert model.requests == []
        assert (await ask(backend, rig)).text == "Hi."
    assert model.requests[0].body["model"] == "qwen3:8b"
    assert "authorization" not in model.requests[0].headers


async def test_behind_a_proxy_only_the_proxy_is_contacted(rig, monkeypatch):
    with serving([delta("stop", content="Hi.")]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        backend = create("openai/m", "http://model.invalid/v1", KEY)
        (warning,) = await backend.preflight()
        assert (await ask(backend, rig)).text == "Hi."
    assert "unencrypted" in warning
    assert proxy.paths == ["http://model.invalid/v1/chat/completions"]


@pytest.mark.parametrize(
    ("name", "header"), [("openai", "authorization"), ("anthropic", "x-api-key")]
)
async def test_access_overrides_the_environment(rig, monkeypatch, name, header):
    with ScriptedModel(Fail(401)) as usual, ScriptedModel() as given:
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", usual.url)
        monkeypatch.setenv(f"{name.upper()}_API_KEY", "from-the-environment")
        await ask(create(f"{name}/m", given.url, KEY), rig)
        with pytest.raises(Trouble, match=f"Check {name.upper()}_API_KEY"):
            await ask(create(f"{name}/m"), rig)
    assert given.requests[0].headers[header].endswith(KEY)
    assert usual.requests[0].headers[header].endswith("from-the-environment")


async def test_anthropics_token_is_a_bearer_that_commands_do_not_get(rig, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "tiny")
    with (
        ScriptedModel(use("run", command="echo is-$ANTHROPIC_AUTH_TOKEN-it"), Fail(401)) as model,
        pytest.raises(Trouble, match="Check ANTHROPIC_AUTH_TOKEN"),
    ):
        await ask(create("anthropic/m", model.url), rig)
    assert model.requests[0].headers["authorization"] == "Bearer tiny"
    assert "x-api-key" not in model.requests[0].headers
    assert "is--it" in model.requests[1].last


@pytest.mark.skipif(sys.platform != "linux", reason="the other systems keep a store of their own")
@pytest.mark.parametrize("installed", [True, False])
async def test_the_systems_certificates_are_trusted(rig, tmp_path, monkeypatch, installed):
    certificate, key = tmp_path / "company.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=company"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    await anyio.run_process([*make.split(), *names])
    if installed:
        # The scratch file stands for the system's bundle, which httpx alone would not read.
        paths = ssl.get_default_verify_paths()._replace(cafile=str(certificate))
        monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
        monkeypatch.setattr(
            ssl.SSLContext,
            "set_default_verify_paths",
            lambda context: context.load_verify_locations(certificate),
        )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving([delta("stop", content="Hi.")], tls=tls) as server:
        if installed:
            assert (await rig.send(server)).text == "Hi."
        else:
            with pytest.raises(Trouble, match="is not trusted") as raised:
                await rig.send(server)
            assert raised.value.hopeless


async def test_a_login_in_the_url_is_sent(rig):
    with ScriptedModel() as model:
        await ask(create("ollama/m", model.origin.replace("//", "//me:p%40ss@")), rig)
    expected = base64.b64encode(b"me:p@ss").decode()
    assert model.requests[0].headers["authorization"] == f"Basic {expected}"


@pytest.mark.parametrize(
    ("agent", "priced"),
    [
        ("openai/gpt-5", True),
        ("openai/claude-sonnet-4-5", True),
        ("openai/openai/gpt-5", True),
        ("anthropic/claude-sonnet-4-5", True),
        ("openai/scripted", False),
        ("ollama/gpt-5", False),
    ],
)
async def test_dollars_are_known_or_null(rig, agent, priced):
    rig.agent = agent
    with ScriptedModel() as model:
        assert rig.backend(model).features.dollars is priced
        await rig.send(model)
    (usage,) = rig.heard.usages
    assert usage.dollars > 0 if priced else usage.dollars is None


async def test_creating_a_backend_loads_no_slow_library(workspace):
    program = """
import sys
from ralph_server.agents import registry
from ralph_server.core.settings.agent_ref import parse_agent
registry.create(parse_agent("ollama/m"), registry.Access())
print(sorted({"httpx", "genai_prices"} & sys.modules.keys()))
"""
    output = bytearray()
    argv = [sys.executable, "-c", program]
    await process.run(argv, cwd=workspace, stdout=output.extend, timeout=None)
    assert output.strip() == b"[]"
