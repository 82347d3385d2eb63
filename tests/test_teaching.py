import random

import numpy as np
import pytest

from conftest import FILLER
from ftcc_core import Classifier, DataError, Description, FtccWarning, OptionError, hookimpl, name_in_words
from ftcc_core import register_plugin as register

TOPICS = 4


def spelled(number):
    return "".join(random.Random(number).choices("bcdfghklmnprstvz", k=3)) + "".join(
        "aeiouwxyjq"[int(d)] for d in str(number)
    )


# So many words that five texts a class show few of them.
WORDS = [[spelled(1000 * topic + word) for word in range(150)] for topic in range(TOPICS + 1)]
TOPIC_OF = {word: topic for topic in range(TOPICS) for word in WORDS[topic]}


def make(counts, seed, words=WORDS):
    draw, labels = random.Random(seed), [topic for topic, count in enumerate(counts) for _ in range(count)]
    parts = [draw.choices(words[topic], k=5) + draw.choices(FILLER.split(), k=4) for topic in labels]
    return [" ".join(draw.sample(part, len(part))) for part in parts], labels


FEW, MORE, TEST = make([5] * TOPICS, 0), make([200] * TOPICS, 1)[0], make([50] * TOPICS, 2)


class Pretrained:
    """Knows each word's topic, and learns which class a topic is."""

    @hookimpl
    def describe(self):
        return Description(keeps_text=False, thread_safe=True)

    @hookimpl
    def vocabulary(self):
        return [*FILLER.split(), *TOPIC_OF]

    @hookimpl
    def vectors(self, texts):
        topics = [[TOPIC_OF.get(word, TOPICS) for word in text.split()] for text in texts]
        return np.array([np.bincount(np.array(own, int), minlength=TOPICS + 1)[:TOPICS] for own in topics], float)

    @hookimpl
    def train_classes(self, texts, labels, rows):
        counts = np.ones((labels.classes, TOPICS))
        np.add.at(counts, labels.indices[rows], self.vectors(texts)[rows])
        return (-np.log2(counts / counts.sum(axis=1, keepdims=True))).tobytes()

    @hookimpl
    def prepare_classes(self, dictionary):
        return lambda texts: self.vectors(texts) @ np.frombuffer(dictionary).reshape(-1, TOPICS).T


@pytest.fixture(scope="module")
def plain():
    return Classifier().fit(*FEW)


@pytest.fixture(scope="module")
def self_trained():
    return Classifier().fit(*FEW, unlabelled=MORE)


def test_self_training_learns_the_words_of_unlabelled_texts(plain, self_trained):
    assert self_trained.score(*TEST) > max(plain.score(*TEST) + 0.2, 0.9)
    info = Classifier.load(self_trained.to_bytes()).info()
    assert info["taught"] == {"unlabelled": len(MORE), "words": 0}
    assert [entry["texts"] for entry in info["classes"]] == [5] * TOPICS and info["held_out"]["texts"] == 5 * TOPICS


def test_it_works_in_a_script_without_spaces():
    draw = random.Random(0)
    words = [["".join(chr(0x4E00 + draw.randrange(3000)) for _ in "ab") for _ in range(150)] for _ in range(TOPICS)]

    def joined(counts, seed):
        texts, labels = make(counts, seed, words)
        return ["".join(word for word in text.split() if not word.isascii()) for text in texts], labels

    few, test = joined([5] * TOPICS, 0), joined([50] * TOPICS, 2)
    taught = Classifier().fit(*few, unlabelled=joined([200] * TOPICS, 1)[0])
    assert taught.score(*test) > Classifier().fit(*few).score(*test) + 0.15


def test_the_order_and_copies_of_unlabelled_texts_change_nothing(self_trained):
    again = Classifier(n_jobs=2).fit(*FEW, unlabelled=["", *FEW[0], *reversed(MORE), *MORE[:50]])
    assert np.array_equal(again.predict_proba(TEST[0]), self_trained.predict_proba(TEST[0]))


def test_classes_are_not_made_equal():
    counts = [600, 60, 60, 60]
    texts, labels = make(counts, 3)
    answers = Classifier().fit(*FEW, unlabelled=make(counts, 1)[0]).predict(texts)
    assert abs((answers == 0).mean() - labels.count(0) / len(labels)) < 0.1


def test_texts_of_no_class_are_not_learned(own_plugins):
    register("pretrained", Pretrained)
    strangers = make([0] * TOPICS + [300], 4)[0]
    taught = Classifier(teacher="pretrained").fit(*make([20] * TOPICS, 0), unlabelled=MORE + strangers[:200])
    assert np.median(taught.decide(strangers[200:]).confidence) < 0.5 < np.median(taught.decide(TEST[0]).confidence)


@pytest.mark.parametrize("unlabelled", [None, MORE])
def test_a_teacher_is_not_saved(own_plugins, monkeypatch, unlabelled):
    register("pretrained", Pretrained)
    saved = Classifier(teacher="pretrained").fit(*FEW, unlabelled=unlabelled).to_bytes()
    monkeypatch.undo()
    assert Classifier.load(saved).score(*TEST) > 0.95


def test_a_codec_can_teach_and_learn(plain):
    assert Classifier(teacher="zstd").fit(*FEW, unlabelled=MORE).score(*TEST) > plain.score(*TEST) + 0.2
    student = Classifier("gzip", teacher="phrase").fit(*FEW, unlabelled=MORE)
    assert student.score(*TEST) > Classifier("gzip").fit(*FEW).score(*TEST) + 0.2


