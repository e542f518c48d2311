"""The stream-json protocol: user messages in; events, permission requests and results out."""

import json
import os
import time
import uuid
from pathlib import Path

from ralph_server.agents import actions, statuses
from ralph_server.agents.channel import Channel, Message
from ralph_server.agents.claude.meter import Meter
from ralph_server.core.agent.ports import Action, Listener, Trouble, TroubleKind

TITLE = "Claude Code"
_CONTEXT_FULL = ("prompt_too_long", "blocking_limit")
_ERRORS: dict[str, TroubleKind] = {
    "authentication_failed": "auth",
    "billing_error": "spend_limit",
    "rate_limit": "rate_limit",
    "overloaded": "rate_limit",
    "invalid_request": "rejected",
    "max_output_tokens": "error",
}


class Stream:
    """Claude Code's side of one call."""

    def __init__(self, channel: Channel, listener: Listener, workspace: Path) -> None:
        self._channel = channel
        self._workspace = workspace
        self._listener = listener
        self._meter = Meter(listener)
        self.conversation: str | None = None
        self._awaited: str | None = None
        self._interrupting = False
        self._in_text = False
        self._key_source = ""
        self._error = ""
        self._limit_resets: float | None = None

    async def ask(self, text: str, **flags: bool) -> Message:
        """Send a user message and return its result, or raise `Trouble`."""
        self._awaited = str(uuid.uuid4())
        message = {"role": "user", "content": text}
        self._channel.send({"type": "user", "uuid": self._awaited, "message": message, **flags})
        result = await self._result()
        # A failed turn also has the subtype "success".
        if result.get("is_error") or str(result.get("terminal_reason")).startswith("aborted"):
            raise self._trouble(result)
        return result

    async def interrupt(self) -> None:
        """End the turn that is under way, and wait for its usage."""
        if self._awaited:
            self._interrupting = True
            request = {"subtype": "interrupt"}
            self._channel.send({"type": "control_request", "request_id": "1", "request": request})
            await self._result()

    async def _result(self) -> Message:
        while True:
            match message := await self._channel.receive():
                case {"type": "result"}:
                    self._meter.correct(message)
                    if self._answers_us(message):
                        self._awaited = None
                        return message
                case {"type": "control_request", "request_id": id, "request": dict(request)}:
                    response = {"request_id": id, **await self._answer(request)}
                    self._channel.send({"type": "control_response", "response": response})
                case {"type": "stream_event", "event": dict(event)}:
                    if not message.get("parent_tool_use_id"):
                        self._streamed(event)
                case _:
                    self._note(message)

    def _answers_us(self, result: Message) -> bool:
        """Claude Code also takes turns of its own, as when a background task ends."""
        if answered := result.get("user_message_uuid"):
            return self._awaited in (answered, *result.get("user_message_uuids", ()))
        return not result.get("origin")

    def _streamed(self, event: Message) -> None:
        match event:
            case {"type": "message_start", "message": dict(message)}:
                self._meter.started(message)
            case {"type": "message_delta", "usage": dict(usage)}:
                self._meter.finished(usage)
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                self._in_text = True
                self._listener.text(text)
            case {"type": "content_block_stop"} if self._in_text:
                self._in_text = False
                self._listener.text("\n")

    def _note(self, message: Message) -> None:
        match message:
            case {"type": "system", "subtype": "init", "session_id": str(conversation)}:
                self._key_source = message.get("apiKeySource", "")
                if conversation != self.conversation:
                    self.conversation = conversation
                    self._listener.conversation(conversation)
            case {"type": "system", "subtype": "api_retry"} if not self._interrupting:
                self._retrying(message)
            case {"type": "rate_limit_event", "rate_limit_info": dict(limit)}:
                spent = limit.get("status") == "rejected"
                self._limit_resets = limit.get("resetsAt") if spent else None
            case {"type": "assistant", "message": {"content": list(blocks)} as answer}:
                self._error = message.get("error") or ""
                if message.get("parent_tool_use_id"):
                    self._meter.subagent(answer)
                for block in blocks:
                    match block:
                        case {"type": "tool_use", "name": str(name), "input": dict(arguments)}:
                            action = _action(name, arguments)
                            self._listener.tool(actions.title(action, self._workspace))

    def _retrying(self, retry: Message) -> None:
        status = retry.get("error_status")
        kind = _ERRORS.get(retry.get("error", "")) or statuses.kind_of(status)
        # It would retry a bad key for three minutes. A login gets one retry, which renews it.
        if kind == "auth" and (self._key_source in os.environ or retry.get("attempt") != 1):
            raise statuses.relayed(TITLE, kind, f"HTTP {status}", self._login())
        self._listener.waiting(
            retry.get("retry_delay_ms", 0) / 1000, statuses.why_waiting(TITLE, kind)
        )

    async def _answer(self, request: Message) -> Message:
        match request:
            case {"subtype": "can_use_tool", "tool_name": str(name), "input": dict(arguments)}:
                if not self._interrupting and await self._listener.permit(_action(name, arguments)):
                    verdict = {"behavior": "allow", "updatedInput": arguments}
                else:
                    verdict = {"behavior": "deny", "message": "The user did not allow this."}
                return {"subtype": "success", "response": verdict}
        return {"subtype": "error", "error": "This client does not support the request."}

    def _trouble(self, result: Message) -> Trouble:
        reason = result.get("terminal_reason")
        message = result.get("result") or "; ".join(result.get("errors") or ()) or str(reason)
        kind: TroubleKind = "error"
        # Older versions give no reason, and say so only in words.
        lost = self.conversation is None and message.startswith("No conversation found")
        if lost or result.get("startup_failure_reason") == "resume_target_not_found":
            kind = "conversation_lost"
        elif reason in _CONTEXT_FULL:
            kind = "context_full"
        elif result.get("stop_reason") == "refusal":
            kind = "refused"
        elif reason == "api_error":
            status = result.get("api_error_status")
            # A subscription's limit ends at a known time, whatever its message calls it.
            stated = None if self._limit_resets else statuses.stated(status, message)
            kind = stated or _ERRORS.get(self._error) or statuses.kind_of(status)
        resets = self._limit_resets if kind == "rate_limit" else None
        wait = max(0, resets - time.time()) if resets else None
        trouble = statuses.relayed(TITLE, kind, message, self._login(), wait)
        trouble.hopeless |= self._error == "model_not_found"
        return trouble

    def _login(self) -> str:
        if os.environ.get("ANTHROPIC_AUTH_TOKEN"):
            return "Check ANTHROPIC_AUTH_TOKEN."
        if self._key_source not in ("", "none"):
            return f"Check {self._key_source}."
        return "Run `claude auth login`, or set ANTHROPIC_API_KEY."


def _action(tool: str, arguments: Message) -> Action:
    path = arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path")
    match tool, arguments, path:
        case "Bash" | "PowerShell", {"command": str(command)}, _:
            return Action("command", command)
        case "Write" | "Edit" | "MultiEdit" | "NotebookEdit", _, str():
            return Action("edit", f"{tool} {path}", (path,))
        case "Read" | "Grep" | "Glob", _, str():
            return Action("read", f"{tool} {path}", (path,))
    return Action("other", f"{tool} {json.dumps(arguments, ensure_ascii=False)}")
