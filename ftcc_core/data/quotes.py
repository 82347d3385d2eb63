"""Finds the quoted replies and the signature in a message."""

import re
from itertools import accumulate

from ftcc_core.data.constants import MOST_SIGNATURE_LINES, MOST_SIGNATURE_WORDS

# Where a whole earlier message starts: Outlook's rule or header block, and "-----Original Message-----".
_RULE = re.compile(r"-{2,} ?[^\W\d_][\w ']{3,40}-{2,}|_{10,}")
_FIELD = re.compile(r"\*?[^\W\d_][\w -]{0,15} ?[:：]\*? ?\S")
_FROM = r"\*?(?:from|von|de|van|da|от|发件人) ?[:：]"
# Each begins with one plain character, which `re` finds fast. A header is known by its first word, or by three fields.
_LINE_OF_NOTE = re.compile(
    rf"\n(?:(?P<mark> *>)|(?P<header> *(?i:{_FROM})|\r?\n(?:[^\n:：]{{1,20}}[:：].+\n){{3}})"
    r"|(?P<colon>(?:(?<=[:：]\n)|(?<=[:：]\r\n))(?!\s{0,9}>)))"
)
_MARKED_LINE = re.compile(r"\n *>(.*)")
_HTML_QUOTE = re.compile(rf"<b(?:lockquote|>(?i:{_FROM}))")
_FORWARD = re.compile(r"(?i)forward|weitergeleitet|transféré|reenviado")
_WROTE = re.compile(
    r"(?i)(?:wrote|writes|schrieb\b.{0,80}|a écrit|escribió|escreveu|ha scritto|schreef\b.{0,80}|写道) ?[:：]$"
)
_SENT_FROM = re.compile(
    r"(?i)sent (?:from|with|via) (?:my )?[\w ]{1,30}\.?"
    r"|get outlook for \w+|von meinem \w+ gesendet|envoyé de mon \w+"
)
_CLOSING = re.compile(
    r"(?i)(?:(?:(?:with )?(?:kind|best|warm|many|all the) )?(?:regards|wishes|thanks|best)|thank you|cheers"
    r"|(?:yours )?(?:sincerely|faithfully|truly)|(?:mit freundlichen|viele|beste) grü(?:ß|ss)en?"
    r"|(?:bien )?cordialement|(?:un )?saludos?"
    r"|atentamente|atenciosamente|cordiali saluti|met vriendelijke groet(?:en)?)[,.!]?"
)


def split_quote(text: str) -> tuple[str, str]:
    """What the sender wrote, and what is quoted, without its marks. It is quick, and errs towards a quote."""
    end = found.start() if "<b" in text and (found := _HTML_QUOTE.search(text)) else len(text)
    has_marks = text.startswith(">")
    for found in _LINE_OF_NOTE.finditer(text, 0, end) if "\n" in text else ():
        has_marks |= found.lastgroup == "mark"
        wrote = found.lastgroup == "colon" and _WROTE.search(text[max(found.start() - 120, 0) : found.start()].rstrip())
        if wrote or found.lastgroup == "header":
            end = found.start()
            break
    if end == len(text) and not has_marks:
        return text, ""
    marked = "\n".join(_MARKED_LINE.findall(f"\n{text[:end]}"))
    return _MARKED_LINE.sub("", f"\n{text[:end]}"), f"{marked}{text[end:]}".replace(">", " ")


def own_spans(text: str) -> list[tuple[int, int]]:
    """Where the lines are that the sender wrote. A message that is nothing but a quote is kept whole."""
    whole = text.splitlines(keepends=True)
    lines = [line.strip() for line in whole]
    filled = [number for number, line in enumerate(lines) if line]
    kept: list[int] = []
    for place, number in enumerate(filled):
        line, below = lines[number], [lines[other] for other in filled[place + 1 : place + 4]]
        if kept and (line == "--" or _starts_earlier_message(line, below)):
            break
        introduces_quote = line.endswith((":", "：")) and below and below[0].startswith(">")
        if not (line.startswith(">") or introduces_quote or _SENT_FROM.fullmatch(line)):
            kept.append(number)
    starts = [0, *accumulate(map(len, whole))]
    spans = [(starts[number], starts[number + 1]) for number in _without_signature(kept, lines)]
    return spans or [(0, len(text))]


def _starts_earlier_message(line: str, below: list[str]) -> bool:
    """What follows these is quoted without marks. A forwarded message is the matter itself, and stays."""
    if _RULE.fullmatch(line):
        return not _FORWARD.search(line) and bool(below and _FIELD.match(below[0]))
    if re.match(_FROM, line, re.IGNORECASE):
        is_sent = any(
            re.match(r"(?i)\*?(?:sent|gesendet|envoyé|enviado|verzonden|inviato|отправлено|发送时间)", other)
            for other in below
        )
        return is_sent and all(map(_FIELD.match, below[:2]))
    return bool(_WROTE.search(line[-120:]) and re.search(r"\d", line) and below and not below[0].startswith(">"))


def _without_signature(kept: list[int], lines: list[str]) -> list[int]:
    """A signature is a closing formula after some text, with only a few short lines under it."""
    end = len(kept)
    for place in range(len(kept) - 1, max(len(kept) - MOST_SIGNATURE_LINES, 1) - 1, -1):
        line = lines[kept[place]]
        if _CLOSING.fullmatch(line):
            end = place
        elif len(line.split()) > MOST_SIGNATURE_WORDS or line.endswith("?"):
            break
    return kept[:end]
