"""Assembles the commands. Those that need an extra import it when they run."""

import gc
import io
import sys

import typer

from rag_assets.cli import dashboard, evaluating, indexing, querying, releases, serving
from rag_assets.cli.output import tell
from rag_runtime import RagError

app = typer.Typer(
    help="Cited answers from a folder of documents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold keys
)
for _command in (
    indexing.index,
    querying.search,
    querying.ask,
    evaluating.evaluate,
    releases.status,
    releases.rollback,
    releases.prune,
    indexing.ui,
    serving.worker,
    serving.serve,
    serving.mcp,
    dashboard.dashboard,
):
    app.command()(_command)
_questions = typer.Typer(help="Make question sets.", no_args_is_help=True)
_questions.command()(evaluating.generate)
app.add_typer(_questions, name="questions")


def run() -> None:
    # Loading the libraries makes millions of lasting objects. Searching them for garbage slows start and exit.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may not have every character of a document
    try:
        app()
    except RagError as error:
        tell(f"Error: {error}", "red")
        sys.exit(1)
    finally:
        gc.freeze()
