"""The real code behind the sizes: a range coder over the symbols, and a side stream for all that they leave out.

The output is the number of symbols, the length of their stream, that stream, and the deflated side stream. The side
stream is the same in every class. A dictionary holds only hashes, so the side stream spells a word at its first use.
For each position it has a marker, which says how to write the word's earlier spelling, if any, and then the rest of
that position's text.
"""

import re
import struct
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache

import constriction
import numpy as np

from ftcc_phrase.characters import MOST_BYTES
from ftcc_phrase.dictionary import BASE_STEP, ESCAPE, GRAM, Dictionary
from ftcc_phrase.reading import SYMBOLS_A_LETTER
from ftcc_phrase.scorer import Scorer
from ftcc_phrase.tokens import LAST_POSITION

LENGTHS = struct.Struct("<II")
# UTF-8 never holds these bytes.
FIRST_MARKER = 0xF8
PART = re.compile(rb"([\xf8-\xfb])([^\xf8-\xff]*)")
CASES = (str, str.capitalize, str.upper, lambda spelling: "")
# The coder's probabilities have 24 bits, too few for a rare symbol. So it codes a block, then a symbol within it.
BLOCK = 512


def _categorical(probabilities: np.ndarray) -> object:
    return constriction.stream.model.Categorical(probabilities, perfect=False)


class Code:
    """One class's code at one emphasis. Codeword `2s` is symbol `s` at its first use in a text, and `2s + 1` later."""

    def __init__(self, dictionary: Dictionary, savings: np.ndarray, emphasis: int) -> None:
        repeated = BASE_STEP * dictionary.base + dictionary.slack
        lengths = np.stack([repeated - dictionary.unit * emphasis * savings, repeated], axis=1).ravel()
        blocks = np.pad(np.exp2(-lengths), (0, -len(lengths) % BLOCK)).reshape(-1, BLOCK)
        # What Kraft's sum leaves over goes to a block that is never used, so that the lengths are the stated ones.
        self.blocks = _categorical(np.append(blocks.sum(axis=1), max(1 - blocks.sum(), 0)))
        self.within = cache(lambda block: _categorical(blocks[block]))


class Coder:
    def __init__(self, dictionary: Dictionary, index: int) -> None:
        if index >= dictionary.classes:
            raise ValueError(f"the dictionary has no class {index}")
        self._scorer, self._emphasis = Scorer(dictionary), dictionary.emphasis.tolist()
        savings = dictionary.savings_in(index)
        self._code = lru_cache(None)(lambda emphasis: Code(dictionary, savings, emphasis))
        self._is_gram, words = (dictionary.kinds == GRAM).tolist(), np.arange(len(dictionary.keys))
        for pairs, _, second in dictionary.levels:
            words[pairs] = words[second]
        self._word_of = words.tolist()
        self._symbols_a_byte = MOST_BYTES * int(dictionary.reading.for_kernels()[SYMBOLS_A_LETTER])

    def _code_at(self, position: int) -> Code:
        return self._code(self._emphasis[min(position, LAST_POSITION)])

    def compress(self, data: bytes) -> bytes:
        text = data.decode("utf-8", "surrogateescape")
        parse, encoder = self._scorer.parse(text), constriction.stream.queue.RangeEncoder()
        # An unknown word's n-grams go before its ESCAPE, so that the decoder always knows the position.
        order = np.lexsort((np.arange(len(parse.symbols)) < len(parse.bounds) - 1, parse.positions))
        seen, side, bounds = set(), bytearray(), parse.bounds.tolist()
        spellings: dict[int, str] = {}
        for symbol, position in zip(parse.symbols[order].tolist(), parse.positions[order].tolist(), strict=True):
            code, (block, place) = self._code_at(position), divmod(2 * symbol + (symbol in seen), BLOCK)
            encoder.encode(block, code.blocks)
            encoder.encode(place, code.within(block))
            seen.add(symbol)
            if not self._is_gram[symbol]:
                piece, word = text[bounds[position] : bounds[position + 1]], self._word_of[symbol]
                side += _side_part(piece, spellings.get(word, ""))
                _remember(spellings, word, piece)
        stream = encoder.get_compressed().astype("<u4").tobytes()
        return LENGTHS.pack(len(order), len(stream)) + stream + zlib.compress(side, 9, wbits=-15)

    def _words(self, stream: bytes, count: int) -> Iterator[int]:
        decoder, position = constriction.stream.queue.RangeDecoder(np.frombuffer(stream, "<u4").astype(np.uint32)), 0
        for _ in range(count):
            code = self._code_at(position)
            block = decoder.decode(code.blocks)
            symbol = (block * BLOCK + decoder.decode(code.within(block))) // 2
            if not self._is_gram[symbol]:
                position += 1
                yield self._word_of[symbol]

    def decompress(self, data: bytes) -> bytes:
        """Raises `ValueError` for what `compress` cannot have written."""
        try:
            count, length = LENGTHS.unpack_from(data)
            stream, side = data[LENGTHS.size :][:length], zlib.decompress(data[LENGTHS.size + length :], wbits=-15)
            parts = PART.findall(side)
            if count > len(side) * self._symbols_a_byte:
                raise ValueError("it has too many symbols")
            pieces: list[str] = []
            spellings: dict[int, str] = {}
            for (marker, rest), word in zip(parts, self._words(stream, count), strict=True):
                known = CASES[marker[0] - FIRST_MARKER](spellings.get(word, ""))
                pieces.append(known + rest.decode("utf-8", "surrogatepass"))
                _remember(spellings, word, pieces[-1])
            return "".join(pieces).encode("utf-8", "surrogateescape")
        except (AssertionError, IndexError, ValueError, struct.error, zlib.error) as error:
            raise ValueError(f"the data are damaged, or were compressed with another dictionary ({error})") from error


def _remember(spellings: dict[int, str], word: int, piece: str) -> None:
    if word != ESCAPE and word not in spellings:
        spellings[word] = piece.rstrip().lower()


def _side_part(text: str, spelling: str) -> bytes:
    case, written = next((case, each(spelling)) for case, each in enumerate(CASES) if text.startswith(each(spelling)))
    return bytes([FIRST_MARKER + case]) + text[len(written) :].encode("utf-8", "surrogatepass")
