"""What counts as a word in any script, as patterns for the `regex` library."""

from functools import cache
from typing import Any

# Typeset characters with their plain forms, and the scripts that have no spaces. Saved models depend on both lists.
TYPOGRAPHY = list(zip("‘’“”–—\u00a0", "''\"\"-- ", strict=True))
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
LETTER = rf"[\w--{UNSPACED}]"
SPACED_WORD = rf"{LETTER}+(?:['’]{LETTER}+)*"
# Where a script has no spaces, each character with its marks stands as a word.
WORD = rf"{SPACED_WORD}|{UNSPACED}\p{{M}}*"
GRAPHEME = r"\X"


@cache
def pattern(source: str) -> Any:
    import regex

    return regex.compile(source, regex.VERSION1)
