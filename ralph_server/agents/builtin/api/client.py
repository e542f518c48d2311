"""One streamed model call over HTTP. Slow to import, so it is loaded on a worker thread."""

import contextlib
import dataclasses
import functools
import json
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from typing import cast

import anyio
import anyio.lowlevel
import httpx
import truststore
from httpx_sse import EventSource

from ralph_server.agents import statuses
from ralph_server.agents.builtin.api import faults
from ralph_server.agents.builtin.api.anthropic import MESSAGES
from ralph_server.agents.builtin.api.chat_completions import CHAT_COMPLETIONS
from ralph_server.agents.builtin.api.dialect import Dialect, Draft
from ralph_server.agents.builtin.api.endpoint import Endpoint, Route
from ralph_server.agents.builtin.api.ollama import OLLAMA
from ralph_server.agents.builtin.api.responses import RESPONSES
from ralph_server.agents.builtin.messages import Json, ModelAnswer, Query
from ralph_server.agents.prices import Tariff
from ralph_server.core.agent.ports import Listener, Trouble
from ralph_server.core.base.text import one_line
from ralph_server.core.run.spend import Usage

STALL_SECONDS = 900.0
"""A local server may load its model and read a long prompt on a CPU before its first word."""
THINKING_SECONDS = 3 * 3600.0
"""Once an answer has begun, a model may think unseen while its server sends only keep-alives."""
ANSWER_LIMIT = 4_000_000
"""Characters in one answer, and bytes in one event: far more than any model's output limit."""
_ESTIMATE_EVERY = 256
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_DIALECTS: dict[Route, Dialect] = {
    "/chat/completions": CHAT_COMPLETIONS,
    "/responses": RESPONSES,
    "/messages": MESSAGES,
    "/api/chat": OLLAMA,
}


class _Moved(Exception):
    """The server wants the question in another API, which the endpoint now names."""


