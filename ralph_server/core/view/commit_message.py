"""What a commit of finished work says to its reviewer."""

import re
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ralph_server.core.base.text import clip, inert, listing, one_line
from ralph_server.core.results.checks import CheckSummary
from ralph_server.core.rules.explanations import account, named_tests
from ralph_server.core.run import answers
from ralph_server.core.run.ending import Ending
from ralph_server.core.state.run import RunState
from ralph_server.core.state.work import Work
from ralph_server.core.view import commit_style
from ralph_server.core.view.commit_style import WIDTH, Style
from ralph_server.core.view.status_line import grounds

_LONGEST = 100
_SUMMARY_CHARS = 2_000
_CHECKS = 10
_SHOWN = 5
_HEADING = re.compile(r"\A#+ +")
_BULLET = re.compile(r" {0,6}(?:[-*•]|\d{1,2}[.)]) +")
_FIELD = re.compile(r"(?:BREAKING CHANGE|Refs|Fixes|Closes|[A-Z][a-z]+(?:-\w+)+): ")
_MARKUP = re.compile(
    r"(?m)<(promise|blocked|notes)>.*?</\1>|</?(?:commit|why)>|^ *(?:#+ +|> ?|```\w*$)"
    r"|^ *(?:Ralph-Key|Proof|Shown by):.*$|^(?:LOOP_COMPLETE|<<<RALPHEX:\w+>>>)$|^-{3,}.*$"
)
_FIRST_PERSON = re.compile(
    r"\A(?:I|We)(?:['’]ve| have)?(?: also| now| then)? (?=\w+(?:ed|de|te|t)\b)"
)
_CHATTER = re.compile(
    r"""(?ix) .*\?$
    | \W*(?:all\ )?(?:done|perfect|great|excellent|sure|ok(?:ay)?|finished|complete|success)\W*$
    | (?:let\ me|let['’]s|i['’]ll|i\ will|now\ (?:i|let)|feel\ free|would\ you|if\ you|here['’]s
        |here\ (?:is|are)|hope\ this|thank)\b
    | \W*(?:the\ |all\ |both\ |\d+\ )*(?:\w+\ )?(?:tests?|checks?)
        \ (?:now\ |still\ |all\ |are\ )*(?:pass|green)
    | the\ (?:task|work|goal|item)\ is\ (?:now\ |fully\ )*(?:done|complete|finished)
    """
)


@dataclass(frozen=True)
class Words:
    """What a commit's message is made from."""

    title: str
    description: str = ""
    """The message that the agent wrote for the commit, if it did."""
    summary: str = ""
    """Or else its answers."""
    about: str = ""
    """Text that may name a ticket."""
    signer: str = ""
    """The name and address of who signs it off, if anyone does."""


def title_of(objective: str) -> str:
    """Return an objective's first line, without the marks of a Markdown heading."""
    return _HEADING.sub("", one_line(objective.strip().partition("\n")[0], 400))


def summary_of(state: RunState) -> str:
    """Return what the agent said as it finished the work, or all it said if that was reviewed."""
    if state.ending and state.ending.state == "needs_review":
        return account(state, state.work)
    work, undone = state.work, state.files.undone_rounds
    calls = (past.call for past in work.rounds if past.call and past.number not in undone)
    claims = [answers.without_tags(call.answer) for call in calls if call.claim and call.file_count]
    said = dict.fromkeys(filter(None, (*claims, last_words(work))))
    return "\n\n".join(filter(None, (clip("\n\n".join(said), _SUMMARY_CHARS), work.why)))


def last_words(work: Work) -> str:
    """Return the agent's latest answer that said anything."""
    said = (answers.without_tags(past.call.answer) for past in work.rounds if past.call)
    return clip(next(filter(None, reversed(list(said))), ""), _SUMMARY_CHARS)


def proof_of(ending: Ending, checks: Sequence[CheckSummary]) -> str:
    """Return what an ending rests on, and how each check came out."""
    lines = [f"Proof: {grounds(ending)}."]
    proof = ending.proof
    if ending.goal_shown and proof and (goal := proof.goal):
        names = [*goal.new, *goal.fixed, *goal.checks]
        count = goal.new_count + goal.fixed_count + len(goal.checks)
        lines += [f"Shown by: {one_line(name, 200)}" for name in names[:_SHOWN]]
        lines += [f"Shown by: {count - _SHOWN} more"] if count > _SHOWN else []
    if proof and proof.suppressions:
        places = [f"{flag.path}:{flag.line}" for flag in proof.suppressions]
        lines.append(f"New suppression comments: {named_tests(places, len(places))}")
    if proof and proof.accepted and proof.basis == "tests":
        lines.append(f"Tests: {proof.counts()}")
    if proof and proof.removed:
        lines.append(f"Removed or skipped: {named_tests(proof.removed, proof.removed_count)}")
    if proof and proof.tolerated:
        lines.append(f"Failing, as before: {named_tests(proof.tolerated, proof.tolerated_count)}")
    lines += [f"Check {c.verdict()}: {one_line(c.command, 200)}" for c in checks[:_CHECKS]]
    if len(checks) > _CHECKS:
        lines.append(f"And {len(checks) - _CHECKS} more.")
    return "\n".join(lines)


