"""Reads mail: one message, or an mbox of many. A message's text is its subject and its body, without attachments."""

import email
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from typing import Any

from ftcc_core.data.markup import shown_lines
from ftcc_core.errors import DataError
from ftcc_core.tables.reading import Reading
from ftcc_core.tables.stream import Stream

_ENVELOPE = re.compile(rb"From (?:\S+ .*\d:\d\d.*|[ -]*)\n")
_ESCAPED_FROM = re.compile(rb">+From ")
_LEADING = b"\xef\xbb\xbf\r\n"
_HEADER_BYTES = 8192
_HEADERS = re.compile(rb"(?:[!-9;-~]++:.*+\n(?:[ \t].*+\n)*+)*+")
_HEADER_NAME = re.compile(rb"(?m)^([!-9;-~]+):")
_TRANSPORT = {b"received", b"return-path", b"delivered-to"}
_COMPOSED = {b"mime-version", b"content-type", b"content-transfer-encoding", b"message-id"}
_NEWS = {b"newsgroups", b"lines", b"nntp-posting-host", b"organization"}
# Mail programs name a charset and write its superset, so readers decode that (the WHATWG Encoding Standard).
_SUPERSETS = {
    **dict.fromkeys(["iso-8859-1", "latin1"], "cp1252"),
    **dict.fromkeys(["gb2312", "gbk"], "gb18030"),
    **dict.fromkeys(["ks_c_5601-1987", "euc-kr"], "cp949"),
    **dict.fromkeys(["shift_jis", "x-sjis", "windows-31j"], "cp932"),
    **dict.fromkeys(["tis-620", "windows-874"], "cp874"),
    "iso-8859-8-i": "iso-8859-8",
    "iso-2022-jp": "iso2022_jp_ext",
}
_ALWAYS = ("message-id", "subject")
_ON_REQUEST = ("from", "to", "cc", "date", "body", "thread")


def looks_like_mail(start: bytes) -> bool:
    """A text may well open with "From:" and "Subject:", so it takes a header that only mail programs write."""
    start = start[:_HEADER_BYTES].lstrip(_LEADING).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if envelope := _ENVELOPE.match(start):
        return bool(_HEADER_NAME.match(start, envelope.end()))
    names = set(_HEADER_NAME.findall(_HEADERS.match(start)[0].lower()))  # type: ignore[index]
    is_news = bool(names & _NEWS) and b"to" not in names
    return len(names) > 1 and bool(names & _TRANSPORT or (names & _COMPOSED and not is_news))


def messages(stream: Stream, reading: Reading) -> Iterator[dict[str, Any]]:
    """Each message's columns. Any other header, `body` and `thread` are columns too, if an option names them."""
    for number, source in enumerate(_split(stream.byte_lines()), 1):
        try:
            yield _columns(email.message_from_bytes(source.lstrip(_LEADING)), reading)
        except RecursionError:
            raise DataError(f"{stream.name}: message {number:,} is nested too deeply. Remove it.") from None


def _split(lines: Iterable[bytes]) -> Iterator[bytes]:
    """A file that opens with "From " is an mbox. `mailbox.mbox` could not read a pipe or a packed file.

    Some programs do not escape a body's "From ", so a message starts only where a header follows such a line.
    """
    held: list[bytes] = []
    is_mbox, after_envelope = None, False
    for line in lines:
        if is_mbox is None:
            line = line.lstrip(_LEADING)
            is_mbox = line.startswith(b"From ") if line else None
        if after_envelope and _HEADER_NAME.match(line):
            yield b"".join(held[:-1])
            held = held[-1:]
        after_envelope = bool(is_mbox and any(held[-1:]) and line.startswith(b"From "))
        after_envelope = after_envelope and bool(held[-1] == b"\n" or _ENVELOPE.match(line))
        held.append(line[1:] if is_mbox and _ESCAPED_FROM.match(line) else line)
    if any(held):
        yield b"".join(held)


def _columns(message: Message, reading: Reading) -> dict[str, Any]:
    charsets = [*filter(None, (part.get_content_charset() for part in message.walk())), reading.encoding]
    raw = {name.lower(): value for name, value in reversed(list(message.raw_items()))}
    named = [name for name in (*_ON_REQUEST, *raw) if name in reading.used_names and name not in ("text", "label")]
    columns = {name: _header(raw.get(name, ""), charsets) for name in (*_ALWAYS, *named)}
    body = _body(message, reading.encoding)
    if "body" in columns:
        columns["body"] = body
    if "thread" in columns:
        ancestors = " ".join(raw.get(name, "") for name in ("references", "in-reply-to", "message-id"))
        columns["thread"] = next(iter(re.findall(r"<[^<>]+>", ancestors)), "")
    return columns | {"text": "\n".join(filter(None, [columns["subject"], body]))}


def _header(raw: str, charsets: list[str]) -> str:
    """Decodes encoded words, and bytes that were sent bare, which are in the body's charset."""
    # As Latin-1, bare bytes come through `decode_header` unchanged.
    line = re.sub(r"[\r\n]+[ \t]*", " ", raw).encode("ascii", "surrogateescape").decode("latin-1")
    pieces: list[tuple[Any, str | None]] = [(line, None)]
    with suppress(HeaderParseError):
        pieces = decode_header(line)
    return "".join(
        _decoded(
            piece.encode("latin-1") if isinstance(piece, str) else piece, [charset] if charset else ["ascii", *charsets]
        )
        for piece, charset in pieces
    ).strip()


def _body(part: Message, encoding: str) -> str:
    if part.get_content_disposition() == "attachment":
        return ""
    if part.is_multipart():
        children: Any = part.get_payload()
        if part.get_content_subtype() != "alternative":
            return "\n".join(filter(None, (_body(child, encoding) for child in children)))
        plain_first = sorted(children, key=lambda child: child.get_content_type() != "text/plain")
        return next(filter(None, (_body(child, encoding) for child in plain_first)), "")
    # A multipart whose boundary is missing has no parts, only its text.
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    if not is_text or (part.get_filename() and part.get_content_disposition() != "inline"):
        return ""
    # `get_payload` knows an encoding only if no space follows its name.
    if "content-transfer-encoding" in part:
        part.replace_header("content-transfer-encoding", str(part["content-transfer-encoding"]).strip())
    content: Any = part.get_payload(decode=True)
    text = _decoded(content or b"", [part.get_content_charset() or encoding, encoding]).replace("\r\n", "\n")
    return (shown_lines(text) if part.get_content_subtype() == "html" else text).lstrip("\ufeff").strip()


def _decoded(data: bytes, charsets: list[str]) -> str:
    """By the first charset that fits. If none does, a few wrong characters are better than a lost message."""
    names = [_SUPERSETS.get(charset, charset) for charset in charsets]
    for name, errors in [*((name, "strict") for name in names), *((name, "replace") for name in names)]:
        with suppress(LookupError, ValueError):
            return data.decode(name, errors)
    return data.decode(errors="replace")
