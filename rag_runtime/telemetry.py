"""Stops the libraries from calling home. They read these switches when they are first imported."""

import os

for _name, _value in {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DAGSTER_DISABLE_TELEMETRY": "1",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_MODE": "PRODUCTION",
    "LANCEDB_LOG": "error",  # its warnings are advice to programmers, with links that carry tracking codes
    "RAGAS_DO_NOT_TRACK": "true",
}.items():
    os.environ.setdefault(_name, _value)
