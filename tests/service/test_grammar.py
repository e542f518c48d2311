import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.core.base.errors import Refusal
from ralph_server.core.base.wire import validate
from ralph_server.core.settings.agent_ref import AgentRef, parse_agent
from ralph_server.core.settings.spec import Spec
from ralph_server.service.input.grammar import VERBS, parse

TWO = {"maxTurns": 2}


@pytest.mark.parametrize(
    ("line", "objective", "fields"),
    [
        ("/goal fix it", "fix it", {}),
        ("fix it --max-turns 2", "fix it", TWO),
        ('/GOAL "fix it" --max-turns=2', "fix it", TWO),
        (r"/goal fix Ann's bug in C:\src --max-turns=2", r"fix Ann's bug in C:\src", TWO),
        ("fix Ann's and Bo's --max-turns 2", "fix Ann's and Bo's", TWO),
        ("/goal “fix it” —max-turns 2", "fix it", TWO),
        ("fix it —really — now --- ok", "fix it —really — now --- ok", {}),
        ('"add a --verbose flag" --max-turns 2', "add a --verbose flag", TWO),
        (
            'make "git log --oneline" and `ls -a` work',
            'make "git log --oneline" and `ls -a` work',
            {},
        ),
        ('"a" and "b"', '"a" and "b"', {}),
        ("--max-turns 2 fix it", "fix it", TWO),
        ("status of the build is wrong", "status of the build is wrong", {}),
        ('"status"', "status", {}),
        ("/goals are listed twice", "/goals are listed twice", {}),
        (
            r"""x --verify "pytest -k \"a or b\"" --verify='ruff check' --verify “make test”""",
            "x",
            {"verify": {"commands": ['pytest -k "a or b"', "ruff check", "make test"]}},
        ),
        (
            r'x --workspace "C:\my app\" -a claude',
            "x",
            {"workspace": "C:\\my app\\", "agent": "claude"},
        ),
        ("""x --agent-command "run 'a b'" """, "x", {"agent": {"command": ["run", "a b"]}}),
    ],
)
def test_lines(line, objective, fields):
    assert parse(line).fields == {"objective": objective, **fields}


@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_alone_controls_the_run(verb):
    assert {parse(line).verb for line in (verb, f"/goal {verb.upper()} ")} == {verb}


def test_resume_takes_new_limits():
    line = parse("/goal resume --max-turns 8")
    assert (line.verb, line.fields) == ("resume", {"maxTurns": 8})


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("x --max-turn 3", "Unknown flag --max-turn. Did you mean --max-turns?"),
        ("x —max-turn 3", "Did you mean --max-turns?"),
        ("add a --verbose flag", "put that in quotes"),
        ("x --verify pytest -q", "Unknown flag -q"),
        ("x --verify make test", "'test' belongs to no flag"),
        ('x --verify "make test', "not closed"),
        ("x --max-turns", "needs a value"),
        ("x --verify --max-turns 2", "needs a value"),
        ("x --max-turns 1 --max-turns 2", "given twice"),
        *((f"x --max-turns {bad}", "maxTurns") for bad in ("-1", "0", "NaN", "true", "2.5")),
        *((f"x --max-iterations {bad}", "maxIterations") for bad in ("-1", "0", "NaN", "true")),
        *((f"x --dollars {bad}", "budget.dollars") for bad in ("-1", "NaN", "inf", "true")),
        ("x --flow ralph_loop --execution-mode reuse_context", "contradicts"),
    ],
)
def test_mistakes_in_a_goal_line_are_refused_by_name(line, cause):
    with pytest.raises(Refusal) as refusal:
        validate(Spec, parse(line).fields)
    assert cause in str(refusal.value)


def quote(text):
    return '"' + text.replace('"', '\\"') + '"'


awkward = st.lists(st.sampled_from([*"ab '\"$*\n=\\日—“", "--x", "--max-turns", "-a"]), min_size=1)
texts = awkward.map("".join).filter(lambda text: text.strip() and not text.endswith("\\"))


@given(texts, st.lists(texts, max_size=3), st.integers(1, 999), st.sampled_from(" ="))
def test_quoted_text_comes_back_unchanged(objective, checks, turns, glue):
    flags = "".join(f" --verify{glue}{quote(check)}" for check in checks)
    fields = parse(f"/goal {quote(objective)}{flags} --max-turns{glue}{turns}").fields
    assert (fields["objective"], fields["maxTurns"]) == (objective, turns)
    assert fields.get("verify", {}).get("commands", []) == checks


@given(st.text("ab '$*\n\\日()=").map(lambda text: f"x{text}x"))
def test_bare_text_comes_back_unchanged(objective):
    assert parse(f"{objective} --max-turns 2").fields == {"objective": objective, **TWO}


@given(awkward.map(" ".join) | st.text())
def test_any_line_parses_or_is_refused(line):
    try:
        verb = parse(line).verb
    except Refusal:
        return
    assert verb in ("start", *VERBS)


@pytest.mark.parametrize(
    ("name", "ref"),
    [
        ("claude/claude-opus-5:max", AgentRef("claude", "claude-opus-5", "max")),
        ("kimi/kimi-code/k3:high", AgentRef("kimi", "kimi-code/k3", "high")),
        ("ollama/qwen3:8b", AgentRef("ollama", "qwen3:8b")),
        ("codex:low", AgentRef("codex", None, "low")),
    ],
)
def test_agent_names(name, ref):
    assert (parse_agent(name), str(ref)) == (ref, name)
