"""A fitted model as a file. docs/model-file.md is the specification."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ..forest.criteria import CRITERIA
from ..forest.forest import Forest
from ..forest.members import Distribution
from ..kernels.language.memory import Array
from ..kernels.walk import MAX_COLUMNS
from ..learn.bags import MAX_DRAWS, Bagging, Origin
from ..table import values
from ..table.column import MIXED, WORDS, Column
from ..table.schema import MAX_ROWS, Schema
from .archive import read_archive, require, write_archive
from .fitted import TABLES, Fitted
from .packing import pack_answers, pack_forest, unpack_answers, unpack_forest

KINDS = {
    "number": values.NUMBER,
    "text": values.TEXT,
    "object": values.OBJECT,
    "instant": values.INSTANT,
    "local_time": values.LOCAL_TIME,
    "duration": values.DURATION,
    "time_of_day": values.TIME_OF_DAY,
    "missing": values.MISSING,
    "mixed": MIXED,
}
LABEL_DTYPE = re.compile(r"[biuf][1248]|[UO]|[Mm]8\[\w{1,2}\]")


def write_model(path: Path, model: Fitted) -> None:
    forest, schema = model.forest, model.schema
    outputs: list[Any] = [_describe_classes(classes) for classes in model.classes or []]
    header = {
        "estimator": model.kind,
        "parameters": {name: _plain(value) for name, value in model.parameters.items()},
        "attributes": {name: _plain(value) for name, value in model.attributes.items()},
        "n_features": schema.n_features,
        "names": schema.names,
        "columns": [_describe_column(*item) for item in sorted(schema.special.items())],
        "outputs": outputs or [None] * forest.n_channels,
        "n_nodes": len(forest.nodes.values),
        "origins": [
            _describe_origins(list(run)) for _, run in groupby(model.origins, lambda o: o[1:])
        ],
    }
    arrays = pack_forest(forest, np.diff(forest.medians.starts) > 0) | dict(model.tables)
    for output, distribution in enumerate(model.distributions):
        packed = pack_answers(distribution.members) | {"targets": distribution.targets}
        arrays |= {f"output{output}/{name}": array for name, array in packed.items()}
    write_archive(path, header, {name: array.ravel() for name, array in arrays.items()})


def _plain(value: Any) -> Any:
    """As JSON. Code is never saved: a function becomes True, and a random generator None."""
    if isinstance(value, Mapping):
        return {"pairs": [[_plain(key), _plain(item)] for key, item in value.items()]}
    if isinstance(value, np.datetime64 | np.timedelta64):
        return str(value)
    if hasattr(value, "__array__") or isinstance(value, list | tuple | range):
        listed = np.asarray(value).tolist() if hasattr(value, "__array__") else list(value)
        return [_plain(item) for item in listed] if isinstance(listed, list) else _plain(listed)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    return value if isinstance(value, str | int | float) else callable(value) or None


def _revived(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_revived, value))
    if not isinstance(value, dict):
        return value
    if "float" in value:
        return float(value["float"])
    return {key: _revived(item) for key, item in value["pairs"]}


def _describe_column(index: int, column: Column) -> dict[str, Any]:
    fields = asdict(column.without_private_text())
    kind = next(name for name, kind in KINDS.items() if kind == column.kind)
    return {"index": index, **fields, "kind": kind, "levels": _plain(fields["levels"])}


def _describe_classes(classes: Array) -> dict[str, Any]:
    dtype = classes.dtype.kind if classes.dtype.kind in "UO" else classes.dtype.str[1:]
    if not LABEL_DTYPE.fullmatch(dtype):
        raise TypeError(
            f"Class labels of type {classes.dtype} cannot be saved. Use text or numbers."
        )
    return {
        "dtype": dtype,
        "labels": (classes.view(np.int64) if dtype[0] in "Mm" else classes).tolist(),
    }


def _describe_origins(origins: list[Origin]) -> dict[str, Any]:
    first, bags = origins[0], origins[0].bagging
    return {
        "seeds": [origin.seed for origin in origins],
        "criterion": first.criterion,
        "max_features": first.max_features,
        "features_per_tree": first.features_per_tree,
        "bags": [bags.n_rows, bags.n_draws, bags.replaces] if bags and bags.is_plain else None,
        "fingerprint": first.fingerprint,
        "bag_checksum": first.bag_checksum,
    }


def read_model(path: Path) -> Fitted:
    """A header of the wrong shape raises whatever Python raises; `load` words that."""
    header, arrays = read_archive(path)
    schema, outputs = _read_schema(header), header["outputs"]
    require(isinstance(outputs, list) and outputs, "it has no outputs")
    classes = None if outputs == [None] * len(outputs) else list(map(_read_classes, outputs))
    origins = [origin for run in header["origins"] for origin in _read_origins(run, schema)]
    sizes = tuple(map(len, classes)) if classes else (1,) * len(outputs)
    forest = unpack_forest(
        arrays, _integer(header["n_nodes"], 1, 2**62), len(origins), schema, sizes
    )
    parameters, attributes = (
        {name: _revived(v) for name, v in header[part].items()}
        for part in ("parameters", "attributes")
    )
    tables = {name: _read_floats(arrays, name) for name in TABLES if name in arrays}
    distributions = []
    if "output0/targets" in arrays:
        folders = [f"output{output}/" for output in range(len(outputs))]
        distributions = [_read_distribution(arrays, folder, forest) for folder in folders]
    return Fitted(
        header["estimator"],
        parameters,
        attributes,
        schema,
        classes,
        forest,
        origins,
        tables,
        distributions,
    )


def _read_floats(arrays: dict[str, Array], name: str) -> Array:
    floats = arrays[name].astype(np.float64)
    require(not np.isnan(floats).any(), f"{name} has an impossible value")
    return floats


def _read_distribution(arrays: dict[str, Array], folder: str, forest: Forest) -> Distribution:
    own = {name.removeprefix(folder): a for name, a in arrays.items() if name.startswith(folder)}
    targets = _read_floats(own, "targets")
    require((targets[1:] > targets[:-1]).all(), "its targets are out of order")
    return Distribution(unpack_answers(own, forest, len(targets)), targets)


def _integer(value: Any, lowest: int, highest: int) -> int:
    require(type(value) is int and lowest <= value <= highest, f"{value!r:.30} is out of range")
    return value


def _read_schema(header: dict[str, Any]) -> Schema:
    n_features, names, special = _integer(header["n_features"], 1, MAX_COLUMNS), header["names"], {}
    if names is not None:
        require(
            all(type(name) is str for name in names)
            and len(set(names)) == len(names) == n_features,
            "bad column names",
        )
    for fields in header["columns"]:
        index = _integer(fields.pop("index"), 0, n_features - 1)
        levels = _revived(fields.pop("levels"))
        kind = KINDS[fields.pop("kind")]
        require(all(type(flag) is bool for flag in fields.values()), "a column has a bad flag")
        require(
            len(set(levels)) == len(levels) if levels is not None else kind not in {*WORDS, MIXED},
            "bad levels",
        )
        special[index] = Column(kind, None if levels is None else tuple(levels), **fields)
    return Schema(n_features, None if names is None else tuple(names), special)


def _read_classes(output: dict[str, Any]) -> Array:
    dtype, labels = output["dtype"], output["labels"]
    require(LABEL_DTYPE.fullmatch(dtype), "class labels have an unknown type")
    require(labels and len(set(labels)) == len(labels), "bad class labels")
    # Every label in an array of text takes as much room as the longest.
    require(
        dtype != "U" or max(map(len, labels)) * len(labels) < 2**27, "class labels are too long"
    )
    return np.array(labels, dtype)


def _read_origins(run: dict[str, Any], schema: Schema) -> list[Origin]:
    require(run["criterion"] in CRITERIA, "unknown criterion")
    bagging = None
    if run["bags"] is not None:
        n_rows, n_draws, replaces = run["bags"]
        n_rows = _integer(n_rows, 1, MAX_ROWS)
        bagging = Bagging(
            n_rows, _integer(n_draws, 0, MAX_DRAWS if replaces else n_rows), bool(replaces)
        )
    counts = [
        _integer(run[name], 1, schema.n_features) for name in ("max_features", "features_per_tree")
    ]
    checks = [_integer(n, 0, 2**32) for n in (run["fingerprint"], run.get("bag_checksum", 0))]
    first = Origin(0, run["criterion"], counts[0], counts[1], bagging, *checks)
    return [first._replace(seed=_integer(seed, 0, 2**32)) for seed in run["seeds"]]