class ModelClient:
    """An HTTP client for one model. Whoever creates one must `close` it."""

    def __init__(
        self, endpoint: Endpoint, model: str, effort: str | None, tariff: Tariff | None
    ) -> None:
        self._endpoint = endpoint
        self._model = model
        self._effort = effort
        self._tariff = tariff
        self._redact = endpoint.redactor()
        headers = {
            "accept": "text/event-stream",
            "accept-encoding": "identity",
            "content-type": "application/json",
            **endpoint.credentials,
        }
        try:
            self._http = httpx.AsyncClient(
                headers=headers,
                auth=endpoint.login,
                verify=_trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")),
                timeout=httpx.Timeout(None, connect=30, read=STALL_SECONDS),
                trust_env=not endpoint.loopback,  # A proxy cannot reach this machine's loopback.
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise statuses.hopeless(
                f"The proxy or certificate settings cannot be used ({type(error).__name__}). "
                "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE; a SOCKS proxy needs the socksio "
                "package.",
            ) from None

    async def ask(self, query: Query, listener: Listener) -> ModelAnswer:
        """Return the model's answer, streaming its text and usage. Raises `Trouble`."""
        try:
            draft = await self._draft(query, listener)
        except _Moved:
            return await self.ask(query, listener)
        except Trouble as trouble:
            if len(query.messages) > 1:
                raise
            raise faults.for_first_request(self._endpoint, trouble) from None
        if draft.overflowed:
            raise Trouble("context_full", "The model's context window filled up in mid-answer.")
        try:
            return dataclasses.replace(draft.answer(), framing=query.framing)
        except _MALFORMED as error:
            raise self._dropped("sent a malformed answer") from error

    async def close(self) -> None:
        """Close the connections."""
        await self._http.aclose()

    @property
    def _dialect(self) -> Dialect:
        return _DIALECTS[self._endpoint.route]

    async def _draft(self, query: Query, listener: Listener) -> Draft:
        body = self._dialect.body(self._model, self._effort, query)
        request = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        draft = self._dialect.draft()
        try:
            await self._receive(request, draft, listener)
        except BaseException:
            if draft.characters or draft.reported.input:
                listener.estimate(self._usage(draft, request))
            raise
        listener.usage(self._usage(draft, request))
        if draft.refusal:
            words = one_line(self._redact(draft.refusal), 400).rstrip(".")
            raise Trouble("refused", f"{words}. {faults.REPHRASE}")
        return draft

    async def _receive(self, request: bytes, draft: Draft, listener: Listener) -> None:
        estimated = 0
        ending, patience = "hung up in mid-answer", STALL_SECONDS
        url, headers = self._endpoint.url, self._dialect.headers
        try:
            with anyio.fail_after(patience) as stall:
                async with (
                    self._http.stream("POST", url, headers=headers, content=request) as response,
                    contextlib.aclosing(self._events(response)) as events,
                ):
                    async for event in events:
                        if event.get("type") != "ping":
                            patience = THINKING_SECONDS
                            stall.deadline = anyio.current_time() + patience
                        if text := self._take(draft, event):
                            listener.text(text)
                        if draft.closed:
                            break
                        if draft.characters - estimated >= _ESTIMATE_EVERY:
                            estimated = draft.characters
                            listener.estimate(self._usage(draft, request))
                            # One read holds many events, and the estimate may have ended the call.
                            await anyio.lowlevel.checkpoint()
        except TimeoutError:
            ending = f"sent nothing of an answer for {patience:g} seconds"
        except httpx.ReadTimeout:
            ending = f"sent nothing for {STALL_SECONDS:g} seconds"
        except (httpx.RequestError, httpx.InvalidURL, ssl.SSLError) as error:
            cause = one_line(self._redact(str(error))) or type(error).__name__
            if _is_untrusted(error):
                raise statuses.hopeless(
                    f"The certificate of {self._endpoint.host} is not trusted: {cause}. Add your "
                    "certificate authority to the system's, or name its file in SSL_CERT_FILE."
                ) from None
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                message = f"{self._endpoint.shown} could not be reached ({cause})."
                raise Trouble("unreachable", message) from None
            ending = f"could not be reached, or broke off ({cause})"
        if not draft.finished:
            raise self._dropped(ending)

    def _usage(self, draft: Draft, request: bytes) -> Usage:
        tokens = draft.guess(len(request))
        return tokens.usage(self._tariff(tokens) if self._tariff else None)

    def _take(self, draft: Draft, event: Json) -> str:
        if event.get("error") or "error" in (event.get("type"), event.get("object")):
            raise faults.from_event(self._endpoint, event)
        if event.get("type") == "response.failed":
            raise faults.from_event(self._endpoint, event.get("response"))
        try:
            text = draft.take(event)
        except _MALFORMED as error:
            raise self._dropped("sent a malformed event") from error
        if draft.characters > ANSWER_LIMIT:
            raise _endless()
        return text

    async def _events(self, response: httpx.Response) -> AsyncGenerator[Json, None]:
        bounded = response.stream = _Bounded(cast(httpx.AsyncByteStream, response.stream))
        kind = response.headers.get("content-type", "").partition(";")[0]
        if not response.is_success:
            body = b""
            with contextlib.suppress(httpx.RequestError, Trouble):  # The status says enough.
                body = await response.aread()
            if other := faults.other_api(self._endpoint, response.status_code, body):
                self._endpoint = other
                raise _Moved
            raise faults.from_response(self._endpoint, response.status_code, response.headers, body)
        if kind == "application/json":
            yield self._parse(await response.aread())
            return
        if kind == "application/x-ndjson":
            # Not `aiter_lines`, which also splits at characters that JSON leaves as they are.
            rest = b""
            async for chunk in response.aiter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in filter(bytes.strip, lines):
                    bounded.pending = 0
                    yield self._parse(line)
            if rest.strip():
                yield self._parse(rest)
            return
        if kind != "text/event-stream":
            raise Trouble(
                "error",
                f"{self._endpoint.shown} is no model API: it sent {one_line(kind) or 'no type'}. "
                f"Check {self._endpoint.url_source}.",
            )
        async with contextlib.aclosing(EventSource(response).aiter_sse()) as events:
            async for event in events:
                bounded.pending = 0
                if event.event == "error":
                    raise faults.from_event(self._endpoint, event.data)
                if data := event.data.strip():
                    yield {"type": "done"} if data == "[DONE]" else self._parse(data)

    def _parse(self, data: str | bytes) -> Json:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(data), dict):
                return event
        raise self._dropped("sent a broken event")

    def _dropped(self, what: str) -> Trouble:
        return Trouble("dropped", f"{self._endpoint.shown} {what}.")


class _Bounded(httpx.AsyncByteStream):
    """The event parser would buffer a line that never ends."""

    def __init__(self, stream: httpx.AsyncByteStream) -> None:
        self._stream = stream
        self.pending = 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            self.pending += len(chunk)
            if self.pending > ANSWER_LIMIT:
                raise _endless()
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


def _is_untrusted(error: BaseException | None) -> bool:
    """By type, as macOS and Windows each have their own words for it."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def _endless() -> Trouble:
    return Trouble(
        "error", f"The model's answer passed {ANSWER_LIMIT:,} characters without ending."
    )


@functools.cache
def _trust(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Shared, as loading the certificates takes longer than a local model call."""
    if file or folder:
        return ssl.create_default_context(cafile=file or None, capath=folder or None)
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
