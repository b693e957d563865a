"""Assembles the commands. Those that need an extra import it when they run."""

import gc
import io
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from rag_assets.cli import chat, dashboard, documents, evaluating, indexing, querying, releases, serving, tokens
from rag_assets.cli.output import tell
from rag_runtime import RagError

app = typer.Typer(
    help="Cited answers from a folder of documents.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which may hold keys
)
for _command in (
    indexing.index,
    querying.search,
    querying.ask,
    chat.chat,
    documents.documents,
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
app.add_typer(tokens.app, name="tokens")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"rag {version('rag-assets')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Holds the options that come before any command."""


def run() -> None:
    # Loading the libraries makes millions of lasting objects. Searching them for garbage slows start and exit.
    gc.freeze()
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
