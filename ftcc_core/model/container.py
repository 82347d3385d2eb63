"""The frame of a model file: a JSON header and byte strings, compressed and checksummed."""

import hashlib
import json
import struct
import zlib
from itertools import accumulate, pairwise
from typing import Any, BinaryIO

from ftcc_core.errors import ModelError
from ftcc_core.model.migrations import migrated
from ftcc_core.support.limits import MAX_HEADER_BYTES, MAX_MODEL_BYTES

FORMAT_VERSION = 2
MAGIC = b"\x89FTCC\r\n\x1a"
# The magic, the format version, then the lengths of the header, of all that is packed, and of the packed form.
PREAMBLE = struct.Struct("<8sIIQQ")
DIGEST_BYTES = hashlib.sha256().digest_size
RESTORE = "Restore it from a copy, or train it again."


def _check_limits(header_bytes: int, unpacked_bytes: int) -> None:
    if header_bytes > MAX_HEADER_BYTES or unpacked_bytes > MAX_MODEL_BYTES:
        raise ModelError(
            f"The model unpacks to {unpacked_bytes:,} bytes with a header of {header_bytes:,}; the limits are "
            f"{MAX_MODEL_BYTES:,} and {MAX_HEADER_BYTES:,}. Train it with a size budget."
        )


def pack(header: dict[str, Any], blobs: list[bytes]) -> bytes:
    head = json.dumps({**header, "blobs": list(map(len, blobs))}, sort_keys=True, separators=(",", ":")).encode()
    body = b"".join([head, *blobs])
    _check_limits(len(head), len(body))
    packed = zlib.compress(body)
    content = PREAMBLE.pack(MAGIC, FORMAT_VERSION, len(head), len(body), len(packed)) + packed
    return content + hashlib.sha256(content).digest()


def unpack(file: BinaryIO) -> tuple[dict[str, Any], list[bytes]]:
    """Raises `ModelError` for a bad frame, and what Python raises for a header of the wrong shape."""
    preamble = file.read(PREAMBLE.size)
    if not preamble.startswith(MAGIC):
        raise ModelError("It is not an ftcc model. Give a file that `ftcc train` or `Classifier.save` wrote.")
    if len(preamble) < PREAMBLE.size:
        raise ModelError(f"It is cut short. {RESTORE}")
    _, version, header_bytes, unpacked_bytes, packed_bytes = PREAMBLE.unpack(preamble)
    if not 1 <= version <= FORMAT_VERSION:
        raise ModelError(f"Its format is version {version}, and this ftcc reads up to {FORMAT_VERSION}. Upgrade ftcc.")
    _check_limits(header_bytes, max(unpacked_bytes, packed_bytes))
    rest = file.read()
    packed, digest = rest[:-DIGEST_BYTES], rest[-DIGEST_BYTES:]
    if len(rest) < packed_bytes + DIGEST_BYTES:
        raise ModelError(f"It is cut short. {RESTORE}")
    if hashlib.sha256(preamble + packed).digest() != digest:
        raise ModelError(f"It is damaged: its checksum does not match. {RESTORE}")
    body = zlib.decompressobj().decompress(packed, unpacked_bytes + 1)
    header = migrated(json.loads(body[:header_bytes]), version)
    lengths = header.pop("blobs")
    if min(lengths, default=0) < 0 or not header_bytes + sum(lengths) == len(body) == unpacked_bytes:
        raise ValueError("its lengths do not add up")
    return header, [body[start:end] for start, end in pairwise(accumulate(lengths, initial=header_bytes))]
