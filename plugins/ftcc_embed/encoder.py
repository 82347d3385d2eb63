"""Runs a pretrained ONNX encoder: a text in, a unit vector out."""

import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from ftcc_core import TYPOGRAPHY, FtccError, Options, OutsideFile, progress_task
from ftcc_embed.files import path_of

# Far more than a token has, so cutting a huge text first changes nothing but the time.
CHARACTERS_A_TOKEN = 16
MOST_WORDS = 30_000
PLAIN = str.maketrans(dict(TYPOGRAPHY))
INPUT_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


def open_encoder(options: Options, files: Sequence[OutsideFile]) -> "Encoder":
    return _opened(options["model"], tuple(files), options["pooling"], options["tokens"])


class Encoder:
    """Threads may share it. Texts go through it one at a time: an 8-bit graph picks its scales from the whole batch."""

    def __init__(self, model: str, files: tuple[OutsideFile, ...], pooling: str, tokens: int) -> None:
        graph, tokenizer = (path_of(model, file) for file in files)
        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = 1, 4
        try:
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
            # From bytes, so that the graph cannot draw on other files than the one whose hash is recorded.
            self._session = onnxruntime.InferenceSession(graph.read_bytes(), settings, ["CPUExecutionProvider"])
            self._inputs = {given.name: INPUT_TYPES[given.type] for given in self._session.get_inputs()}
            self._output = [self._session.get_outputs()[0].name]
            self._pooling, self._truncation = pooling, Truncation(tokens)
            self.width = len(self._run(self._token_ids("a")))
        except Exception as error:
            raise FtccError(f"Cannot use {model} as a sentence encoder: {error}") from error
        # A vector lasts as long as the scratch of some fit holds it. So all the models of one fit share the work.
        self._kept: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()

    def _token_ids(self, text: str) -> list[int]:
        text = text.strip()[: CHARACTERS_A_TOKEN * self._truncation.max_length].replace("\r\n", "\n")
        if not text.isascii():
            text = unicodedata.normalize("NFC", text.translate(PLAIN)).encode("utf-8", "replace").decode()
        return self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids

    def _run(self, token_ids: list[int]) -> np.ndarray:
        ids = np.array([token_ids])
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        feed = {name: known[name].astype(kind, copy=False) for name, kind in self._inputs.items()}
        vector = self._session.run(self._output, feed)[0][0]
        if vector.ndim == 2:  # Else the graph pools by itself.
            vector = vector.mean(axis=0) if self._pooling == "mean" else vector[0]
        return (vector / (np.sqrt((vector**2).sum()) or 1)).astype(np.float32)

    def _vector(self, text: str) -> np.ndarray:
        if (kept := self._kept.get(text)) is not None:
            return kept
        ids = self._token_ids(text)
        try:
            return self._run(ids) if ids else np.zeros(self.width, np.float32)
        except Exception as error:
            raise FtccError(f"The encoder failed on {len(ids)} tokens. Try a lower `tokens`. {error}") from error

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        found = {text: self._vector(text) for text in dict.fromkeys(texts)}
        return np.array([found[text] for text in texts], np.float32).reshape(len(texts), self.width)

    def encode_and_keep(self, texts: Sequence[str], scratch: dict[str, Any], n_jobs: int) -> np.ndarray:
        """No text is encoded again while `scratch` lives."""
        held = scratch.setdefault("vectors", {})
        held.update({text: kept for text in texts if (kept := self._kept.get(text)) is not None})
        if new := [text for text in dict.fromkeys(texts) if text not in held]:
            with progress_task("Encoding texts", len(new)) as advance, ThreadPoolExecutor(n_jobs) as pool:
                for text, vector in zip(new, pool.map(self._vector, new), strict=True):
                    held[text] = self._kept[text] = vector
                    advance(1)
        return self.encode(texts)

    def words(self) -> list[str]:
        """The first tokens of the vocabulary that are whole words, which are its commonest."""
        words: dict[str, None] = {}
        for number in range(self._tokenizer.get_vocab_size()):
            word = self._tokenizer.decode([number]).strip()
            if len(word) > 1 and word.isalpha() and self._tokenizer.encode(word, **BARE).ids == [number]:
                words[word] = None
                if len(words) == MOST_WORDS:
                    break
        return list(words)


BARE: dict[str, Any] = {"add_special_tokens": False, "padding": None, "truncation": None}
_opened = lru_cache(4)(Encoder)
