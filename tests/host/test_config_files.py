from functools import partial

import pytest

from ralph_server.core.base.errors import FileProblem
from ralph_server.host.settings import budget_yaml, config_files

parse_settings = partial(config_files.parse, config_files.read_user)
parse_workspace_settings = partial(config_files.parse, config_files.read_workspace)
parse_budget = partial(config_files.parse, budget_yaml.read)


def test_settings_hold_only_the_given_keys_however_they_are_spelled():
    text = """
        max_turns = "3"
        max-iterations = 2
        protect = "data/**"
        agent.command = ["my-agent", "--fast"]
        [verify]
        run-on-each-iteration = false
        [budget]
        output_tokens = "500k"
        hours\xa0= "90m"
        grace = false
    """
    assert parse_settings("config.toml", text) == {
        "maxTurns": 3,
        "maxIterations": 2,
        "protect": ["data/**"],
        "agent": {"command": ["my-agent", "--fast"]},
        "verify": {"runOnEachIteration": False},
        "budget": {"outputTokens": 500_000, "hours": 1.5, "grace": None},
    }
    assert parse_settings("config.toml", "# nothing\n") == {}


def test_a_workspace_may_name_a_backend_and_its_checks():
    assert parse_workspace_settings("a.toml", 'agent = "claude"\nverify = "make test"') == {
        "agent": "claude",
        "verify": {"commands": ["make test"]},
    }


@pytest.mark.parametrize(
    "text",
    [
        'agent = {command = ["sh"]}',
        '[reviewer]\nacp = ["sh"]',
        'Agent.command = ["sh"]',
        'base-url = "http://localhost:1"',
        'BASE_URL = "http://localhost:1"',
        'permissions = "auto"',
        'allow = ["rm"]',
    ],
)
def test_what_only_the_user_may_set(text):
    assert parse_settings("config.toml", text)
    with pytest.raises(FileProblem, match=r"a\.toml:2: .*may not set.*config\.toml"):
        parse_workspace_settings("a.toml", f"maxTurns = 2\n{text}")


@pytest.mark.parametrize("parse", [parse_settings, parse_workspace_settings])
def test_a_key_is_refused_without_being_shown(parse):
    with pytest.raises(FileProblem, match="environment") as problem:
        parse("a.toml", 'openai_api_key = "not-a-real-key"')
    assert "not-a-real-key" not in str(problem.value)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("# maxTurn = 1\nmaxTurn = 3", 2, "Did you mean maxTurns"),
        ('protect = [\n"""\nflow = 1\n""",\n]\nflow = "x"', 6, "flow"),
        ("[budget]\nhours = 1\n\n[verify]\nrepeat = 0", 5, "verify.repeat"),
        ("\nbudget = {hours = 1, dollars = nan}", 2, "budget.dollars"),
        ("maxTurns = true", 1, "whole number"),
        ("maxTurns = 1\nmax_turns = 2", 2, "already given on line 1"),
        ("maxTurns = 1\nmaxTurns = 2", 2, "already given"),
        ('flow = "rlar"\nexecutionMode = "fresh_context"', 2, "contradicts"),
        ("[verify]\nmax_turns = 2", 2, "above the first"),
        ("[budget]\ntokens = 5", 2, "outputTokens"),
        ("[budget]\noutputTokens = 0.5", 2, "0.5m"),
        ("budget = 25", 1, r"\[budget\] table"),
        ("\nagent = claude", 2, "quotes"),
        (r'protect = ["C:\src"]', 1, "single quotes"),
        ("a = " + "[" * 5000, 1, "20 levels"),
        ("#" * 70_000, 1, "64 KB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_faulty_settings_are_refused_with_their_line(text, line, cause):
    with pytest.raises(FileProblem, match=rf"a\.toml:{line}: .*{cause}"):
        parse_settings("a.toml", text)


@pytest.mark.parametrize(
    ("line", "budget"),
    [
        ("tokens: 0.5", {"outputTokens": 500_000}),
        ("tokens: 1.0e-05", {"outputTokens": 10}),
        ("tokens: 500k", {"outputTokens": 500_000}),
        ("tokens: 0", {"outputTokens": 0}),
        ("dollars: $15", {"dollars": 15}),
        ("Dollars:\xa0'1,200.50 USD'", {"dollars": 1200.5}),
        ("hours: 90m", {"hours": 1.5}),
        ("hours: 1h 30m", {"hours": 1.5}),
        ("hours: 010", {"hours": 10}),
        ("grace: 25%", {"grace": 0.25}),
        ("grace: null", {"grace": None}),
    ],
)
def test_budget_amounts_with_or_without_the_budget_key(line, budget):
    assert parse_budget("budget.yaml", f"---\nbudget:\n  {line}  # note\n") == budget
    assert parse_budget("budget.yaml", line) == budget


BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("budget:\n  tokens: 500000", 2, "MILLIONS.*write 0.5"),
        ("# mine\nbudget: 25", 2, "budget: {hours: 2"),
        ("", 1, "no budget"),
        ("budget:\n  hours: 1\n  hours: 2", 3, "already given on line 2"),
        ("budget:\n  hours: 1\nhours: 2", 3, "already given"),
        ("budget:\n  dollars:", 2, "no value"),
        ("budget:\n  dollars: 1,5", 2, "not an amount"),
        ("budget:\n  dollars: €15", 2, "not an amount"),
        ("budget:\n  hours: 1:30", 2, "not an amount"),
        ("budget:\n  hours: -1", 2, "0 or more"),
        ("budget:\n  hours: .nan", 2, "not an amount"),
        ("budget:\n  tokens: 0.0000001", 2, "less than one token"),
        ("budget:\n  outputTokens: 5", 2, "called tokens"),
        ("\nhours: 1\x07", 2, "control characters"),
        ("budget:\n  hours: [1\n", 2, "not valid YAML"),
        ("budget:\n\thours: 1", 2, "not tabs"),
        ("hours: 1\n---\nhours: 2", 3, "second YAML document"),
        ("hours: !!python/object/apply:os.getpid []", 1, "one amount"),
        ("budget: &a {budget: *a}", 1, "alias is unknown"),
        ("hours: &a 1\nx: [" + "*a, " * 11 + "]", 2, "more than 10 aliases"),
        (BOMB, 3, "alias .* holds another"),
        ("budget: " + "[" * 5000, 1, "20 levels"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_faulty_budget_is_refused_with_its_line(text, line, cause):
    with pytest.raises(FileProblem, match=rf"budget\.yaml:{line}: .*{cause}"):
        parse_budget("budget.yaml", text)
