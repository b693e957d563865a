"""Names the optional part of the package that a feature needs."""

from importlib.util import find_spec

from rag_runtime.errors import RagError

_SIGNS = {
    "pipeline": "dagster",
    "serve": "fastapi",
    "dashboard": "streamlit",
    "cluster": "celery",
    "llm": "litellm",
    "judge": "ragas",
    "convert": "sentence_transformers",
}


def require_extra(extra: str, subject: str = "This command") -> None:
    if find_spec(_SIGNS[extra]) is None:
        raise RagError(f'{subject} needs the "{extra}" extra. In a clone of the project, run: pip install ".[{extra}]"')
