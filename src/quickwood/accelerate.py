"""Run a script that was written for scikit-learn's forests on quickwood's, unchanged.

python -m quickwood.accelerate script.py [arguments]
python -m quickwood.accelerate -m module [arguments]
"""

import runpy
import sys
from pathlib import Path

from .patching import patch_sklearn


def main(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    if not sys.argv or sys.argv[0] in {"-h", "--help"}:
        print(__doc__)
        sys.exit(0 if sys.argv else 2)
    script = Path(sys.argv[0])
    if not (is_module or script.exists()):
        sys.exit(f"quickwood.accelerate: there is no file {script}")
    patch_sklearn()
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(script.resolve().parent)  # as Python does for a script
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main(sys.argv[1:])
