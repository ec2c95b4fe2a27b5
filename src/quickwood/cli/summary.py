"""Say how a file was read."""

from collections.abc import Iterator
from typing import Any

from ..files.columns import CATEGORIES, NUMBERS
from ..files.conventions import Conventions
from ..inspection.text import tabulate
from .dataset import Dataset
from .printing import MOST_LISTED


def list_facts(data: Dataset) -> dict[str, Any]:
    gaps = data.X.isna().sum().to_dict()
    columns = {
        name: {"used": False, "reason": data.left_out[name]}
        if name in data.left_out
        else _describe(data, name, gaps[name])
        for name in data.table
        if name != data.target
    }
    return {
        "rows": len(data.X),
        "rows_without_target": len(data.table) - len(data.X),
        "columns": columns,
    } | ({"sampled_from": data.n_rows} if data.is_sample else {})


def summarise(data: Dataset) -> str:
    facts, heading = list_facts(data), f"Read {data.n_rows:,} rows of {data.file.name}"
    notes = ", ".join(_describe_layout(data.file.conventions))
    heading += f" ({notes})." if notes else "."
    if data.is_sample:
        heading += f" What follows is from a sample of {len(data.table):,}, which is held out."
    if facts["rows_without_target"]:
        heading += f" Skipped {facts['rows_without_target']:,} without a target."
    lines = [(name, _as_words(each)) for name, each in facts["columns"].items()]
    plain = [line for line in lines if line[1] == NUMBERS]
    if len(lines) > MOST_LISTED and plain:
        lines = [line for line in lines if line[1] != NUMBERS]
        lines.append((f"{len(plain)} others", NUMBERS))
    return f"{heading}\n\n{tabulate(lines, indent=2, left=2)}"


def _describe_layout(how: Conventions) -> Iterator[str]:
    if how.sheet:
        yield f"sheet {how.sheet!r}"
    if (how.decimal or how.seen_decimal) == ",":
        yield "decimal commas"
    if how.encoding and not how.encoding.lower().startswith("utf"):
        yield f"as {how.encoding}"
    if (how.header_row or 1) > 1:
        yield f"header in row {how.header_row}"


def _describe(data: Dataset, name: str, n_gaps: int) -> dict[str, Any]:
    facts = {"used": True, "kind": data.kind_of(name), "missing": n_gaps}
    if facts["kind"] == CATEGORIES:
        facts["levels"] = int(data.X[name].nunique())
    if name in data.readings and data.readings[name].remark:
        facts["remark"] = data.readings[name].remark
    return facts


def _as_words(facts: dict[str, Any]) -> str:
    if not facts["used"]:
        return f"left out: {facts['reason']}"
    kind = f"{facts['levels']:,} {CATEGORIES}" if "levels" in facts else facts["kind"]
    missing = f"{facts['missing']:,} missing" if facts["missing"] else None
    return ", ".join(filter(None, [kind, missing, facts.get("remark")]))
