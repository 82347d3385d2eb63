"""Writes `phrase`'s newest character table. It needs the package unicodedata2; the shipped table is from 18.0.0.

Saved dictionaries hold hashes of folded text, so any change here needs a new table beside the old ones.
"""

import re
import zlib
from collections import Counter

import numpy as np
import regex
import unicodedata2 as unicodedata

from ftcc_core.data.words import TYPOGRAPHY, UNSPACED
from ftcc_phrase import characters
from ftcc_phrase.characters import CAPITAL, DOT_ABOVE, LAST_TAIL, LENGTH_SHIFT, MARK_SHIFT, MOST_BYTES, NOT_ASCII

PLAIN = dict(TYPOGRAPHY) | {"\N{MODIFIER LETTER APOSTROPHE}": "'"}
INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\N{ARABIC TATWEEL}]")
# Marks that writers often leave out. Others, such as the vowel signs of India's scripts, are letters.
ACCENT = regex.compile(r"[\p{Inherited}\p{Arabic}\p{Hebrew}\p{Syriac}\p{Cyrillic}\p{ccc=Nukta}]")
IS_UNSPACED = regex.compile(rf"{UNSPACED}|\p{{ccc=Kana_Voicing}}")
# Letters that are often typed as others, and that Unicode does not decompose. The Arabic ones are written as escapes.
TYPED_AS = {"ı": "i", "æ": "ae", "œ": "oe", "ð": "d", "ə": "e", "ґ": "г"}
TYPED_AS |= {"\u0629": "\u0647", "\u0649": "\u064a", "\u06cc": "\u064a", "\u06a9": "\u0643", "\u0671": "\u0627"}


def _detail(name: str) -> int:
    """An even number above `DOT_ABOVE`."""
    return 4 + 2 * (zlib.crc32(name.encode()) % 126)


def _accent(part: str) -> int:
    """Distinct for any 126 neighbouring marks, as 29 is a primitive root. Their sums keep Vietnamese letters apart."""
    return DOT_ABOVE if part == "\N{COMBINING DOT ABOVE}" else 4 + 2 * pow(29, ord(part), 127) % 252


def _parts(character: str) -> list[tuple[str, bool]]:
    """Without compatibility forms or case, each with whether it was a capital. A mark's case form may be a letter."""
    parts = []
    for part in unicodedata.normalize("NFKD", PLAIN.get(character, character)):
        folded = part if unicodedata.category(part)[0] == "M" else unicodedata.normalize("NFD", part.casefold())
        parts += [(PLAIN.get(piece, piece), part != part.lower()) for piece in folded]
    return parts


def _typed_as(letter: str) -> str | None:
    stroked = re.fullmatch(r"LATIN SMALL LETTER (\w) WITH .*", unicodedata.name(letter, ""))
    return stroked[1].lower() if stroked else TYPED_AS.get(letter)


def _tail(number: int, length: int) -> bytes:
    return bytes(1 + number // LAST_TAIL**place % LAST_TAIL for place in range(length))


def _own_word(code: int) -> bytes:
    row = int(characters.row_of(code))
    return bytes([ord("A") + row // LAST_TAIL**3]) + _tail(row, 3)


class Alphabets:
    """Numbers each script's letters. Any 128 in a row get different bytes, and the details tell all others apart."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._known: dict[str, tuple[int, int]] = {}

    def letter(self, part: str) -> tuple[int, int]:
        if part not in self._known:
            script = unicodedata.name(part, "?").split()[0]
            page, rank = divmod(self._counts[script], 128)
            seed = zlib.crc32(script.encode())
            self._known[part] = (
                NOT_ASCII | (rank * (seed | 1) + (seed >> 8)) & 0x7F,
                (_detail(script) + 74 * page) % 256,
            )
            self._counts[script] += 1
        return self._known[part]


def _entries(code: int, alphabets: Alphabets) -> tuple[int, int]:
    letters, details, mark = bytearray(), bytearray(), 0
    for part, is_capital in _parts(chr(code)):
        category, detail = unicodedata.category(part), 0
        if INVISIBLE.match(part):
            continue
        if category[0] == "M" and IS_UNSPACED.match(part):
            more = _tail(ord(part), 2)
        elif category[0] == "M" and ACCENT.match(part):
            if not letters:
                mark = (mark + _accent(part)) % 256
            elif _accent(part) != DOT_ABOVE or letters[-1] != ord("i"):
                details[-1] = (details[-1] + _accent(part)) % 256
            continue
        elif category[0] == "Z" or (category == "Cc" and part != "\x7f"):
            more = b"\0"
        elif part.isascii() or category == "Nd":
            more = (part if part.isascii() else str(unicodedata.decimal(part))).encode()
        elif category[0] in "LMN" and not IS_UNSPACED.match(part):
            plain = _typed_as(part)
            coded = [(ord(each), 0) if each.isascii() else alphabets.letter(each) for each in plain or part]
            more, detail = bytes(byte for byte, _ in coded), coded[0][1] + (_detail(part) if plain else 0)
        else:
            more = _own_word(ord(part))
        letters += more
        details += bytes([detail % 256 + CAPITAL * is_capital]).ljust(len(more), b"\0")
    if len(letters) > MOST_BYTES:
        letters, details = bytearray(_own_word(code)), bytearray()
    first = int.from_bytes(letters, "little") | len(letters) << LENGTH_SHIFT | mark << MARK_SHIFT
    return first, int.from_bytes(details, "little")


def main() -> None:
    shared = 1 << characters.SHARED_BITS
    # Later code points are read as ideographs, as tags and variation selectors, and as private use characters.
    later = [range(start, start + shared) for start in (0x20000, 0xE0000, 0x100000)]
    alphabets = Alphabets()
    rows = [_entries(code, alphabets) for codes in (range(characters.CODE_POINTS), *later) for code in codes]
    planes = np.array(rows, "<u8").view(np.uint8).T
    characters.file_of(characters.NEWEST_TABLE).write_bytes(zlib.compress(planes.tobytes(), 9))


if __name__ == "__main__":
    main()
