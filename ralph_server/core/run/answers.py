"""Reading an agent's final answer: a claim, a question, or a reviewer's verdict."""

import json
import re

from ralph_server.core.settings.spec import DEFAULT_PROMISE

_MARKERS = ("LOOP_COMPLETE", "<<<RALPHEX:ALL_TASKS_DONE>>>")
_PROMISE = re.compile(r"<promise>([^<\n]{1,200})</promise>")
_GIVING_UP = re.compile(
    r"block|fail|stuck|abort|error|continue|progress|incomplete|\bnot|next|help|decide", re.I
)
_FENCE = re.compile(r" {0,9}```\w{0,20} {0,9}")
_STATUS_START, _STATUS_END = "---RALPH_STATUS---", "---END_RALPH_STATUS---"
_EXIT_SIGNAL = re.compile(r"EXIT_SIGNAL:\s*true", re.I)


def promise_line(promise: str | None) -> str:
    """Return the line with which the agent claims that it is done."""
    return f"<promise>{promise or DEFAULT_PROMISE}</promise>"


def is_claim(answer: str, *, objective: str, prompt: str, promise: str | None) -> bool:
    """Whether the answer ends on the promise, or on a done marker that the objective asks for."""
    lines = _lines(answer)
    size = _marker_size(lines, objective, promise) if lines else 0
    return bool(size) and not _is_echo(lines, size, prompt)


def has_tag(answer: str) -> bool:
    """Whether the agent may believe that it has claimed."""
    return "<promise>" in answer.lower()


def take_tag(answer: str, name: str, *, prompt: str) -> tuple[str, str | None]:
    """The answer without its last block of this name, such as `<notes>`, and what that holds."""
    before, closing, after = answer.rpartition(f"</{name}>")
    before, opening, held = before.rpartition(f"<{name}>")
    if not opening or f"{opening}{held}{closing}" in prompt:
        return answer, None
    return f"{before.rstrip()}\n{after.lstrip()}".strip(), held.strip() or None


def question_in(answer: str, *, prompt: str) -> str | None:
    """The question in a closing `<blocked>` tag that starts a line."""
    before, tag, rest = answer.rstrip().rpartition("<blocked>")
    if not tag or not rest.endswith("</blocked>") or before.rpartition("\n")[2].strip():
        return None
    lines = _lines(answer)
    if _is_echo(lines, len(_lines(tag + rest)), prompt):
        return None
    return rest.removesuffix("</blocked>").strip() or None


def without_tags(answer: str) -> str:
    """An answer for people to read: without its closing promise or question."""
    before, _, last = answer.strip().rpartition("\n")
    return (
        before.strip() if re.match("<(promise|blocked)>", last.strip(" \t*`")) else answer.strip()
    )


def read_review(answer: str) -> tuple[bool, str]:
    """The `{done, notes}` object that ends a review. Anything else is no approval."""
    text = answer.strip().removesuffix("```").rstrip()[-50_000:]
    for opening in list(re.finditer(r'\{\s*"(?:done|notes)"', text))[-20:]:
        try:
            verdict = json.loads(text[opening.start() :], strict=False)
        except (ValueError, RecursionError):
            continue
        if isinstance(verdict.get("done"), bool):
            notes = verdict.get("notes") or ""
            parts = notes if isinstance(notes, list) else [notes]
            return verdict["done"], "\n".join(map(str, parts))
    return False, f"The review gave no readable verdict, so it is no approval. It said:\n{answer}"


def _lines(text: str) -> list[str]:
    """Without the emphasis, backticks and fences that models put around a marker."""
    bare = (line.strip(" \t*`") for line in text.splitlines() if not _FENCE.fullmatch(line))
    return [line for line in bare if line]


def _marker_size(lines: list[str], objective: str, promise: str | None) -> int:
    """How many closing lines make up a done marker; 0 if there is none."""
    last = lines[-1]
    if last == promise_line(promise):
        return 1
    if promise is None and last in objective:
        custom = _PROMISE.fullmatch(last)
        if last in _MARKERS or (custom and not _GIVING_UP.search(custom[1])):
            return 1
    if promise is None and _EXIT_SIGNAL.search(objective):
        tail = lines[-20:]
        if last == _STATUS_END and _STATUS_START in tail:
            block = tail[-1 - tail[::-1].index(_STATUS_START) :]
            return len(block) if any(map(_EXIT_SIGNAL.fullmatch, block)) else 0
        return int(bool(_EXIT_SIGNAL.fullmatch(last)))
    return 0


def _is_echo(lines: list[str], size: int, prompt: str) -> bool:
    """The marker and the line before it stand together in the prompt."""
    if len(lines) <= size:
        return False
    return "\n".join(["", *lines[-size - 1 :], ""]) in "\n".join(["", *_lines(prompt), ""])
