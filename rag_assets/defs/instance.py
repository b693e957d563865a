"""Finds and opens Dagster's run history. Nothing else is lost with it."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import dagster as dg
from filelock import FileLock
from platformdirs import user_state_path

from rag_assets.fingerprints import fingerprint
from rag_assets.sources.permissions import PRIVATE, private_folder
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

# Capturing a step's output starts two processes for it, and takes the terminal from the progress bars.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
_CLUSTER_EXTRA = 'the "cluster" extra. In a clone of the project, run: pip install ".[pipeline,cluster]"'


def dagster_home(store: Store) -> Path:
    """Returns DAGSTER_HOME if given; else ./dagster_home for ./data/store; else a user's folder for this store."""
    given, beside = os.environ.get("DAGSTER_HOME"), Path("dagster_home")
    if given:
        home = Path(given).expanduser()
    elif beside.is_dir() and str(store) == str(Path("data/store").resolve()):
        home = beside
    else:
        home = user_state_path("rag-assets") / "dagster" / fingerprint(str(store))
    try:
        home.mkdir(PRIVATE, parents=True, exist_ok=True)
        make_private(home)
        if not (home / "dagster.yaml").exists():
            (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\nnux:\n  enabled: false\n")
    except OSError as error:
        raise RagError(f"Dagster cannot keep its history in {home}: {error.strerror}. Set DAGSTER_HOME.") from error
    return home.resolve()


def make_private(home: Path) -> None:
    """Closes the folders that name documents to other users. The home itself may be one that they need."""
    for name in ("history", "storage", "schedules"):
        with suppress(OSError):  # it is another user's, or the disk is full and it is not there to be read
            private_folder(home / name)


def open_instance(store: Store, *, with_logs: bool = False) -> dg.DagsterInstance:
    home = dagster_home(store)
    overrides: dict[str, object] = {"telemetry": {"enabled": False}} | (
        {} if with_logs else {"compute_logs": _NO_CAPTURE}
    )
    with FileLock(home / ".opening.lock"), storage_faults():  # two processes cannot both create its tables
        instance = dg.DagsterInstance.local_temp(str(home), overrides)  # which, given a folder, is a lasting one
        instance.run_storage, instance.event_log_storage  # noqa: B018  (opens them)
    return instance


@contextmanager
def storage_faults() -> Iterator[None]:
    """Puts a fault of Dagster's database, or of its settings, into one line."""
    logging.getLogger().addFilter(_is_no_retry_notice)
    try:
        yield
    except Exception as error:
        if problem := _storage_problem(error):
            raise RagError(problem) from None
        raise


def _is_no_retry_notice(record: logging.LogRecord) -> bool:
    return not str(record.msg).startswith("Retrying failed database connection")


def _storage_problem(error: Exception) -> str | None:
    if "dagster_postgres" in str(error) and not find_spec("dagster_postgres"):
        return f"Postgres as Dagster's storage needs {_CLUSTER_EXTRA}"
    if unset := re.search(r'environment variable "(\w+)" which is not set', str(error)):
        return f"dagster.yaml needs the variable {unset[1]}. Export it; .env is not read for it."
    if type(error).__module__.startswith(("dagster_postgres", "sqlalchemy")) or "psycopg" in str(error):
        cause = getattr(error.__cause__, "orig", None) or getattr(error, "orig", None) or error
        shown = re.sub(r"\S*@", "", str(cause).partition("\n")[0])  # an @ in a password makes its end the host's start
        return (
            f"Dagster's database cannot be used ({shown}). Check that it runs, and that "
            "DAGSTER_POSTGRES_URL looks like postgresql+psycopg2://USER:PASSWORD@HOST:5432/DATABASE."
        )
    return None
