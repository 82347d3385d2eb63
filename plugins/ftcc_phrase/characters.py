"""The table of characters that the parse rests on: each code point's kind and value.

It ships as a file, so that a model parses alike under every Python. `python -m ftcc_phrase.characters` writes it
from the running Python's Unicode data (15.1 for the one here). Saved models depend on it, so a new table needs a
new dictionary format.

A mark's value is added to its base's, and a precomposed character's value is that sum. So NFC and NFD agree, whatever
the order of the marks, with no pass to normalise the text.
"""

import unicodedata
import zlib
from functools import cache
from pathlib import Path

import numpy as np

# The two low bits of an entry: bit 0 is set if it takes a place in a token, bit 1 if a word may go on after it.
SPACE, SINGLE, MARK, LETTER = 0, 1, 2, 3
KIND_BITS = 2
CODE_POINTS = 0x110000
FILE = Path(__file__).with_name("characters.npz")

# Scripts that are written without spaces. Each of their characters is a token.
UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "YI ", "THAI", "LAO", "KHMER", "MYANMAR", "TAI ")
LOOKALIKES = {"‘": "'", "’": "'", "“": '"', "”": '"'}


def _plain_entries() -> np.ndarray:
    return np.arange(CODE_POINTS, dtype=np.uint32) << KIND_BITS


@cache
def table() -> np.ndarray:
    with np.load(FILE) as stored:
        return stored["changes"] ^ _plain_entries()


def _kind(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "Z" or category == "Cc" or name == "ZERO WIDTH SPACE":
        return SPACE
    if category[0] == "M" or category == "Cf" or name.startswith(("HANGUL JUNGSEONG", "HANGUL JONGSEONG")):
        return MARK
    return LETTER if category[0] in "LN" and not name.startswith(UNSPACED) else SINGLE


def _value(character: str) -> int:
    kind = _kind(character)
    if kind == SPACE or unicodedata.category(character) == "Cf" or "VARIATION" in unicodedata.name(character, ""):
        return 0
    # Scrambled, so that different marks on different bases do not add up alike.
    return zlib.crc32(str(ord(character) ** 3).encode()) >> 6 if kind == MARK else ord(character)


def _folded(character: str) -> str:
    """Without case or compatibility form, as far as that leaves one base with its marks."""
    plain = unicodedata.normalize("NFKD", LOOKALIKES.get(character, character))
    for folded in (unicodedata.normalize("NFKD", plain.casefold()), character.lower()):
        if all(_kind(rest) == MARK for rest in folded[1:]) and (_kind(folded[0]) == MARK) == (_kind(character) == MARK):
            return folded
    return character


def _entry(code_point: int) -> int:
    parts = "".join(map(_folded, unicodedata.normalize("NFD", chr(code_point))))
    return sum(map(_value, parts)) << KIND_BITS | _kind(parts[0])


if __name__ == "__main__":
    np.savez_compressed(FILE, changes=np.fromiter(map(_entry, range(CODE_POINTS)), np.uint32) ^ _plain_entries())
