"""The commands, their help, and how they fail."""

import atexit
import gc
import importlib
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click

from .. import __version__
from ..formats.atomic import require_ordinary_file
from . import options

RARELY = 100_000  # new objects between collections
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
KNOWN_TARGET = "The column of true values.  [default: as in training]"


class Commands(click.Group):
    """Reports a mistake in a line or two, without the usage text."""

    def main(self, *arguments: Any, **settings: Any) -> Any:
        settings["standalone_mode"] = False
        # Libraries and columns make many objects and little garbage: searching them for it, now
        # and at the exit, would take a sixth of a short run.
        gc.set_threshold(RARELY)
        atexit.register(gc.freeze)
        try:
            return super().main(*arguments, **settings)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(error.exit_code)
        except click.ClickException as error:
            click.echo(f"Error: {' '.join(error.format_message().split())}", err=True)
            sys.exit(error.exit_code)
        except click.Abort:
            sys.exit(130)


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__)
def main() -> None:
    """Random forests for a table in a CSV, TSV, Excel or Parquet file, or a folder of them.

    \b
    Examples:
      quickwood fit penguins.csv --target species --model penguins.qwf --report penguins.html
      quickwood predict penguins.qwf new.csv --output predictions.csv
    """


def run(
    module: str, given: dict[str, Any], *, writes: tuple[str, ...] = ("output", "report")
) -> None:
    """Hand over to the function in `module` that has the command's name."""
    name = click.get_current_context().command.name or ""
    outputs = [given[key] for key in writes if given.get(key)]
    inputs = [path for key, path in given.items() if isinstance(path, Path) and key not in writes]
    try:
        if "data" in given:
            from ..files.folders import find_files

            given["data"] = find_files(given["data"])
        _check_outputs([*inputs, *given.get("data", [])], outputs)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"Note: {message}", err=True
            )
            getattr(importlib.import_module(f".{module}", __package__), name)(
                SimpleNamespace(**given)
            )
    except ModuleNotFoundError as error:
        raise click.ClickException(
            f"This needs {error.name}: install quickwood's 'all' extra."
        ) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise click.ClickException(
            f"{error.filename}: {error.strerror}." if error.filename else str(error)
        ) from None
    except MemoryError:
        raise click.ClickException(
            "Out of memory. Try fewer rows, or --min-samples-leaf 5."
        ) from None
    except (ValueError, TypeError, ImportError) as error:
        raise click.ClickException(str(error)) from None


def _check_outputs(inputs: list[Path], outputs: list[Path]) -> None:
    """Before any work is done that a bad path would waste."""
    for number, path in enumerate(outputs):
        if path.exists() and any(map(path.samefile, inputs)):
            raise ValueError(f"{path} is an input, and would be overwritten. Choose another name.")
        if path.resolve() in map(Path.resolve, outputs[:number]):
            raise ValueError(f"{path} is named for two outputs. Choose another name.")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
        require_ordinary_file(path)


@main.command()
@options.data
@options.target("The column to predict.", required=True)
@click.option("--model", "-m", type=options.OUTPUT, help="Save the model here.")
@options.report
@options.task
@click.option("--tune", is_flag=True, help="Search for better parameters.")
@click.option("--test-size", type=SHARE, metavar="SHARE", help="Score on this share of the rows.")
@click.option("--time", metavar="COLUMN", help="Score on the latest rows by this column.")
@options.group
@click.option("--positive", metavar="CLASS", help="Of two classes, the one that is looked for.")
@click.option(
    "--threshold",
    metavar="VALUE",
    help="Predict that class from this probability on, or from the one that is best for f1, "
    "balanced_accuracy, accuracy or matthews_corrcoef.",
)
@options.together(options.choosing, options.as_json, options.scheduler, options.forest)
@options.reading
def fit(**given: Any) -> None:
    """Learn to predict a column, and say how well that works.

    The saved model learns from all rows, including any that were held out for the score. Only
    of files too large for memory does that sample stay out.

    \b
    Examples:
      quickwood fit penguins.csv --target species --model penguins.qwf --report penguins.html
      quickwood fit sales.xlsx --target units --time day --tune --ignore clerk
      quickwood fit visits.csv --target relapse --group patient --positive yes --threshold f1
      quickwood fit "clicks/*.parquet" --target bought --scheduler tcp://head:8786
    """
    run("fitting", given, writes=("model", "report"))


