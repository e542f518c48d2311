"""An editor's end of the wire, written without pygls so that it can also misbehave."""

import contextlib
import functools
import itertools
import json
import subprocess
import tempfile
import threading

from tests.support import warm
from tests.support.scenario import PATIENCE, naming


class ErrorReply(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]
        self.error = error


class Editor:
    """Its server is a new interpreter, so its start and its memory can be measured."""

    _popen = staticmethod(
        functools.partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    )

    _decoded = staticmethod(json.loads)

    def __init__(self, *folders, capabilities=None, settings=None, initialize=True, **options):
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115
        command = options.pop("command", [*warm.RALPH, "serve", "--stdio"])
        self.process = self._popen(command, stderr=self.stderr, **options)
        self.messages = []
        self.answers = {"window/workDoneProgress/create": None, "workspace/codeLens/refresh": None}
        """Results for the server's requests. Others wait for `answer`."""
        self.reading = threading.Event()
        self.reading.set()
        self._ids = itertools.count(1)
        self._arrived = threading.Condition()
        self._responses = {}
        self._taken = set()
        self._closed = False
        self._writing = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()
        if initialize:
            params = {
                "processId": None,
                "clientInfo": {"name": "Test editor"},
                "capabilities": capabilities or {},
                "initializationOptions": settings,
                "workspaceFolders": [{"uri": f.as_uri(), "name": f.name} for f in folders],
            }
            self.capabilities = self.request("initialize", params)["capabilities"]
            self.notify("initialized", {})

    def write(self, data):
        with self._writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method, params):
        self.send(method=method, params=params)

    def begin(self, method, params=None):
        request_id = next(self._ids)
        self.send(id=request_id, method=method, **({} if params is None else {"params": params}))
        return request_id

    def is_answered(self, request_id):
        return request_id in self._responses

    def result(self, request_id):
        response = self._await(lambda: self._responses.pop(request_id, None))
        if "error" in response:
            raise ErrorReply(response["error"])
        return response["result"]

    def request(self, method, params=None):
        return self.result(self.begin(method, params))

    def execute(self, command, *arguments):
        params = {"command": command, "arguments": list(arguments)}
        return self.request("workspace/executeCommand", params)

    def start(self, agent, /, *checks, **spec):
        request = {"objective": "Fix add", "verify": {"commands": list(checks)}}
        return self.request("ralph/start", request | naming(agent) | spec)

    def next(self, method, wanted=lambda params: True):
        """The first such message that no earlier call has returned."""

        def find():
            for at, message in enumerate(self.messages):
                fresh = at not in self._taken and message.get("method") == method
                if fresh and wanted(message.get("params")):
                    self._taken.add(at)
                    return message
            return None

        return self._await(find)

    def status(self, **fields):
        wanted = lambda status: fields.items() <= status.items()  # noqa: E731
        return self.next("ralph/didChangeStatus", wanted)["params"]

    def ended(self):
        return self.next("ralph/didChangeStatus", lambda s: s["state"] != "active")["params"]

    def answer(self, title):
        """Answer the next message request, and return its text."""
        asked = self.next("window/showMessageRequest")
        assert title in [None, *(action["title"] for action in asked["params"]["actions"])]
        self.send(id=asked["id"], result=title and {"title": title})
        return asked["params"]["message"]

    def open(self, path, text=None):
        document = {"uri": path.as_uri(), "languageId": "", "version": 1}
        text = path.read_text() if text is None else text
        self.notify("textDocument/didOpen", {"textDocument": document | {"text": text}})

    def save(self, path, text, announce=True):
        if announce:
            announced = {"textDocument": {"uri": path.as_uri()}, "reason": 1}
            self.request("textDocument/willSaveWaitUntil", announced)
        path.write_text(text)
        self.notify("textDocument/didSave", {"textDocument": {"uri": path.as_uri()}})
        self.request("ralph/status")

    def sent(self, method):
        return [m["params"] for m in self.messages if m.get("method") == method]

    def log(self):
        self.stderr.seek(0)
        return self.stderr.read().decode()

    def close(self):
        self.reading.set()
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def _await(self, find):
        found = None

        def settled():
            nonlocal found
            found = find()
            return found or self._closed

        with self._arrived:
            self._arrived.wait_for(settled, PATIENCE)
        assert found, f"never arrived; last: {str(self.messages[-2:])[:2000]}; log: {self.log()}"
        return found

    def _read(self):
        stream = self.process.stdout
        with contextlib.suppress(ValueError, OSError):
            while self.reading.wait() and (header := stream.readline()):
                while stream.readline().strip():
                    pass
                self._take(self._decoded(stream.read(int(header.split(b":")[1]))))
        with self._arrived:
            self._closed = True
            self._arrived.notify_all()

    def _take(self, message):
        method = message.get("method")
        if "id" in message and method in self.answers:
            self.send(id=message["id"], result=self.answers[method])
        with self._arrived:
            if method:
                self.messages.append(message)
            else:
                self._responses[message["id"]] = message
            self._arrived.notify_all()


class WarmEditor(Editor):
    """Its server is spared the imports."""

    _popen = staticmethod(warm.popen)
