"""Run the command line in this process."""

import io
import json

import pandas as pd
from click.testing import CliRunner
from processes import TESTS

from quickwood.cli.main import main

PENGUINS = TESTS.parent / "examples" / "penguins.csv"


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def facts_of(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def table_of(*arguments, **options):
    return pd.read_csv(io.StringIO(run(*arguments).stdout), **options)


def error_of(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    return result.stderr.splitlines()[-1]
