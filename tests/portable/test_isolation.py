"""Calls in a worker process."""

import os
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ralph_server.host.processes.isolation import CannotStart, Crashed, isolated
from tests.support.scenario import until


def test_one_other_process_answers_call_after_call():
    assert os.getpid() != isolated(os.getpid) == isolated(os.getpid)


def test_an_exception_comes_back_as_it_is():
    with pytest.raises(ZeroDivisionError):
        isolated(divmod, 1, 0)


def test_a_worker_that_dies_fails_only_that_call():
    with pytest.raises(Crashed, match="crashed the parser"):
        isolated(os._exit, 3)
    assert isolated(bytes.upper, b"a\r\n\x1a" * 100_000) == b"A\r\n\x1a" * 100_000


def test_a_worker_that_cannot_load_the_call_says_why(monkeypatch):
    module = types.ModuleType("only_here")
    exec("def size(text): return len(text)", vars(module))
    monkeypatch.setitem(sys.modules, "only_here", module)
    with pytest.raises(CannotStart, match="No module named 'only_here'"):
        isolated(module.size, "a" * 1_000_000)


def test_an_idle_worker_ends_and_the_next_call_gets_another():
    first = psutil.Process(isolated(os.getpid))
    until(lambda: not first.is_running())
    assert isolated(abs, -1) == 1


def test_each_thread_gets_its_own_answers():
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(lambda n: isolated(abs, -n), range(60))) == list(range(60))
