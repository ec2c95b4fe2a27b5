"""The options that several commands share."""

import ast
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

FOREST_PARAMETERS = {
    "n_estimators": "The number of trees, or auto.  [default: 100]",
    "max_features": "Columns that each node tries: a number, a share, sqrt or log2.",
    "max_depth": "The most splits from the root to a leaf.",
    "min_samples_split": "The fewest rows that a node needs to be split.",
    "min_samples_leaf": "The fewest rows in a leaf.",
    "min_weight_fraction_leaf": "The least share of the rows in a leaf.",
    "min_impurity_decrease": "The least that a split must gain.",
    "max_leaf_nodes": "The most leaves in a tree.",
    "ccp_alpha": "Prunes branches that gain no more than this a split.",
    "criterion": "gini, entropy or gain_ratio; squared_error, absolute_error or poisson.",
    "max_samples": "The rows in a tree's bag: a number or a share.",
    "replace": "false draws each row into a bag at most once.",
    "max_features_per_tree": "Columns that each tree may use.",
    "monotonic_cst": "1, 0 or -1 for each column used, such as [1,0,-1].",
    "class_weight": "balanced, or a weight for each class, such as \"{'yes': 5}\".",
    "balanced_bags": "true draws as many rows of each class.",
    "voting": "soft or hard.",
}

NOT_GIVEN = object()  # since None is a value of some parameters

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _as_value(_: Any, __: Any, text: str | None) -> Any:
    if text is None:
        return NOT_GIVEN
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(text.title() if text.isalpha() else text)
    return text


def _as_delimiter(_: Any, __: Any, text: str | None) -> str | None:
    delimiter = "\t" if text in ("tab", "\\t") else text
    if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii()):
        raise click.BadParameter("it must be one character of plain ASCII, or tab.")
    return delimiter


def columns(flag: str, meaning: str) -> Decorator:
    return click.option(flag, metavar="COLUMN", multiple=True, help=f"{meaning} May be repeated.")


forest = together(
    *(
        click.option(f"--{name.replace('_', '-')}", metavar="VALUE", callback=_as_value, help=text)
        for name, text in FOREST_PARAMETERS.items()
    )
)
reading = together(
    click.option("--delimiter", metavar="CHARACTER", callback=_as_delimiter, help="Between cells."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="As in 01/02/03."),
    click.option("--missing", metavar="TEXT", multiple=True, help="Means a missing value too."),
    click.option("--encoding", metavar="NAME", help="If not Unicode or cp1252; such as cp1251."),
    click.option("--header-row", type=click.IntRange(1), help="The row of the column names."),
    click.option("--sheet", metavar="NAME", help="Of an Excel file.  [default: the largest]"),
    click.option("--threads", type=click.IntRange(1), help="[default: all cores]"),
)
choosing = together(
    columns("--ignore", "Leave this column out."),
    columns("--keep", "Use this column, though it looks like a row id."),
    columns("--categorical", "Read this column as categories."),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        show_default=True,
        help="Of all random draws.",
    ),
)
data = click.argument("data", type=click.Path(path_type=Path), nargs=-1, required=True)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://head:8786."
)
model = click.argument("model", type=INPUT)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
task = click.option(
    "--task", type=click.Choice(["classification", "regression"]), help="[default: by the target]"
)
group = click.option("--group", metavar="COLUMN", help="Rows with one value here belong together.")
report = click.option("--report", type=OUTPUT, help="Write an HTML report here.")
output = click.option(
    "--output",
    "-o",
    type=OUTPUT,
    help="A .csv, .tsv, .xlsx or .parquet file.  [default: print CSV]",
)


def target(meaning: str, *, required: bool = False) -> Decorator:
    return click.option("--target", "-t", metavar="COLUMN", required=required, help=meaning)
