import multiprocessing
import queue
import threading

from ralph_server.host.processes import spare_threads


def thread_that_served():
    served = queue.SimpleQueue()
    spare_threads.start(lambda: served.put(threading.current_thread()))
    return served.get(timeout=30)


def test_threads_serve_again():
    assert len({thread_that_served() for _ in range(200)}) < 100


def test_blocked_work_holds_up_no_other():
    together = threading.Barrier(41, timeout=30)
    for _ in range(40):
        spare_threads.start(together.wait)
    together.wait()
    assert not together.broken


def test_a_forked_process_starts_threads_of_its_own():
    for _ in range(10):
        thread_that_served()
    child = multiprocessing.get_context("fork").Process(target=thread_that_served)
    child.start()
    child.join()
    assert child.exitcode == 0
