"""Each guide can be followed as written, and shows what its commands print."""

import pytest

from tests.support import sandbox
from tests.support.guides import GUIDES, followed, masked
from tests.support.scenario import cli


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_shows_what_its_commands_print(page, tmp_path, clean_path):
    sandbox.require()
    printed = followed(page, tmp_path / "home", clean_path)
    assert masked(printed) == masked(page.read_text()), "run: python -m tests.support.guides"


def test_the_sample_is_not_written_over_a_project(workspace):
    (workspace / "bill.py").write_text("mine")
    done = cli(workspace, "sample", ".")
    assert (done.returncode, (workspace / "bill.py").read_text()) == (2, "mine")
    assert "exists already" in done.stderr
