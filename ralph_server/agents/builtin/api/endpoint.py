"""Where a backend's model is served, and with which key."""

import ipaddress
import os
from dataclasses import dataclass, field, replace
from typing import Literal, Self
from urllib.parse import SplitResult, unquote, urlsplit

import anyio
import anyio.to_thread

from ralph_server.agents.registry import Access
from ralph_server.core.base.errors import Code, Mend, Refusal
from ralph_server.host.secrets.redactor import Redactor

_CONNECT_SECONDS = 3
_OLLAMA_PORT = 11434
_AT_URL = Mend("baseUrl")

Route = Literal["/chat/completions", "/responses", "/messages", "/api/chat"]


@dataclass(frozen=True)
class Provider:
    """A kind of model server: its variables, its usual address and its APIs."""

    name: str
    url_variable: str
    key_variable: str
    default_url: str
    routes: tuple[Route, ...]
    """The first is the usual one."""
    token_variable: str | None = None
    """Holds a bearer token, for a provider whose keys go in a header of their own."""


PROVIDERS = {
    "openai": Provider(
        "openai",
        "OPENAI_BASE_URL",
        "OPENAI_API_KEY",
        "https://api.openai.com",
        ("/chat/completions", "/responses"),
    ),
    "anthropic": Provider(
        "anthropic",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
        "https://api.anthropic.com",
        ("/messages",),
        "ANTHROPIC_AUTH_TOKEN",
    ),
    "ollama": Provider(
        "ollama",
        "OLLAMA_HOST",
        "OLLAMA_API_KEY",
        "127.0.0.1",
        ("/api/chat", "/chat/completions"),
    ),
}
_VENDOR_HOSTS = {"api.openai.com", "api.anthropic.com", "ollama.com"}


@dataclass(frozen=True)
class Endpoint:
    """The address of a model's API, and the credentials for it."""

    provider: Provider
    host: str
    port: int
    base: str
    route: Route
    url_source: str
    """What the user changes to get another URL."""
    key_source: str
    query: str = field(repr=False)
    key: str | None = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)

    @property
    def shown(self) -> str:
        """The URL for messages: no login, and no query, where some gateways take a key."""
        return self.base + self.route

    @property
    def url(self) -> str:
        """The URL for requests."""
        return f"{self.shown}?{self.query}" if self.query else self.shown

    @property
    def credentials(self) -> dict[str, str]:
        """The header that carries the key."""
        if not self.key:
            return {}
        if self.provider.token_variable in (None, self.key_source):
            return {"authorization": f"Bearer {self.key}"}
        return {"x-api-key": self.key}

    def with_route(self, route: Route) -> Self:
        """Return the same server's endpoint for another API."""
        base = f"{self.base}/v1" if self.route == "/api/chat" else self.base
        return replace(self, base=base, route=route)

    @property
    def loopback(self) -> bool:
        """Whether the server is on this machine."""
        address = _address(self.host)
        return address.is_loopback if address else self.host == "localhost"

    def redactor(self) -> Redactor:
        """Return what masks the key and the password."""
        return Redactor([self.key, self.login and self.login[1]])

    def private_variables(self) -> list[str]:
        """Return the variables that the model's commands must not inherit."""
        names = list(filter(None, (self.provider.key_variable, self.provider.token_variable)))
        if self.login:
            names.append(self.provider.url_variable)
        if self.key and self.redactor()(self.key) != self.key:
            names += [name for name, value in os.environ.items() if value.strip() == self.key]
        return names


