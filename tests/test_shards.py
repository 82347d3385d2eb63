"""How the engine cuts, trains and scores a compressor that has a dictionary for each shard."""

import multiprocessing
import os
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from conftest import TOPICS, make_texts
from ftcc_core import Classifier, Description, OptionError, PluginError, hookimpl, register_plugin
from ftcc_core.demo import read_tickets, split
from ftcc_core.members.sharded.member import ShardedMember
from ftcc_core.members.spec import MemberSpec

CODECS = ["zstd", "brotli", "lz4", "gzip"]
pytestmark = pytest.mark.usefixtures("own_plugins")


class Bare:
    """Two hooks, and a record of how they were called."""

    def __init__(self):
        self.shards, self.compressions, self.threads = [], 0, set()

    @hookimpl
    def train_dictionary(self, samples, max_bytes):
        self.shards.append(samples)
        return b"\n".join(samples)[:max_bytes]

    @hookimpl
    def compress(self, data, dictionary):
        self.compressions += 1
        self.threads.add(threading.get_ident())
        compressor = zlib.compressobj(wbits=-15, zdict=dictionary)
        return compressor.compress(data) + compressor.flush()


def registered(plugin):
    register_plugin("mine", plugin)
    return plugin


def member_of(model):
    return model.ensemble_.members[0]


def dictionaries_by_class(model):
    member = member_of(model)
    ends = np.cumsum(member.layout["counts"])
    return [member.dictionaries[end - count : end] for end, count in zip(ends, member.layout["counts"], strict=True)]


@pytest.fixture(scope="module")
def many():
    return make_texts(200)


def test_two_hooks_train_save_and_update(tickets, new_tickets):
    registered(Bare())
    model = Classifier.load(Classifier("mine").fit(*tickets).to_bytes())
    assert model.score(*new_tickets) > 0.9
    before = dictionaries_by_class(model)
    model.update(*make_texts(40, topics={"weather": "rain storm sunny cloudy forecast thunder breeze"}))
    assert dictionaries_by_class(model)[:3] == before
    assert model.classify("sunny forecast with thunder storm").label == "weather"


def test_shards_are_equal_whole_characters_and_cover_the_class():
    plugin = registered(Bare())
    texts = [f"<{row}>" + "账单é" * (row % 9) for row in range(300)] + ["长" * 2000, "other"]
    model = Classifier("mine:shard=700").fit(texts, ["a"] * 301 + ["b"])
    large, small = dictionaries_by_class(model)
    assert small == [b"other"]
    assert all(700 - 6 <= len(shard) <= 700 for shard in large)
    assert 0 <= 700 * len(large) - len("\n".join(texts[:-1]).encode()) < 700
    assert all(sample.decode() for shard in plugin.shards for sample in shard)
    assert sum(f"<{row}>".encode() in b"".join(large) for row in range(300)) >= 300 - len(large)


def test_a_size_is_the_mean_over_shards(tickets):
    plugin = registered(Bare())
    model, text = Classifier("mine:shard=900,handicaps=false").fit(*tickets), "refund my invoice please"
    means = [
        np.mean([8 * len(plugin.compress(text.encode(), one)) for one in own]) for own in dictionaries_by_class(model)
    ]
    assert model.sizes([text])[0][0] == pytest.approx(means)


def test_cpc_gives_the_published_chunks():
    texts = [f"text {row}" for row in range(9)]
    model = Classifier("gzip:cpc=3").fit(texts, ["a"] * 7 + ["b"] * 2)
    chunks = [[0, 1, 2], [3, 4, 5], [6], [7], [8]]
    assert member_of(model).dictionaries == ["\n".join(texts[row] for row in chunk).encode() for chunk in chunks]
    with pytest.raises(OptionError, match="cpc and shard"):
        Classifier("gzip:cpc=3,shard=1KB").fit(texts, ["a"] * 7 + ["b"] * 2)


def test_automatic_shards_stay_within_reach_and_cpc_reports_what_does_not():
    texts, labels = make_texts(500)
    automatic, published = Classifier("gzip").fit(texts, labels), Classifier("gzip:cpc=1").fit(texts, labels)
    assert max(map(len, member_of(automatic).dictionaries)) <= 32_506
    assert not any("unused" in note for note in member_of(automatic).notes())
    unused = sum(len(dictionary) - 32_506 for dictionary in member_of(published).dictionaries)
    assert any(note.startswith(f"{unused:,} bytes") for note in member_of(published).notes())


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("options", ["", "cpc=5", "cpc=5,size=trained", "size=trained", "size=300", "shard=256"])
def test_a_class_with_one_text_neither_fails_nor_takes_over(codec, options, tickets, new_tickets):
    rare = "thunder storm forecast with heavy rain and cloudy skies"
    model = Classifier(f"{codec}:{options}").fit([*tickets[0], rare, ""], [*tickets[1], "weather", "empty"])
    assert model.score(*new_tickets) > 0.85
    assert model.predict([rare]) == ["weather"]


