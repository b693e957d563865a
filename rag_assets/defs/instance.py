"""Where Dagster keeps its run history. Nothing else is lost with it."""

import os
from pathlib import Path

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from filelock import FileLock
from platformdirs import user_state_path

from rag_assets.indexing.fingerprints import fingerprint
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

# Capturing a step's output starts two processes for it, and takes the terminal from the progress bars.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def dagster_home(store: Store) -> Path:
    """DAGSTER_HOME if given; else ./dagster_home for ./data/store; else a folder of the user's for this store."""
    given, beside = os.environ.get("DAGSTER_HOME"), Path("dagster_home")
    if given:
        home = Path(given).expanduser()
    elif beside.is_dir() and str(store) == str(Path("data/store").resolve()):
        home = beside
    else:
        home = user_state_path("rag-assets") / "dagster" / fingerprint(str(store))
    try:
        home.mkdir(parents=True, exist_ok=True)
        if not (home / "dagster.yaml").exists():
            (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    except OSError as error:
        raise RagError(f"Dagster cannot keep its history in {home}: {error.strerror}. Set DAGSTER_HOME.") from error
    return home.resolve()


def open_instance(store: Store) -> dg.DagsterInstance:
    home = dagster_home(store)
    overrides = {"telemetry": {"enabled": False}, "compute_logs": _NO_CAPTURE}
    with FileLock(home / ".opening.lock"):  # two processes cannot both create its tables
        instance = dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(home), overrides=overrides))
        instance.run_storage, instance.event_log_storage  # noqa: B018  (opens them)
    return instance
