"""Python's unittest, and so Django's test command."""

from ralph_server.core.results.checks import Tally
from ralph_server.ecosystems.languages.python.tracebacks import traceback
from ralph_server.ecosystems.output.lines import Printout, ToolFindings, finding, sum_of


def read(output: Printout) -> ToolFindings:
    """Takes the failures out of unittest's output."""
    header = r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+) \(([\w.<>]+)\)"
    findings = []
    for match, body in output.take(header, r"={70}$|Ran \d+ tests? in "):
        method, owner = match.groups()
        # Before Python 3.11 the brackets hold only the class.
        name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
        message, at = traceback([line for line in body if line.strip("-")])
        findings.append(finding(message, at, name.removeprefix("unittest.loader._FailedTest.")))
    if not output.matches(r"Ran \d+ tests? in "):
        return ToolFindings(findings)
    total = output.total(r"FAILED \((?:failures=(\d{1,9}))?(?:, )?(?:errors=(\d{1,9}))?")
    return ToolFindings(findings, total or 0)


def tally(output: Printout) -> list[Tally]:
    """Returns the counts in unittest's summaries."""
    total = output.total(r"Ran (\d{1,9}) tests? in [\d.]+s$")
    if total is None:
        return []
    verdicts = " ".join(match[1] for match in output.matches(r"(?:OK|FAILED) \((.*)\)$"))
    skipped = sum_of(r"(?:skipped|expected failures)=(\d{1,9})", verdicts)
    return [Tally(ran=max(total - skipped, 0), skipped=skipped)]
