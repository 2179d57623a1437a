"""The command line. Modules under `commands` import what is heavy inside their commands, to keep start-up short."""

import importlib
import pkgutil
import sys

import typer

from driftd.cli import commands
from driftd.cli.common import EXIT_USAGE, print_json, take_global_options
from driftd.errors import UserError


def build_app() -> typer.Typer:
    app = typer.Typer(
        name="driftd",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they print local variables, which may hold keys
        callback=take_global_options,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    try:
        build_app()()
    except UserError as error:
        for problem in error.problems:
            print(f"error: {problem}", file=sys.stderr)
        if "--json" in sys.argv:
            print_json({"status": "error", "errors": error.problems})
        sys.exit(EXIT_USAGE)
