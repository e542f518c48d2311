"""The demo's stand-in for a language model: fixed answers, served over HTTP on loopback."""

import contextlib
import json
import threading
from collections.abc import Iterable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Answer = dict[str, Any]
"""A message of OpenAI's chat completions."""


def say(text: str, tool: str | None = None, **arguments: str) -> Answer:
    """Return an answer with a text, and perhaps one call of a tool."""
    if tool is None:
        return {"content": text}
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"content": text, "tool_calls": [{"index": 0, "id": tool, "function": function}]}


@contextlib.contextmanager
def serve(script: Iterable[Answer]) -> Iterator[str]:
    """Answer each request with the script's next answer. Yields the base URL."""
    answers = iter(script)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            answer = next(answers, say(""))
            finish = "tool_calls" if "tool_calls" in answer else "stop"
            chunk = {
                "choices": [{"index": 0, "delta": answer, "finish_reason": finish}],
                "usage": {"prompt_tokens": 100, "completion_tokens": 10},
            }
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

        def log_message(self, format: str, *args: Any) -> None:
            """Keep stderr for the demo."""

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
