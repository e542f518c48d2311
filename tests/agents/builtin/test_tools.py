"""The tools, on real files and processes."""

import codecs
import json
import os
import py_compile
import stat
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph_server.agents.builtin.messages import ToolCall
from ralph_server.agents.builtin.tools import reading
from ralph_server.agents.builtin.tools.toolbox import Toolbox
from ralph_server.agents.builtin.tools.workspace import OUTPUT_LIMIT, Workspace
from ralph_server.core.agent.ports import Action
from ralph_server.host.secrets.masking import MASK
from ralph_server.host.secrets.redactor import Redactor
from ralph_server.runner.files.workdir import environment
from tests.agents.builtin.rig import KEY
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import use

pytestmark = pytest.mark.anyio

OTHER_KEY = "sk-another-made-up-key"


@pytest.fixture
def toolbox(rig, workspace):
    place = Workspace(workspace.resolve(), environment(workspace), Redactor([KEY, OTHER_KEY]))
    return Toolbox(place, rig.heard, read_only=False, as_goal=False)


@pytest.fixture
def tool(toolbox):
    async def call(name, /, **arguments):
        return (await toolbox.use(ToolCall("1", name, json.dumps(arguments)))).text

    return call


def populate(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    "path", ["../outside/a", "{outside}/a", "link/a", "alias", ".git/a", ".GIT/a", "hooks/a", "a\0"]
)
async def test_file_tools_stay_inside(tool, rig, workspace, tmp_path, path):
    populate(tmp_path, {"outside/a": "private", "project/.git/a": "private"})
    (workspace / "link").symlink_to(tmp_path / "outside")
    (workspace / "alias").symlink_to(tmp_path / "outside/a")
    (workspace / "hooks").symlink_to(".git")
    path = path.format(outside=tmp_path / "outside")
    arguments = {"content": "", "old_text": "private", "new_text": "", "pattern": "."}
    for name in ("read_file", "write_file", "edit_file", "list_files", "search"):
        assert (await tool(name, path=path, **arguments)).startswith("Error:")
    assert await tool("search", pattern="private") == "[No matches.]"
    assert (tmp_path / "outside/a").read_text() == (workspace / ".git/a").read_text() == "private"
    assert rig.heard.actions == []


async def test_an_edit_through_a_link_keeps_the_link(tool, rig, workspace):
    populate(workspace, {"real": "old"})
    (workspace / "alias").symlink_to("real")
    await tool("write_file", path=str(workspace / "alias"), content="new")
    assert (workspace / "alias").is_symlink()
    assert (workspace / "real").read_text() == "new"
    assert rig.heard.actions[0].paths == ("real",)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
async def test_changes_keep_encoding_line_ends_and_mode(tool, workspace, bom, encoding, end):
    def saved(text):
        return bom + text.replace("\n", end).encode(encoding)

    path = workspace / "a"
    path.write_bytes(saved("café\none\ntwo\n"))
    path.chmod(0o750)
    assert await tool("read_file", path="a") == "café\none\ntwo"
    await tool("edit_file", path="a", old_text="one\ntwo", new_text="1\n\\2\n€")
    assert path.read_bytes() == saved("café\n1\n\\2\n€\n")
    await tool("write_file", path="a", content="thé\nthree\n")
    assert path.read_bytes() == saved("thé\nthree\n")
    assert stat.S_IMODE(path.stat().st_mode) == 0o750


@given(st.lists(st.sampled_from(["a", "b", "é", "\n", "\r\n", "\f", KEY, OTHER_KEY, MASK])))
async def test_writing_back_what_was_seen_changes_nothing(tool, workspace, pieces):
    text = "".join(pieces)
    (workspace / "a").write_bytes(text.encode())
    seen = text.replace("\r\n", "\n").replace(KEY, MASK).replace(OTHER_KEY, MASK)
    await tool("read_file", path="a")
    assert (await tool("write_file", path="a", content=seen)).startswith("Wrote")
    assert (workspace / "a").read_bytes() == text.encode()


