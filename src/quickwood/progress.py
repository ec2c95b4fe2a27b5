"""Progress bars."""

import sys
from typing import Any

PATIENCE = 2.0  # seconds before an unasked bar appears


def progress_bar(total: int | None, task: str, unit: str, shows: bool | None = None) -> Any:
    """A tqdm bar. Unless told, it shows once the task drags on, and only if someone is watching."""
    from tqdm import tqdm

    is_watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    return tqdm(
        total=total,
        desc=task,
        unit=unit,
        disable=not (is_watched if shows is None else shows),
        delay=0 if shows else PATIENCE,
        leave=bool(shows),
    )
