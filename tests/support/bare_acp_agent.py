"""An ACP agent with none of the protocol's optional parts. It counts its prompts.

Given commands as arguments, it asks to run them all at once instead, and never ends its turn.
"""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def serve(commands):
    prompts = 0
    for request in map(json.loads, sys.stdin):
        match request.get("method"):
            case "initialize":
                send(id=request["id"], result={"protocolVersion": 1})
            case "session/new":
                send(id=request["id"], result={"sessionId": "only"})
            case "session/prompt" if commands:
                for command in commands:
                    call = {
                        "toolCallId": command,
                        "kind": "execute",
                        "rawInput": {"command": command},
                    }
                    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
                    params = {"sessionId": "only", "toolCall": call, "options": options}
                    send(id=command, method="session/request_permission", params=params)
            case "session/prompt":
                prompts += 1
                content = {"type": "text", "text": f"Prompt {prompts}."}
                update = {"sessionUpdate": "agent_message_chunk", "content": content}
                send(method="session/update", params={"sessionId": "only", "update": update})
                send(id=request["id"], result={"stopReason": "end_turn"})
            case str() if "id" in request:
                send(id=request["id"], error={"code": -32601, "message": "Method not found"})


if __name__ == "__main__":
    serve(sys.argv[1:])
