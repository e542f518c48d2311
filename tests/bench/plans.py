"""What an item costs as a plan grows."""

import json
import time
from statistics import median

from tests.bench import rig
from tests.support.model.scripted import ScriptedModel
from tests.support.model.steps import claim
from tests.support.scenario import CLAIM, write

ITEMS_TIMED = 40


def _plan(count):
    step = "- [ ] Item {0}\n  Give part {0} of the shop its page, with a test of each field.\n"
    return write(rig.scratch("plan"), {"PLAN.md": "".join(map(step.format, range(count)))})


def request_size():
    with ScriptedModel(default=claim()) as model, rig.server(_plan(50)) as editor:
        editor.start(model, "true", objective="", file="PLAN.md")
        editor.ended()
    first, last = (len(json.dumps(model.requests[n].body)) for n in (0, 49))
    what = "The request for item 50, against that for item 1"
    yield what, f"{last:,} bytes", f"{first:,} bytes", last / first, 1.2, "x"


def _seconds_an_item(count):
    with rig.server(_plan(count)) as editor:
        rig.start(editor, f"{rig.INSTANT}; {CLAIM}", "true", file="PLAN.md")
        while len(starts := rig.round_starts(editor)) <= ITEMS_TIMED:
            time.sleep(0.5)
    return median(starts[n + 1] - starts[n] for n in range(1, ITEMS_TIMED))


def item_cost():
    pairs = [(_seconds_an_item(2_000), _seconds_an_item(200)) for _ in range(3)]
    large, small = map(median, zip(*pairs, strict=True))
    what = "An item among 2,000, against one among 200"
    yield what, f"{large * 1e3:.0f} ms", f"{small * 1e3:.0f} ms", large / small, 1.5, "x"


FIGURES = (request_size, item_cost)