def resolve(provider: Provider, access: Access) -> Endpoint:
    """Return the endpoint that the settings or the environment give, or refuse a wrong one."""
    url_source = "the configured base URL" if access.base_url else provider.url_variable
    key_source = "the configured API key" if access.api_key else provider.key_variable
    given = (access.base_url or os.environ.get(provider.url_variable, "")).strip().strip("\"'")
    key = (access.api_key or os.environ.get(provider.key_variable, "")).strip() or None
    if key is None and (name := provider.token_variable) and os.environ.get(name, "").strip():
        key, key_source = os.environ[name].strip(), name
    try:
        parts = _split(provider, given or provider.default_url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        # Its text is left out, since there is no telling which part of it is a password.
        raise _refusal(
            f"{url_source} is not an http or https URL. Write it like http://localhost:8080/v1.",
            _AT_URL,
        ) from None
    host = parts.hostname or ""
    if key is None and host in _VENDOR_HOSTS:
        raise _refusal(
            f"{host} needs a key, and {provider.key_variable} is not set. Set it, or point "
            f"{url_source} at a server that needs none.",
            Mend("baseUrl", key=provider.key_variable),
        )
    if key and not (key.isascii() and key.isprintable()):
        raise _refusal(
            f"{key_source} holds a character that no key has. Copy the key again.",
            Mend(key=provider.key_variable),
        )
    if (address := _address(host)) and address.is_unspecified:
        # This is the address that the server listens on, and Windows cannot connect to it.
        host = "127.0.0.1" if address.version == 4 else "::1"
    place = (f"[{host}]" if ":" in host else host) + (f":{port}" if parts.port else "")
    path, route = _locate(provider, host, parts.path)
    login = (unquote(parts.username or ""), unquote(parts.password or ""))
    return Endpoint(
        provider,
        host,
        port,
        f"{parts.scheme}://{place}{path}",
        route,
        url_source,
        key_source,
        query=parts.query,
        key=key,
        login=login if any(login) else None,
    )


async def reach(endpoint: Endpoint) -> None:
    """Refuse an endpoint that takes no connection. Nothing is sent."""
    if await anyio.to_thread.run_sync(_behind_proxy, endpoint):
        return
    try:
        with anyio.fail_after(_CONNECT_SECONDS):
            stream = await anyio.connect_tcp(endpoint.host, endpoint.port)
    except (OSError, UnicodeError) as error:
        start = "Start Ollama (ollama serve)" if endpoint.provider.name == "ollama" else None
        raise _refusal(
            f"cannot reach {endpoint.shown}: {_cause(error)}. "
            f"{start or 'Check that the server is up'}, or correct {endpoint.url_source}.",
            _AT_URL,
        ) from None
    await stream.aclose()


def _behind_proxy(endpoint: Endpoint) -> bool:
    import urllib.request

    proxies = urllib.request.getproxies()
    if endpoint.loopback or not proxies.keys() & {urlsplit(endpoint.url).scheme, "all"}:
        return False
    return not urllib.request.proxy_bypass(f"{endpoint.host}:{endpoint.port}")


def _cause(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return f"no answer in {_CONNECT_SECONDS} seconds"
    if isinstance(error, ExceptionGroup):
        return _cause(error.exceptions[0])
    if isinstance(error, ConnectionRefusedError):
        return "the connection was refused"
    if error.__cause__:
        return _cause(error.__cause__)
    return str(getattr(error, "strerror", None) or error)


def _split(provider: Provider, text: str) -> SplitResult:
    if provider.name == "ollama" and "://" not in text:
        text = _ollama_url(text)
    parts = urlsplit(text)
    # An unescaped slash in a password would push the login into the path, which is shown.
    stray_login = "@" in parts.path.replace("/@", "") or "@" in parts.fragment
    if parts.scheme not in ("http", "https") or not parts.hostname or stray_login:
        raise ValueError
    if " " in text or not text.isprintable():
        raise ValueError
    return parts


def _ollama_url(text: str) -> str:
    """Ollama's own shorthand: a host, a port or both, with no scheme."""
    place, slash, path = text.partition("/")
    if place.isdigit():
        place = f":{place}"
    if ":" in place and _address(place):
        place = f"[{place}]"
    if place.startswith(":"):
        place = f"127.0.0.1{place}"
    if place == "ollama.com":
        return f"https://{text}"
    if urlsplit(f"//{place}").port is None:
        place = f"{place.rstrip(':')}:{_OLLAMA_PORT}"
    return f"http://{place}{slash}{path}"


def _locate(provider: Provider, host: str, path: str) -> tuple[str, Route]:
    """The path that the provider's routes start from, and the route to try first."""
    path = path.rstrip("/")
    for route in provider.routes:
        if path.endswith(route):
            return path.removesuffix(route), route
    if provider.name == "openai":
        # Other servers know Chat Completions best, if they have the newer API at all.
        own = f".{host}".endswith(".api.openai.com")
        return path or "/v1", "/responses" if own else "/chat/completions"
    if provider.name == "ollama":
        return path.removesuffix("/api").removesuffix("/v1"), "/api/chat"
    return f"{path.removesuffix('/v1')}/v1", "/messages"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _refusal(cause: str, mend: Mend) -> Refusal:
    return Refusal(f"agent: {cause}", Code.AGENT_UNAVAILABLE, mend)