@pytest.mark.parametrize(
    "comment",
    ["修正する、".encode("shift_jis"), "žluťoučký".encode("cp1250"), "”".encode() + b"\xe9"],
)
async def test_source_with_comments_in_another_code_page_is_searched_and_edited(
    tool, workspace, comment
):
    (workspace / "a.c").write_bytes(b"// %s\nint one;\n" % comment)
    assert await tool("search", pattern="one") == "a.c:2:int one;"
    await tool("edit_file", path="a.c", old_text="one", new_text="two")
    assert (workspace / "a.c").read_bytes() == b"// %s\nint two;\n" % comment


async def test_changes_that_would_harm_a_file_are_refused(tool, workspace):
    (workspace / "a").write_bytes(b"caf\xe9 x x")
    (workspace / "image").write_bytes(b"\x89PNG\0\0\0\0\xff\xfe\x01")
    assert "cp1252" in await tool("write_file", path="a", content="日本")
    assert "2 times" in await tool("edit_file", path="a", old_text="x", new_text="y")
    assert "is not in" in await tool("edit_file", path="a", old_text="z", new_text="y")
    assert "not a text file" in await tool("write_file", path="image", content="")
    await tool("edit_file", path="a", old_text="x", new_text="y", replace_all=True)
    assert (workspace / "a").read_bytes() == b"caf\xe9 y y"


async def test_an_edit_drops_stale_bytecode(tool, workspace):
    populate(workspace, {"m.py": "x = 1 - 1"})
    compiled = py_compile.compile(str(workspace / "m.py"))
    await tool("edit_file", path="m.py", old_text="-", new_text="+")
    assert not os.path.exists(compiled)


async def test_keys_are_masked_even_where_a_line_is_cut(tool, workspace):
    populate(workspace, {"a": "".join(f"{'.' * n}{KEY}\n" for n in (0, 285, 1_490, 1_990))})
    results = [
        await tool("read_file", path="a"),
        await tool("search", pattern="sk"),
        await tool("run", command="cat a"),
    ]
    assert all(MASK in result and KEY[:6] not in result for result in results)


async def test_a_mask_never_replaces_a_key(tool, workspace):
    populate(workspace, {".env": f"A={KEY}\nDEBUG=0\n"})
    await tool("write_file", path=".env", content=f"DEBUG=1\nA={MASK}\n")
    await tool("edit_file", path=".env", old_text=f"A={MASK}", new_text=f"A={MASK}\nB=2")
    assert "would be lost" in await tool("write_file", path=".env", content=f"C={MASK}\n")
    refusal = await tool("edit_file", path=".env", old_text=f"A={MASK}", new_text=f"C={MASK}")
    assert "would be lost" in refusal
    await tool("edit_file", path=".env", old_text="A=", new_text="C=")
    assert (workspace / ".env").read_text() == f"DEBUG=1\nC={KEY}\nB=2\n"


async def test_long_files_come_in_parts(tool, workspace):
    populate(workspace, {"a": "".join(f"line {n:030}\n" for n in range(1, 5_001))})
    first = await tool("read_file", path="a")
    *lines, note = first.split("\n")
    assert len(first) <= OUTPUT_LIMIT
    assert f"offset {len(lines) + 1}" in note
    assert await tool("read_file", path="a", offset="5000", limit=None) == f"line {5000:030}"
    assert "ends at line 5000" in await tool("read_file", path="a", offset=5_001)
    found = await tool("search", pattern="line")
    assert len(found) <= OUTPUT_LIMIT
    assert "There are more" in found


async def test_pipes_and_link_loops_hang_nothing(tool, workspace):
    os.mkfifo(workspace / "pipe")
    os.mkfifo(workspace / ".gitignore")
    (workspace / "loop").symlink_to("loop")
    (workspace / "self").symlink_to(".")
    assert "not a regular file" in await tool("read_file", path="pipe")
    assert "not a regular file" in await tool("write_file", path="pipe", content="")
    assert (await tool("read_file", path="loop")).startswith("Error:")
    assert await tool("search", pattern="x") == "[No matches.]"


