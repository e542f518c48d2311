"""Hearing the signals that ask a program to stop."""

import asyncio
import signal
from collections.abc import Callable


def on_stop(handler: Callable[[int], None]) -> None:
    """Call `handler` on the event loop. A signal that is being ignored, as by nohup, stays so."""
    loop = asyncio.get_running_loop()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number is None or (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            continue
        try:
            loop.add_signal_handler(number, handler, number)
        except NotImplementedError:  # Windows
            signal.signal(number, lambda heard, _: loop.call_soon_threadsafe(handler, heard))
