"""Finding secrets that are not known by value, by Kingfisher's rules. Run it in the worker."""

from collections.abc import Sequence


def scan(files: Sequence[tuple[str, bytes]], cache: str) -> list[tuple[int, int, str, bytes]]:
    """Return each finding's file, by its place in `files`, with its line, its rule and its value.

    Only the rules of high confidence are used, and no finding is validated, so nothing is sent
    anywhere. No comment silences a rule, as the agent could write one.
    """
    from kingfisher_sdk import Rules, ScanInput, Scanner

    scanner = Scanner(Rules(confidence="high", cache_dir=cache), base64=False)
    return [
        (index, found.location["line"], found.rule_id.partition(".")[2], found.secret.encode())
        for index, (path, data) in enumerate(files)
        for found in scanner.scan_input(ScanInput(path=path, data=data))
        if found.visible
    ]
