"""Joins a store's sources into one listing, with their rules."""

from collections.abc import Collection
from pathlib import Path

from rag_assets.parsing.formats import format_of
from rag_assets.sources.access_rules import read_rules
from rag_assets.sources.contract import Listed, UnreachableError, open_source
from rag_assets.sources.naming import Locations
from rag_assets.sources.selection import ACCESS_FILE, FileSelection, rule_file
from rag_runtime.store.access import as_exception, requirements
from rag_runtime.store.manifest import Access, Rule


def list_sources(
    locations: Locations,
    store: str,
    *,
    follow_links: bool,
    may_be_away: Collection[str] = (),
    last: Access | None = None,
) -> Listed:
    """Lists every source, with its name before its paths.

    One that `may_be_away` and cannot be reached is listed as inaccessible, and keeps its `last` rules.
    """
    last, whole, rules = last or Access(), Listed(), dict[str, list[Rule]]()
    for name, location in locations.items():
        prefix = f"{name}/" if name else ""
        try:
            own, own_rules = _listed(name, location, store, follow_links)
            if name in may_be_away and own_rules is None and has_no_document(own):  # rules show that it is mounted
                raise UnreachableError(f"The source {location} is empty of documents. If they should go, use --remove.")
        except UnreachableError as error:
            if name not in may_be_away:
                raise
            own, own_rules = Listed(inaccessible={"": str(error)}), last.rules.get(name)
        for part in ("files", "skipped", "inaccessible", "links"):
            getattr(whole, part).update({prefix + path: value for path, value in getattr(own, part).items()})
        whole.barriers |= own.barriers
        rules |= {} if own_rules is None else {name: own_rules}
    whole.access = Access(rules=rules, exceptions=_of_links(whole.links, locations, Access(rules=rules)))
    return whole


def has_no_document(listed: Listed) -> bool:
    """An unmounted drive's folder may still hold a stray file."""
    return not (listed.inaccessible or any(map(format_of, [*listed.files, *listed.skipped])))


def _listed(name: str, location: str, store: str, follow_links: bool) -> tuple[Listed, list[Rule] | None]:
    source = open_source(location)
    before = rule_file(source, location, ACCESS_FILE)
    listed = source.listed(FileSelection(source, location, store, follow_links=follow_links))
    # Saving a file often removes it for an instant, and a drive may be mounted in between.
    text = rule_file(source, location, ACCESS_FILE) if before is None else before
    return listed, None if text is None else read_rules(
        text, f"{location}/{ACCESS_FILE}", [*listed.files, *listed.skipped], name
    )


def _of_links(links: dict[str, Path], locations: Locations, access: Access) -> dict[str, list[tuple[str, ...]]]:
    """Makes a link as closed as the file that it leads to."""
    exceptions: dict[str, list[tuple[str, ...]]] = {}
    for link, target in links.items() if access else ():
        for name, location in locations.items():
            if target.is_relative_to(location):
                own, far = (
                    requirements(access, link),
                    requirements(access, (name / target.relative_to(location)).as_posix()),
                )
                exceptions |= {link: as_exception(own | far)} if far - own else {}
    return exceptions
