"""Builds a store from a folder of documents."""

import rag_runtime.telemetry  # noqa: F401  (switches the libraries' telemetry off before any of them loads)