@pytest.mark.parametrize("member", ["mine", "zstd:cpc=4", "gzip:size=trained", "lz4:shard=1KB"])
def test_max_size_bounds_the_model(member, many, new_tickets):
    registered(Bare())
    model = Classifier(member, max_size=5000).fit(*many)
    assert len(model.to_bytes()) <= 5000
    assert model.score(*new_tickets) > 0.9


@pytest.mark.parametrize("codec", CODECS)
def test_neither_threads_nor_batch_nor_memory_change_anything(codec, many):
    texts = [*make_texts(60, seed=2)[0], "", "invoice parcel password", "invoice " * 9000]
    alone, threaded = (Classifier(f"{codec}:shard=2KB", n_jobs=jobs).fit(*many) for jobs in (1, 3))
    assert alone.to_bytes() == threaded.to_bytes()
    expected = member_of(alone).sizes(texts)
    assert np.array_equal([member_of(alone).sizes([text])[0] for text in texts], expected)
    with ThreadPoolExecutor(4) as pool:
        for sizes in pool.map(lambda _: member_of(threaded).sizes(texts, None, 3), range(8)):
            assert np.array_equal(sizes, expected)
    assert np.array_equal(member_of(Classifier(f"{codec}:shard=2KB,memory=0").fit(*many)).sizes(texts), expected)


@pytest.mark.parametrize("safe", [False, True])
def test_threads_are_used_only_where_the_plugin_says_so(safe, tickets):
    class Declared(Bare):
        @hookimpl
        def describe(self):
            return Description(thread_safe=safe)

        @hookimpl
        def compress(self, data, dictionary):
            time.sleep(0)
            return super().compress(data, dictionary)

    plugin = registered(Declared())
    Classifier("mine:cpc=2", n_jobs=2).fit(*tickets).predict(tickets[0] * 3)
    assert (len(plugin.threads) > 1) == safe


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_process_can_use_threads_too(many):
    model = Classifier("lz4", n_jobs=2).fit(*many)
    expected = model.predict(many[0])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(model.predict, [many[0]]).get(60), expected)


def test_prepared_dictionaries_keep_to_the_memory_budget(many):
    alive = set()

    class Sizer:
        nbytes = 1000

        def __call__(self, texts):
            return [len(text) for text in texts]

        def __del__(self):
            alive.discard(id(self))

    class Preparing(Bare):
        @hookimpl
        def prepare(self):
            alive.add(id(sizer := Sizer()))
            return sizer

    registered(Preparing())
    model = Classifier("mine:cpc=10,memory=4500").fit(*many)
    model.sizes(many[0][:5])
    assert len(alive) == 4


def test_pruning_spares_most_compressions_and_keeps_the_labels(many):
    plugin, texts = registered(Bare()), make_texts(50, seed=3)[0]
    labels, work = {}, {}
    for member in ("mine:cpc=10", "mine:cpc=10,margin=off"):
        model = Classifier(member).fit(many[0][:300], many[1][:300])
        plugin.compressions = 0
        labels[member], work[member] = model.predict(texts).tolist(), plugin.compressions
    assert labels["mine:cpc=10"] == labels["mine:cpc=10,margin=off"]
    assert work["mine:cpc=10,margin=off"] == 30 * len(texts) <= 30 * work["mine:cpc=10"] < 45 * len(texts)


@pytest.mark.parametrize("codec", CODECS)
def test_close_calls_are_settled_by_compressing(codec):
    train, test = split(read_tickets())
    mixed = [f"{one} {other}" for one in test.texts[:20] for other in test.texts[-20:]]

    def agreement(margin):
        model = Classifier(f"{codec}:shard=1KB,margin={margin}").fit(*train)
        (exact,), chosen = model.sizes(mixed), member_of(model).sizes(mixed).argmin(axis=1)
        return (exact[np.arange(len(mixed)), chosen] == exact.min(axis=1)).mean()

    assert agreement(0) < 0.9 <= agreement(2.5) <= agreement(20) == 1


