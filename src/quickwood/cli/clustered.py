"""`quickwood fit` on a cluster. Files that are too large to read here are read by the workers.

Then a random sample of the rows comes here. It decides how columns are read, and is held out.
"""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
from distributed.system import MEMORY_LIMIT

from ..analysis.thresholds import METRICS
from ..dask import partitions
from ..dask.cluster import Cluster, connect, delay
from ..dask.fitting import fit_partitions
from ..dask.growth import growing_on
from ..files.columns import CATEGORIES, read_as_categories, read_each, without_words_for_gaps
from ..files.conventions import Conventions
from ..files.folders import TableFiles
from ..files.known import read_as
from ..files.reading import CHUNK_CELLS, TableFile
from ..inspection.evaluation import evaluate
from ..kernels.language.memory import Array
from ..table.column import Column
from ..table.inference import learn_schema
from ..workflows.families import Rows
from .dataset import Dataset, read_dataset
from .holdout import Holdout
from .inputs import with_target
from .training import Check, Learn, Trained, decide, find_positive, leave_notes, new_forest, train

MOST_ROWS, MOST_CELLS, MOST_SHARE = 100_000, 2**22, 0.1  # of the sample


@contextmanager
def read_for_cluster(
    file: TableFile, n_bytes: int, options: SimpleNamespace
) -> Iterator[tuple[Dataset, Learn]]:
    with connect(options.scheduler, options.threads) as cluster:
        if n_bytes <= min(cluster.memory, MEMORY_LIMIT):
            with growing_on(cluster):
                yield read_dataset(file, file.whole(), options), train
            return
        for name in filter(vars(options).get, ["tune", "time", "group", "test_size"]):
            raise ValueError(
                f"--{name.replace('_', '-')} needs all rows in memory, and these are too many. Try "
                "it on some of the files."
            )
        files = TableFiles(options.data, file.conventions)
        sample = _draw_sample(cluster, files, options.seed)
        try:
            data = read_dataset(files, sample.table, options, sample.n_rows)
        except ValueError as error:
            raise ValueError(f"In a sample of {len(sample.table):,} rows: {error}") from None
        yield data, partial(_train, cluster, files, sample.lots.max())


class Glimpse(NamedTuple):
    """The rows of some files that drew the lowest lots."""

    table: pd.DataFrame
    lots: Array
    n_rows: int  # of those files
    last_rows: list[int]  # the number of each one's last

    def lowest(self, count: int) -> "Glimpse":
        kept = np.sort(np.argsort(self.lots)[:count])
        return self._replace(table=self.table.iloc[kept], lots=self.lots[kept])


def _with_lots(files: TableFiles, number: int, seed: int) -> Iterator[tuple[pd.DataFrame, Array]]:
    rng = np.random.default_rng([seed, number])
    for chunk in files.chunks_of(files.paths[number], CHUNK_CELLS):
        yield chunk, rng.random(len(chunk))


def _draw_sample(cluster: Cluster, files: TableFiles, seed: int) -> Glimpse:
    shared = dask.delayed(files, traverse=False)
    each = [delay(_glimpse_file, shared, number, seed) for number in range(len(files.paths))]
    found = cluster.reduce(_join_files, each)
    starts = np.cumsum([0, *found.last_rows]).tolist()
    files.conventions.files = dict(zip(starts, map(files.name_of, files.paths), strict=False))
    return found.lowest(int(MOST_SHARE * found.n_rows))


def _glimpse_file(files: TableFiles, number: int, seed: int) -> Glimpse:
    found = Glimpse(pd.DataFrame(), np.zeros(0), 0, [0])
    for chunk, lots in _with_lots(files, number, seed):
        found = _join([found, Glimpse(chunk, lots, len(chunk), [])], [chunk.index[-1]])
    return found


def _join_files(found: list[Glimpse]) -> Glimpse:
    starts = np.cumsum([0, *(sum(each.last_rows) for each in found)])
    numbered_on = [
        each._replace(table=each.table.set_axis(each.table.index + start))
        for each, start in zip(found, starts, strict=False)
    ]
    return _join(numbered_on, [last for each in found for last in each.last_rows])


def _join(found: list[Glimpse], last_rows: list[int]) -> Glimpse:
    tables, lots, counts, _ = zip(*found, strict=True)
    table = pd.concat(list(filter(len, tables)) or tables)
    most = min(MOST_ROWS, MOST_CELLS // max(table.shape[1], 1))
    return Glimpse(table, np.concatenate(lots), sum(counts), last_rows).lowest(most)


@dataclass
class Reader:
    """Reads any rows in the way that the sample was found to need."""

    kinds: dict[str, Column | None]  # None for categories, whose levels are still open
    target: str
    dtype: Any  # of y

    @staticmethod
    def like(data: Dataset) -> "Reader":
        schema, _ = learn_schema(data.X, "from_dtype")
        kinds = {
            name: None if data.kind_of(name) == CATEGORIES else schema[place]
            for place, name in enumerate(data.X)
        }
        target = str(data.target)
        return Reader(
            kinds | {target: None if data.y.dtype == object else Column()}, target, data.y.dtype
        )

    def read(self, table: pd.DataFrame, how: Conventions) -> partitions.Rows:
        def read_column(name: str) -> pd.Series:
            if known := self.kinds[name]:
                return read_as(rows[name], known, how)
            return without_words_for_gaps(read_as_categories(rows[name], how), how).values

        rows = with_target(table, self.target, how)
        X = pd.DataFrame(read_each(self.kinds, read_column, how)).dropna(subset=self.target)
        y = X.pop(self.target)
        if self.dtype.kind in "bi" and (is_odd := y != y.astype(self.dtype)).any():
            raise ValueError(
                f"The target holds classes, but {how.name_row(is_odd.idxmax())} has "
                f"{y[is_odd.idxmax()]}. Correct that, or pass --task regression."
            )
        return partitions.Rows(X, y.to_numpy(self.dtype))


@dataclass
class FileRows:
    """A partition: the rows of one file, but for those of the sample."""

    files: TableFiles
    reader: Reader
    seed: int
    last_lot: float
    number: int

    def __iter__(self) -> Iterator[partitions.Rows]:
        how = copy.copy(self.files.conventions)
        how.files = {0: self.files.name_of(self.files.paths[self.number])}
        for chunk, lots in _with_lots(self.files, self.number, self.seed):
            yield self.reader.read(chunk[lots > self.last_lot], how)


def _train(
    cluster: Cluster, files: TableFiles, last_lot: float, data: Dataset, options: SimpleNamespace
) -> Trained:
    reader, positive = Reader.like(data), find_positive(data, options)
    data.X, data.y, _ = reader.read(data.table, files.conventions)
    shared = [dask.delayed(each, traverse=False) for each in (files, reader)]
    parts = [delay(FileRows, *shared, options.seed, last_lot, n) for n in range(len(files.paths))]
    forest = fit_partitions(new_forest(data, options), parts, cluster)
    rows, tested = Rows(data.X, data.y, None, None), np.arange(len(data.y))
    # Rows that choose a threshold would flatter it.
    choosing, tested = (
        (tested[::2], tested[1::2]) if options.threshold in METRICS else (tested, tested)
    )
    decide(forest, rows.take(choosing), positive, options, held_out=True)
    leave_notes(forest, data, options)
    holdout = Holdout(tested[:0], tested, f"{len(tested):,} held-out rows")
    score = evaluate(forest, *rows.take(tested)[:2], positive=positive)
    return Trained(forest, rows, positive, {}, [Check(holdout, score)])
