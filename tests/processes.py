import gc
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

TESTS = Path(__file__).parent


@contextmanager
def ctrl_c_once(is_time):
    """Expect the block to be interrupted. Python drops a Ctrl-C that lands in a finalizer, so
    garbage waits, and the key is pressed again if need be."""

    def press():
        while not is_over.wait(0.5):
            if is_time() and not is_over.is_set():
                os.kill(os.getpid(), signal.SIGINT)
                is_over.wait(20)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
    is_over, presser = threading.Event(), threading.Thread(target=press, daemon=True)
    gc.disable()
    presser.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        is_over.set()
        presser.join()
        gc.enable()


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start_python(*arguments, **environment):
    variables = os.environ | {"PYTHONPATH": str(TESTS)} | environment
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    output, _ = process.communicate(timeout=500)
    assert process.returncode == 0, output[-4000:]
    return output


def run_python(*arguments, **environment):
    return finish(start_python(*arguments, **environment))
