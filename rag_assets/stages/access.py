"""Settles who may read the documents that a run has listed."""

import pyarrow as pa

from rag_assets import progress
from rag_assets.sources.access_rules import matches_any
from rag_assets.stages.document_rows import KEPT
from rag_assets.writing.writer import Writer
from rag_runtime.file_names import printable
from rag_runtime.store.access import as_exception, requirements
from rag_runtime.store.manifest import Access


def settle_access(writer: Writer, access: Access, rows: pa.Table) -> None:
    """Puts the rules into the writer's notes. `rows` has each file's `document` and `warnings`.

    The last indexed version of a file that cannot be read may hold what was cut before the file was opened to
    others. So its readers must pass the earlier rules too.
    """
    earlier = [one for one in (writer.state.access, writer.served and writer.served.contents.access) if one]
    exceptions = dict(access.exceptions)
    for row in rows.select(["document", "warnings"]).to_pylist() if earlier else ():
        if any(warning.endswith(KEPT) for warning in row["warnings"]):
            now, *before = (requirements(one, row["document"]) for one in (access, *earlier))
            if (needed := now.union(*before)) != now:
                exceptions[row["document"]] = as_exception(needed)
    _tell_of_changes(earlier[0] if earlier else Access(), access, rows["document"].to_pylist())
    writer.state.access = Access(rules=access.rules, exceptions=exceptions)


def _tell_of_changes(before: Access, after: Access, documents: list[str]) -> None:
    for source in sorted(before.rules.keys() | after.rules.keys()):
        if before.rules.get(source) == after.rules.get(source):
            continue
        prefix, file = f"{source}/".lstrip("/"), printable(f"{source}/.ragaccess".lstrip("/"))
        paths = [document.removeprefix(prefix) for document in documents if document.startswith(prefix)]
        if source in after.rules:
            progress.note(f"{file} has new rules. Check them with `rag documents --as NAME`.")
        elif paths and (source or not after.rules):  # else the source has only been removed or named
            progress.note(f"{file} is gone, so its documents are now open to everyone.")
        for rule in after.rules.get(source, ()):
            if not matches_any(rule.pattern, paths):
                progress.note(f"In {file}, {printable(rule.pattern)} matches no file.")
