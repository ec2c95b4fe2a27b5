"""Turn Dask collections into one lazy value for each partition, with its targets and weights.

Once computed, a partition is an iterable of `Rows`. So a file need not be read all at once.
"""

import math
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd


class Rows(NamedTuple):
    X: Any
    y: Any = None
    weights: Any = None


def in_whole_rows(X: Any) -> Any:
    """An array's blocks may be cut between columns too."""
    if isinstance(X, dd.DataFrame | dd.Series):
        return X
    if not isinstance(X, da.Array):
        raise TypeError(f"X must be a Dask DataFrame or array, not a {type(X).__name__}.")
    is_whole = X.npartitions == len(X.chunks[0])
    return X if is_whole else X.rechunk(dict.fromkeys(range(1, X.ndim), -1))


def list_partitions(X: Any, y: Any, sample_weight: Any) -> list[Any]:
    X = in_whole_rows(X)
    given = X, _cut_like(X, "y", y), _cut_like(X, "sample_weight", sample_weight)
    if not any(isinstance(each, da.Array) for each in given):
        # Apart, X and y could each shuffle a table that they share, and come out in two orders.
        how = {"meta": X._meta, "enforce_metadata": False, "transform_divisions": False}
        return dd.map_partitions(_pack, *given, align_dataframes=False, **how).to_delayed()
    blocks = [[None] * X.npartitions if each is None else _blocks(each) for each in given]
    return [dask.delayed(_pack)(*parts) for parts in zip(*blocks, strict=True)]


def _pack(X: Any, y: Any, weights: Any) -> list[Rows]:
    return [Rows(X, y, weights)]


def _blocks(collection: Any) -> list[Any]:
    blocks = collection.to_delayed()
    return list(blocks.flat if isinstance(collection, da.Array) else blocks)


def _has_known_length(collection: Any) -> bool:
    return isinstance(collection, da.Array) and not math.isnan(collection.shape[0])


def _cut_like(X: Any, name: str, given: Any) -> Any:
    if given is None:
        return None
    if _has_known_length(X) and not dask.is_dask_collection(given):
        given = da.asarray(given)
    if _has_known_length(X) and _has_known_length(given):
        if len(given) != len(X):
            raise ValueError(f"X has {len(X):,} rows, but {name} has {len(given):,}.")
        given = given.rechunk({0: X.chunks[0]})
    if not dask.is_dask_collection(given) or in_whole_rows(given).npartitions != X.npartitions:
        raise ValueError(
            f"{name} must be a Dask collection with the same {X.npartitions} partitions as X, "
            "such as a column of the table that X was taken from."
        )
    return in_whole_rows(given)
