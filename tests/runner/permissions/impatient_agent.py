"""An ACP agent that asks to run two commands without waiting for the first answer."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


for request in map(json.loads, sys.stdin):
    match request.get("method"):
        case "initialize":
            send(id=request["id"], result={"protocolVersion": 1})
        case "session/new":
            send(id=request["id"], result={"sessionId": "only"})
        case "session/prompt":
            for command in ("touch first", "rmdir second"):
                call = {"toolCallId": command, "kind": "execute", "rawInput": {"command": command}}
                options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
                params = {"sessionId": "only", "toolCall": call, "options": options}
                send(id=command, method="session/request_permission", params=params)
