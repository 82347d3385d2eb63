"""Runs a pretrained ONNX encoder: a text in, a unit vector out."""

import os
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

# Else onnxruntime makes a device identifier and reports to Microsoft, before `disable_telemetry_events` can be called.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from ftcc_core import TYPOGRAPHY, FtccError, OptionError, Options, OutsideFile, progress_task
from ftcc_embed.files import path_of

# Far more than a token has, so cutting a huge text first changes nothing but the time.
CHARACTERS_A_TOKEN = 16
MOST_WORDS = 30_000
BATCH_TOKENS, CHUNK_TEXTS = 256, 128
PLAIN = str.maketrans(dict(TYPOGRAPHY))
INPUT_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


def open_encoder(options: Options, files: Sequence[OutsideFile]) -> Encoder:
    return _opened(options["model"], tuple(files), options["pooling"], options["tokens"])


class Encoder:
    """Threads may share it."""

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
            self.width = self._run([self._token_ids("a")]).shape[1]
            self._batch_tokens = BATCH_TOKENS if self._takes_batches() else 0
        except Exception as error:
            raise FtccError(f"Cannot use {model} as a sentence encoder: {error}") from error
        # A vector lasts as long as the scratch of some fit holds it. So all the models of one fit share the work.
        self._kept: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()
        self._takes_longest = False

    def check_longest(self) -> None:
        """Only a run tells how many tokens a graph takes. That is slow, so it is left to training."""
        if not self._takes_longest:
            tokens = self._truncation.max_length
            try:
                self._run([self._token_ids("a " * tokens)])
            except Exception as error:
                message = f"The encoder cannot read {tokens} tokens. Give a lower `tokens`; most take up to 512."
                raise OptionError(message) from error
            self._takes_longest = True

    def _token_ids(self, text: str) -> list[int]:
        text = text.strip()[: CHARACTERS_A_TOKEN * self._truncation.max_length].replace("\r\n", "\n")
        if not text.isascii():
            text = unicodedata.normalize("NFC", text.translate(PLAIN)).encode("utf-8", "replace").decode()
        return self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids

    def _run(self, batch: list[list[int]]) -> np.ndarray:
        """The texts of a batch have the same number of tokens, so none is padded."""
        ids = np.array(batch)
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        feed = {name: known[name].astype(kind, copy=False) for name, kind in self._inputs.items()}
        vectors = self._session.run(self._output, feed)[0]
        if vectors.ndim == 3:  # Else the graph pools by itself.
            vectors = vectors.mean(axis=1) if self._pooling == "mean" else vectors[:, 0]
        norms = np.sqrt((vectors**2).sum(axis=1, keepdims=True))
        return (vectors / np.where(norms, norms, 1)).astype(np.float32)

    def _takes_batches(self) -> bool:
        """Whether a batch gives each text the very vector that it gets alone. In an 8-bit graph it does not."""
        if isinstance(self._session.get_inputs()[0].shape[0], int):
            return False
        ids = self._token_ids("A short text, and its reverse.")
        return np.array_equal(self._run([ids, ids[::-1]]), np.vstack([self._run([ids]), self._run([ids[::-1]])]))

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        token_ids, vectors = list(map(self._token_ids, texts)), np.zeros((len(texts), self.width), np.float32)
        lengths = np.array(list(map(len, token_ids)))
        for length in np.unique(lengths[lengths > 0]).tolist():
            rows, step = np.flatnonzero(lengths == length), max(self._batch_tokens // length, 1)
            for batch in np.split(rows, range(step, len(rows), step)):
                try:
                    vectors[batch] = self._run([token_ids[row] for row in batch])
                except Exception as error:
                    raise FtccError(f"The encoder failed on {length} tokens. Try a lower `tokens`. {error}") from error
        return vectors

    def _known(self, texts: Sequence[str]) -> tuple[dict[str, np.ndarray], list[str]]:
        """The vectors that some fit has kept, and the other texts, once each."""
        known = {text: kept for text in texts if (kept := self._kept.get(text)) is not None}
        return known, [text for text in dict.fromkeys(texts) if text not in known]

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        known, new = self._known(texts)
        known.update(zip(new, self._vectors(new), strict=True))
        return np.array([known[text] for text in texts], np.float32).reshape(len(texts), self.width)

    def encode_and_keep(self, texts: Sequence[str], scratch: dict[str, Any], n_jobs: int) -> np.ndarray:
        """No text is encoded again while `scratch` lives."""
        (known, new), held = self._known(texts), scratch.setdefault("vectors", {})
        held.update(known)
        if new:
            new.sort(key=len)  # So that a chunk has many texts of one length.
            chunks = [new[start : start + CHUNK_TEXTS] for start in range(0, len(new), CHUNK_TEXTS)]
            with progress_task("Encoding texts", len(new)) as advance, ThreadPoolExecutor(n_jobs) as pool:
                for chunk, vectors in zip(chunks, pool.map(self._vectors, chunks), strict=True):
                    for text, vector in zip(chunk, vectors, strict=True):
                        held[text] = self._kept[text] = vector
                    advance(len(chunk))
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
