"""Follows the documents folder from a terminal, by the sensor's rules and without Dagster's daemon."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from rag_assets.releases.changes import pending
from rag_assets.releases.plan import Request, plan
from rag_assets.releases.settling import Settling
from rag_assets.writing.locks.holding import is_held
from rag_runtime.errors import RagError

POLL_SECONDS = 1
SETTLE_SECONDS = 2
IDLE_TO_BUSY = 10  # so that listing a large folder takes at most a tenth of a core


def watch(request: Request, update: Callable[[Request], object], report: Callable[[str], None]) -> NoReturn:
    """Calls `update` after each change. A fault is reported once, and the watch goes on."""
    # Consent to a rebuild or to a great loss was given for the first run only.
    request = replace(request, rebuild=False, replace=False, force=False, remove=None, unattended=True)
    settling, last_fault, pause = Settling(), "", 0.0
    while True:
        time.sleep(max(POLL_SECONDS, pause))
        try:
            started, build = time.monotonic(), plan(request)
            if is_held(build.store):
                continue
            work = pending(build)
            pause = IDLE_TO_BUSY * (time.monotonic() - started)
            settle = build.run.sensor_settle if "sensor_settle" in build.run.model_fields_set else SETTLE_SECONDS
            if work is None:
                settling, last_fault = Settling(), ""
            elif settling.next_step(work.signature, time.time(), settle) == "run":
                update(request)
                last_fault = ""
        except RagError as error:
            if str(error) != last_fault:
                report(last_fault := str(error))