def test_sizes_that_matches_do_not_predict_are_not_overruled(many):
    class Scrambled(Bare):
        @hookimpl
        def train_dictionary(self, samples, max_bytes):
            return super().train_dictionary(samples, max_bytes)[::-1]

        @hookimpl
        def compress(self, data, dictionary):
            return super().compress(data, dictionary[::-1])

    registered(Scrambled())
    texts = make_texts(50, seed=3)[0]
    skipping, whole = (Classifier(f"mine:cpc=4,margin={margin}").fit(*many) for margin in (2, "off"))
    assert np.array_equal(skipping.predict(texts), whole.predict(texts))


def test_a_class_added_later_is_always_compressed(many):
    model = Classifier("zstd:shard=4KB").fit(*many)
    model.update(*make_texts(3, topics={"weather": "rain storm sunny cloudy forecast thunder breeze"}))
    model, texts = Classifier.load(model.to_bytes()), make_texts(10, seed=3)[0]
    weather = model.classes_.tolist().index("weather")
    assert np.array_equal(member_of(model).sizes(texts)[:, weather], model.sizes(texts)[0][:, weather])


def among_common_words(texts, labels):
    """Adds words that all classes share, of which a long dictionary has more than a short one."""
    words = [f"{zlib.crc32(bytes(number)):x}" for number in range(1, 1500)]
    random = np.random.default_rng(len(texts))
    return [f"{text} {' '.join(random.choice(words, 3))}" for text in texts], labels


@pytest.mark.parametrize("codec", ["lz4", "gzip"])
@pytest.mark.parametrize("name", ["weather", "login"])
def test_a_small_class_added_or_replaced_later_is_found_and_leaves_the_others_be(codec, name, many):
    topic = {name: "rain storm sunny cloudy forecast thunder breeze"}
    others = {label: words for label, words in TOPICS.items() if label != name}
    model = Classifier(f"{codec}:shard=30KB").fit(*among_common_words(*many))
    model.update(*among_common_words(*make_texts(6, topics=topic)), replace=True)
    assert model.score(*among_common_words(*make_texts(50, seed=3, topics=topic))) > 0.75
    assert model.score(*among_common_words(*make_texts(50, seed=3, topics=others))) > 0.9


@pytest.mark.parametrize("codec", CODECS)
def test_a_class_of_short_texts_in_another_script_takes_no_long_ones(codec):
    def long_texts(count, seed):
        texts, labels = make_texts(count, seed)
        fillers = make_texts(12 * count, seed + 1, {"": "note item thing case point"})[0]
        return [" ".join([text, *fillers[4 * row : 4 * row + 4]]) for row, text in enumerate(texts)], labels

    model, test = Classifier(f"{codec}:shard=20KB").fit(*long_texts(100, 0)), long_texts(30, 5)
    before, short = model.score(*test), [f"账单{number}错误" for number in range(30)]
    model.update(short[:20], ["chinese"] * 20)
    assert model.score(*test) >= before - 0.03
    assert model.score(short[20:], ["chinese"] * 10) == 1


def test_replacing_one_of_two_classes_or_both_needs_no_earlier_texts():
    two = {label: TOPICS[label] for label in ("billing", "login")}
    model, test = Classifier("gzip").fit(*make_texts(100, topics=two)), make_texts(30, seed=3, topics=two)
    for topics in ({"login": two["login"]}, two):
        assert model.update(*make_texts(10, seed=2, topics=topics), replace=True).score(*test) > 0.9


def test_only_shortlisted_classes_are_scored(tickets):
    plugin = registered(Bare())
    member, texts = member_of(Classifier("mine:cpc=2").fit(*tickets)), tickets[0][:3]
    shortlist = np.array([[True, False, True], [False, False, False], [False, True, False]])
    everything = member.exact_sizes(texts)
    plugin.compressions = 0
    assert np.array_equal(member.exact_sizes(texts, shortlist)[shortlist], everything[shortlist])
    assert plugin.compressions == 6
    assert np.isfinite(member.sizes(texts, shortlist)).all()
    assert member.sizes(()).shape == (0, 3)


def test_a_codec_sees_only_the_texts_that_a_faster_member_leaves_in_doubt():
    plugin, (train, test) = registered(Bare()), split(read_tickets())
    model = Classifier(["mine:cpc=1", "phrase:entries=30"]).fit(*train)
    plugin.compressions = 0
    assert model.score(*test) > Classifier("phrase:entries=30").fit(*train).score(*test)
    assert 0 < plugin.compressions < len(test.texts) * len(model.classes_)


