"""`ftcc demo`."""

import shlex
import shutil
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ftcc_core.cli.common import check_output
from ftcc_core.cli.terminal import say, show, show_table
from ftcc_core.demo import NEW_TICKETS, TICKETS, read_tickets, split
from ftcc_core.errors import OptionError
from ftcc_core.plugin.registry import DEFAULT_MEMBER, built_in_names

if TYPE_CHECKING:
    from ftcc_core.classifier import Classifier

TIMED_SECONDS = 0.04


def demo(
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Only write the tickets to this file.")] = None,
) -> None:
    """Train and compare compressors on a small set of support tickets."""
    if export:
        from ftcc_core.tables.write import write_records

        check_output(export, TICKETS)
        # The name that the docs use is also a likely one for a user's own data.
        if export.is_file() and export.read_bytes() not in (b"", TICKETS.read_bytes()):
            raise OptionError(f"{export} already exists. Choose another path, or delete it first.")
        write_records(export, read_tickets())
        say(f"Wrote {export}.")
    else:
        _compare()


def _compare() -> None:
    from ftcc_core.classifier import Classifier, fit_on
    from ftcc_core.data.inputs import as_corpus
    from ftcc_core.model.training import MemberCache

    tickets, names = read_tickets(), built_in_names()
    train, test = split(tickets)
    show(f"{len(tickets)} support tickets, model-written and model-labelled: {', '.join(sorted(set(train.labels)))}.")
    show(f"Training on {len(train.texts)}, and testing on the other {len(test.texts)}.")
    cache = MemberCache(as_corpus(*train))
    models = {name: fit_on(Classifier(name), cache) for name in names}
    models["all together"] = fit_on(Classifier(names), cache)
    show()
    rows = [[name, *_figures(model, *test)] for name, model in models.items()]
    show_table(["compressor", "accuracy", "macro F1", "texts a second", "model KB"], rows)
    show(f"One ticket is {1 / len(test.texts):.3f} of accuracy, so small gaps here mean little.")

    show()
    found = models[DEFAULT_MEMBER].decide(NEW_TICKETS)
    answers = [*zip(NEW_TICKETS, found.labels, found.confidence.tolist(), strict=True)]
    show_table(["text", "predicted", "confidence"], answers, f"The default, {DEFAULT_MEMBER}, on new texts")

    show()
    show("On your own file, with the columns text and label:")
    for command in [
        "train train.csv -o model.ftcc",
        "evaluate model.ftcc test.csv",
        'predict model.ftcc -t "I was charged twice"',
        f"bench train.csv {' '.join(f'-c {name}' for name in names)}",
    ]:
        show(f"  {_program()} {command}")
    show(f"To get the demo's tickets: {_program()} demo --export tickets.csv")


def _figures(model: Classifier, texts: list[str], labels: list[str]) -> list[Any]:
    from ftcc_core.evaluation.metrics import score

    scores = score(labels, model.predict(texts).tolist())
    done, start = 0, time.perf_counter()
    while (seconds := time.perf_counter() - start) < TIMED_SECONDS or not done:
        done += len(model.predict(texts))
    return [
        scores.accuracy,
        scores.macro_f1,
        f"{round(done / seconds, -2):,.0f}",
        f"{len(model.to_bytes()) / 1000:.0f}",
    ]


def _program() -> str:
    """How to call ftcc from this shell, whose environment may not be activated."""
    if shutil.which("ftcc"):
        return "ftcc"
    return shlex.join(sys.argv[:1] if Path(sys.argv[0]).stem == "ftcc" else [sys.executable, "-m", "ftcc_core"])
