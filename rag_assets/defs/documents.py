"""Observes the documents folder, so that the UI shows what is stale after an edit."""

import warnings

import dagster as dg

from rag_assets.releases.plan import Request, RunPlan, plan
from rag_assets.sources.combined import list_sources

DATA_VERSION = "dagster/data_version"
warnings.filterwarnings("ignore", category=dg.BetaWarning)  # users can do nothing about it


@dg.observable_source_asset(group_name="indexing")
def documents() -> dg.ObserveResult:
    """The sources that are indexed. Their version changes when any file or rule in them does."""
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
    settings = build.settings
    listed = list_sources(
        settings.locations, str(build.store), follow_links=settings.follow_links, may_be_away=settings.named_sources
    )
    return listed.signature(), {"folder": ", ".join(settings.sources) or settings.docs, "files": len(listed.files)}
