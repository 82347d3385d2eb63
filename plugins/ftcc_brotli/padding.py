"""Makes brotli's sizes of short texts depend on the dictionary, and on little else.

Brotli builds Huffman tables for each text. In a short one, a match can add more to the tables than it saves, and the
built-in English dictionary supplies a word to the classes that lack it. So a fixed tail follows each text and pays for
the tables in every class, and flipping each byte's top bit hides the built-in words. Saved models depend on both.
"""

import hashlib
from typing import NamedTuple

import numpy as np


class Padding(NamedTuple):
    mask: int
    """XORed with each byte of a text and of a dictionary."""
    tail: bytes

    def masked(self, data: bytes) -> bytes:
        return (np.frombuffer(data, np.uint8) ^ self.mask).tobytes()

    def add(self, data: bytes) -> bytes:
        return self.masked(data) + self.tail

    def remove(self, padded: bytes) -> bytes:
        return self.masked(padded.removesuffix(self.tail))


def _full_tail() -> bytes:
    """Every byte value, so that literals cost the same in any text; then matches of many lengths and distances."""
    # Runs of zeros part the literals, since brotli searches less after 64 bytes with no match.
    literals = b"".join(bytes(8) + bytes(range(start, 256, 8)) for start in range(8))
    tail, random = literals, iter(hashlib.shake_128(b"").digest(1000))
    for _ in range(32):
        tail += literals[next(random) :][: 6 + next(random) % 16]
        tail += bytes(next(random) for _ in range(next(random) % 12))
    return tail + bytes(32)


def _light_tail() -> bytes:
    letters = b"etaoin shrdlu, ante."
    matches = (b"senatorial"[i % 3 :][: i % 8] + letters[i % 5 :][: 4 + i] for i in range(11))
    return letters + b"".join(matches) + bytes(64)


PADDINGS = {"full": Padding(0x80, _full_tail()), "light": Padding(0, _light_tail())}
