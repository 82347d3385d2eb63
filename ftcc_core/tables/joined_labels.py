"""Detects several labels joined in one cell, as in `billing#urgent`, whatever the separator.

`card_arrival` and `billing/refund` have parts too. The test is whether the parts are free: a free part also occurs as a
whole label, or at different positions in different labels.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

# These are common within one name, so it takes more evidence to call one a separator.
_WITHIN_NAMES = re.compile(r"[ _./:>&'’()\\–-]*|.*[^\W_].*")
_SYMBOLS = re.compile(r"[^\w\s]+|_+|\s")
_NUMBER = re.compile(r"[\d\W_]*")
# Bounds on the search.
_MOST_LABELS, _MOST_CHARACTERS, _MOST_SEPARATORS = 3000, 300, 12


class Joined(NamedTuple):
    example: str
    separator: str
    """Empty if nothing stands between the parts."""
    is_sure: bool


def find_joined(labels: Sequence[str], known: Collection[str]) -> Joined | None:
    """`labels` are distinct, the commonest first. Those in `known` are classes already, and so are whole."""
    alone = {*labels, *known}
    suspects = [label for label in labels if label not in known and len(label) <= _MOST_CHARACTERS][:_MOST_LABELS]
    found = [_evidence(suspects, alone, separator) for separator in _separators(suspects, alone)]
    return max(filter(None, found), key=lambda pair: pair[0], default=(None, None))[1]


def _separators(labels: list[str], alone: set[str]) -> list[str]:
    """The commonest symbols, the commonest strings between two whole labels, and a prefix that all labels have."""
    symbols = Counter(symbol for label in labels for symbol in dict.fromkeys(_SYMBOLS.findall(label)))
    between = Counter[str]()
    for label in labels:
        ends = [end for end in range(1, len(label)) if label[:end] in alone]
        starts = [start for start in range(1, len(label)) if label[start:] in alone] if ends else []
        between.update(label[end:start] for end in ends[-3:] for start in starts[:3] if end <= start)
    found = [text for counts in (symbols, between) for text, _ in counts.most_common(_MOST_SEPARATORS)]
    found += [text[0] for text in found if len(text) > 1 and not text[0].isalnum()]
    places = map(set, zip(*labels, strict=False))
    prefix = "".join(letter for (letter,) in takewhile(lambda letters: len(letters) == 1, places))
    found += [prefix] * any(prefix in label[1:] for label in labels if prefix)
    return list(dict.fromkeys(text if re.search(r"[^\W_]", text) else text.strip() or text for text in found))


def _parts(label: str, separator: str, alone: set[str]) -> list[str]:
    if separator:
        return [part for part in map(str.strip, label.split(separator)) if part]
    # With no separator, this is word segmentation, with the other labels of two characters or more as the words.
    spellings: dict[int, list[str]] = {0: []}
    for start in range(len(label)):
        for end in range(start + 2, len(label) + (start > 0)) if start in spellings else ():
            if label[start:end] in alone:
                spellings.setdefault(end, [*spellings[start], label[start:end]])
    return spellings.get(len(label), [label])


def _evidence(labels: list[str], alone: set[str], separator: str) -> tuple[tuple[int, ...], Joined] | None:
    is_ordinary = bool(_WITHIN_NAMES.fullmatch(separator))
    split = {label: _parts(label, separator, alone) for label in labels}
    singles = alone.union(parts[0] for parts in split.values() if len(parts) == 1)
    # Numbers, ranges, versions and dates are made of recurring digits.
    is_numeric = _NUMBER.fullmatch if is_ordinary and separator != " " else lambda label: False
    several = {label: parts for label, parts in split.items() if len(set(parts)) > 1 and not is_numeric(label)}
    if not several:
        return None

    def places(where: slice) -> set[str]:
        return {part for parts in several.values() for part in parts[where]}

    free = singles | (places(slice(1)) & places(slice(1, None))) | (places(slice(-1, None)) & places(slice(-1)))
    uses = Counter(part for parts in several.values() for part in set(parts))
    if not is_ordinary:
        free |= {part for part, count in uses.items() if count > 1}
    of_singles = [label for label, parts in several.items() if singles.issuperset(parts)]
    of_free = [label for label, parts in several.items() if free.issuperset(parts)]
    free_share = sum(count for part, count in uses.items() if part in free) / uses.total()
    # Among many names a few are made of others by chance. With no separator, only whole labels count as parts.
    total = max(len(several), len(labels) / 5 * is_ordinary) if separator else len(labels)
    is_sure = len(of_free) >= max(3, total / 2) or (
        len(of_singles) > is_ordinary and (len(of_singles) >= 0.3 * total or free_share * len(several) >= total / 2)
    )
    if not is_sure and len(of_singles) < (total if is_ordinary else 1):
        return None
    return (is_sure, len(of_free), -len(uses), bool(separator)), Joined((of_singles or of_free)[0], separator, is_sure)
