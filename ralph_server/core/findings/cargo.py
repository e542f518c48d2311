"""The tests of `cargo test`. The compiler's errors are read with the other compilers'."""

import re

from ralph_server.core.checks import Finding
from ralph_server.core.findings.output import Output, Report, finding, first_of_users, place

_PANIC = re.compile(r"thread '[^']*'(?: \(\d+\))? panicked at (\S.*?):(\d{1,9}):(\d{1,9}):$")
_DOCTEST = re.compile(r"(\S+) - .*\(line (\d{1,9})\)")


def read(output: Output) -> Report:
    blocks = output.take(r"---- (.+) stdout ----$", r"failures:$|successes:$|test result: ")
    listed = output.matches(r"test (.+?)(?: - should panic)? \.\.\. FAILED$|(\S+) --- FAILED$")
    failed = {match[1] or match[2]: None for match in listed}
    # With --show-output the tests that passed have sections too.
    passed = {match[1] for match in output.matches(r"test (.+) \.\.\. ok$")} - failed.keys()
    findings = [_failure(match[1], body) for match, body in blocks if match[1] not in passed]
    explained = {found.name for found in findings}
    findings += [_failure(name, []) for name in failed if name not in explained]
    return Report(findings, output.total(r"test result: \w+\. \d+ passed; (\d{1,9}) failed"))


def _failure(name: str, body: list[str]) -> Finding:
    doctest = _DOCTEST.match(name)
    at = place(doctest[1], doctest[2]) if doctest else None
    for index, line in enumerate(body):
        if panic := _PANIC.match(line):
            told = body[index + 1 : index + 4]
            values = [text for text in told[1:] if text.startswith(("  left:", " right:"))]
            at = at or first_of_users([place(*panic.groups())])
            return finding(" ".join(told[:1] + values), at, name)
    errors = [line for line in body if line.lower().startswith(("error", "note: test did not"))]
    return finding(errors[0] if errors else "", at, name)