@main.command()
@options.together(options.model, options.data, options.output)
@click.option(
    "--coverage",
    type=SHARE,
    metavar="SHARE",
    default=0.9,
    show_default=True,
    help="Of a value's interval.",
)
@click.option(
    "--reasons",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    is_flag=False,
    flag_value=3,
    help="Add each row's N main reasons.  [alone: 3]",
)
@options.together(options.as_json, options.scheduler, options.reading)
def predict(**given: Any) -> None:
    """Add a prediction to each row, with probabilities or an interval.

    \b
    Examples:
      quickwood predict penguins.qwf new.csv --output predictions.csv
      quickwood predict sales.qwf next-week.xlsx --coverage 0.8 --reasons 2
    """
    run("predicting", given)


@main.command()
@options.together(options.model, options.data, options.target(KNOWN_TARGET), options.group)
@options.together(options.report, options.as_json, options.reading)
def evaluate(**given: Any) -> None:
    """Score a model on rows whose answers are known.

    \b
    Example:
      quickwood evaluate penguins.qwf 2010.csv --report 2010.html
    """
    run("models", given)


@main.command()
@options.together(options.model, options.data, options.target(KNOWN_TARGET), options.group)
@click.option("--row", type=int, metavar="N", help="Explain this row, as a spreadsheet numbers it.")
@options.together(options.as_json, options.reading)
def explain(**given: Any) -> None:
    """Show which columns a model relies on, or why one row gets its prediction.

    \b
    Examples:
      quickwood explain penguins.qwf penguins.csv
      quickwood explain penguins.qwf new.csv --row 2
    """
    run("models", given)


@main.command()
@options.together(options.model, options.as_json)
def describe(**given: Any) -> None:
    """Show what a model predicts, from which columns, and how it was grown.

    \b
    Example:
      quickwood describe penguins.qwf
    """
    run("models", given)


@main.command()
@options.model
@click.option(
    "--output", "-o", type=options.OUTPUT, required=True, help="An .onnx, .treelite or .txt file."
)
@click.option("--float64", is_flag=True, help="Let an ONNX model take float64, as dates need.")
@options.as_json
def export(**given: Any) -> None:
    """Convert a model to ONNX or Treelite, or write out its trees' rules.

    \b
    Example:
      quickwood export penguins.qwf --output penguins.onnx
    """
    run("models", given)


@main.command()
@options.together(options.data, options.target("The column to predict.", required=True))
@click.option("--output", "-o", type=options.OUTPUT, help="Write the kept columns and the target.")
@options.together(options.task, options.choosing, options.as_json, options.reading)
def select(**given: Any) -> None:
    """Find all columns that bear on a target.

    \b
    Example:
      quickwood select survey.csv --target churned --output fewer.csv
    """
    run("tables", given)


@main.command()
@options.together(options.data, options.output, options.choosing, options.as_json, options.reading)
def impute(**given: Any) -> None:
    """Fill a table's gaps from its other columns.

    \b
    Example:
      quickwood impute penguins.csv --output whole.csv
    """
    run("tables", given)


@main.command()
@options.together(options.data, options.output)
@click.option(
    "--clusters",
    "-k",
    type=click.IntRange(1),
    default=3,
    show_default=True,
    help="How many to find.",
)
@options.together(options.choosing, options.as_json, options.reading)
def cluster(**given: Any) -> None:
    """Add to each row its cluster, and its place on a map.

    \b
    Example:
      quickwood cluster penguins.csv --clusters 3 --ignore species --output clusters.csv
    """
    run("tables", given)


@main.command()
@options.together(
    options.data, options.target("Look for wrong values in this column."), options.output
)
@options.together(options.task, options.choosing, options.as_json, options.reading)
def outliers(**given: Any) -> None:
    """Add to each row how odd it is, or how wrong its target looks.

    \b
    Examples:
      quickwood outliers payments.csv --output scored.csv
      quickwood outliers penguins.csv --target species
    """
    run("tables", given)
