import os
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).parent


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
