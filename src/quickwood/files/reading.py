"""Read a file's cells, a chunk of rows at a time. Text stays text until `columns` reads it."""

import csv
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import chardet
import pandas as pd

from .conventions import Conventions, find_name
from .layout import HEAD_ROWS, find_delimiter, find_header, name_columns, split_head, unnamed

EXCEL, PARQUET = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}, {".parquet", ".pq"}
# Short texts fit many code pages equally well, so the others have to be asked for.
ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"
SNIFFED_BYTES, HEAD_CHARACTERS = 2**26, 2**20
CHUNK_CELLS = 2**20
LETTER, WORDS = re.compile(r"[^\W\d]"), re.compile(r"[^\W\d]{2}\W* \S")
LABEL = re.compile(r"(?i)(?:source|note)s?:")


class TableFile:
    """Chunks are indexed by row number, as a spreadsheet would show it."""

    def __init__(self, path: Path, conventions: Conventions) -> None:
        self.path, self.conventions = path, conventions

    @property
    def name(self) -> str:
        return self.path.name

    def whole(self) -> pd.DataFrame:
        return without_padding(pd.concat(self.rows(CHUNK_CELLS * 64)))

    def rows(self, n_cells: int = CHUNK_CELLS) -> Iterator[pd.DataFrame]:
        """The chunks that hold any rows, of which there must be one."""
        is_empty = True
        for chunk in filter(len, self.chunks(n_cells)):
            is_empty = False
            yield chunk
        if is_empty:
            raise ValueError(f"Cannot read {self.path}: it has a header but no rows.")

    def chunks(self, n_cells: int) -> Iterator[pd.DataFrame]:
        suffix = self.path.suffix.lower()
        read = (
            self._parquet if suffix in PARQUET else self._excel if suffix in EXCEL else self._text
        )
        with naming_faults(self.path):
            try:
                yield from read(n_cells)
            except UnicodeError:
                cause = f"it is not {self.conventions.encoding} text"
                raise ValueError(f"{cause}. Say what it is with --encoding") from None

    def _parquet(self, n_cells: int) -> Iterator[pd.DataFrame]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        def keeping(kind: pa.DataType) -> pd.ArrowDtype | None:
            """NumPy holds floats as well, and all in one block, which wide tables need."""
            return None if pa.types.is_floating(kind) else pd.ArrowDtype(kind)

        file, first = pq.ParquetFile(self.path, pre_buffer=False, buffer_size=2**20), 1
        schema = file.schema_arrow
        columns = [name for name in schema.names if not name.startswith("__index_level")]
        nested = [field.name for field in schema if field.type.num_fields]  # lists and records
        chosen = columns if len(columns) < len(schema) else None
        batches = file.iter_batches(max(n_cells // max(len(columns), 1), 1), columns=chosen)
        for batch in batches if file.metadata.num_rows else [file.read(chosen)]:
            chunk = batch.to_pandas(types_mapper=keeping, ignore_metadata=True)
            for name in nested:
                cells = batch.column(name).to_pylist()
                chunk[name] = pd.array([v if v is None else str(v) for v in cells], "str")
            chunk.columns, chunk.index = name_columns(columns), range(first, first + len(chunk))
            first += len(chunk)
            yield chunk

    def _excel(self, _: int) -> Iterator[pd.DataFrame]:
        from python_calamine import CalamineError

        try:
            sheets = pd.read_excel(
                self.path, None, header=None, dtype=str, na_filter=False, engine="calamine"
            )
        except CalamineError as error:
            raise ValueError(f"it is no spreadsheet, or a damaged one ({error})") from None
        # A cover sheet or a page of notes has few cells.
        wanted = self.conventions.sheet or max(sheets, key=lambda name: sheets[name].size)
        if not self.conventions.sheet and sum(not each.empty for each in sheets.values()) > 1:
            warnings.warn(
                f"Reading the largest sheet, {wanted!r}. --sheet picks another.", stacklevel=1
            )
        self.conventions.sheet = find_name(wanted, list(sheets), "sheet")
        cells = sheets[self.conventions.sheet].astype(object).fillna("")
        row = self._find_header(cells[:HEAD_ROWS].to_numpy().tolist())
        below = cells[row + 1 :].set_axis(cells.index[row + 1 :] + 1)
        yield _without_notes(_tidied(below, cells.iloc[row].tolist()))

    def _text(self, n_cells: int) -> Iterator[pd.DataFrame]:
        how = self.conventions
        with self.path.open("rb") as file:
            sample = file.read(SNIFFED_BYTES)
        if not how.encoding:
            guess = chardet.detect(sample, max_bytes=SNIFFED_BYTES, include_encodings=ENCODINGS)
            how.encoding = guess["encoding"]
        if how.encoding is None:
            raise ValueError("it is not text. An Excel or Parquet file needs its usual ending")
        how.encoding = how.encoding.replace("ascii", "utf-8")  # for what lies past the sample
        del sample
        with self.path.open(encoding=how.encoding) as text:
            start = text.read(HEAD_CHARACTERS).removeprefix("\ufeff")
            how.delimiter = how.delimiter or find_delimiter(start)
            how.seen_delimiters.add(how.delimiter)
            head = split_head(start, how.delimiter)
            row = self._find_header(head)
            text.seek(0)
            for _ in zip(range(row + 1), csv.reader(text, delimiter=how.delimiter), strict=False):
                pass
            width = max(map(len, head[row:])) + 1  # the spare column shows a row that is too long
            n_rows = max(n_cells // width, 1)
            chunks = pd.read_csv(
                text,
                sep=how.delimiter,
                names=range(width),
                dtype=object,
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                chunksize=n_rows,
            )
            for chunk in chunks:
                cells = _tidied(chunk.set_axis(chunk.index + row + 2), head[row])
                yield _without_notes(cells) if len(chunk) < n_rows else cells

    def _find_header(self, head: list[list[str]]) -> int:
        wanted = self.conventions.header_row
        if wanted and wanted > len(head):
            raise ValueError(f"--header-row is past its first {len(head)} rows")
        self.conventions.header_row = wanted or find_header(head) + 1
        return self.conventions.header_row - 1


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, csv.Error, zipfile.BadZipFile) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip().rstrip(".")
        raise ValueError(f"Cannot read {path}: {cause}.") from None


def without_padding(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet may add columns that have no name and no cells."""
    is_padding = [n == unnamed(place) and (table[n] == "").all() for place, n in enumerate(table)]
    return table.drop(columns=table.columns[is_padding]) if any(is_padding) else table


def _tidied(cells: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Under the header's names, without empty rows or copies of the header."""
    for column in cells.columns[len(header) :]:
        extra = cells[column][cells[column].to_numpy() != ""].str.strip()
        if len(extra := extra[extra != ""]):
            raise ValueError(
                f"row {extra.index[0]} has more cells than the header's {len(header)}. Put quotes "
                "around text that holds the delimiter, or pass --delimiter or --header-row"
            )
    cells = cells.iloc[:, : len(header)].set_axis(name_columns(header), axis=1)
    # In a table of one column, an empty row is a missing value.
    empty, copies = cells.index if len(header) > 1 else cells.index[:0], cells.index
    for (_, column), name in zip(cells.items(), header, strict=True):
        if not len(empty) + len(copies):
            break
        if len(empty):
            empty = empty[[not cell.strip() for cell in column[empty].tolist()]]
        if len(copies):
            copies = copies[column[copies].to_numpy() == name]
    return cells.drop(index=empty.union(copies)) if len(empty) + len(copies) else cells


def _without_notes(cells: pd.DataFrame) -> pd.DataFrame:
    """A note fills only first cells. It is words under numbers, or a sentence after an empty row,
    or starts like "Source:"."""
    end = len(cells)
    for place in range(len(cells) - 1 if cells.shape[1] > 2 else 0, 0, -1):
        first, *others = cells.iloc[place].tolist()
        if any(others):
            break
        is_odd = WORDS.search(first) and not LETTER.search("".join(cells.iloc[:place, 0][:99]))
        is_set_apart = cells.index[place] > cells.index[place - 1] + 1 and len(first.split()) > 3
        end = place if is_odd or is_set_apart or LABEL.match(first) else end
    if end < len(cells):
        warnings.warn(f"Leaving out the note from row {cells.index[end]} on.", stacklevel=1)
    return cells[:end]
