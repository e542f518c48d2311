"""An ACP agent with none of the protocol's optional parts. It counts its prompts."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


prompts = 0
for request in map(json.loads, sys.stdin):
    match request.get("method"):
        case "initialize":
            send(id=request["id"], result={"protocolVersion": 1})
        case "session/new":
            send(id=request["id"], result={"sessionId": "only"})
        case "session/prompt":
            prompts += 1
            content = {"type": "text", "text": f"Prompt {prompts}."}
            update = {"sessionUpdate": "agent_message_chunk", "content": content}
            send(method="session/update", params={"sessionId": "only", "update": update})
            send(id=request["id"], result={"stopReason": "end_turn"})
        case _ if "id" in request:
            send(id=request["id"], error={"code": -32601, "message": "Method not found"})
