"""`rag documents`."""

from dataclasses import asdict

from rich.text import Text

from rag_assets.browsing.inventory import inventory, matching, tally
from rag_assets.cli.options import JsonOption, ReaderOption, StoreOption, open_index
from rag_assets.cli.output import plain, show_json, show_lines
from rag_assets.cli.querying import Conditions
from rag_assets.conditions import parse_conditions
from rag_runtime.file_names import printable

_STYLES = {"indexed": "green", "warned": "yellow", "failed": "red"}


def documents(
    where: Conditions = None, store: StoreOption = None, reader: ReaderOption = None, as_json: JsonOption = False
) -> None:
    """List what is indexed, warned about and failed, with the reasons. Try --where state=failed."""
    files = matching(inventory(open_index(store, reader)), parse_conditions(where))
    if as_json:
        return show_json(list(map(asdict, files)))
    lines = []
    for file in files:
        lines.append(Text.assemble((f"{file.state:9}", _STYLES[file.state]), plain(printable(file.document))))
        lines += [plain(f"{'':11}{printable(reason)}", "dim") for reason in file.reasons]
    show_lines([*lines, plain(f"{tally(files)}.", "bold")])
