"""`ftcc explain`."""

from dataclasses import astuple, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ftcc_core.cli.common import JsonFlag, ModelArgument, load_model, read_data, reads_files
from ftcc_core.cli.findings import Details, SameThread, show_as_json
from ftcc_core.cli.terminal import show, show_drawn, show_table
from ftcc_core.cli.training import when_unsure
from ftcc_core.errors import OptionError
from ftcc_core.support.wording import visible
from ftcc_core.tables.reading import Reading

if TYPE_CHECKING:
    from rich.text import Text

    from ftcc_core.classifier import Classifier
    from ftcc_core.model.reasons import Explanation, Span

# A span is left unmarked if it has less than this share of the strongest one's bits.
FAINT = 0.1


@reads_files
def explain(
    model_path: ModelArgument,
    reading: Reading,
    texts: Annotated[
        list[str] | None, typer.Option("-t", metavar="TEXT", help="A text to explain; repeatable.")
    ] = None,
    data_paths: Annotated[
        list[Path] | None,
        typer.Option("--data", metavar="DATA", help="List each class's telling phrases in these texts; repeatable."),
    ] = None,
    only: Annotated[
        str | None, typer.Option("--for", metavar="LABEL", help="Explain this class, chosen or not.")
    ] = None,
    top: Annotated[int, typer.Option(metavar="K", min=1, help="How many spans to mark, or phrases to list.")] = 12,
    group: SameThread = None,
    as_json: JsonFlag = False,
    details: Details = False,
) -> None:
    """Show why a text got its label, or the phrases that tell each class."""
    from ftcc_core.evaluation.phrases import telling_phrases
    from ftcc_core.tables.labels import match_labels

    if not texts and not data_paths:
        raise OptionError("There is nothing to explain. Give -t TEXT, or --data FILE for each class's phrases.")
    model = load_model(model_path)
    label = None if only is None else match_labels([only], model.classes_.tolist())[0]
    reasons = [(text, _explanations(model, text, label)) for text in texts or ()]
    phrases = {}
    if data_paths:
        parts = [read_data(path, replace(reading, group=group), model) for path in data_paths]
        groups = [value for part in parts for value in part.groups or ()] if group else None
        labels = [label for part in parts for label in part.labels]
        phrases = telling_phrases([text for part in parts for text in part.texts], labels, top, groups)
        if only is not None and label not in phrases:
            raise OptionError(f"No text in {', '.join(map(str, data_paths))} has the label {only!r}. Check --for.")
        phrases = phrases if only is None else {label: phrases[label]}

    if as_json:
        classes = [{"label": name, "phrases": found} for name, found in phrases.items()]
        named = [_named(model, text, found) for text, explanations in reasons for found in explanations]
        show_as_json({"texts": named, "classes": classes})
        return
    for text, explanations in reasons:
        if model.classify(text).label != model.classify(text, min_confidence=0).label:
            show(f"This text is below the model's threshold, so the model {when_unsure(model)}.")
        for found in explanations:
            _show(text, found, top)
    for name, telling in phrases.items():
        if details or only is not None:
            show_table(["phrase", "its texts", "other texts"], map(astuple, telling), str(name))
            show()
        else:
            show(f"{name}: {', '.join(each.phrase for each in telling) or '(no phrase that two distinct texts share)'}")


def _explanations(model: Classifier, text: str, label: Any) -> list[Explanation]:
    given = model.classify(text, min_confidence=0).label if model.multi_label_ and label is None else []
    return [model.explain(text, each) for each in given or [label]]


def _named(model: Classifier, text: str, found: Explanation) -> dict[str, Any]:
    members = [{**member._asdict(), "spans": [span._asdict() for span in member.spans]} for member in found.members]
    return {"text": text, "predicted": model.classify(text).label, **found._asdict(), "members": members}


def _show(text: str, found: Explanation, top: int) -> None:
    rival = "its absence" if found.rival is None else found.rival
    show(f"{found.label}, with confidence {found.confidence:.3f}. Bits saved against {rival}: + for, - against.")
    for member in found.members:
        show()
        vote = f"ranks {member.vote} first" if found.rival is None else f"votes {member.vote}"
        show(f"{member.member} (weight {member.weight:.2f}) {vote}; margin {member.margin:+.1f} bits")
        show_drawn(_marked(text, member.spans, top))
    show()


def _marked(text: str, spans: list[Span], top: int) -> Text:
    """The strongest spans stand in brackets with their bits, so colour adds to the marks and carries nothing alone."""
    from rich.text import Text

    def safe(part: str) -> str:
        return "\n  ".join(map(visible, part.replace("\r\n", "\n").replace("\t", " ").split("\n")))

    strongest = sorted(spans, key=lambda span: -abs(span.bits))[:top]
    drawn, done = Text("  "), 0
    for start, end, bits in sorted(strongest):
        if abs(bits) >= FAINT * abs(strongest[0].bits) and end > done:
            start = max(start, done)
            drawn.append(safe(text[done:start]))
            drawn.append(f"[{safe(text[start:end])} {bits:+.1f}]", "bold green" if bits > 0 else "red")
            done = end
    return drawn.append(safe(text[done:]))
