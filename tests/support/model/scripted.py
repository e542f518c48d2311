"""A scripted stand-in for a language model, served over real HTTP on loopback."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tests.support.model import rules
from tests.support.model.steps import Fail, Hold, Say, Step
from tests.support.model.wires import CONTENT_TYPES, WIRES

_GEMINI_PATH = re.compile(r"/v1beta/models/(?P<model>[^:]+)(?P<method>:\w+)")


@dataclass(frozen=True)
class Request:
    """One request that the scripted model got."""

    path: str
    """For Gemini only the method, as the model's name is moved into the body."""
    headers: Mapping[str, str]
    """Names in lower case."""
    body: dict[str, Any] = field(repr=False)

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The conversation, under whichever name the API gives it."""
        body = self.body
        return list(body.get("messages") or body.get("input") or body.get("contents") or [])

    @property
    def text(self) -> str:
        """Every string in the conversation."""
        return "\n".join(_strings(self.messages))

    @property
    def last(self) -> str:
        """Every string in the newest message."""
        return "\n".join(_strings(self.messages[-1:]))


def _strings(value: Any) -> Iterable[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


class ScriptedModel:
    """Answers each request with the next step, then with `default`.

    `aside` may answer a request that should not use up a step, such as an agent's request for a
    title. A step may be a function of the request. A request that the real service would turn down
    (see `rules.py`) gets that error, and uses up no step.
    """

    def __init__(
        self,
        *steps: Step | Callable[[Request], Step],
        default: Step | Callable[[Request], Step] | None = None,
        aside: Callable[[Request], Step | None] = lambda request: None,
    ) -> None:
        self.steps = list(steps)
        self.default = default or Say("")
        self.aside = aside
        self.requests: list[Request] = []
        """The requests that the script answered."""
        self.rejected: list[str] = []
        """For each request that broke a rule, the error and the rule's source."""
        self._holds: list[Hold] = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        for hold in self._holds:
            hold.release.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request: Request) -> Say | Fail:
        """Return the step for a request, after waiting if it is a `Hold`."""
        if broken := rules.broken(request.path, request.headers, request.body):
            failure, source = broken
            self.rejected.append(f"{failure.message} ({source})")
            return failure
        with self._lock:
            step = self.aside(request)
            if step is None:
                self.requests.append(request)
                scripted = self.steps.pop(0) if self.steps else self.default
                step = scripted(request) if callable(scripted) else scripted
        if not isinstance(step, Hold):
            return step
        self._holds.append(step)
        step.reached.set()
        step.release.wait()
        return step.then


class _Server(ThreadingHTTPServer):
    model: ScriptedModel

    def handle_error(self, request: Any, client_address: Any) -> None:
        """An interrupted agent hangs up in mid-answer, which is no fault."""
        if not isinstance(sys.exc_info()[1], OSError | json.JSONDecodeError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        named = {}
        if gemini := _GEMINI_PATH.fullmatch(path):
            path, named = gemini["method"], {"model": gemini["model"]}
        if path not in WIRES:
            self.send_error(404)
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        ollama, sent = path == "/api/chat", json.loads(body) | named
        request = Request(path, headers, rules.as_ollama_keeps(sent) if ollama else sent)
        step = self.server.model.answer(request)
        if isinstance(step, Fail):
            self._begin(step.status, {"content-type": "application/json", **step.headers})
            error = {"message": step.message, "type": step.type, "code": step.code, **step.more}
            error |= {"code": step.status} if gemini else {}
            payload = {"error": step.message} if ollama else {"type": "error", "error": error}
            self.wfile.write(json.dumps(payload).encode())
            return
        self._begin(200, {"content-type": CONTENT_TYPES.get(path, "text/event-stream")})
        events = list(WIRES[path](step, request.body))
        self.wfile.write("".join(events[: step.drop_after]).encode())

    def do_GET(self) -> None:
        self.send_error(404)

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep stderr for the program under test."""
