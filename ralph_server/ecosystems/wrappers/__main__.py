"""Starts a wrapper. Usage: __main__.py LANGUAGE.MODULE ARGUMENT..."""

import importlib
import os
import sys

if __name__ == "__main__":
    if "LC_CTYPE" in os.environ and os.path.exists("/proc/self/environ"):
        # Python sets this in the C locale, and the tests must not inherit that.
        with open("/proc/self/environ", "rb") as given:
            pairs = (pair.partition(b"=") for pair in given.read().split(b"\0"))
            del os.environb[b"LC_CTYPE"]
            os.environb.update({name: value for name, _, value in pairs if name == b"LC_CTYPE"})
    sys.path.append(os.path.realpath(__file__).rsplit(os.sep, 4)[0])
    importlib.import_module(f"ralph_server.ecosystems.languages.{sys.argv[1]}").main(sys.argv[2:])