async def test_listing_and_searching_follow_ignore_rules(tool, workspace):
    kept = ["a.py", "src/b.py", "src/keep.log"]
    ignored = ["x.log", "build/deep/c.py", "src/local", "mine", "node_modules/d.js"]
    populate(workspace, dict.fromkeys(kept + ignored, "one\nneedle\n"))
    rules = {".gitignore": "*.log\n!\nbuild/\n", "src/.gitignore": "!keep.log\n/local\n"}
    populate(workspace, {**rules, ".git/info/exclude": "mine\n"})
    assert sorted((await tool("list_files")).split()) == sorted([*kept, *rules])
    assert (await tool("search", pattern="(?i)NEEDLE")).split() == [f"{n}:2:needle" for n in kept]
    assert await tool("list_files", glob="*.py") == "a.py\nsrc/b.py"
    assert await tool("list_files", path="build") == "build/deep/c.py"
    assert await tool("search", pattern="one", path="a.py", glob="*.py") == "a.py:1:one"
    assert await tool("search", pattern="one", path="a.py", glob="*.js") == "[No matches.]"


async def test_searching_imports_nothing_from_the_workspace(tool, workspace):
    populate(workspace, {"pathspec.py": "raise SystemExit('imported')"})
    assert await tool("list_files") == "pathspec.py"


async def test_a_pathological_pattern_is_stopped(tool, workspace, monkeypatch):
    populate(workspace, {"a": "a" * 80 + "!"})
    assert "not valid" in await tool("search", pattern="(")
    monkeypatch.setattr(reading, "SCAN_SECONDS", 1)
    assert "Stopped after" in await tool("search", pattern="(a+)+$")


async def test_run_gives_bounded_output_and_the_exit_code(tool):
    assert await tool("run", command="echo out; echo err >&2; exit 3") == "out\nerr\n[Exit code 3.]"
    flood = await tool("run", command="seq 500000")
    assert len(flood) <= OUTPUT_LIMIT
    assert flood.startswith("1\n2\n")
    assert flood.endswith("500000\n[Exit code 0.]")
    assert "Stopped after" in await tool("run", command="sleep 600", timeout_seconds=0.1)


async def test_run_has_the_settings_variables_but_not_the_key(rig, workspace, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", OTHER_KEY)
    monkeypatch.setenv("COPY", KEY)
    given = rig.context.environment.with_variables({"EXTRA": "given"})
    rig.context = replace(rig.context, environment=given)
    with ScriptedModel(use("run", command='echo "$EXTRA$OPENAI_API_KEY$COPY" > seen')) as model:
        await rig.send(model)
    assert (workspace / "seen").read_text() == "given\n"


async def test_a_denial_is_a_result(tool, rig, workspace):
    rig.heard.allow = False
    assert "denied" in await tool("run", command="touch a")
    assert "denied" in await tool("write_file", path="a", content="")
    assert await tool("list_files") == "[No files.]"
    assert rig.heard.actions == [
        Action("command", "touch a"),
        Action("edit", "write_file a", ("a",)),
    ]


async def test_an_edit_keeps_what_the_user_saved_while_being_asked(tool, rig, workspace):
    async def permit(action):
        populate(workspace, {"a": "old\nthe user's\n"})
        return True

    populate(workspace, {"a": "old\n"})
    rig.heard.permit = permit
    await tool("edit_file", path="a", old_text="old", new_text="new")
    assert (workspace / "a").read_text() == "new\nthe user's\n"


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("teleport", "{}"),
        ("read_file", "[1]"),
        ("read_file", "{"),
        ("read_file", ""),
        ("read_file", '{"path": 3}'),
        ("read_file", '{"path": "."}'),
        ("read_file", '{"path": "\\ud83d"}'),
        ("list_files", json.dumps({"path": "x" * 5_000})),
        ("write_file", '{"path": "a"}'),
        ("write_file", '{"path": "", "content": ""}'),
        ("write_file", '{"path": "a", "content": "\\ud83d"}'),
        ("edit_file", '{"path": "a", "old_text": "", "new_text": "x"}'),
        ("run", '{"command": "echo \\u0000"}'),
        ("run", '{"command": "true", "timeout_seconds": NaN}'),
    ],
    ids=lambda value: value[:40],
)
async def test_bad_arguments_are_results(toolbox, workspace, name, arguments):
    assert (await toolbox.use(ToolCall("1", name, arguments))).failed
    assert list(workspace.iterdir()) == []
