"""The sections of docs/reproduction.md, one for each published method. Each yields its paragraphs and tables."""

import numpy as np
from harness import BERT, DATA, share

from ftcc_core import Dataset, telling_phrases
from ftcc_core.bench.results import markdown_table
from ftcc_core.bench.trigrams import trigram_task
from ftcc_core.evaluation.bands import frontier

CPCS = (1, 3, 5)
FTCC = {
    "r8": (0.917, 0.935, 0.937),
    "r52": (0.846, 0.007, 0.001),
    "20news": (0.783, 0.795, 0.790),
    "imdb": (0.691, 0.773, 0.800),
    "ag_news": (0.863, 0.896, 0.901),
    "amazon_polarity": (0.716, 0.799, 0.830),
    "dbpedia": (0.931, 0.959, 0.965),
    "yelp_polarity": (0.771, 0.841, 0.859),
}
GZIP = {"r8": 0.913, "r52": 0.852, "20news": 0.607, "ohsumed": 0.365, "ag_news": 0.876}
LFTC = {"r8": 0.965, "r52": 0.906, "20news": 0.814, "ohsumed": 0.435, "ag_news": 0.919}
REUTERS = {"knn:terms=125": 0.79, "knn:terms=270": 0.81, "bayes:terms=125": 0.72, "bayes:terms=270": 0.73}
QUALITY_PHRASES = {"bbc": (0.964, 0.964), "20news": (0.848, 0.847)}
CLOSED_FORM = (0.34998, 0.41499, 0.43856, 0.44976)
CURVES = {
    "FashionMNISTF": (0.4764, 0.5720, 0.5862, 0.5967),
    "MNISTF": (0.8334, 0.8823, 0.8890, 0.8951),
    "CIFARQ": (0.5722, 0.6751, 0.6883, 0.6925),
}
SAMPLE = 2000
# The names of the 3-gram task's classes say nothing of a text.
ENCODER = "embed:names=false"


def beside(ours, published):
    """Both figures and the gap in points. A loss of over half a point is bold."""
    gap = 100 * (ours - published)
    return f"{share(ours)} / {share(published)} " + (f"**{gap:+.1f}**" if gap < -0.5 else f"{gap:+.1f}")


def costs(row):
    return [f"{row.train_seconds:.2f}", f"{row.texts_per_second:,.0f}", f"{row.model_bytes / 1000:,.0f}"]


def zstd(cpc, level=9, size="prefix"):
    return f"zstd:level={level},cpc={cpc},size={size}"


def ftcc(runs):
    yield "## 1. FTCC (de Catheu, 2023)"
    yield (
        "A class's texts are cut into `cpc` zstd dictionaries, and a text goes to the class that compresses it best. "
        "Each cell is ours / published, then the gap in points; a loss of over half a point is bold. The member is "
        "`zstd:level=9,cpc=N`. The last column is ftcc's default, on the whole test half."
    )
    rows = []
    for name, published in FTCC.items():
        found = list(runs.rows(name, map(zstd, CPCS), sample=SAMPLE).values())
        sizes = f"{len(runs.half(name, 'train').texts):,} / {found[0].n:,}"
        cells = [beside(row.accuracy, theirs) for row, theirs in zip(found, published, strict=True)]
        rows.append([name, sizes, *cells, beside(runs.rows(name, ["phrase"])["phrase"].accuracy, max(published))])
    yield markdown_table(["Set", "Trained / tested", *(f"cpc {n}" for n in CPCS), "`phrase` / best published"], rows)
    yield (
        "- r8, r52, 20news and imdb have the published training sets.\n"
        "- ag_news, amazon_polarity, dbpedia and yelp_polarity are samples here: a fifth of ag_news, and about 1% or "
        "less of the others. The published figures had all of them to train on.\n"
        "- The published code sums a class's sizes, so on r52 a class with fewer dictionaries always wins. ftcc takes "
        "the mean.\n"
        "- Yahoo Answers and KinNews were not run: there is no copy of them here."
    )

    yield "### Size modes and levels"
    members = [zstd(cpc, size=size) for size in ("prefix", "trained", "16KB") for cpc in CPCS]
    members += [zstd(cpc, level) for level in (1, 3, 12, 15) for cpc in (1, 5)]
    found = runs.rows("r8", members, sample=SAMPLE)
    yield (
        f"On r8, with {found[members[0]].n:,} test texts. `prefix`, `trained` and a byte count are the published "
        "sizes -1, 0 and N. The published figures above are for level 9 and `prefix` only."
    )
    rows = [[f"`{member}`", share(row.accuracy), f"{row.p90_ms:.2f}", *costs(row)] for member, row in found.items()]
    yield markdown_table(["Member", "Accuracy", "p90 ms", "Train s", "Texts/s", "KB"], rows)

    yield "### Beside gzip neighbours, LFTC and BERT"
    ours = {name: runs.rows(name, ["phrase"])["phrase"].accuracy for name in GZIP}
    rows = [[name, *(beside(ours[name], marks[name]) for marks in (GZIP, LFTC, BERT))] for name in GZIP]
    neighbours = runs.rows("r8", peers=["gzip-knn"], sample=100)["gzip-knn"]
    yield "`phrase` on the whole test half / published. The figures for gzip (Jiang et al., 2023) have honest ties."
    yield markdown_table(["Set", "gzip, 1 neighbour", "LFTC", "BERT, fine-tuned"], rows)
    yield (
        f"The `gzip-knn` peer scores {share(neighbours.accuracy)} ({share(neighbours.accuracy_low)} to "
        f"{share(neighbours.accuracy_high)}) on {neighbours.n} texts of r8, at {neighbours.texts_per_second:.1f} texts "
        "a second."
    )


