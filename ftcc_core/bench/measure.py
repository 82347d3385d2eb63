"""The one harness that times ftcc and its peers. Batches are timed in CPU seconds, so a busy machine matters less."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ftcc_core.bench.splits import Labelled

REPEATS = 5
MOST_SINGLE_CALLS = 500
FEWEST_SINGLE_CALLS = 5


class Contestant(ABC):
    """Anything that can be trained and asked for labels."""

    def warm_up(self) -> None:  # noqa: B027
        """Pays for imports and compiling before the clock starts."""

    def prepare(self, texts: Sequence[str]) -> list[str]:
        """Work on the texts that is not timed."""
        return list(texts)

    @abstractmethod
    def fit(self, texts: list[str], labels: list[Any]) -> None: ...

    @abstractmethod
    def predict(self, texts: list[str]) -> list[Any] | np.ndarray: ...

    def classify(self, text: str) -> Any:
        """The library's quickest call for one text."""
        return self.predict([text])

    def top_probability(self, texts: list[str]) -> np.ndarray | None:
        """The probability of each text's best class, if the method gives one."""
        return None

    @abstractmethod
    def size(self) -> int:
        """Bytes of the saved model."""


class Speed(NamedTuple):
    seconds_a_text: float
    p50: float
    p90: float


@dataclass(frozen=True)
class Measurement:
    predicted: list[Any]
    top_probability: np.ndarray | None
    fit_seconds: float
    speed: Speed
    size: int
    losses: np.ndarray | None = None
    """Each text's Brier score, where all probabilities are known."""


def cpu_seconds[T](work: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def single_calls(classify: Callable[[str], Any], texts: Sequence[str], budget: float) -> np.ndarray:
    """Seconds for each of as many calls as fit in `budget`, on texts from all over the file."""
    classify(texts[-1])
    seconds: list[float] = []
    give_up = time.process_time() + budget
    for row in np.random.default_rng(0).permutation(len(texts))[:MOST_SINGLE_CALLS].tolist():
        # The CPU clock is slow to read, and the wall clock counts other programs' turns. The lesser has neither fault.
        cpu, wall = time.process_time(), time.perf_counter()
        classify(texts[row])
        seconds.append(min(time.perf_counter() - wall, time.process_time() - cpu or math.inf))
        if len(seconds) >= FEWEST_SINGLE_CALLS and time.process_time() > give_up:
            break
    return np.array(seconds)


def speed_of(contestant: Contestant, texts: list[str], budget: float, first_run: float | None = None) -> Speed:
    """Times single calls, then takes the best of the batch runs that fit in `budget` seconds.

    `first_run` is the time of a run on all texts, if there was one. Without it, a slow contestant gets a sample.
    """
    singles = single_calls(contestant.classify, texts, budget / 2)
    runs = [] if first_run is None else [first_run]
    if first_run is None:
        affordable = max(FEWEST_SINGLE_CALLS, int(budget / singles.mean()))
        texts = texts[:: -(-len(texts) // affordable)]
    while not runs or (len(runs) < REPEATS and sum(runs) + min(runs) < budget):
        runs.append(cpu_seconds(lambda: contestant.predict(texts))[1])
    p50, p90 = np.percentile(singles, [50, 90]).tolist()
    return Speed(max(min(runs), 1e-9) / len(texts), p50, p90)


def measure(contestant: Contestant, train: Labelled, texts: Sequence[str], budget: float = 0.5) -> Measurement:
    """Trains on `train` and labels `texts`. About `budget` more seconds go to timing it again."""
    contestant.warm_up()
    training, testing = contestant.prepare(train.texts), contestant.prepare(texts)
    _, fit_seconds = cpu_seconds(lambda: contestant.fit(training, train.labels))
    contestant.predict(testing[:1])
    predicted, first_run = cpu_seconds(lambda: contestant.predict(testing))
    speed = speed_of(contestant, testing, budget, first_run)
    labels = predicted.tolist() if isinstance(predicted, np.ndarray) else predicted
    return Measurement(labels, contestant.top_probability(testing), fit_seconds, speed, contestant.size())
