"""What kind each character is, and its code without case or accents, for the kernels that hash texts."""

import unicodedata
from functools import cache

import numpy as np

from ftcc_core.native.kernels import step
from ftcc_core.native.strings import pointer

CODE = 0xFFFF
# Flags above the code. A combining mark has LETTER alone. A script without spaces is cut into words at CUT.
LETTER, DIGIT, STOP, CUT, JOIN, CAPITAL, ESCAPE = (1 << bit for bit in range(16, 23))
SENTENCE_ENDS = "\n.?!:>。।؟"
# Before a letter, these make an address, a path or an identifier.
JOINS = ".@/\\_:="
# Below the first lie the scripts with spaces; from the second on there is nothing to fold but width.
FIRST_UNSPACED, FIRST_CASELESS, FULL_WIDTH = 0x0E00, 0x3040, range(0xFF00, 0xFF60)


def _entry(character: str) -> int:
    folded = unicodedata.normalize("NFKD", character).casefold()[0]
    if unicodedata.combining(folded):
        return LETTER
    flags = LETTER * (unicodedata.category(folded)[0] in "LMN") | DIGIT * folded.isdigit()
    flags |= STOP * (folded in SENTENCE_ENDS) | JOIN * (folded in JOINS) | CAPITAL * character.isupper()
    flags |= ESCAPE * (folded == "\\")
    return flags | (0 if folded.isspace() else ord(folded) & CODE)


@cache
def character_table(only_ascii: bool) -> np.ndarray:
    table = np.arange(CODE + 1, dtype=np.uint32) | LETTER
    codes = [*range(0x80)] if only_ascii else [*range(FIRST_CASELESS), *FULL_WIDTH]
    table[codes] = [*map(_entry, map(chr, codes))]
    table[((table & CODE) >= FIRST_UNSPACED) & (table & (LETTER | 1) == LETTER)] |= CUT
    return table


@step
def entry_at(address: int, width: int, place: int, table: np.ndarray) -> np.uint64:
    if width == 1:
        return np.uint64(table[pointer(address, np.uint8)[place]])
    if width == 2:
        return np.uint64(table[pointer(address, np.uint16)[place]])
    character = pointer(address, np.uint32)[place]
    return np.uint64(table[character if character <= CODE else character & 0x3FFF | 0x8000])  # As ideographs.
