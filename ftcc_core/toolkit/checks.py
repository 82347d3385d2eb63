"""What every compressor must do. A check returns quietly, or raises `Fault` with what to change."""

import os
import random
import string
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ftcc_core.errors import PluginError
from ftcc_core.members.member import to_bytes
from ftcc_core.toolkit.trial import Trial, trial_of

HUGE_CHARACTERS = 1_000_000
FARTHEST_PROBE = 64 * 2**20
# Prepared sizes may be fractional, and real output is rounded up by as much as 16 bytes.
ROUNDING_BITS = 8 * 16
FLOAT_NOISE_BITS = 1e-4
THREADS = 4
ODD_TEXTS = ["", "a", "\0\x7f\u2028", "\ud800", "e\u0301 ß 账单 🙂"]


class Fault(Exception):
    pass


class NotApplicable(Exception):
    pass


def deterministic(trial: Trial) -> None:
    prints = {trial.fingerprint(), trial.fingerprint()}
    if trial.plugin.package:  # Only an installed plugin can be found by another process.
        program = "import sys, ftcc_core.toolkit.trial as t; print(t.trial_of(sys.argv[1]).fingerprint())"
        seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
        environment = {**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        other = subprocess.run([sys.executable, "-c", program, trial.spec.text], env=environment, capture_output=True)
        if other.returncode:
            raise Fault(f"It fails in a new process: {other.stderr.decode(errors='replace').strip()[-300:]}")
        prints.add(other.stdout.split()[-1].decode())
    if len(prints) > 1:
        raise Fault("The same input gave different bytes. Seed random numbers, sort sets, and use no clock or hash().")


def dictionary_effect(trial: Trial) -> None:
    """With several texts of each class, so that noise does not pass by luck."""
    sizer = trial.sizer(trial.saved)
    rounds = (sizer([" ".join(texts[first::4]) for texts in trial.classes]) for first in range(4))
    if not all((bits.diagonal() < bits.mean(axis=1)).all() for bits in rounds):
        raise Fault(
            "Texts are no smaller in their own class than in others. Use the dictionary, and let less be better."
        )


def max_bytes(trial: Trial) -> None:
    least = len(trial.train(trial.classes, 1)[0]) if trial.may_exceed_bound else 0
    full = max(map(len, trial.saved))
    if least >= full:
        raise NotApplicable(f"its dictionary has {least:,} bytes whatever max_bytes says, so max_size cannot shrink it")
    for bound in (least + 16, (least + full) // 2, full - 1):
        saved = trial.train(trial.classes, bound)
        if (found := max(map(len, saved))) > bound:
            raise Fault(f"With max_bytes={bound} a dictionary has {found} bytes. Cut it to that bound.")
        trial.sizer(saved)(trial.probes)
        trial.coded_bits(saved, trial.probes)


def reach(trial: Trial) -> None:
    stated = trial.reach()
    if stated is None:
        raise NotApplicable("it states no reach")
    if not isinstance(stated, int) or stated < 1:
        raise Fault(f"reach returned {stated!r}. Return a number of bytes, or None.")
    letters = random.Random(0).choices(string.ascii_lowercase + "    ", k=2 * min(stated // 32 + 16, 2000))
    marker, decoy = "".join(letters[::2]), "".join(letters[1::2])
    filler = ["0" * 63] * (max(min(stated, FARTHEST_PROBE) - 2 * len(marker), 0) // 64)

    def saving(before: list[str], after: list[str]) -> int:
        bits = trial.coded_bits(trial.train([[*before, marker, *after], [*before, decoy, *after]]), [marker])
        return int(bits[0, 1] - bits[0, 0])

    if (near := saving(filler, [])) < len(marker):
        raise NotApplicable("its dictionaries do not keep a text that stands once")
    if saving([], filler) < near / 4:
        raise Fault(f"Text {stated:,} bytes from a dictionary's end goes unused. State a smaller reach.")


def fast_hooks(trial: Trial) -> None:
    hook, texts = trial.sizing_hook, [*trial.probes, *ODD_TEXTS]
    if not trial.plugin.has(hook):
        raise NotApplicable(f"it has no {hook} hook")
    sizer, coded = trial.sizer(trial.saved), trial.coded_bits(trial.saved, texts)
    fast = sizer(texts)
    for own, real in zip(fast, coded, strict=True):
        if len(real) and np.ptp(own - real) > ROUNDING_BITS:
            raise Fault(f"{hook} gave {own.tolist()} bits where compress gives {real.tolist()}. Make them agree.")
    if not np.allclose([sizer([text])[0] for text in reversed(texts)], fast[::-1], 0, FLOAT_NOISE_BITS):
        raise Fault(f"A size from {hook} depends on the batch. Start each text from the same state.")
    if trial.plugin.has("prepare_classes") and trial.plugin.has("prepare_phrases"):
        split = trial.prepared("prepare_phrases", trial.saved[0])
        for text, sizes in zip(texts, fast, strict=True):
            starts, ends, bits = split(text)
            inside = ((starts >= 0) & (starts <= ends) & (ends <= len(text))).all()
            if not inside or not np.ptp(sizes - bits.sum(axis=0)) < 0.5:
                raise Fault("prepare_phrases must give spans of the text whose bits add up to its sizes.")


def round_trip(trial: Trial) -> None:
    if not trial.plugin.has("decompress"):
        raise NotApplicable("it has no decompress hook")
    if not trial.coding_dictionaries(trial.saved):
        raise NotApplicable("it lacks compress or class_dictionary")
    for dictionary in trial.coding_dictionaries(trial.saved):
        for text in [*trial.probes, *ODD_TEXTS]:
            back = trial.spec.call("decompress", data=trial.compress(text, dictionary), dictionary=dictionary)
            if back != to_bytes(text):
                raise Fault(f"{to_bytes(text)[:40]!r} came back as {back!r:.60}. Make decompress undo compress.")


def odd_input(trial: Trial) -> None:
    words = " ".join(trial.classes[0]).split()
    huge = " ".join(random.Random(0).choices(words, k=HUGE_CHARACTERS // 4))[:HUGE_CHARACTERS]
    cases = {
        "an empty or tiny text": (trial.classes, ODD_TEXTS),
        "a huge text": (trial.classes, [huge]),
        "empty or tiny samples": ([list(trial.no_samples), [""], ODD_TEXTS], ODD_TEXTS),
        "a huge sample": ([[huge], *trial.classes[1:]], trial.probes[:1]),
    }
    for case, (classes, texts) in cases.items():
        try:
            saved = trial.train(classes)
            trial.sizer(saved)(texts)
            trial.coded_bits(saved, texts[:1])
        except PluginError as error:
            raise Fault(f"It must take {case}; handle that case. {error}") from error


def threads(trial: Trial) -> None:
    shared = trial.sizer(trial.saved)

    def work(first: int) -> list[object]:
        texts = trial.probes[first:] * 5
        sizer = shared if trial.shares_sizer else trial.sizer(trial.saved)
        return [trial.train(trial.classes[::-1]), trial.coded_bits(trial.saved, texts).tolist(), sizer(texts).tolist()]

    alone = [work(first) for first in range(THREADS)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)  # Races in Python code seldom show at the usual 5 ms.
    advice = "Share no state between calls" + ", or say thread_safe=False" * trial.plugin.description.thread_safe
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            together = list(pool.map(work, range(THREADS)))
    except PluginError as error:
        raise Fault(f"It fails in threads. {advice}. {error}") from error
    finally:
        sys.setswitchinterval(interval)
    if together != alone:
        raise Fault(f"Threads got other results than one thread did. {advice}.")


CHECKS: list[Callable[[Trial], None]] = [
    deterministic,
    dictionary_effect,
    max_bytes,
    reach,
    fast_hooks,
    round_trip,
    odd_input,
    threads,
]


@dataclass(frozen=True)
class Outcome:
    check: str
    status: Literal["passed", "skipped", "FAILED"]
    detail: str = ""


def run_checks(member: str) -> Iterator[Outcome]:
    trial = trial_of(member)
    for check in CHECKS:
        try:
            check(trial)
        except NotApplicable as reason:
            yield Outcome(check.__name__, "skipped", str(reason))
        except (Fault, PluginError) as fault:
            yield Outcome(check.__name__, "FAILED", str(fault))
        except (AttributeError, IndexError, TypeError, ValueError) as error:
            yield Outcome(check.__name__, "FAILED", f"A hook's result is not of the documented type ({error}).")
        else:
            yield Outcome(check.__name__, "passed")


def check_plugin(member: str) -> None:
    """Runs the checks of `ftcc plugins check` on `name` or `name:option=value`. A failure is an AssertionError."""
    __tracebackhide__ = True  # pytest then points at the caller.
    if faults := [f"{found.check}: {found.detail}" for found in run_checks(member) if found.status == "FAILED"]:
        raise AssertionError("\n".join([f"{member} fails:", *faults]))