def test_handicaps_undo_a_class_that_compresses_everything_worse(many):
    class Biased(Bare):
        @hookimpl
        def compress(self, data, dictionary):
            packed = super().compress(data, dictionary) * 10
            return packed + packed[: len(packed) * 7 // 10] * (dictionary.count(b"invoice") > 0)

    registered(Biased())
    test = make_texts(60, seed=4)
    plain, corrected = (Classifier(f"mine:shard=3KB,handicaps={on}").fit(*many) for on in (False, True))
    assert np.argmin(member_of(corrected).layout["handicaps"]) == list(TOPICS).index("billing")
    assert corrected.score(*test) > plain.score(*test) + 0.02


@pytest.mark.parametrize("codec", ["gzip", "lz4"])
def test_balanced_weights_rescue_a_class_that_is_fifty_times_as_rare(codec, shared):
    texts, labels = shared("ag_news", "train")
    common, rare = (
        [text for text, own in zip(texts, labels, strict=True) if own == name] for name in sorted({*labels})[2:]
    )
    model = Classifier(codec, class_weight="balanced").fit(common[:2000] + rare[:40], [0] * 2000 + [1] * 40)
    assert model.score(rare[-200:], [1] * 200) > 0.8
    assert model.score(common[-200:] + rare[-200:], [0] * 200 + [1] * 200) > 0.7


def test_sample_weights_move_a_class_s_prior(many):
    weights = [20 if label == "login" else 1 for label in many[1]]
    neutral = make_texts(30, seed=3, topics={"": "please help with my the this"})[0]
    plain, weighted = (Classifier("lz4").fit(*many, sample_weight=given) for given in (None, weights))
    assert (weighted.predict(neutral) == "login").mean() > (plain.predict(neutral) == "login").mean() + 0.1


def test_a_slow_plugin_s_training_work_does_not_grow_with_the_data():
    class Counted(Bare):
        read = 0

        @hookimpl
        def compress(self, data, dictionary):
            self.read += len(dictionary) + 2000
            return bytes(40 - sum(word in dictionary[:500] for word in data.split()) + dictionary[-1] % 9)

    plugin = registered(Counted())
    model = Classifier("mine").fit(*make_texts(5000))
    assert plugin.read < 700e6  # Each held-out text against all the text would be 2.5 GB, for one shard size.
    assert sum(map(len, member_of(model).dictionaries)) >= sum(member_of(model).layout["lengths"]) * 0.99


def test_with_several_labels_no_class_is_dropped(many):
    texts, labels = many
    model = Classifier("lz4:shard=2KB").fit(texts, [[one, "money"] if one == "billing" else [one] for one in labels])
    assert np.array_equal(member_of(model).sizes(texts[:20]), member_of(model).exact_sizes(texts[:20]))
    assert model.predict(["refund the overdue invoice payment"]).tolist() == [["billing", "money"]]


@pytest.mark.parametrize(
    ("hook", "result", "message"),
    [
        ("train_dictionary", "text", "must return bytes, not str"),
        ("train_dictionary", bytes(501), "max_bytes was 500"),
        ("compress", 7, "must return bytes, not int"),
        ("reach", -1, "positive int"),
        ("prepare", lambda texts: [8], "one size for each text"),
        ("prepare", lambda texts: [np.nan] * len(texts), "finite"),
        ("prepare", lambda texts: [b"packed"] * len(texts), "number of bits"),
        ("prepare", None, "failed in prepare"),
    ],
)
def test_a_wrong_result_names_the_plugin_and_the_fault(hook, result, message, tickets):
    registered(type("Faulty", (Bare,), {hook: hookimpl(lambda self: result)})())
    with pytest.raises(PluginError, match=f"'mine'.*{message}"):
        Classifier("mine:size=500").fit(*tickets)


def test_a_damaged_layout_is_refused(many):
    member = member_of(Classifier("gzip:cpc=2").fit(*many))
    junk = ["1", -1, float("nan"), True, [], [2, 2], [2, 2, "2"], [7, -2, 1], [10**30] * 3, [float("inf")] * 3]
    layouts = [member.layout | {name: value} for name in member.layout for value in junk]
    layouts += [
        {key: value for key, value in member.layout.items() if key != name}
        for name in member.layout.keys() - {"priors"}
    ]
    forecast = member.layout["forecast"]
    layouts += [
        member.layout | {"forecast": [*forecast[:place], value, *forecast[place + 1 :]]}
        for place in range(len(forecast))
        for value in junk
    ]
    for layout in [*layouts, member.layout | {"counts": [2, 2, 3]}, None]:
        with pytest.raises(ValueError, match=r"do not fit|out of range"):
            ShardedMember(member.spec, 3, member.dictionaries, layout)
    with pytest.raises(ValueError, match="do not fit"):
        ShardedMember(MemberSpec.parse("gzip:cpc=2,margin=off"), 3, member.dictionaries, member.layout)
