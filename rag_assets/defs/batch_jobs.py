"""The jobs that run on the workers: a step for each batch. A step is told only where its batch is."""

import logging
import traceback
from functools import cache

import dagster as dg

from rag_assets.batches.encode_batches import encode_batch
from rag_assets.batches.parse_batches import BatchParser
from rag_assets.batches.staging import work_on
from rag_assets.defs.batch_executor import batch_executor
from rag_runtime.errors import RagError
from rag_runtime.store.reader import Store

parser = BatchParser()
worker_log = logging.getLogger("rag_assets.worker")


class StagedBatch(dg.Config):
    store: str
    stage: str
    name: str


# The pauses outlast a restart of the store's server.
@dg.op(out=dg.Out(dg.Nothing), retry_policy=dg.RetryPolicy(max_retries=3, delay=2, backoff=dg.Backoff.EXPONENTIAL))
def batch(context: dg.OpExecutionContext, config: StagedBatch) -> None:
    """Reads a batch from the store and writes its result beside it. It commits nothing."""
    label = f"{config.stage} batch {config.name[:8]}"
    worker_log.info("Took %s.", label)
    try:
        rows = work_on(Store(config.store), config.name, parser if config.stage == "parse" else encode_batch)
    except RagError as error:
        fault = str(error)
    except OSError as error:
        fault = f"A file could not be read or written: {error.strerror}. Check the worker's disk, and the store's."
    except Exception as error:
        # The error's own message is left out, because it may quote a document.
        fault = f"An unexpected {type(error).__name__}, at:\n{''.join(traceback.format_tb(error.__traceback__))}"
    else:
        outcome = f"Finished {label}: {rows:,} {'files' if config.stage == 'parse' else 'texts'}."
        worker_log.info(outcome)
        context.log.info(outcome)
        return
    worker_log.error("Failed %s. %s", label, fault)
    raise RagError(fault)


@cache
def batches_job(stage: str, steps: int) -> dg.JobDefinition:
    """Steps that are known at the start, unlike dynamic ones, need no first step to wait its turn and list them."""

    @dg.job(name=f"{stage}_batches", executor_def=batch_executor, description="One wave of batches, on the workers.")
    def wave() -> None:
        for number in range(steps):
            batch.alias(step_name(number))()

    return wave


def step_name(number: int) -> str:
    return f"batch_{number + 1}"
