"""Write chunks of rows to standard output, or to a file that appears only once it is whole."""

import json
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from ..formats.atomic import replacing
from .cells import is_text
from .conventions import Conventions
from .reading import PARQUET

SUFFIXES = ".csv", ".tsv", ".txt", ".xlsx", *PARQUET
MOST_EXCEL_ROWS, MOST_EXCEL_COLUMNS, MOST_EXCEL_TEXT = 2**20 - 1, 2**14, 2**15 - 1
# What a spreadsheet would run on opening a CSV file. A signed number or a lone dash is harmless.
FORMULA = r"\s*(?:[=@]|[+-](?:.*[A-DF-Za-df-z(|!=*/]|.*[^eE][+]))"
PLAIN_NUMBER = r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?|"
PLAIN_DATE = r"(?:19|20)\d\d-\d\d-\d\d(?: \d\d:\d\d:\d\d)?|"

Chunks = Iterable[pd.DataFrame]


def check_suffix(path: Path | None) -> None:
    if path and path.suffix.lower() not in SUFFIXES:
        raise ValueError(
            f"Cannot write {path}: its name must end in .csv, .tsv, .xlsx or .parquet."
        )


def write_table(
    chunks: Chunks, path: Path | None, how: Conventions, *, as_json: bool = False
) -> None:
    """`how` is that of the file that the rows came from."""
    if path is None:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        if as_json:
            _write_json(chunks)
        else:
            _write_text(chunks, sys.stdout, ",")
        return
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix in PARQUET:
            _write_parquet(chunks, draft)
        elif suffix == ".xlsx":
            _write_excel(chunks, draft, how)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                _write_text(chunks, file, "\t" if suffix == ".tsv" else ",")


def _defused(texts: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(texts)
    is_formula = pd.Series(distinct).astype("str").str.match(FORMULA).to_numpy(bool)
    if not is_formula.any():
        return texts
    return texts.astype(object).mask(is_formula[codes] & (codes >= 0), "'" + texts.astype("str"))


def _write_text(chunks: Chunks, file: TextIO, delimiter: str) -> None:
    for number, chunk in enumerate(chunks):
        columns = [c if c.dtype.kind in "biufMm" else _defused(c) for _, c in chunk.items()]
        header = number == 0 and _defused(chunk.columns.to_series()).tolist()
        pd.concat(columns, axis=1).to_csv(
            file, sep=delimiter, header=header, index=False, lineterminator="\n"
        )


def _write_json(chunks: Chunks) -> None:
    for chunk in chunks:
        for row in chunk.astype(object).where(chunk.notna(), None).to_dict("records"):
            known = {
                n: None if isinstance(v, float) and not math.isfinite(v) else v
                for n, v in row.items()
            }
            print(json.dumps(known, default=str))


def _write_parquet(chunks: Chunks, path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    writer = None
    try:
        for chunk in chunks:
            texts = {name: "str" for name, column in chunk.items() if column.dtype == object}
            table = pa.Table.from_pandas(chunk.astype(texts), preserve_index=False)
            table = table.replace_schema_metadata()
            writer = writer or pq.ParquetWriter(path, table.schema)
            writer.write_table(table)
    finally:
        if writer:
            writer.close()


def _write_excel(chunks: Chunks, path: Path, how: Conventions) -> None:
    import xlsxwriter

    kept, n_rows = [], 0
    for chunk in chunks:
        kept.append(chunk)
        if (n_rows := n_rows + len(chunk)) > MOST_EXCEL_ROWS or chunk.shape[1] > MOST_EXCEL_COLUMNS:
            raise ValueError("That is more than an Excel sheet holds. Write .csv or .parquet.")
    options = {
        "strings_to_formulas": False,
        "strings_to_urls": False,
        "remove_timezone": True,
        "nan_inf_to_errors": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, _write_as_text)
        for place, (name, column) in enumerate(pd.concat(kept).items()):
            cells = _for_excel(column, how).astype(object)
            sheet.write_column(0, place, [name, *cells.where(cells.notna(), None)])
        sheet.freeze_panes(1, 0)


def _write_as_text(sheet: Any, row: int, place: int, text: str, *_: Any) -> int:
    if len(text) > MOST_EXCEL_TEXT:
        raise ValueError(
            f"Row {row + 1} has more text than an Excel cell holds. Write .csv or .parquet."
        )
    return sheet.write_string(row, place, text) if text else 0


def _for_excel(column: pd.Series, how: Conventions) -> pd.Series:
    """Plain numbers and dates become such, but codes such as 007, or 1.1 and 1.10, stay text."""
    column = column.infer_objects()
    is_plain = is_text(column) and column.str.fullmatch(PLAIN_NUMBER).all()
    if is_plain and (how.decimal_mark == "." or not column.str.contains(".", regex=False).any()):
        texts = column.replace("", None)
        if (numbers := texts.astype(float)).nunique() == texts.nunique():
            return numbers
    if is_text(column) and column.str.fullmatch(PLAIN_DATE).all():
        dates = pd.to_datetime(column, format="ISO8601", errors="coerce")
        return dates.astype(object).where(dates.notna(), column)
    # Excel knows no zones, and a time without one is read back as UTC.
    if column.dtype.kind == "M" and getattr(column.dt, "tz", None):
        return column.dt.tz_convert("UTC")
    return column
