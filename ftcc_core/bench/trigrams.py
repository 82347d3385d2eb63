"""The 3-gram task: tell three words that follow each other in a text from three that do not."""

import random

from ftcc_core.bench.splits import Labelled
from ftcc_core.data.words import WORD, pattern
from ftcc_core.errors import DataError

TRIES = 20


def trigram_task(text: str, most: int = 20_000, seed: int = 0) -> Labelled:
    """Up to `most` texts, half labelled `valid` and half `invalid`, no two alike.

    An invalid one is a 3-gram with one word replaced, so that it stands nowhere in `text`. The new word is drawn from
    the text's vocabulary. No 3-gram spans lines.
    """
    lines = [pattern(WORD).findall(line) for line in text.splitlines()]
    found = {
        " ".join(words[at : at + 3]).casefold(): words[at : at + 3] for words in lines for at in range(len(words) - 2)
    }
    vocabulary = list(dict.fromkeys(word for words in lines for word in words))
    draw = random.Random(seed)
    trigrams = list(found.values())
    taken, task = set(found), Labelled([], [])
    for real in draw.sample(trigrams, min(len(trigrams), most // 2)):
        for _ in range(TRIES):
            words = list(draw.choice(trigrams))
            words[draw.randrange(3)] = draw.choice(vocabulary)
            if (key := " ".join(words).casefold()) not in taken:
                taken.add(key)
                task.texts.extend([" ".join(real), " ".join(words)])
                task.labels.extend(["valid", "invalid"])
                break
    if not task.texts:
        raise DataError("The 3-gram task needs lines of three words or more, with varied words. Give a longer text.")
    return task