def representations(runs):
    task = trigram_task("\n".join(runs.half("bbc", "train").texts), runs.most or 20_000)
    dataset = Dataset.cut("3-grams", *task)
    views = ["", ":casefold=true", ":stop_words=en", ":unit=words", ":unit=characters"]
    peers = {"memorise": 0.50, "svm-words": 0.64, "svm-chars": 0.71}
    found = runs.rows(dataset, [name + view for name in ("phrase", "zstd") for view in views], peers)
    yield "## 2. WordRepresentations: the 3-gram task"
    yield (
        "Tell three words that follow each other in a corpus from three with one word replaced. The published figures "
        "are for a Russian corpus and other models: memorising .50, hashed words .64, characters .71, pretrained "
        "vectors .81. Ours is English, the training half of bbc, with the new word drawn evenly from its vocabulary. "
        f"So compare the order and not the values. {dataset.summary}"
    )
    rows = [
        [f"`{view[1:] or 'none'}`", *(share(found[name + view].accuracy) for name in ("phrase", "zstd"))]
        for view in views
    ]
    yield markdown_table(["Representation", "phrase", "zstd"], rows)
    rows = [[f"`{peer}`", share(found[peer].accuracy), share(published)] for peer, published in peers.items()]
    yield markdown_table(["Peer", "Accuracy", "Nearest published figure"], rows)
    pretrained = runs.rows(dataset, [ENCODER])[ENCODER]
    yield f"The encoder `embed` beside the published pretrained vectors: {beside(pretrained.accuracy, 0.81)}."


def selected_features(runs):
    found = runs.rows("reuters", ["phrase:entries=125", "phrase:entries=270", "phrase"], [*REUTERS, "svm-words"])
    yield "## 3. Reuters-21578 with selected features"
    yield (
        "Several labels a text. The score is the share of a text's predicted labels that are true, averaged over "
        f"{found['phrase'].n:,} test texts of the ApteMod split, which is rebuilt here from the SGML. The baselines "
        "rank terms by chi-square and frequency, where the published ones also used entropy. A `phrase` row "
        "stands beside the better published baseline of its size."
    )
    marks = REUTERS | {"phrase:entries=125": 0.79, "phrase:entries=270": 0.81, "phrase": 0.81}
    rows = []
    for model, row in found.items():
        score = beside(row.text_precision, marks[model]) if model in marks else share(row.text_precision)
        rows.append([f"`{model}`", score, share(row.micro_f1), *costs(row)])
    yield markdown_table(["Model", "Score / published", "Micro-F1", "Train s", "Texts/s", "KB"], rows)
    ours = found["phrase"].micro_f1
    yield (
        f"Micro-F1 of `phrase` beside other published marks: a tuned SVM, {beside(ours, 0.876)}; the best neural "
        f"model, {beside(ours, 0.907)}."
    )


def quality_phrases(runs):
    yield "## 4. Quality phrases with a linear model"
    yield (
        "The published method mines phrases and names, then fits logistic regression or an SVM; each cell is ours / "
        "its best. Our bbc has its own split, without repeated texts. Our 20news is split by date and keeps headers. "
        "Both are scored on the whole test half."
    )
    rows = [
        [name, f"`{model}`", beside(row.accuracy, accuracy), beside(row.weighted_f1, f1), *costs(row)[:2]]
        for name, (accuracy, f1) in QUALITY_PHRASES.items()
        for model, row in runs.rows(name, ["phrase"], ["logistic", "svm-words"]).items()
    ]
    yield markdown_table(["Set", "Model", "Accuracy", "Weighted F1", "Train s", "Texts/s"], rows)
    yield "The phrases that `ftcc explain --data` mines from the training half of bbc:"
    mined = telling_phrases(*runs.half("bbc", "train"), top=40)
    rows = []
    for label, found in mined.items():
        phrases = [each.phrase for each in found]
        rows.append([label, ", ".join(phrases[:5]), ", ".join([each for each in phrases if " " in each][:4])])
    yield markdown_table(["Class", "The best", "The best of several words"], rows)


def binning(runs):
    yield "## 5. Pareto-optimal binning (Tegmark and Wu, 2019)"
    yield (
        "Bits of information that the best 2 to 5 bins keep, from the exact programme behind `ftcc distill`: ours / "
        "reference. The closed form has the densities 4·x₁·x₂ and 4(1−x₁)(1−x₂) on the unit square, summed here over "
        "a grid. The other references were worked out from the authors' curves, not read from their paper."
    )
    x, y = np.meshgrid(*[(np.arange(1500) + 0.5) / 1500] * 2)
    densities = x * y, (1 - x) * (1 - y)
    masses = {"Closed form": [np.histogram(x * y / sum(densities), 2000, weights=each)[0] for each in densities]}
    for name in CURVES:
        curves = np.loadtxt(DATA / "distillation" / f"{name}.csv", delimiter=",").T[1:]
        masses[name] = [np.diff(curve) / curve[-1] for curve in curves]
    rows = []
    for (name, mass), references in zip(masses.items(), [CLOSED_FORM, *CURVES.values()], strict=True):
        corners = zip(frontier(np.arange(len(mass[0])), np.array(mass), 5)[1:], references, strict=True)
        rows.append([name, *(f"{corner.information:.4f} / {reference:.4f}" for corner, reference in corners)])
    yield markdown_table(["Case", "2 bins", "3", "4", "5"], rows)


SECTIONS = [ftcc, representations, selected_features, quality_phrases, binning]
