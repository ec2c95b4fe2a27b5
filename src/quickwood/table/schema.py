"""What a model knows of its columns, and how it turns users' rows into a matrix of numbers."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np
from scipy.sparse import issparse

from ..kernels.language.memory import Array
from ..kernels.matrix import has_infinity
from .cells import Distinct, Table
from .column import PLAIN, Column
from .containers import open_table
from .sparse import read_sparse
from .values import DURATION, MISSING, NUMBER

MAX_ROWS = 2**30  # a tree has fewer than twice as many nodes, which are numbered in 31 bits
FEW_CELLS = 1000  # up to here, reading cell by cell beats reading column by column
FLOATS = np.dtype(np.float64), np.dtype(np.float32)
NO_SPARSE_LEVELS = "Categorical features not supported with sparse inputs."


@dataclass(frozen=True)
class Schema:
    n_features: int
    names: tuple[str, ...] | None = None
    special: dict[int, Column] = field(default_factory=dict)  # all but the plain numbers

    def __getitem__(self, index: int) -> Column:
        return self.special.get(index, PLAIN)

    def name_of(self, index: int) -> str:
        return repr(self.names[index]) if self.names else str(index)

    @property
    def labels(self) -> list[str]:
        """The columns' names, or x0, x1, ... as in scikit-learn."""
        return list(self.names or (f"x{index}" for index in range(self.n_features)))

    def find(self, columns: Sequence[Any]) -> list[int]:
        """The positions of columns given by name or position."""
        names = [column for column in columns if isinstance(column, str)]
        places = dict(zip(names, _find_names(names, self.labels, "The model"), strict=True))
        found = [places.get(column, column) for column in columns]
        for place in found:
            if not isinstance(place, int | np.integer) or not 0 <= place < self.n_features:
                raise ValueError(
                    f"A column is a name, or a position from 0 to {self.n_features - 1}; "
                    f"not {place!r}."
                )
        return list(map(int, found))

    @cached_property
    def is_numeric(self) -> bool:
        """Whether a matrix of numbers can be used as it is."""
        return all(c.kind == NUMBER and c.levels is None for c in self.special.values())

    @cached_property
    def _reads_by_row(self) -> bool:
        """On the way to Python's rows, libraries may round durations and very large integers."""
        return not any(
            column.kind == DURATION
            or any(type(key) is int and abs(key) > 2**53 for key in column.levels or ())
            for column in self.special.values()
        )

    @cached_property
    def level_counts(self) -> Array:
        """For each column, its levels if they have no order, and otherwise 0."""
        counts = np.zeros(self.n_features, np.int64)
        counts[list(self.special)] = [c.n_unordered_levels for c in self.special.values()]
        return counts

    def encode(self, X: Any, owner: str, *, for_training: bool = False) -> Any:
        """A float32 or float64 matrix, or a CSR array. `owner` names the model in messages."""
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.dtype in FLOATS
            and self.is_numeric
            and len(X)
        ):
            self._check_width(X.shape[1], owner)
            return self._finite(X)
        if issparse(X):
            if not self.is_numeric:
                raise NotImplementedError(NO_SPARSE_LEVELS)
            matrix = read_sparse(X, allows_missing=not for_training)
            self._check_width(matrix.shape[1], owner)
            return matrix
        if type(X) is dict and self.names and all(map(X.__contains__, self.names)):
            return self._encode_rows([X], self.names)
        table = open_table(X)
        chosen = self.locate(table, owner)
        if table.columns and table.shape[0] * table.shape[1] <= FEW_CELLS and self._reads_by_row:
            with suppress(ValueError):  # by column, the error can name the likeliest culprit
                return self._encode_rows(table.rows(), chosen)
        return self.encode_columns(table, chosen, {})

    def locate(self, table: Table, owner: str) -> list[int]:
        """Where a table has each of the columns: by name if both have names."""
        if self.names and table.columns is not None:
            return _find_names(self.names, table.columns)
        self._check_width(table.shape[1], owner)
        return list(range(self.n_features))

    def _check_width(self, n_columns: int, owner: str) -> None:
        if n_columns != self.n_features:
            raise ValueError(
                f"X has {n_columns} features, but {owner} is expecting {self.n_features} "
                "features as input."
            )

    def _finite(self, matrix: Array) -> Array:
        if _has_infinity(matrix):
            row, index = np.argwhere(np.isinf(matrix))[0]
            raise ValueError(
                f"Input X contains infinity in column {self.name_of(index)}, row {row}. Use NaN "
                "for a missing value."
            )
        return matrix

    def _encode_rows(self, rows: Sequence[Any], places: Sequence[Any]) -> Array:
        numbers, special = [], self.special
        try:
            for row in rows:
                for index, place in enumerate(places):
                    value = row[place]
                    is_plain = type(value) in (float, int) and index not in special
                    numbers.append(value if is_plain else self[index].number_of(value))
        except (TypeError, ValueError) as error:
            self._blame(index, error)
        return self._finite(np.array(numbers, np.float64).reshape(len(rows), -1))

    def encode_columns(self, table: Table, places: list[int], seen: dict[int, Distinct]) -> Array:
        is_plain = [
            table.is_plain(place) and self[index].kind == NUMBER and self[index].levels is None
            for index, place in enumerate(places)
        ]
        is_narrow = all(
            table.is_narrow(place) if is_plain[index] else 0 < len(self[index].levels or ()) < 2**24
            for index, place in enumerate(places)
        )
        dtype = np.float32 if is_narrow else np.float64
        if all(is_plain):
            return self._finite(table.numbers(places, dtype))
        matrix = np.empty((table.shape[0], len(places)), dtype, order="F")
        plain = np.flatnonzero(is_plain)
        if len(plain):
            matrix[:, plain] = table.numbers([places[index] for index in plain], dtype)
        for index in np.flatnonzero(np.logical_not(is_plain)).tolist():
            column = self[index]
            measured = table.measures(places[index]) if column.levels is None else None
            if measured and measured[0] == column.kind:
                matrix[:, index] = measured[1]
            else:
                values, codes = seen.get(index) or table.distinct(places[index])
                matrix[:, index] = self._numbers_of(index, values, codes)[codes]
        return self._finite(matrix)

    def _numbers_of(self, index: int, values: list[Any], codes: Array) -> Array:
        numbers, column = np.full(len(values), np.nan), self[index]
        used = np.flatnonzero(np.bincount(codes, minlength=len(values))).tolist()
        if column.levels is None:  # of "1.5" and "oops", the second is the one to complain of
            used.sort(key=lambda code: str(values[code]).strip("+-.0123456789") == "")
        with self.blaming(index):
            numbers[used] = [column.number_of(values[code]) for code in used]
        return numbers

    @contextmanager
    def blaming(self, index: int) -> Iterator[None]:
        try:
            yield
        except (TypeError, ValueError) as error:
            self._blame(index, error)

    def _blame(self, index: int, error: Exception) -> NoReturn:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Column {self.name_of(index)} of X cannot be read: {error}.") from None

    def reads_like(self, other: "Schema") -> bool:
        """Whether both turn the same rows into the same numbers."""
        coding = attrgetter("kind", "levels", "is_ordered")
        return (self.n_features, self.names) == (other.n_features, other.names) and all(
            coding(self[i]) == coding(other[i]) for i in self.special | other.special
        )

    def as_fine_as(self, others: Iterable["Schema"]) -> "Schema":
        """With float64 needed wherever the others' trees need it."""
        finer = {i for other in others for i, c in other.special.items() if c.needs_float64}
        return self.needing_float64(finer)

    def needing_float64(self, columns: Iterable[int]) -> "Schema":
        return self.with_columns({i: replace(self[i], needs_float64=True) for i in columns})

    def for_more_training(self) -> "Schema":
        """A column that had no values, and so was never split on, may now bring numbers."""
        return replace(self, special={i: c for i, c in self.special.items() if c.kind != MISSING})

    def with_columns(self, changed: dict[int, Column]) -> "Schema":
        return replace(self, special=self.special | changed)


def _find_names(names: Sequence[str], given: Sequence[str], owner: str = "X") -> list[int]:
    places = {name: place for place, name in enumerate(given)}
    if missing := [name for name in names if name not in places]:
        alike = get_close_matches(missing[0], set(given) - set(names), 1)
        hint = f" Did you mean {alike[0]!r} for {missing[0]!r}?" if alike else ""
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        listed = ", ".join(map(repr, missing[:5]))
        raise ValueError(f"{owner} lacks the column(s) {listed}{more}.{hint}")
    return [places[name] for name in names]


def _has_infinity(matrix: Array) -> bool:
    if not matrix.flags.forc:
        return bool(np.isinf(matrix).any())
    return has_infinity(matrix.ravel("K").view(np.uint8), matrix.itemsize == 4, matrix.size)
