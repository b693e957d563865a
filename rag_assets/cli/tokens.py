"""`rag tokens create`, `list` and `revoke`."""

from typing import Annotated

import typer
from rich.table import Table

from rag_assets.cli.options import JsonOption, StoreOption
from rag_assets.cli.output import plain, show, show_json, tell
from rag_runtime import Settings
from rag_runtime.file_names import printable
from rag_runtime.server.identity.tokens import Tokens
from rag_runtime.store.reader import Store

app = typer.Typer(help="Make, list and revoke the tokens by which callers are known.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The person or program, as .ragaccess would name them.")],
    group: Annotated[list[str] | None, typer.Option(help="A group that they are in. Repeat it for more.")] = None,
    reads_all: Annotated[bool, typer.Option("--all", help="Let them read everything, and the reports.")] = False,
    days: Annotated[
        float | None, typer.Option(min=0, max=36_500, help="How long it lasts. Default: until revoked.")
    ] = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a new token. It cannot be shown again."""
    groups = [one.strip() for names in group or () for one in names.split(",")]
    secret, token = _tokens(store).create(name, groups, reads_all=reads_all, days=days)
    if as_json:
        return show_json({"token": secret, **token.model_dump(mode="json")})
    tell(f"This is the token of {printable(name)}, with the id {token.id}. Keep it now: only its hash is stored.")
    print(secret)


@app.command("list")
def list_tokens(store: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show each token's id, name and groups."""
    tokens = _tokens(store).all()
    if as_json:
        return show_json([token.model_dump(mode="json") for token in tokens])
    table = Table("Id", "Name", "Groups", "Created", "Expires", box=None, pad_edge=False)
    for token in tokens:
        groups = "(reads all)" if token.reads_all else ", ".join(token.groups)
        dates = (f"{when:%Y-%m-%d}" if when else "never" for when in (token.created, token.expires))
        table.add_row(token.id, plain(printable(token.name)), plain(printable(groups)), *dates)
    show(table if tokens else "There are no tokens. `rag tokens create NAME` makes one.")


@app.command()
def revoke(
    name: Annotated[str, typer.Argument(help="A token's id, or a name for all of its tokens.")],
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """End a token at once, on servers that are running too."""
    revoked = _tokens(store).revoke(name)
    if as_json:
        return show_json([token.model_dump(mode="json") for token in revoked])
    show(f"Revoked: {', '.join(f'{token.id} ({printable(token.name)})' for token in revoked)}.")


def _tokens(store: str | None) -> Tokens:
    return Tokens(Store(Settings.load(store=store).store))
