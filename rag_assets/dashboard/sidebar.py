"""The release and the models in use."""

import streamlit as st

from rag_assets.dashboard.markup import counted, escaped
from rag_runtime import Index


def sidebar(index: Index) -> None:
    release = index.manifest
    contents = release.contents
    documents = [f"{contents.indexed:,} indexed"]
    if contents.failed or contents.warned:
        documents.append(f"{contents.failed:,} not indexed, {contents.warned:,} with warnings: see rag status")
    facts = {
        "Release": [release.id, f"{release.created:%d %b %Y, %H:%M} UTC"],
        "Documents": documents,
        "Embedder": [contents.embedder.name],
        "Reranker": [contents.reranker.name if contents.reranker else "None"],
        "LLM": [index.settings.llm] if index.settings.llm else ["None", "Answers are quotes until RAG_LLM is set."],
        "Chunkers": [
            "\n".join(f"{name} · {counted(tables.chunks.rows, 'chunk')}" for name, tables in contents.chunkers.items())
        ],
    }
    rows = (
        f"<dt>{name}</dt>" + "".join(f"<dd>{escaped(line)}</dd>" for line in lines) for name, lines in facts.items()
    )
    st.html(f'<dl class="rag-facts">{"".join(rows)}</dl>')
