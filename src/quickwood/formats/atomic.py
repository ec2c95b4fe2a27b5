"""Write a file so that it is either whole or as it was before."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Provide an empty draft beside the file, which takes its place if no error is raised."""
    require_ordinary_file(path)
    target = path.resolve()
    draft = target.with_name(f".quickwood-{secrets.token_hex(8)}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def require_ordinary_file(path: Path) -> None:
    """A device or a pipe would be replaced, not written to."""
    if path.exists() and not path.is_file():
        raise OSError(f"Cannot write {path}: it is not an ordinary file.")
