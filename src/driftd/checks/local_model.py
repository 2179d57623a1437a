"""Sentence embeddings from an ONNX model on this machine. This runs in a worker process."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from driftd.answers import FaultError, FaultKind

PACKAGES = ("huggingface_hub", "onnxruntime", "tokenizers")
MAX_TOKENS = 512


def embed_locally(name: str, texts: Sequence[str]) -> list[list[float]]:
    try:
        model = _load(name)
        return [model.embed(text) for text in texts]
    except Exception as error:  # the hub, the tokenizer and the runtime share no base class
        raise FaultError(FaultKind.JUDGE, f"the local model {name} failed: {error}") from None


class _Model:
    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        # The optional files come first: if the hub is out of reach for them, it is for the weights too.
        pooling = _settings(name, "1_Pooling/config.json")
        most = _settings(name, "sentence_bert_config.json").get("max_seq_length", MAX_TOKENS)
        tokenizer = _file(name, "tokenizer.json")
        weights = tokenizer and _file(name, "onnx/model.onnx", "model.onnx")
        if not weights:
            raise ValueError("it needs tokenizer.json, and onnx/model.onnx or model.onnx")
        self.first_token_only = bool(pooling.get("pooling_mode_cls_token"))
        splitter = Tokenizer.from_file(str(tokenizer))
        splitter.padding = None
        splitter.truncation = Truncation(max_length=most)
        self.tokenizer = splitter.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # leave the other cores to the daemon
        self.session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])

    def embed(self, text: str) -> list[float]:
        """One text at a time: without padding, a vector never depends on what was embedded beside it."""
        import numpy as np

        ids = np.array([self.tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self.session.run(None, {given.name: inputs[given.name] for given in self.session.get_inputs()})[0][0]
        if output.ndim == 2:  # one vector per token
            output = output[0] if self.first_token_only else output.mean(axis=0)
        vector: list[float] = output.tolist()
        return vector


_load = lru_cache(maxsize=2)(_Model)


def _settings(name: str, path: str) -> dict[str, Any]:
    try:
        file = _file(name, path)
    except FileNotFoundError:  # a mirror, or offline mode, cannot say that a file does not exist
        return {}
    return json.loads(file.read_bytes()) if file else {}


def _file(name: str, *paths: str) -> Path | None:
    """The first of these files that the model has."""
    if Path(name).is_dir():
        return next((Path(name, path) for path in paths if Path(name, path).is_file()), None)
    if name.startswith(("/", ".", "~")):
        raise ValueError("there is no such folder")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    for path in paths:
        # What was fetched once is kept: an update on the hub must not move the scores.
        cached = try_to_load_from_cache(name, path)
        if isinstance(cached, str):
            return Path(cached)
        if cached is None:
            try:
                return Path(hf_hub_download(name, path))
            except LocalEntryNotFoundError:  # the hub is out of reach, so the file may well exist
                raise
            except EntryNotFoundError:
                continue
    return None
