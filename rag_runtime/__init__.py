"""Searches and answers from a store."""

import os

# These libraries read their switches when they are first imported.
for _name, _value in {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LITELLM_MODE": "PRODUCTION",
    "RAGAS_DO_NOT_TRACK": "true",
}.items():
    os.environ.setdefault(_name, _value)
