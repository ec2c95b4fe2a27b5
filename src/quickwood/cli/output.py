"""Give a table back, with the columns that a command adds to it."""

from types import SimpleNamespace
from typing import Any

import pandas as pd

from ..files.conventions import Conventions, key_of
from ..files.writing import Chunks, write_table
from .printing import print_json

DECIMALS = 6


def with_columns(rows: pd.DataFrame, added: dict[str, Any]) -> pd.DataFrame:
    """A column of the input that is in the way is kept under another name."""
    given, names = {key_of(name): name for name in rows}, {}
    for name in filter(None, map(given.get, map(key_of, added))):
        names[name] = name
        while key_of(names[name]) in given:
            names[name] = f"old_{names[name]}"
    return pd.concat([rows.rename(columns=names), pd.DataFrame(added, rows.index)], axis=1)


def give_table(chunks: Chunks, how: Conventions, options: SimpleNamespace) -> None:
    write_table(chunks, options.output, how, as_json=options.as_json)
    if options.as_json and options.output:
        print_json({"output": str(options.output)})
