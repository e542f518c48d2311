"""ESLint's default format."""

import re

from ralph_server.ecosystems.output.compilers import FILE
from ralph_server.ecosystems.output.lines import Printout, ToolFindings, finding, place

_PROBLEM = re.compile(r" +(\d{1,9}):(\d{1,9}) +(error|warning) +(.+)")


def read(output: Printout) -> ToolFindings:
    """Reads the errors, and the warnings too if they failed the check."""
    total = output.total(r"✖ \d+ problems? \((\d{1,9}) errors?")
    strict = bool(output.matches("ESLint found too many warnings"))
    findings = []
    file = ""
    for line in output.lines:
        if not (match := _PROBLEM.match(line)):
            file = file if line.startswith(" ") else line if FILE.search(line) else ""
        elif file and (strict or match[3] == "error"):
            findings.append(finding(match[4], place(file, match[1], match[2])))
    return ToolFindings(findings, total)