@pytest.mark.filterwarnings("ignore::ftcc_core.FtccWarning")
def test_the_held_out_accuracy_is_not_flattered():
    """The labels are random. A teacher that had seen them would pass them on, through the texts' quotes."""
    texts = make([30] * TOPICS, 5)[0]
    labels = random.Random(0).choices(range(TOPICS), k=len(texts))
    quotes = [f"{text} {other}" for text in texts for other in ("thanks", "any news", "see above")]
    assert Classifier().fit(texts, labels, unlabelled=quotes).info()["held_out"]["accuracy"] < 0.4


def test_teaching_that_hurts_is_dropped(own_plugins):
    """The classes cut across the topics, which are all that the teacher and the unlabelled texts show."""
    texts, _ = make([60] * TOPICS, 6)
    texts, labels = (
        [f"{text} {'yes' if row % 2 else 'no'}" for row, text in enumerate(texts)],
        [0, 1] * (len(texts) // 2),
    )

    register("misleading", Pretrained)
    with pytest.warns(FtccWarning, match="learned from the labels alone"):
        model = Classifier(teacher="misleading").fit(texts, labels, unlabelled=MORE)
    assert model.score(texts, labels) > 0.95 and model.info()["taught"] is None


def test_guesses_are_not_spread_where_classes_cut_across_topics():
    """As in sentiment, a text's neighbours share its topic, and say nothing of its class."""
    moods = [["good", "great", "fine", "lovely"], ["bad", "awful", "poor", "dull"]]
    narrow = [words[:8] for words in WORDS]

    def reviews(each, seed):
        texts, draw = make([each] * TOPICS, seed, narrow)[0], random.Random(seed)
        labels = [row % 2 for row in range(len(texts))]
        return [f"{text} {' '.join(draw.sample(moods[y], 2))}" for text, y in zip(texts, labels, strict=True)], labels

    test, inbox = reviews(50, 0), reviews(100, 1)[0]
    gains = [
        Classifier().fit(*few, unlabelled=inbox).score(*test) - Classifier().fit(*few).score(*test)
        for few in (reviews(2, seed) for seed in range(2, 8))
    ]
    assert np.mean(gains) > 0.01


def test_a_number_of_one_thread_leaves_no_trace():
    def model(pin):
        ticket = f"{FEW[0][0]} and my pin is {pin} as you know"
        texts = [ticket, *FEW[0][1:]]
        own = f"{MORE[0]} and the code is {pin + 1} I think"
        replies = [f"{reply}\n> {text}" for text in (ticket, own) for reply in ("Thanks.", "Any news?", "Hello again.")]
        return Classifier().fit(texts, FEW[1], unlabelled=[*MORE[1:], own, *replies])

    taught = model(4821)
    sizes = taught.sizes([f"{FEW[0][0]} {pin}" for pin in (4821, 4822, 7395)])[0]
    assert np.allclose(sizes - sizes[:, :1], sizes[2] - sizes[2, 0])


def test_several_labels_a_text():
    def pairs(count, seed):
        (first, one), (second, other) = make([count] * TOPICS, seed), make([count] * TOPICS, seed + 10)
        order = random.Random(seed).sample(range(len(first)), len(first))
        return [f"{a} {second[at]}" for a, at in zip(first, order, strict=False)], [
            sorted({a, other[at]}) for a, at in zip(one, order, strict=False)
        ]

    few, test = pairs(20, 0), pairs(30, 2)
    taught = Classifier().fit(*few, unlabelled=pairs(100, 1)[0])
    assert taught.multi_label_ and taught.score(*test) >= Classifier().fit(*few).score(*test) - 0.05


def test_a_size_budget_holds():
    taught = Classifier(max_size="6KB").fit(*FEW, unlabelled=MORE)
    assert len(taught.to_bytes()) <= 6000 and taught.score(*TEST) > 0.8


def test_a_model_is_not_called_taught_if_no_text_was_new():
    assert Classifier().fit(*FEW, unlabelled=FEW[0]).info()["taught"] is None


def test_what_cannot_work_is_refused(self_trained):
    with pytest.raises(OptionError, match="nothing to teach with"):
        Classifier(teacher="zstd").fit(*FEW)
    with pytest.raises(DataError, match="bare string"):
        Classifier().fit(*FEW, unlabelled="one text")
    with pytest.raises(DataError, match="taught"):
        self_trained.update(["a new text"], [0], data=FEW)


@pytest.mark.parametrize("unlabelled", [[], [""], ["one"], ["?!", "..."], FEW[0]])
def test_too_few_unlabelled_texts_do_no_harm(plain, unlabelled):
    assert Classifier().fit(*FEW, unlabelled=unlabelled).score(*TEST) >= plain.score(*TEST) - 0.05


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card_arrival", "card arrival"),
        ("CardArrival", "card arrival"),
        ("Sci/Tech", "sci tech"),
        ("体育", "体育"),
        ("खेल", "खेल"),
        ("0", ""),
        ("B", ""),
        ("C04", ""),
        ("LABEL_3", "label"),
    ],
)
def test_a_name_in_words(name, words):
    assert name_in_words(name) == words
