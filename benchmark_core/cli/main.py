"""The `stepmark` command. Exit status: 0 all done, 1 some run failed, 2 bad input, 130 interrupted."""

import io
import signal
import sys
import warnings
from typing import Annotated

import typer

from ..errors import InputError
from . import author_commands, convert_command, export_command, plugin_commands, result_commands, suite_commands

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(suite_commands.run)
app.command()(suite_commands.validate)
app.command()(suite_commands.schema)
app.command("list")(plugin_commands.list_plugins)
app.command()(plugin_commands.describe)
app.command()(result_commands.sql)
app.command()(result_commands.report)
app.command("import")(result_commands.import_scores)
app.command()(result_commands.play)
app.command()(export_command.export)
app.command()(convert_command.convert)
app.command()(suite_commands.tune)
app.command()(result_commands.merge)
app.command()(author_commands.new)
app.command()(author_commands.check)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"stepmark {version('stepmark')}")
        raise typer.Exit


@app.callback()
def _stepmark(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Which algorithm is better on your environments, for the same number of steps? Try: stepmark run quickstart"""


def main() -> None:
    interrupts: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, interrupt)  # end as tidily as on Ctrl-C
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as a shell has it for a job in the background
        signal.signal(signal.SIGINT, interrupt)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", newline="")  # alike everywhere: Windows' code pages lack × and γ
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    try:
        app()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"stepmark: {error}. Finished runs are kept; run the command again once that is mended.", file=sys.stderr)
        sys.exit(1)
    except RuntimeError:  # what DuckDB makes of an interrupt
        if not interrupts:
            raise
        sys.exit(130)
