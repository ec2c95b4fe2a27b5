"""Results for a person or for a script."""

import json
from types import SimpleNamespace
from typing import Any

import click

MOST_LISTED = 40


def say(options: SimpleNamespace, text: str, facts: dict[str, Any]) -> None:
    if options.as_json:
        print_json(facts)
    else:
        click.echo(text)


def print_json(facts: dict[str, Any]) -> None:
    # Going through JSON once turns arrays into lists, and NaN into null.
    plain = json.loads(
        json.dumps(facts, default=lambda value: value.tolist()), parse_constant=lambda _: None
    )
    click.echo(json.dumps(plain, indent=2))
