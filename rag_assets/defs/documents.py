"""Observes the documents folder, so that the UI shows what is stale after an edit."""

import warnings
from pathlib import Path

import dagster as dg

from rag_assets.releases.plan import Request, RunPlan, plan
from rag_assets.sources.folder import list_folder

DATA_VERSION = "dagster/data_version"
warnings.filterwarnings("ignore", category=dg.BetaWarning)  # users can do nothing about it


@dg.observable_source_asset(group_name="indexing")
def documents() -> dg.ObserveResult:
    """The folder that is indexed. Its version changes when any file in it does."""
    version, shown = _observed(plan(Request()))
    return dg.ObserveResult(data_version=dg.DataVersion(version), metadata=shown)


def new_observation(instance: dg.DagsterInstance, build: RunPlan) -> dg.AssetObservation | None:
    """Returns an observation if the folder has changed since the last one."""
    version, shown = _observed(build)
    for record in instance.fetch_observations(documents.key, 1).records:
        if record.asset_observation and record.asset_observation.tags.get(DATA_VERSION) == version:
            return None
    return dg.AssetObservation(documents.key, metadata=shown, tags={DATA_VERSION: version})


def _observed(build: RunPlan) -> tuple[str, dict[str, str | int]]:
    folder = list_folder(Path(build.settings.docs), store=build.store.folder, follow_links=build.settings.follow_links)
    return folder.signature(), {"folder": str(folder.root), "files": len(folder.files)}
