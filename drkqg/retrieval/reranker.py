"""Scores how well a passage answers a query, with a small cross-encoder in int8."""

import json
import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from drkqg.dialogue import Passage
from drkqg.downloads import downloading
from drkqg.retrieval.bert_graph import bert_graph

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MAX_TOKENS = 256


class Reranker:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(_download("tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        config = json.loads(Path(_download("config.json")).read_bytes())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Passages run side by side instead, so no thread spins while it waits.
        graph = bert_graph(load_file(_download("model.safetensors")), config)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), thread_name_prefix="rerank")

    def score(self, query: str, passages: Sequence[Passage]) -> list[float]:
        """A logit for each passage: from about -11 for an unrelated one to 11 for a clear answer."""
        return list(self._threads.map(lambda passage: self._score(query, as_text(passage)), passages))

    def _score(self, query: str, text: str) -> float:
        pair = self._tokenizer.encode(query, text)
        inputs = {"tokens": pair.ids, "positions": range(len(pair)), "segments": pair.type_ids}
        return self._session.run(None, {name: np.array([row], np.int64) for name, row in inputs.items()})[0].item()


def as_text(passage: Passage) -> str:
    """The passage after its title and heading, which say who "he" is."""
    return ". ".join(filter(None, (passage.title, passage.location, passage.text)))


@cache
def load_reranker() -> Reranker:
    return Reranker()


def _download(filename: str) -> str:
    if isinstance(cached := try_to_load_from_cache(RERANKER, filename), str):
        return cached
    with downloading(RERANKER):
        logging.getLogger(__name__).info("Downloading %s of %s. This happens once.", filename, RERANKER)
        return hf_hub_download(RERANKER, filename)
