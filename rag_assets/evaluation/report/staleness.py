"""Tells whether a report was measured on what is served now, and keeps its files saying so."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from rag_assets.evaluation.report.files import DATA, PAGE, copy_report, has_own_report
from rag_assets.fingerprints import fingerprint
from rag_runtime import Settings
from rag_runtime.answering.decision.threshold import answer_threshold, threshold
from rag_runtime.store.manifest import Contents
from rag_runtime.store.reader import Store

_NOTICE = re.compile(r'(<p id="stale" role="alert">)[^<]*')
# These change no cell's figures, or are named apart.
_LEFT_OUT = (
    "docs",
    "sources",
    "chunker",
    "chunkers",
    "retriever",
    "share_with",
    "verifier",
    "embedder",
    "reranker",
    "splade",
)
_ASKING = {"llm", "prompt", "context_chars", "passages", "candidates", "rrf_k", "fusion_weight", "sparse_side"}


def basis(contents: Contents, settings: Settings) -> dict[str, Any]:
    """Returns all that a report's figures rest on, by names that a reader knows."""
    own = {name: value for name, value in contents.settings.items() if name not in _LEFT_OUT}
    models = {role: card.fingerprint for role, card in contents.models().items() if role != "verifier"}
    thresholds = threshold(settings, contents), answer_threshold(settings, contents)
    values = own | models | settings.model_dump(include=_ASKING) | {"thresholds": thresholds}
    return {"documents": contents.snapshot} | {name: fingerprint(value) for name, value in values.items()}


def staleness(report: dict[str, Any], served: Contents | None) -> str:
    """Says how a report, as JSON, differs from what is served. Returns "" if it does not."""
    if served is None:
        return ""
    if "basis" not in report:
        return "This report does not say what it was measured on. Run `rag evaluate` again."
    then, now = report["basis"], basis(served, Settings.load())
    changed = sorted(name for name in then | now if then.get(name) != now.get(name))
    if report["served"] not in (None, {"chunker": served.chunker, "retriever": served.retriever}):
        changed.append("the default chunker or retriever")
    settings = ", ".join(name for name in changed if name != "documents")
    others = ["other documents"] * ("documents" in changed) + [f"other settings ({settings})"] * bool(settings)
    if not others:
        return ""
    remedy = "`rag index` serves what the folder holds, and `rag evaluate` measures again."
    return f"This report was measured on {' and '.join(others)} than those served now. {remedy}"


def restate_staleness(store: Store) -> None:
    """Rewrites the notice in the report's files, once another release is served."""
    if not has_own_report(store.files):
        return
    with suppress(ValueError, KeyError):  # a damaged report shows no figures either
        report, served = json.loads(store.files.read(DATA) or b""), store.served()
        notice = staleness(report, served.contents if served else None)
        if notice != report.get("stale"):
            page = (store.files.read(PAGE) or b"").decode()
            page = page if _NOTICE.search(page) else page.replace("</h1>", '</h1><p id="stale" role="alert"></p>', 1)
            store.files.write(PAGE, _NOTICE.sub(lambda found: found[1] + html.escape(notice), page, 1).encode())
            store.files.write(DATA, json.dumps(report | {"stale": notice}).encode())
            copy_report(store)
