"""Where a backend's model is served, and with which key."""

import ipaddress
import os
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

import anyio
import anyio.to_thread

from ralph_server.agents.registry import Access
from ralph_server.core.errors import Code, Refusal
from ralph_server.host.secrets import Redactor

_CONNECT_SECONDS = 3
_OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Provider:
    name: str
    url_variable: str
    key_variable: str
    default_url: str
    route: str


PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "openai",
            "OPENAI_BASE_URL",
            "OPENAI_API_KEY",
            "https://api.openai.com",
            "/chat/completions",
        ),
        Provider(
            "anthropic",
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_API_KEY",
            "https://api.anthropic.com",
            "/messages",
        ),
        Provider("ollama", "OLLAMA_HOST", "OLLAMA_API_KEY", "127.0.0.1", "/chat/completions"),
    )
}
_VENDOR_HOSTS = {"api.openai.com", "api.anthropic.com", "ollama.com"}


@dataclass(frozen=True)
class Endpoint:
    provider: Provider
    host: str
    port: int
    shown: str
    """The URL for messages: no login, and no query, where some gateways take a key."""
    url_source: str
    """What the user changes to get another URL."""
    key_source: str
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    login: tuple[str, str] | None = field(repr=False)

    @property
    def loopback(self) -> bool:
        address = _address(self.host)
        return address.is_loopback if address else self.host == "localhost"

    def redactor(self) -> Redactor:
        return Redactor([self.key, self.login and self.login[1]])

    def private_variables(self) -> list[str]:
        """The variables that the model's commands must not inherit."""
        names = [self.provider.key_variable]
        if self.login:
            names.append(self.provider.url_variable)
        if self.key and self.redactor()(self.key) != self.key:
            names += [name for name, value in os.environ.items() if value.strip() == self.key]
        return names


def resolve(provider: Provider, access: Access) -> Endpoint:
    url_source = "the configured base URL" if access.base_url else provider.url_variable
    key_source = "the configured API key" if access.api_key else provider.key_variable
    given = (access.base_url or os.environ.get(provider.url_variable, "")).strip().strip("\"'")
    key = (access.api_key or os.environ.get(provider.key_variable, "")).strip() or None
    try:
        parts = _split(provider, given or provider.default_url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        # Its text is left out, since there is no telling which part of it is a password.
        raise _refusal(
            f"{url_source} is not an http or https URL. Write it like http://localhost:8080/v1."
        ) from None
    host = parts.hostname or ""
    if key is None and host in _VENDOR_HOSTS:
        raise _refusal(
            f"{host} needs a key, and {provider.key_variable} is not set. Set it, or point "
            f"{url_source} at a server that needs none."
        )
    if key and not (key.isascii() and key.isprintable()):
        raise _refusal(f"{key_source} holds a character that no key has. Copy the key again.")
    if (address := _address(host)) and address.is_unspecified:
        # This is the address that the server listens on, and Windows cannot connect to it.
        host = "127.0.0.1" if address.version == 4 else "::1"
    place = (f"[{host}]" if ":" in host else host) + (f":{port}" if parts.port else "")
    shown = f"{parts.scheme}://{place}{_path(provider, parts.path)}"
    login = (unquote(parts.username or ""), unquote(parts.password or ""))
    return Endpoint(
        provider,
        host,
        port,
        shown,
        url_source,
        key_source,
        url=f"{shown}?{parts.query}" if parts.query else shown,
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
            f"{start or 'Check that the server is up'}, or correct {endpoint.url_source}."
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


def _path(provider: Provider, path: str) -> str:
    path = path.rstrip("/")
    if path.endswith(provider.route):
        return path
    if provider.name == "openai":
        return (path or "/v1") + provider.route
    if provider.name == "ollama":
        path = path.removesuffix("/api")
    return f"{path.removesuffix('/v1')}/v1{provider.route}"


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _refusal(cause: str) -> Refusal:
    return Refusal(f"agent: {cause}", Code.AGENT_UNAVAILABLE)
