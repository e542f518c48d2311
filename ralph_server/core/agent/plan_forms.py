"""What the agent is told when it writes a plan, in each format that it may be asked for."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

_TASK = """\
Write a plan for this goal:

{objective}

Read the project first. Then write the plan to the new file {name}, and change no other file: any \
other change is taken back. Do none of the work itself.

Each item will be done by an agent that sees only that item, the titles of the others, and what \
stands above the list. So make each one small enough for one sitting, whole in itself, and in an \
order in which it can be done. Write {form.language} of this form:

{form.example}

Several items may be worked on at once, and the others go on while one waits for the user. So in \
{form.after}, name each item whose code or decisions this one needs, and no other. Give each item \
a check where you can, and leave "verify" out where you cannot. Tick nothing.{checks}"""

_SHARED = "What every item needs to know."
_DETAILS = "What to do, in which files, and how to tell that it is right."
_CHECK = "a shell command that passes only once this item is done"


class Form(NamedTuple):
    """A format in which a plan can be written."""

    language: str
    example: str
    after: str
    """Where an item names its dependencies."""


_MARKDOWN = f"""\
# Title

{_SHARED}

- [ ] T1 A short title verify: `{_CHECK}`
  {_DETAILS}
- [ ] T2 Another title (after: T1) verify: `{_CHECK}`
  {_DETAILS}"""

_YAML = f"""\
description: {_SHARED}
tasks:
  - id: T1
    title: A short title
    description: {_DETAILS}
    dependsOn: []
    verify: {_CHECK}
    completed: false
  - id: T2
    title: Another title
    description: {_DETAILS}
    dependsOn: [T1]
    verify: {_CHECK}
    completed: false"""

_STORIES = [
    {
        "id": f"US-00{number}",
        "title": title,
        "description": "What to do, and in which files.",
        "acceptanceCriteria": ["How to tell that it is right"],
        "priority": number,
        "dependsOn": needs,
        "verify": _CHECK,
        "passes": False,
    }
    for number, title, needs in [(1, "A short title", []), (2, "Another title", ["US-001"])]
]
_TASKS = [
    {
        "id": number,
        "title": title,
        "description": _DETAILS,
        "dependencies": needs,
        "verify": _CHECK,
        "status": "pending",
    }
    for number, title, needs in [(1, "A short title", []), (2, "Another title", [1])]
]


def form_of(name: str) -> Form | None:
    """Return the format that a file's name stands for, or None if no plan is written in it."""
    path = PurePath(name.lower())
    if path.stem == "sprint-status":  # It has only the states of stories that stand elsewhere.
        return None
    match path.suffix:
        case "" | ".md" | ".markdown" | ".txt":
            return Form("Markdown", _MARKDOWN, '"(after: T1, T2)"')
        case ".json" if path.stem == "tasks":
            tasks = {"description": _SHARED, "tasks": _TASKS}
            return Form("JSON", json.dumps(tasks, indent=2), '"dependencies"')
        case ".json":
            prd = {"project": "Title", "description": _SHARED, "userStories": _STORIES}
            return Form("JSON", json.dumps(prd, indent=2), '"dependsOn"')
        case ".yaml" | ".yml":
            return Form("YAML", _YAML, '"dependsOn"')
    return None


def objective(goal: str, name: str, form: Form, checks: Sequence[str]) -> str:
    """Return the task of writing a plan for a goal to the file `name`."""
    listed = "".join(f"\n- `{command}`" for command in checks)
    known = f"\n\nThe project's own checks:{listed}" if checks else ""
    return _TASK.format(objective=goal, name=name, form=form, checks=known)
