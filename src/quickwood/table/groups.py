"""Check which rows belong together."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..kernels.language.memory import Array
from .containers import open_table
from .values import MISSING, read_value


def read_groups(groups: Any, n_rows: int) -> Array | None:
    """Each row's group as a number, the same whichever container held the groups."""
    if groups is None:
        return None
    given = nw.from_native(groups, series_only=True, pass_through=True)
    if not isinstance(given, nw.Series | np.ndarray):
        given = np.asarray(groups, object)
    if given.shape != (n_rows,):
        raise ValueError(f"groups needs an entry for each of {n_rows} rows, not {given.shape}.")
    table = given.to_frame().to_native() if isinstance(given, nw.Series) else given[:, None]
    values, codes = open_table(table).distinct(0)
    used, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
    if any(read_value(values[code])[0] == MISSING for code in used.tolist()):
        raise ValueError("groups has a missing value. Give each such row a group of its own.")
    return firsts.argsort().argsort()[codes]
