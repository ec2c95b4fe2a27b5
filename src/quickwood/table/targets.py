"""Check targets, and turn them into the numbers that trees learn."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from ..kernels.language.memory import Array

MAX_TARGET = 1e300  # so that a sum over trees stays finite
MAX_CLASSES = 2**14
MAX_SHARES = 2**30  # rows or nodes x classes, where a job needs them all at once
FEW_CLASSES = 20
REGRESSOR_HINT = "If y is a quantity, use a regressor."


@dataclass(frozen=True)
class Targets:
    """Outputs x rows: class numbers if there are `classes`, and values otherwise."""

    columns: Array
    classes: list[Array] | None = None

    @property
    def output_sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.classes)) if self.classes else (1,) * len(self.columns)

    @property
    def n_channels(self) -> int:
        return sum(self.output_sizes)

    def in_terms_of(self, known: list[Array]) -> "Targets":
        """Numbered by a model's classes. Any that it does not know come after those."""
        columns, merged = [], []
        for codes, own, theirs in zip(self.columns, self.classes or [], known, strict=True):
            numbers = {label: number for number, label in enumerate(theirs.tolist())}
            places = np.array([numbers.setdefault(label, len(numbers)) for label in own.tolist()])
            if places.min() >= len(theirs):
                raise ValueError(
                    f"y has labels such as {own[:3].tolist()}, but none of the model's classes, "
                    f"such as {theirs[:3].tolist()}."
                )
            columns.append(places[codes])
            merged.append(
                np.append(theirs, own[places >= len(theirs)])
                if len(numbers) > len(theirs)
                else theirs
            )
        return Targets(np.array(columns, np.int32), merged)

    def indicators(self) -> Array:
        """Rows x channels: what a perfect model would answer."""
        if not self.classes:
            return self.columns.T
        pairs = zip(self.columns, self.classes, strict=True)
        return np.hstack([codes[:, None] == np.arange(len(classes)) for codes, classes in pairs])

    def take(self, rows: Array) -> "Targets":
        return Targets(self.columns[:, rows], self.classes)


def require_few_shares(n_rows: int, n_channels: int, job: str) -> None:
    if n_rows * n_channels > MAX_SHARES:
        raise ValueError(
            f"{job} would take {n_rows:,} x {n_channels:,} numbers, one for each class or output; "
            f"the limit is {MAX_SHARES:,}. {REGRESSOR_HINT}"
        )


def as_columns(y: Any, n_rows: int, dtype: type | None) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf" and np.isfinite(y).all():
        checked = np.asarray(y, dtype)  # the general check takes longer than a small tree
    else:
        table = nw.from_native(y, allow_series=True, pass_through=True)
        given = _without_nulls(table) if isinstance(table, nw.Series | nw.DataFrame) else y
        if getattr(given, "dtype", np.dtype(float)).kind in "Mm" and np.isnat(given).any():
            raise ValueError("Input y contains NaT. Drop those rows.")
        checked = check_array(given, dtype=dtype, ensure_2d=False, input_name="y")
        if checked.dtype.kind == "U" and not hasattr(given, "dtype"):  # NumPy would spell NaN out
            cells = np.array(given, object)
            checked = checked if all(isinstance(cell, str) for cell in cells.flat) else cells
    if len(checked) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows, {len(checked)} targets."
        )
    return checked.reshape(n_rows, -1).T


def _without_nulls(y: Any) -> Array:
    if n_missing := np.sum(
        y.null_count().to_numpy() if isinstance(y, nw.DataFrame) else y.null_count()
    ):
        raise ValueError(f"Input y contains NaN or null, {n_missing} times. Drop those rows.")
    return y.to_numpy()


def looks_like_classes(y: Array) -> bool:
    """Whether targets are text, or only a few whole numbers."""
    distinct = set(y.ravel().tolist())
    if not all(isinstance(value, Real | Decimal) for value in distinct):
        return True
    return len(distinct) <= FEW_CLASSES and all(value % 1 == 0 for value in distinct)


def read_values(y: Any, n_rows: int) -> Targets:
    try:
        columns = as_columns(y, n_rows, np.float64)
    except ValueError as error:
        if not str(error).startswith("could not convert"):
            raise
        raise ValueError(f"y must hold numbers ({error}). For classes, use a classifier.") from None
    if max(columns.max(), -columns.min()) > MAX_TARGET:
        raise ValueError(f"y has a value beyond {MAX_TARGET:g}, too large to average. Rescale y.")
    return Targets(columns)


def read_labels(y: Any, n_rows: int) -> Targets:
    encoded = [_encode(column) for column in as_columns(y, n_rows, None)]
    return Targets(np.array([codes for _, codes in encoded]), [classes for classes, _ in encoded])


def _encode(labels: Array) -> tuple[Array, Array]:
    if labels.dtype.kind == "T":
        labels = labels.astype(object)
    elif labels.dtype == object and all(isinstance(label, Real) for label in labels):
        labels = np.array(labels.tolist())  # as nullable and categorical types arrive
    if labels.dtype != object:
        classes = np.unique(labels)
        codes = np.searchsorted(classes, labels)
    else:  # sorting every Python object would take longer than the fit
        listed = labels.tolist()
        distinct = set(listed)
        if missing := [label for label in distinct if label is None or label != label]:
            raise ValueError(f"y contains a missing label ({missing[0]}). Drop those rows.")
        if len({isinstance(label, str) for label in distinct}) > 1:
            raise ValueError("y mixes text with other labels, so the classes cannot be sorted.")
        classes = np.array(sorted(distinct), dtype=object)
        numbers = {label: number for number, label in enumerate(classes)}
        codes = np.fromiter(map(numbers.__getitem__, listed), np.int32, len(listed))
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. {REGRESSOR_HINT}"
        )
    # scikit-learn refuses continuous labels, and warns if most are distinct. Short of that case, a
    # sample that holds every class gets the same verdict sooner.
    if 2 * len(classes) > len(labels):
        check_classification_targets(labels)
    elif classes.dtype.kind not in "biuU":
        check_classification_targets(np.tile(classes, 2))
    return classes, codes.astype(np.int32)