def drafts(style: Style, words: Words, paths: Collection[str], proof: str) -> list[str]:
    """Return the commit's message, and then other forms of it in case a hook rejects that one."""
    own_subject, _, own_body = inert(words.description).strip().partition("\n")
    title = one_line(_plain(own_subject), 400) or one_line(words.title, 400) or "Do the work"
    subjects = commit_style.subjects(style, title, paths, words.about)
    body = _plain(own_body).strip() if own_subject else _without_chatter(words.summary)
    body, trailers = _split_trailers(body)
    if words.signer and (line := f"Signed-off-by: {words.signer}") not in trailers:
        trailers = f"{trailers}\n{line}".lstrip()
    if not body and paths:
        body = f"Changes {listing(sorted(paths))}."
    # What a subject has no room for leads the body.
    is_cut = not subjects[0].lower().rstrip(".`").endswith(title.lower().rstrip(".` :")[-12:])
    parts = (title if is_cut and len(title) > 12 else "", body)
    text = "\n\n".join(_wrapped(part) for part in parts if part)
    lines = _wrapped_proof(proof)
    return ["\n\n".join(filter(None, (subject, text, lines, trailers))) for subject in subjects]


def with_proof(message: str, old: str, new: str) -> str:
    """Return a message with another proof."""
    return message.replace(_wrapped_proof(old), _wrapped_proof(new)) if old else message


def _wrapped_proof(proof: str) -> str:
    return "\n".join(_fill(line, "  ") for line in proof.splitlines())


def _split_trailers(body: str) -> tuple[str, str]:
    """Take lines such as `Signed-off-by: ` off a body's end. Git sees them only after the proof."""
    lines, trailers = body.split("\n"), list[str]()
    while lines and (_FIELD.match(lines[-1]) or not lines[-1].strip()):
        line = lines.pop().strip()
        trailers.insert(0, line if len(line) <= _LONGEST else _fill(line, "  "))
    return "\n".join(lines), "\n".join(filter(None, trailers))


def _plain(text: str) -> str:
    """Return text without our tags, Markdown's markup, and lines that would pass for ours."""
    text = _MARKUP.sub("", inert(text))
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"\*\*(\S.*?)\*\*", r"\1", text))


def _without_chatter(answer: str) -> str:
    """Return what an answer says of the work, without what it says to the user."""
    lines = []
    for line in _plain(re.sub(r"(?ms)^ *```.*?^ *``` *$|^ *(#+ |\|).*?$", "", answer)).split("\n"):
        bullet = _BULLET.match(line)
        lead, text = (bullet[0], line[bullet.end() :]) if bullet else ("", line.strip())
        told = [
            _impersonal(one) for one in re.split(r"(?<=[.!?]) +", text) if not _CHATTER.match(one)
        ]
        lines += [lead + " ".join(told)] if told else []
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _impersonal(sentence: str) -> str:
    rest = _FIRST_PERSON.sub("", sentence)
    return rest if rest == sentence else rest[:1].upper() + rest[1:]


def _wrapped(text: str) -> str:
    """Fill each paragraph and each item of a list. A line such as `Refs: 12` stays on its own."""
    blocks: list[str] = []
    for line in text.split("\n"):
        is_new = not (line and blocks and blocks[-1]) or _BULLET.match(line) or _FIELD.match(line)
        if is_new or _FIELD.match(blocks[-1]) or line.startswith("    "):
            blocks.append(line.rstrip())
        else:
            blocks[-1] += f" {line.strip()}"
    indents = (" " * len(m[0]) if (m := _BULLET.match(block)) else "" for block in blocks)
    return "\n".join(map(_fill, blocks, indents))


def _fill(line: str, indent: str) -> str:
    """Wrap a line. A long word, such as a test's id, is broken only where commitlint needs it."""
    parts = textwrap.wrap(
        line, WIDTH, subsequent_indent=indent[:8], break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(p[at : at + _LONGEST] for p in parts for at in range(0, len(p), _LONGEST))
