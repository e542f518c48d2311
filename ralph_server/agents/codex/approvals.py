"""Codex's items and approval requests, as actions that the user can be shown."""

import json
from collections.abc import Awaitable, Callable, Mapping

from ralph_server.agents.actions import bare
from ralph_server.agents.channel import Message
from ralph_server.core.agent.ports import Action


def action_of(item: Message) -> Action | None:
    """Return an item's action, or None if the item is no use of a tool."""
    match item:
        case {"type": "commandExecution", "command": str(command)}:
            return Action("command", bare(command))
        case {"type": "fileChange", "changes": [_, *_] as changes}:
            ends = ((change["path"], change["kind"].get("move_path")) for change in changes)
            paths = tuple(path for pair in ends for path in pair if path)
            return Action("edit", f"Edit {', '.join(paths)}", paths)
        case {"type": "mcpToolCall" | "dynamicToolCall" | "collabAgentToolCall", "tool": tool}:
            return Action("other", str(tool))
        case {"type": "webSearch"}:
            return Action("other", f"Search the web for {item.get('query')}")
    return None


async def answer(
    method: str,
    params: Message,
    running: Mapping[str, Action],
    permit: Callable[[Action], Awaitable[bool]],
) -> Message | None:
    """Return the result for a request from Codex, or None if this client does not serve it."""
    match method:
        case "item/commandExecution/requestApproval":
            return _decision(await permit(_command(params)))
        case "item/fileChange/requestApproval":
            # The request names no files; the item that started just before it does.
            unknown = Action("other", "Change files that Codex did not name")
            return _decision(await permit(running.get(params.get("itemId", ""), unknown)))
        case "item/permissions/requestApproval":
            wanted = params.get("permissions") or {}
            allowed = await permit(Action("other", f"Widen the sandbox: {json.dumps(wanted)}"))
            return {"permissions": wanted if allowed else {}, "scope": "turn"}
        case "mcpServer/elicitation/request":
            # Codex asks to use an MCP tool by a form with no fields. Nobody can fill in others.
            is_approval = params.get("requestedSchema", {}).get("properties") == {}
            action = Action("other", f"{params.get('serverName')}: {params.get('message')}")
            allowed = is_approval and await permit(action)
            return {"action": "accept", "content": {}} if allowed else {"action": "decline"}
        case "item/tool/requestUserInput":
            return {"answers": {}}
    return None


def _command(params: Message) -> Action:
    match params:
        case {"networkApprovalContext": {"host": host}}:
            return Action("other", f"Connect to {host}")
        case {"command": str(command)} if params.get("kind", "command") == "command":
            return Action("command", bare(command))
    return Action("other", str(params.get("command") or params.get("reason") or "Run a command"))


def _decision(allowed: bool) -> Message:
    return {"decision": "accept" if allowed else "decline"}
