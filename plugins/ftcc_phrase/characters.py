"""The table that folds any character into the bytes that the tokeniser reads.

- A letter becomes one byte, without its case or compatibility form: ASCII as it is, any other a code from 128 up.
  So runs of bytes are runs of letters in every alphabet. A Hangul syllable becomes its two or three letters.
- Space becomes 0, and invisible characters vanish.
- A symbol, or a character of a script without spaces, becomes a word of its own: three bytes, the first a capital.
- A mark is added to the byte before it, and a precomposed character is what its parts would give. So NFC and NFD
  agree, whatever the order of the marks, with no pass to normalise the text.

The table ships as a file, so that a model parses alike under every Python. `python -m ftcc_phrase.characters` writes it
from the running Python's Unicode data (15.1 for the one here). A new table needs a new dictionary format.
"""

import unicodedata
import zlib
from functools import cache
from pathlib import Path

import numpy as np

# An entry's low six bytes are written out. The next holds their number, and 8 more if the last is only padding.
# The top byte is the mark to add first, or 0.
MOST_BYTES, LENGTH_SHIFT, PADDED, MARK_SHIFT = 6, 48, 8, 56
# Code points past the table, which are rare ideographs or unassigned, share the entries of the private use area.
CODE_POINTS, PRIVATE_USE, PRIVATE_MASK = 0x20000, 0xE000, 0xFFF
NOT_ASCII = 0x80
FILE = Path(__file__).with_name("characters.bin")

UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "BOPOMOFO", "YI ", "THAI", "LAO", "KHMER", "MYANMAR", "TAI ")
LOOKALIKES = str.maketrans("‘’“”–—\u200b", "''\"\"-- ")


@cache
def table() -> np.ndarray:
    planes = np.frombuffer(zlib.decompress(FILE.read_bytes()), np.uint8)
    return planes.reshape(8, CODE_POINTS).T.copy().view(np.uint64).ravel()


def _scrambled(code_point: int) -> int:
    """Distinct within a block of 128 code points, and laid out differently in each block."""
    seed = zlib.crc32(str(code_point >> 7).encode())
    return NOT_ASCII | (code_point * (seed | 1) + (seed >> 8)) & 0x7F


def _parts(character: str) -> str:
    """Marks keep their identity, since their case forms may be letters."""
    folded = (
        part if unicodedata.category(part)[0] == "M" else unicodedata.normalize("NFKD", part).casefold()
        for part in unicodedata.normalize("NFD", character)
    )
    return unicodedata.normalize("NFD", "".join(folded)).translate(LOOKALIKES)


def _entry(code_point: int) -> int:
    written, mark, padded = bytearray(), 0, False
    for part in _parts(chr(code_point)):
        code, category, name = ord(part), unicodedata.category(part), unicodedata.name(part, "")
        if category == "Cf" or "VARIATION SELECTOR" in name:
            continue
        if category[0] == "M":
            if written:
                written[-1 - padded] = NOT_ASCII | (written[-1 - padded] + _scrambled(code)) & 0x7F
            else:
                mark = NOT_ASCII | (mark + _scrambled(code)) & 0x7F
            continue
        padded = False
        if category[0] == "Z" or (category == "Cc" and code != 0x7F):
            written.append(0)
        elif code < NOT_ASCII or category == "Nd":
            written.append(code if code < NOT_ASCII else ord("0") + unicodedata.decimal(part))
        elif category[0] in "LN" and not name.startswith(UNSPACED):
            written.append(_scrambled(code))
        else:
            written += _own_word(code)
            padded = True
    if len(written) > MOST_BYTES:
        written, padded = bytearray(_own_word(code_point)), True
    return int.from_bytes(written, "little") | (len(written) + PADDED * padded) << LENGTH_SHIFT | mark << MARK_SHIFT


def _own_word(code_point: int) -> bytes:
    return bytes(
        [0, ord("A") + (code_point >> 14), NOT_ASCII | code_point >> 7 & 0x7F, NOT_ASCII | code_point & 0x7F, 0]
    )


if __name__ == "__main__":
    entries = np.fromiter(map(_entry, range(CODE_POINTS)), "<u8")
    FILE.write_bytes(zlib.compress(entries.view(np.uint8).reshape(-1, 8).T.tobytes(), 9))
