"""One ONNX model with its tokenizer, run one text a call on a thread a core.

Dynamic int8 scales by batch, so a batched result would depend on the other texts in the batch.
"""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import cache, cached_property
from itertools import pairwise
from math import ceil
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from rag_runtime.errors import RagError, StoreReadError
from rag_runtime.store.manifest import TOKENIZER, WEIGHTS, WEIGHTS_DATA, ModelCard
from rag_runtime.store.reader import REPAIR

Floats = NDArray[np.float32]
Device = Literal["cpu", "cuda"]
Item = TypeVar("Item")
Result = TypeVar("Result")

_NO_GPU = (
    "RAG_DEVICE is cuda, but onnxruntime finds no usable GPU. "
    "Install onnxruntime-gpu in place of onnxruntime on a machine with CUDA, or set RAG_DEVICE=cpu."
)
# Common words that a vocabulary holds whole if its model was trained on their language.
_ENGLISH_WORDS = "because through which without should government"
_OTHER_WORDS = "werden zwischen toujours parce porque siempre perché worden который"


class Session:
    def __init__(self, card: ModelCard, read: Callable[[ModelCard, str], bytes], device: Device = "cpu") -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.card = card
        weights, vocabulary = read(card, WEIGHTS), read(card, TOKENIZER)
        providers = execution_providers(device)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if card.has_data_file:
            self._data = read(card, WEIGHTS_DATA)  # onnxruntime may go on reading from it
            options.add_external_initializers_from_files_in_memory([WEIGHTS_DATA], [self._data], [len(self._data)])
        try:
            self.tokenizer = Tokenizer.from_buffer(vocabulary)
            # The fused kernel is four times slower on a CPU than the two that it replaces.
            self._model = onnxruntime.InferenceSession(
                weights, options, providers, disabled_optimizers=["SkipLayerNormFusion"]
            )
        except Exception as error:  # neither library has a base class for its errors
            raise StoreReadError(f"The model {card.name} does not load ({str(error)[:200]}). {REPAIR}") from error
        if providers[0] not in self._model.get_providers():  # onnxruntime would go on with the CPU
            raise RagError(_NO_GPU)
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # "[SEP]" in a document is text
        self._inputs = [node.name for node in self._model.get_inputs()]

    @cached_property
    def is_english_only(self) -> bool:
        return self._share_held_whole(_ENGLISH_WORDS) > 0.8 and self._share_held_whole(_OTHER_WORDS) < 0.2

    def _share_held_whole(self, words: str) -> float:
        lengths = [len(self.tokenizer.encode(f" {word}", add_special_tokens=False)) for word in words.split()]
        return lengths.count(1) / len(lengths)

    def run(self, encoding: Any) -> Floats:
        values = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
            "input_mask": encoding.attention_mask,  # BERT's original names, which some exports keep
            "segment_ids": encoding.type_ids,
        }
        feed = {name: np.array([values[name]], np.int64) for name in self._inputs}
        output: Floats = self._model.run(None, feed)[0][0]
        return output

    def fitted(self, text: str, encode: Callable[[str], Any]) -> list[Any]:
        """Encodings within the model's limit that together hold the whole text."""
        encoding = encode(text)
        if len(encoding) <= self.card.max_tokens or len(text) < 2:
            return [encoding]
        offsets = self.tokenizer.encode(text, add_special_tokens=False).offsets
        room = max(1, self.card.max_tokens - (len(encoding) - len(offsets)))
        step = ceil(len(offsets) / ceil(len(offsets) / room))
        cuts = sorted({start for start, _ in offsets[step::step]} - {0}) or [len(text) // 2]
        return [piece for span in pairwise([0, *cuts, len(text)]) for piece in self.fitted(text[slice(*span)], encode)]


def execution_providers(device: Device) -> list[str]:
    if device == "cpu":
        return ["CPUExecutionProvider"]
    import onnxruntime

    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        raise RagError(_NO_GPU)
    _preload_cuda()
    return ["CUDAExecutionProvider", "CPUExecutionProvider"]


@cache
def _preload_cuda() -> None:
    """Loads the CUDA and cuDNN libraries that pip installed, which the system's loader does not find."""
    import onnxruntime

    with redirect_stdout(sys.stderr):  # it prints, and standard output may be JSON or MCP
        onnxruntime.preload_dlls()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) < 2:
        return [function(item) for item in items]
    return list(_pool(os.getpid()).map(function, items))


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One a process, because threads do not survive a fork."""
    return ThreadPoolExecutor(core_count(), thread_name_prefix=f"rag-inference-{process_id}")
