"""How a member sees text: a saved transform that can say where each character of its output came from."""

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ftcc_core.data.markup import HIDDEN_TAGS, shown_lines
from ftcc_core.data.quotes import own_spans
from ftcc_core.data.words import GRAPHEME, LETTER, SPACED_WORD, UNSPACED, WORD, pattern
from ftcc_core.errors import OptionError
from ftcc_core.plugin.options import Option, Options

UNITS = ("text", "words", "characters")
REPRESENTATION_OPTIONS = [
    Option("strip_html", bool, False, "Keep only the text that a browser would show."),
    Option("strip_quotes", bool, False, "Drop a message's quoted replies and its signature."),
    Option("casefold", bool, False, "Ignore letter case."),
    Option("stop_words", str, None, "Drop the words of a language (en, or en+de) or of a file with one a line."),
    Option("unit", str, "text", "Keep the text as it is, only its words, or its characters spaced out.", choices=UNITS),
]

# The fields that a model of format 1 lacks.
_LATER_FIELDS = {"strip_quotes": bool, "format_1_html": bool}
_FORMAT_1_INLINE = [
    "a",
    "abbr",
    "b",
    "code",
    "em",
    "font",
    "i",
    "mark",
    "s",
    "small",
    "span",
    "strong",
    "sub",
    "sup",
    "u",
]
_MARKUP = rf"(?is)<({'|'.join(HIDDEN_TAGS)})\b.*?(?:</\1|$)[^>]*>?|<!--.*?(?:-->|$)|<[a-z/!?][^>]*>?|&#?\w+;?"


class Trace(NamedTuple):
    """Character `i` of `text` came from `original[starts[i]:ends[i]]`."""

    text: str
    starts: np.ndarray
    ends: np.ndarray


class _Step(Protocol):
    def apply(self, text: str) -> str: ...
    def trace(self, text: str) -> Trace: ...


class _Rewrite:
    """Replaces each match of a pattern."""

    def __init__(self, source: str, replace: Callable[[str], str]) -> None:
        self.pattern, self.replace = pattern(source), replace

    def apply(self, text: str) -> str:
        return self.pattern.sub(lambda match: self.replace(match[0]), text)

    def trace(self, text: str) -> Trace:
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for match in self.pattern.finditer(text):
            if (new := self.replace(match[0])) != match[0]:
                starts += [*range(done, match.start()), *[match.start()] * len(new)]
                ends += [*range(done + 1, match.start() + 1), *[match.end()] * len(new)]
                done = match.end()
        starts += range(done, len(text))
        ends += range(done + 1, len(text) + 1)
        return Trace(self.apply(text), np.array(starts, np.int64), np.array(ends, np.int64))


class _Casefold:
    apply = staticmethod(str.casefold)

    def trace(self, text: str) -> Trace:
        starts = np.repeat(np.arange(len(text)), np.array([len(letter.casefold()) for letter in text], np.int64))
        return Trace(text.casefold(), starts, starts + 1)


class _Units:
    """Keeps the matches of a pattern, with one space between them."""

    def __init__(self, source: str) -> None:
        self.pattern = pattern(source)

    def apply(self, text: str) -> str:
        return " ".join(self.pattern.findall(text))

    def trace(self, text: str) -> Trace:
        # The space after a unit is put down to that unit's last character.
        places = [place for match in self.pattern.finditer(text) for place in (*range(*match.span()), match.end() - 1)]
        starts = np.array(places[:-1], np.int64)
        return Trace(self.apply(text), starts, starts + 1)


class _StripQuotes:
    def apply(self, text: str) -> str:
        return "".join(text[start:end] for start, end in own_spans(text))

    def trace(self, text: str) -> Trace:
        starts = np.concatenate([np.arange(start, end) for start, end in own_spans(text)])
        return Trace(self.apply(text), starts, starts + 1)


def _format_1_text(markup: str) -> str:
    """What `strip_html` gave when models of format 1 were trained: with hidden text, and a break at each comment."""
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(markup.encode("utf-8", "replace"))
    page.strip_tags(HIDDEN_TAGS)
    page.unwrap_tags(_FORMAT_1_INLINE, delete_empty=True)
    page.merge_text_nodes()
    return " ".join(page.root.text(separator=" ").split()) if page.root else ""


