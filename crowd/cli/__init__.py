"""The command line. Each command imports what it needs when it runs, so that ``--help`` is quick."""

import signal
import sys
from typing import Any

import click

from ..errors import InputError
from . import aggregating, deciding, reviewing
from .terminal import printable


class Commands(click.Group):
    """Turns what users can cause or meet into one line and a failing exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError, MemoryError) as error:
            raise click.ClickException(printable(str(error) or type(error).__name__)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="crowd-factorgraph")
def commands() -> None:
    """Infer true labels from noisy judgments, and see how each worker errs."""


for command in (*aggregating.COMMANDS, *reviewing.COMMANDS, *deciding.COMMANDS):
    commands.add_command(command)


def main() -> None:
    """Run a command. A request to terminate cleans up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    commands(prog_name="factorgraph")
