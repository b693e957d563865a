"""Logs one MLflow run for each cell. Only settings and figures are sent."""

import os
import time

from rag_assets.evaluation.report.report import Report
from rag_assets.fingerprints import fingerprint
from rag_runtime.errors import RagError

EXPERIMENT = "rag-assets"


def track(report: Report, uri: str) -> int:
    """Returns how many runs it added. A cell whose figures are there already adds none."""
    try:
        from mlflow import MlflowClient
        from mlflow.entities import Metric, Param
    except ImportError:
        raise RagError('MLFLOW_TRACKING_URI is set, which needs the "mlflow" extra: pip install ".[mlflow]"') from None
    added = 0
    try:
        client = MlflowClient(uri)
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", EXPERIMENT)
        known = client.get_experiment_by_name(name)
        experiment = known.experiment_id if known else client.create_experiment(name)
        for cell in report.cells:
            settings = report.release.contents.settings | cell.strategy._asdict() | {"questions": len(cell.questions)}
            figures = {
                metric.replace("@", "_at_") + suffix: value  # MLflow allows no "@" in a name
                for metric, one in cell.metrics.items()
                for suffix, value in {"": one.mean, "_low": one.low, "_high": one.high, "_failed": one.failed}.items()
                if value is not None
            }
            key = fingerprint(settings, figures)
            if not client.search_runs([experiment], f"tags.fingerprint = '{key}' and attributes.status = 'FINISHED'"):
                run = client.create_run(experiment, tags={"fingerprint": key}, run_name=str(cell.strategy)).info.run_id
                metrics = [Metric(label, value, int(time.time() * 1000), 0) for label, value in figures.items()]
                client.log_batch(run, metrics, [Param(label, str(value)) for label, value in settings.items()])
                client.set_terminated(run)
                added += 1
    except Exception as error:  # from whichever database or HTTP client the address selects
        # Its message is left out, because it may repeat the address with its password.
        raise RagError(
            f"The report was written, but MLflow failed ({type(error).__name__}). Check MLFLOW_TRACKING_URI."
        ) from None
    return added
