"""The text that a browser shows of some HTML, in time linear in its length.

It uses the standard library's tokenizer. Parsers that build the standard's tree are quadratic in nested tags.
"""

import re
from collections import Counter
from html.parser import HTMLParser
from typing import NamedTuple

HIDDEN_TAGS = ["script", "style", "template", "noscript"]
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_INLINE = {
    *("a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "del", "dfn", "em", "font", "i", "ins", "kbd", "mark"),
    *("nobr", "q", "s", "samp", "small", "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr"),
}
# The open elements that a start tag closes, where HTML lets their end tags be left out.
_CLOSES = {"li": {"li"}, "td": {"td", "th"}, "th": {"td", "th"}, "tr": {"td", "th", "tr"}, "option": {"option"}}
_ZERO = r"0*\.?0+(?:[a-z]+|%)?\s*(?:[;!]|$)"
_REMOVED = re.compile(rf"(?i)(?<![\w-])(?:display\s*:\s*none|opacity\s*:\s*{_ZERO})")
_COLLAPSED = re.compile(rf"(?i)(?<![\w-])(?:max-)?(?:height|width)\s*:\s*{_ZERO}")
_CLIPPED = re.compile(r"(?i)overflow\s*:\s*hidden")
_VISIBILITY = re.compile(r"(?i)(?<![\w-])visibility\s*:\s*(\w+)")
_FONT_SIZE = re.compile(rf"(?i)(?<![\w-])font-size\s*:\s*({_ZERO})?")
_HIDING = _REMOVED, _COLLAPSED, _CLIPPED, _VISIBILITY, _FONT_SIZE
_CSS_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")
_SIMPLE_SELECTOR = re.compile(r"[.#][\w-]+")


class _Element(NamedTuple):
    tag: str = ""
    # Nothing inside a removed element shows. What is inside may override the next two.
    removed: bool = False
    invisible: bool = False
    tiny: bool = False
    quoted: bool = False


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.open, self.counts = [_Element()], Counter[str]()
        self.styles: dict[str, dict[re.Pattern[str], str]] = {}
        self.lines: list[list[str]] = [[]]
        self.quoted_lines: set[int] = set()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while self.open[-1].tag in _CLOSES.get(tag, ()) or (self.open[-1].tag == "p" and _is_block(tag)):
            self.handle_endtag(self.open[-1].tag)
        parent, given = self.open[-1], {name: value or "" for name, value in attrs}
        selectors = [f"#{given.get('id')}", *(f".{name}" for name in given.get("class", "").split())]
        rules = (rule for selector in selectors for rule in self.styles.get(selector, {}).values())
        style = ";".join([given.get("style", ""), *rules])
        visibility, size = _VISIBILITY.search(style), _FONT_SIZE.search(style)
        unseen = _REMOVED.search(style) or (_COLLAPSED.search(style) and _CLIPPED.search(style))
        element = _Element(
            tag,
            removed=parent.removed or tag in HIDDEN_TAGS or "hidden" in given or bool(unseen),
            invisible=visibility[1].lower() != "visible" if visibility else parent.invisible,
            tiny=bool(size[1]) if size else parent.tiny,
            quoted=parent.quoted or tag == "blockquote",
        )
        self._break_line(element)
        if tag not in _VOID:
            self.open.append(element)
            self.counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        while self.counts[tag]:
            element = self.open.pop()
            self.counts[element.tag] -= 1
            self._break_line(element)
            if element.tag == tag:
                break

    def _break_line(self, element: _Element) -> None:
        if element.tag not in _INLINE and not element.removed and self.lines[-1]:
            self.lines.append([])

    def handle_data(self, data: str) -> None:
        element = self.open[-1]
        if element.tag == "style":
            self._read_styles(data)
        elif not (element.removed or element.invisible or element.tiny):
            # Text outside any element is plain text, whose line breaks count.
            first, *others = data.split("\n") if self.counts["pre"] or not element.tag else [data]
            self.lines[-1].append(first)
            self.lines += [[line] for line in others]
            if element.quoted:
                self.quoted_lines.update(range(len(self.lines) - len(others) - 1, len(self.lines)))

    def _read_styles(self, sheet: str) -> None:
        """Keeps the rules that hide one class or id. Those within @media hold only on some screens."""
        depth, selectors = 0, ""
        for text, brace in _CSS_PIECE.findall(sheet):
            if brace == "{":
                depth, selectors = depth + 1, text
            elif brace:
                depth = max(depth - 1, 0)
                if not depth and (hiding := {kind: found[0] for kind in _HIDING if (found := kind.search(text))}):
                    names = map(str.strip, selectors.replace("<!--", "").rpartition("*/")[2].split(","))
                    for name in filter(_SIMPLE_SELECTOR.fullmatch, names):
                        self.styles.setdefault(name, {}).update(hiding)

    def parse_marked_section(self, i: int, report: object = True) -> int:
        """Browsers take `<![...>` for a comment. Some versions of Python raise."""
        return self.parse_bogus_comment(i)


def _is_block(tag: str) -> bool:
    return tag not in _INLINE and tag not in _VOID and tag not in HIDDEN_TAGS


def shown_lines(markup: str, mark_quotes: bool = True) -> str:
    """A line for each block. Marked, the lines of a `blockquote` start with "> ", as in plain mail."""
    reader = _Reader()
    # No `close`: it rescans each unfinished tag, which a browser drops. The line break makes it give up the last text.
    reader.feed(markup + "\n")
    quoted = reader.quoted_lines if mark_quotes else set()
    lines = ((number, " ".join("".join(pieces).split())) for number, pieces in enumerate(reader.lines))
    return "\n".join(f"> {line}" if number in quoted else line for number, line in lines if line)
