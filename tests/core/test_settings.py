"""One declaration gives a setting its flag and its rules, and stored runs outlive the rules."""

from typing import Annotated

import pytest
from pydantic import Field, StrictBool, ValidationError, model_validator

from ralph_server.core.base.stored import stored
from ralph_server.core.base.wire import FieldRefusal, Input, validate
from ralph_server.core.run import events as ev
from ralph_server.core.settings.agent_ref import parse_agent
from ralph_server.core.settings.setting import AsFlag, OnResume, declared, with_resumable
from ralph_server.core.settings.spec import SETTINGS, Filled, RunSpec, Spec
from ralph_server.core.state.run import RunState
from ralph_server.core.view.requests import ResumeParams
from ralph_server.service.input.flags import Argument, flags_of, read_flags
from ralph_server.service.requests.resumption import ResumeTerms, resumption

RESOLVED = {"agent": "claude", "workspace": "/project"}


class Group(Input):
    globs: Annotated[list[Filled], AsFlag("--glob", "files", "GLOB"), OnResume()] = Field(
        default_factory=list
    )
    depth: Annotated[int, AsFlag("--depth", "levels", "N")] = 1


class Sample(Input):
    keep_going: Annotated[StrictBool, AsFlag("--keep-going", "go on")] = False
    colour: Annotated[StrictBool, AsFlag("--no-colour", "plain text"), OnResume()] = True
    group: Group = Field(default_factory=Group)


def test_a_flag_takes_its_shape_from_the_field():
    flags = [flag for setting in declared(Sample) for flag in flags_of(setting)]
    line = "--keep-going --no-colour --glob 1 --glob b --depth 3"
    fields, _ = read_flags([Argument(word) for word in line.split()], flags)
    assert fields == {
        "keepGoing": True,
        "colour": False,
        "group": {"globs": ["1", "b"], "depth": 3},
    }


def test_resume_takes_only_the_marked_settings_and_checks_them():
    @with_resumable(Sample)
    class Params(Input):
        pass

    given = {"colour": False, "group": {"globs": ["a"]}}
    assert validate(Params, given).to_json() == given
    for bad in ({"keepGoing": True}, {"group": {"depth": 2}}, {"group": {"globs": [" "]}}):
        with pytest.raises(FieldRefusal):
            validate(Params, bad)


def test_a_setting_that_says_nothing_is_for_the_user_only():
    assert {setting.workspace for setting in declared(Sample)} == {None}


@pytest.mark.parametrize(
    ("now", "before", "words"),
    [
        ({"maxTurns": "unlimited"}, {}, ["lifts maxTurns"]),
        ({"maxIterations": 2}, {}, []),
        ({"budget": {"outputTokens": 0}}, {}, ["lifts budget.outputTokens"]),
        ({"budget": {"hours": 3}}, {"budget": {"hours": 2}}, ["raises budget.hours to 3"]),
        ({"budget": {"hours": 3, "grace": 0}}, {}, []),
        ({"budget": {"grace": None}}, {}, ["lifts budget.grace"]),
        ({"flow": "goal"}, {}, ["lifts roundTimeoutSeconds"]),
        ({"protect": ["!a"]}, {"protect": ["b"]}, ["unprotects a", "unprotects b"]),
        (
            {"verify": {"commands": ["a"]}},
            {"verify": {"commands": ["b"]}},
            ["drops the check `b`", "runs `a`"],
        ),
    ],
)
def test_the_words_that_stored_confirmations_are_hashes_of(now, before, words):
    specs = validate(Spec, now), validate(Spec, before)
    assert sorted(w for setting in SETTINGS.values() for w in setting.concerns(*specs)) == words


def test_a_stored_spec_has_the_shape_of_the_spec_that_it_came_from():
    spec = validate(Spec, RESOLVED | {"reviewer": {"acp": ["x"]}, "budget": {"grace": None}})
    assert list(RunSpec.of(spec).to_json().items()) == list(spec.to_json().items())
    assert not issubclass(RunSpec, Input)


def test_a_stored_spec_passes_over_unknown_keys_and_fills_in_absent_ones():
    later = {"later": 1}
    spec = RESOLVED | later | {"verify": later, "budget": later}
    read = RunSpec.model_validate(spec | {"agent": {"command": ["x"], **later}})
    assert read.to_json() == validate(Spec, RESOLVED | {"agent": {"command": ["x"]}}).to_json()
    assert parse_agent(read.agent).argv == ("x",)


@pytest.mark.parametrize(
    "fields",
    [
        {"maxTurns": 0},
        {"allow": [" "]},
        {"baseUrl": "ftp://example"},
        {"budget": {"dollars": -1}},
        {"agent": {"acp": []}},
        {"flow": "ralph_loop", "executionMode": "reuse_context"},
        {"verify": {"commands": ["a"], "runOnEachIteration": False, "runBeforeCompletion": False}},
    ],
)
def test_the_limits_on_input_do_not_refuse_a_stored_spec(fields):
    with pytest.raises(FieldRefusal):
        validate(Spec, RESOLVED | fields)
    read = RunSpec.model_validate(RESOLVED | fields)
    assert read.model_dump(exclude_unset=True) == RESOLVED | fields


@pytest.mark.parametrize("fields", [{"agent": None}, {"workspace": None}, {"allow": "text"}])
def test_a_stored_spec_that_is_unresolved_or_damaged_is_refused(fields):
    with pytest.raises(ValidationError):
        RunSpec.model_validate(RESOLVED | fields)


def test_a_stored_resume_is_as_tolerant():
    budget = {"dollars": -1, "later": 1}
    event = ev.RunResumed.model_validate(
        {"maxTurns": 0, "maxIterations": 1, "budget": budget, "fresh": False, "message": ""}
    )
    assert (event.budget.dollars, event.budget.output_tokens) == (-1, 10_000_000)


def test_a_resume_records_its_settings_and_keeps_the_rest():
    spec = RunSpec.model_validate(RESOLVED | {"budget": {"dollars": 2}})
    state = RunState("id", ev.RunStarted(kind="goal", spec=spec, message=""))
    state.apply(ev.RunEnded(state="paused", reason="user", detail=""))
    params = validate(ResumeParams, {"budget": {"grace": None}})
    event = resumption(state, params, ResumeTerms(params.settings()))
    assert event.settings == {"budget": {"grace": None}}
    state.apply(event.model_copy(update={"settings": {"allow": ["make"], "later": 1}}))
    assert (state.spec.budget.grace, state.spec.budget.dollars) == (None, 2)
    assert state.spec.allow == ["make"]


def test_a_validator_that_a_stored_type_would_inherit_is_caught():
    class Checked(Input):
        @model_validator(mode="after")
        def _check(self):
            return self

    with pytest.raises(TypeError, match="would inherit a validator"):
        stored(Checked)
