"""Read the files of a folder or a pattern as one table."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from .conventions import Conventions, key_of
from .reading import EXCEL, PARQUET, TableFile, naming_faults, without_padding

TABLES = {".csv", ".tsv", *EXCEL, *PARQUET}
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# Bytes in memory, while fitting, for each byte of text and for each cell of a Parquet file.
TEXT_GROWTH, CELL_BYTES = 12, 40


def find_files(given: Sequence[Path]) -> list[Path]:
    """Each only once, and part-9 before part-10."""
    found: dict[Path, Path] = {}
    for each in given:
        matches = [each] if each.exists() else map(Path, glob.glob(str(each), recursive=True))
        if not (paths := [path for match in matches for path in _tables_in(match)]):
            cause = "holds no CSV, Excel or Parquet file" if each.exists() else "does not exist"
            raise ValueError(f"{each} {cause}.")
        found |= {path.resolve(): path for path in sorted(paths, key=_in_counting_order)}
    return list(found.values())


def _tables_in(path: Path) -> list[Path]:
    """Leaves out what Spark, Jupyter and Excel keep beside the data."""
    if not path.is_dir():
        return [path]
    return [
        each
        for each in path.rglob("*")
        if each.suffix.lower() in TABLES
        and each.is_file()
        and not any(part[0] in "._~" for part in each.relative_to(path).parts)
    ]


def _in_counting_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


class TableFiles(TableFile):
    """Each file may have its own layout, but all have the same columns."""

    def __init__(self, paths: list[Path], conventions: Conventions) -> None:
        self.paths = [path.absolute() for path in paths]
        super().__init__(Path(os.path.commonpath(self.paths)), conventions)
        self.implied = dict(zip(self.paths, map(implied_cells, paths), strict=True))
        self.types = _common_types(paths)
        self._columns = {key_of(name): name for name in next(self._read(self.paths[0], 2**12))}

    @property
    def name(self) -> str:
        count = len(self.paths)
        return f"{count:,} files in {self.path.name}" if count > 1 else self.path.name

    def name_of(self, path: Path) -> str:
        return str(path.relative_to(self.path)) if path != self.path else path.name

    def chunks(self, n_cells: int) -> Iterator[pd.DataFrame]:
        last = 0
        for path in self.paths:
            before = last
            self.conventions.files[before] = self.name_of(path)
            for chunk in self.chunks_of(path, n_cells):
                last = before + chunk.index[-1]
                yield chunk.set_axis(chunk.index + before)

    def chunks_of(self, path: Path, n_cells: int) -> Iterator[pd.DataFrame]:
        """With the columns of the first file, and the rows' own numbers."""
        for chunk in filter(len, self._read(path, n_cells)):
            own = {key_of(name): name for name in chunk}
            if lone := sorted(own.keys() ^ self._columns.keys()):
                name, having = (own | self._columns)[lone[0]], [self.paths[0], path]
                has, lacks = map(self.name_of, having[:: -1 if lone[0] in own else 1])
                raise ValueError(
                    f"The files disagree: {has} has a column {name!r}, but {lacks} has not."
                )
            yield chunk[[own[key] for key in self._columns]].set_axis(
                self._columns.values(), axis=1
            )

    def _read(self, path: Path, n_cells: int) -> Iterator[pd.DataFrame]:
        for chunk in TableFile(path, replace(self.conventions)).chunks(n_cells):
            implied = {name: cell for name, cell in self.implied[path].items() if name not in chunk}
            columns = {name: self._in_common_type(chunk[name]) for name in without_padding(chunk)}
            yield pd.DataFrame(
                columns | {n: pd.Series(c, chunk.index, object) for n, c in implied.items()}
            )

    def _in_common_type(self, column: pd.Series) -> pd.Series:
        """Where the files' types do not go together, a column counts as text."""
        if not (isinstance(column.dtype, pd.ArrowDtype) or column.dtype.kind == "f"):
            return column
        common = self.types.get(key_of(column.name))
        return column.astype(common) if common else column.astype("str").fillna("").astype(object)


def implied_cells(path: Path) -> dict[str, str]:
    """A folder such as year=2024 stands for a column."""
    pairs = (part.split("=", 1) for part in path.parent.parts if "=" in part)
    return {name: unquote(value).replace(NO_VALUE, "") for name, value in pairs}


def _common_types(paths: list[Path]) -> dict[str, Any]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    found, common = defaultdict[str, set[Any]](set), {}
    for path in paths if all(path.suffix.lower() in PARQUET for path in paths) else ():
        with naming_faults(path):
            for field in pq.read_schema(path):
                found[key_of(field.name)].add(field.type)
    for key, types in found.items():
        with suppress(pa.ArrowException):
            schemas = [pa.schema({"": each}) for each in types]
            common[key] = pd.ArrowDtype(
                pa.unify_schemas(schemas, promote_options="permissive")[0].type
            )
    return common


def bytes_to_fit(paths: list[Path]) -> int:
    """Roughly what it takes to learn from these files in memory."""
    import pyarrow.parquet as pq

    total = 0
    for path in paths:
        if path.suffix.lower() in PARQUET:
            with naming_faults(path):
                facts = pq.read_metadata(path)
            total += CELL_BYTES * facts.num_rows * facts.num_columns
        else:
            total += TEXT_GROWTH * path.stat().st_size
    return total
