"""The program that answers `isolation.isolated`. Usage: worker.py IMPORT_FOLDER...

It reads pickled calls from its stdin, and ends when that does. Before each answer it sends None, or
else why it cannot load the call. faulthandler's timer ends it when it is idle or stuck: no other
timer works on every system, and while native code holds the interpreter.
"""

import faulthandler
import pickle
import sys

_IDLE_SECONDS = 5
_CALL_SECONDS = 60


def _serve() -> None:
    answer: tuple[object, Exception | None]
    while True:
        faulthandler.dump_traceback_later(_IDLE_SECONDS, exit=True)
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
        except ImportError as error:
            _send(str(error))
            return
        _send(None)
        faulthandler.dump_traceback_later(_CALL_SECONDS, exit=True)
        try:
            answer = function(*arguments), None
        except Exception as error:
            answer = None, error
        _send(answer)


def _send(value: object) -> None:
    pickle.dump(value, sys.stdout.buffer)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.path += sys.argv[1:]  # It starts with only the standard library.
    _serve()
