"""The `polysim` command. Each command imports what it needs, so that --help is quick."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from polysim import __version__
from polysim.cli import (
    datasets,
    designing,
    gp_choosing,
    gp_fitting,
    instruments,
    learning,
    measuring,
    plotting,
    recipes,
    running,
    targeting,
)
from polysim.errors import PolysimError, on_command_line

_MASSES, _LEARNING = "Work with measured masses", "Learn properties"
_TASKS: dict[str, list[Callable[..., None]]] = {
    "Write a recipe": [recipes.examples, recipes.new, recipes.check, recipes.convert],
    "Run a recipe": [running.simulate, plotting.plot, running.fit, running.bench],
    "Make a data set": [datasets.generate, datasets.inspect, datasets.export],
    _MASSES: [measuring.sec, measuring.simulate_sec, targeting.ensemble, targeting.optimize],
    _LEARNING: [
        recipes.practice,
        learning.train,
        learning.predict,
        learning.evaluate,
        learning.tune,
        designing.design,
    ],
}


class _ByTask(TyperGroup):
    """Typer groups commands only in its rich help, which is slow and takes [search] for markup."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for task in _TASKS:
            own = [c for c in self.commands.values() if vars(c)["rich_help_panel"] == task]
            with formatter.section(task):
                formatter.write_dl([(f"{c.name:<12}", c.get_short_help_str(200)) for c in own])


app = typer.Typer(
    cls=_ByTask,
    help="From a polymerization recipe to millions of polymer graphs, and to their properties.\n\n"
    "Example: polysim generate living --graphs 1e6 --out demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for task, commands in _TASKS.items():
    for command in commands:
        app.command(rich_help_panel=task)(command)

instrument = typer.Typer(
    help="What SEC or MALDI would show of a recipe or a data set, over a measured file.\n\n"
    "Example: polysim instrument sec free_radical --measured run.txt --plot both.png",
    no_args_is_help=True,
    rich_markup_mode=None,
)
instrument.command()(instruments.sec)
instrument.command()(instruments.maldi)
app.add_typer(instrument, name="instrument", rich_help_panel=_MASSES)

gp = typer.Typer(
    help="Gaussian processes with categorical inputs, to rank polymers and choose the next.\n\n"
    "Example: polysim gp fit panel.csv --target binding --out gp-model",
    no_args_is_help=True,
    rich_markup_mode=None,
)
for gp_command in (
    gp_fitting.fit,
    gp_fitting.predict,
    gp_fitting.evaluate,
    gp_choosing.rank,
    gp_choosing.suggest,
    gp_fitting.proteins,
    gp_fitting.study,
):
    gp.command()(gp_command)
app.add_typer(gp, name="gp", rich_help_panel=_LEARNING)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"polysim {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    context.with_resource(on_command_line())
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"


def main() -> None:
    """Runs the command line, and turns bad input into a message with no traceback."""
    # Imports make many objects and little garbage. Searching them for it, as they come and again
    # at exit, would take a fifth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # With standard error closed, print would send progress and errors to standard output.
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # On Windows, the * of a SMILES would be taken for file names.
        app(prog_name="polysim", windows_expand_args=False)
    except (PolysimError, ModuleNotFoundError) as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(
            f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}"
        )
    except MemoryError:
        sys.exit("error: out of memory; ask for fewer graphs, a smaller reactor or fewer rows")
