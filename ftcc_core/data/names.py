"""What a class's name says, for use as an example of the class."""

from ftcc_core.data.words import UNSPACED, pattern


def name_in_words(name: str) -> str:
    """`card_arrival` and `CardArrival` give "card arrival". Codes such as `0`, `B` and `C04` give nothing."""
    parted = pattern(r"(?<=\p{Ll})(?=\p{Lu}\p{Ll})").sub(" ", name)
    words = pattern(r"[\p{L}\p{M}\p{N}]+").findall(parted)
    is_word = pattern(rf"[\p{{L}}\p{{M}}]{{2,}}|{UNSPACED}").fullmatch
    return " ".join(filter(is_word, words)).lower()
