"""Several labels, size budgets and updates, each on a public set's test half."""

from statistics import fmean

from harness import half, parser, publish, share

from ftcc_core import Classifier, evaluate
from ftcc_core.bench.results import markdown_table

BUDGETS = {"r8": "100KB", "imdb": "100KB", "ag_news": "100KB", "20news": "1MB"}


def several_labels():
    model, test = Classifier().fit(*half("reuters", "train")), half("reuters", "test")
    true = fmean(
        len(set(given) & set(own)) / len(given)
        for given, own in zip(model.predict(test.texts), test.labels, strict=True)
    )
    f1 = evaluate(model, *test).micro_f1
    yield "Several labels", "reuters", f"micro-F1 {share(f1)}; {share(true)} of a text's labels are true"


def budgets():
    for name, budget in BUDGETS.items():
        models = [Classifier(max_size=most).fit(*half(name, "train")) for most in (budget, None)]
        figures = [
            f"{share(each.score(*half(name, 'test')))} in {len(each.to_bytes()) / 1000:,.0f} KB" for each in models
        ]
        yield f"`max_size={budget}`", name, "; in full, ".join(figures)


def updates():
    train, test = half("r8", "train"), half("r8", "test")
    old, new = (
        train.take([at for at, label in enumerate(train.labels) if (label == "crude") == is_new]) for is_new in (0, 1)
    )
    for member, data in (("phrase", old), ("zstd", None)):
        updated, afresh = Classifier(member).fit(*old).update(*new, data=data), Classifier(member).fit(*train)
        title = f"Adding a class to `{member}`, {'with' if data else 'without'} the earlier data"
        yield title, "r8", f"{share(updated.score(*test))}; afresh, {share(afresh.score(*test))}"


if __name__ == "__main__":
    write = parser(__doc__).parse_args().write
    rows = [row for task in (several_labels, budgets, updates) for row in task()]
    publish("trust", markdown_table(["Task", "Set", "Result"], rows), write)
