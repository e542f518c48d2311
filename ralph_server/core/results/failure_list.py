"""Failures as the model is told them: each cause once, with its message, its place and its age."""

from collections.abc import Callable, Sequence

from ralph_server.core.base.text import clip, clip_log, listing, one_line
from ralph_server.core.results import causes
from ralph_server.core.results.checks import CheckResult, Finding
from ralph_server.core.results.ledger import without_case

FAILURE_CHARS = 12_000
_MESSAGE_CHARS = 800
_CASES = 5

Age = Callable[[CheckResult, Finding], str]


def describe_failures(results: Sequence[CheckResult], age: Age = lambda result, finding: "") -> str:
    """Return each failed check with its failures, or else with its output."""
    failed = [result for result in results if not result.passed]
    share = max(FAILURE_CHARS // max(len(failed), 1), 100)
    return "\n\n".join(f"`{r.command}` {r.verdict()}:\n{_of_check(r, age, share)}" for r in failed)


def listed(findings: Sequence[Finding], count: int, room: int = FAILURE_CHARS) -> str:
    """Return a list of failures that fits the room. `count` is how many there are in all."""
    return _entries(findings, count, lambda finding: "", room)


def aged(start: Sequence[CheckResult], before: Sequence[CheckResult]) -> Age:
    """Return what tells a failure's age, from the baseline and from the previous results."""
    at_start, last_time = (
        {result.command: (_keys(result), result) for result in results}
        for results in (start, before)
    )

    def age(result: CheckResult, finding: Finding) -> str:
        known = [past[result.command] for past in (at_start, last_time) if result.command in past]
        for past, word in ((at_start, "older than the run"), (last_time, "unchanged")):
            if result.command in past and finding.key in past[result.command][0]:
                return word
        # Of a list that was cut, or a check that was not run, nothing can be said.
        whole = all(_lists_all(past) for _, past in known)
        return "new" if known and whole else ""

    return age


def _keys(result: CheckResult) -> set[str]:
    return {finding.key for finding in (*result.findings, *result.tolerated_findings)}


def _lists_all(result: CheckResult) -> bool:
    tolerated = result.report.tolerated_count if result.report else 0
    counted = len(result.findings) >= (result.failing or 0)
    return counted and len(result.tolerated_findings) >= tolerated


def _of_check(result: CheckResult, age: Age, room: int) -> str:
    if not (result.failing and result.findings) or result.timed_out:
        hangs = "".join(f"- {one_line(test, 300)} hangs\n" for test in result.hanging[:_CASES])
        return f"{hangs}````\n{clip_log(result.output, room)}\n````"
    return _entries(result.findings, result.failing, lambda finding: age(result, finding), room)


def _entries(
    findings: Sequence[Finding], count: int, age: Callable[[Finding], str], room: int
) -> str:
    groups = causes.group(findings)
    each = min(max(room // max(len(groups), 1) - 150, 120), _MESSAGE_CHARS)
    entries, shown = list[str](), 0
    for group in groups:
        entry = _entry(group, _shared_age(group, age), each)
        if (room := room - len(entry) - 1) < 0 and entries:
            break
        entries.append(entry)
        shown += causes.size(group)
    if count > shown:
        entries.append(f"- and {count - shown} more")
    return "\n".join(entries)


def _shared_age(group: Sequence[Finding], age: Callable[[Finding], str]) -> str:
    ages = set(map(age, group)) - {""}
    return ages.pop() if len(ages) == 1 else "some are new" if "new" in ages else ""


def _names(group: Sequence[Finding]) -> str:
    names, count = [finding.name or "" for finding in group], causes.size(group)
    if count == 1:
        return one_line(names[0], 300)
    function, *others = set(map(without_case, names))
    if others or function in names:
        shown = [one_line(name, 200) for name in names[: causes.NAMES_SHOWN]]
        return f"{count} tests fail alike: {listing(shown, count=count)}"
    cases = [one_line(name.removeprefix(function), 60) for name in names[:_CASES]]
    more = f" and {count - len(cases)} more" if count > len(cases) else ""
    return f"{one_line(function, 300)}, {count} cases {' '.join(cases)}{more}"


def _entry(group: Sequence[Finding], age: str, room: int) -> str:
    first, name = group[0], _names(group)
    names_file = not first.line and name.startswith(first.path or "")
    at = first.place if not name else "" if names_file else f"at {first.place}"
    head = " ".join(filter(None, (name, one_line(at, 200), f"({age})" if age else "")))
    message = clip(first.message, room).splitlines()
    return "\n".join([f"- {head}".rstrip(), *(f"    {line}" for line in message if line.strip())])