class _StripHtml:
    def __init__(self, shown: Callable[[str], str]) -> None:
        self.shown = shown

    def apply(self, text: str) -> str:
        return self.shown(text)

    def trace(self, text: str) -> Trace:
        """The parser keeps no offsets, so each word that it gives is sought among what lies outside the markup."""
        shown = self.apply(text)
        source = _Rewrite(_MARKUP, lambda markup: html.unescape(markup) if markup[0] == "&" else "").trace(text)
        starts, ends = np.zeros(len(shown), np.int64), np.zeros(len(shown), np.int64)
        cursor = 0
        for word in re.finditer(r"(\S+)\s?", shown):
            # The mark of a quoted line is not in the source.
            if word[1] != ">" and (found := source.text.find(word[1], cursor)) >= 0:
                cursor = found + len(word[1])
                places = np.minimum(np.arange(found, found + len(word[0])), cursor - 1)
                starts[slice(*word.span())], ends[slice(*word.span())] = source.starts[places], source.ends[places]
        return Trace(shown, np.maximum.accumulate(starts), np.maximum.accumulate(ends))


def _plain(word: str) -> str:
    return " ".join(unicodedata.normalize("NFC", word.casefold()).replace("’", "'").split())


def _dropping(stop_words: Sequence[str]) -> _Rewrite:
    """Single words are looked up. Phrases, and words of scripts without spaces, are matched, the longest first."""
    stops = frozenset(stop_words)
    others = sorted(stops - set(filter(pattern(SPACED_WORD).fullmatch, stops)), key=lambda word: (-len(word), word))
    unspaced = [word for word in others if pattern(UNSPACED).search(word)]
    phrases = [word for word in others if " " in word]
    forms = [
        *([f"(?={UNSPACED})(?:{'|'.join(map(re.escape, unspaced))})"] if unspaced else []),
        *([f"(?i:{'|'.join(map(re.escape, phrases))})(?!{LETTER})"] if phrases else []),
        SPACED_WORD,
    ]
    return _Rewrite(f"(?:{'|'.join(forms)}) ?", lambda word: "" if _plain(word) in stops else word)


def _read_stop_words(source: str) -> set[str]:
    import stopwordsiso

    if all(map(stopwordsiso.has_lang, languages := source.split("+"))):
        return stopwordsiso.stopwords(languages)
    try:
        return set(Path(source).read_text(encoding="utf-8-sig").splitlines())
    except (OSError, ValueError) as error:
        raise OptionError(
            f"stop_words={source} is no language and no readable UTF-8 file ({error}). "
            f"Give a file with one word a line, or one of: {' '.join(sorted(stopwordsiso.langs()))}."
        ) from None


@dataclass(frozen=True)
class Representation:
    """A member's options for how it sees text."""

    strip_html: bool = False
    casefold: bool = False
    stop_words: tuple[str, ...] = ()
    unit: str = "text"
    strip_quotes: bool = False
    format_1_html: bool = False

    @classmethod
    def from_options(cls, options: Options) -> Self:
        listed = _read_stop_words(options["stop_words"]) if options["stop_words"] is not None else ()
        stop_words = tuple(sorted({_plain(word) for word in listed} - {""}))
        return cls(options["strip_html"], options["casefold"], stop_words, options["unit"], options["strip_quotes"])

    def state(self) -> dict[str, Any]:
        return {**asdict(self), "stop_words": list(self.stop_words)}

    @classmethod
    def from_state(cls, state: Any) -> Self:
        match state:
            case {"strip_html": bool(strip), "casefold": bool(fold), "stop_words": list(words), "unit": unit, **rest}:
                later: Any = rest or {"strip_quotes": False, "format_1_html": strip}
                is_sound = {name: type(value) for name, value in later.items()} == _LATER_FIELDS and unit in UNITS
                if is_sound and all(isinstance(word, str) and word for word in words):
                    return cls(strip, fold, tuple(words), unit, **later)
        raise ValueError("a member's representation cannot be read")

    @property
    def is_identity(self) -> bool:
        return self == Representation()

    @cached_property
    def _steps(self) -> list[_Step]:
        steps: list[_Step] = []
        if self.strip_html:
            shown = partial(shown_lines, mark_quotes=self.strip_quotes)
            steps.append(_StripHtml(_format_1_text if self.format_1_html else shown))
        if self.strip_quotes:
            steps.append(_StripQuotes())
        if self.strip_html and not self.format_1_html:
            steps.append(_Units(r"\S+"))
        if self.casefold:
            steps.append(_Casefold())
        if self.stop_words:
            steps.append(_dropping(self.stop_words))
        if self.unit == "words":
            steps.append(_Units(WORD))
        if self.unit == "characters":
            steps += [_Units(r"\S+"), _Rewrite(" ", lambda space: "_"), _Units(GRAPHEME)]
        return steps

    def apply(self, texts: Sequence[str]) -> Sequence[str]:
        for step in self._steps:
            texts = list(map(step.apply, texts))
        return texts

    def trace(self, text: str) -> Trace:
        starts = np.arange(len(text))
        whole = Trace(text, starts, starts + 1)
        for step in self._steps:
            last = step.trace(whole.text)
            whole = Trace(last.text, whole.starts[last.starts], whole.ends[np.maximum(last.ends - 1, 0)])
        return whole
