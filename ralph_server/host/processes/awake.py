"""Keeping the machine from going to sleep for want of use."""

import contextlib
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def keep_awake() -> Iterator[None]:
    """Keep the machine awake for the block, if the system offers a way. Most servers do not."""
    over = threading.Event()

    def hold() -> None:
        from wakepy import keep

        with keep.running(on_fail="pass"):
            over.wait()

    # Windows ties the request to a thread, and asking over D-Bus can take seconds.
    threading.Thread(target=hold, daemon=True).start()
    try:
        yield
    finally:
        over.set()
