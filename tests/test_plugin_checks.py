import random
import time
import zlib
from types import SimpleNamespace

import numpy as np
import pytest

import ftcc_gzip
import ftcc_phrase
from ftcc_core import Description, check_plugin, hookimpl, register_plugin
from ftcc_core.cli.app import run
from ftcc_core.plugin.registry import built_in_names
from ftcc_core.toolkit.checks import CHECKS, Fault, dictionary_effect
from ftcc_core.toolkit.trial import trial_of

pytestmark = pytest.mark.usefixtures("own_plugins")


def deflate(data, dictionary):
    compressor = zlib.compressobj(wbits=-15, zdict=dictionary)
    return compressor.compress(data) + compressor.flush()


def joined(samples, max_bytes):
    return b"\n".join(samples)[:max_bytes]


def racing(data, dictionary, shared=SimpleNamespace()):  # noqa: B008 (the fault under test)
    shared.data = data
    time.sleep(0.0002)
    return deflate(shared.data, dictionary)


def register(base=None, **hooks):
    hooks = {"train_dictionary": joined, "compress": deflate, **hooks} if base is None else {**vars(base), **hooks}
    marked = {name: hookimpl(hook) for name, hook in hooks.items() if base is None or hook is not getattr(base, name)}
    register_plugin("trial", SimpleNamespace(**{**hooks, **marked}))


BROKEN = [
    (
        "deterministic",
        {"train_dictionary": lambda samples, max_bytes: joined([random.randbytes(4), *samples], max_bytes)},
    ),
    ("dictionary_effect", {"compress": lambda data: zlib.compress(data)}),
    ("max_bytes", {"train_dictionary": lambda samples: b"\n".join(samples)}),
    ("reach", {"reach": lambda: 64_000}),
    ("fast_hooks", {"prepare": lambda dictionary: lambda texts: [len(deflate(text, dictionary)) for text in texts]}),
    ("round_trip", {"decompress": lambda data, dictionary: ftcc_gzip.decompress(data, dictionary).lower()}),
    ("odd_input", {"train_dictionary": lambda samples, max_bytes: joined([samples[0], *samples[1:]], max_bytes)}),
    ("odd_input", {"compress": lambda data, dictionary: deflate(data, dictionary) + len(data).to_bytes(2)}),
    ("threads", {"compress": racing, "describe": lambda: Description(thread_safe=True)}),
]


@pytest.mark.parametrize("seed", range(20))
def test_noise_does_not_pass_for_an_effect(seed):
    register(compress=lambda data, dictionary: bytes(random.Random(dictionary + data + bytes(seed)).randrange(1, 999)))
    with pytest.raises(Fault, match="no smaller"):
        dictionary_effect(trial_of("trial"))


@pytest.mark.parametrize("name", [*built_in_names(), "gzip:size=trained"])
def test_the_built_ins_pass(name, capsys):
    assert run(["plugins", "check", name]) == 0
    assert capsys.readouterr().out.count("passed") >= len(CHECKS) - 1


def test_every_check_has_a_broken_plugin():
    assert {check for check, _ in BROKEN} == {check.__name__ for check in CHECKS}


@pytest.mark.parametrize(("check", "hooks"), BROKEN, ids=[check for check, _ in BROKEN])
def test_a_broken_plugin_fails_its_check(check, hooks, capsys):
    register(**hooks)
    assert run(["plugins", "check", "trial"]) == 1
    assert f"FAILED  {check}: " in capsys.readouterr().out


def test_shared_state_passes_where_no_thread_safety_is_promised(capsys):
    register(compress=racing)
    assert run(["plugins", "check", "trial"]) == 0
    assert "skipped round_trip: it has no decompress hook" in capsys.readouterr().out


class Letters:
    """The two hooks of a model of all classes: a code for each class's letters."""

    @hookimpl
    def train_classes(self, texts, labels, rows, held, groups, weights, names, files, scratch):
        assert not np.isin(held, rows).any()
        assert (len(groups), len(names), files) == (len(texts), labels.classes, ())
        scratch.setdefault("counts", [letter_counts(text) for text in texts])
        counts = np.ones((labels.classes, 256))
        for row in rows:
            counts[labels.indices[row]] += scratch["counts"][row] * (1 if weights is None else weights[row])
        return (-np.log2(counts / counts.sum(axis=1, keepdims=True))).tobytes()

    @hookimpl
    def prepare_classes(self, dictionary):
        bits = np.frombuffer(dictionary).reshape(-1, 256)
        return lambda texts: np.array([letter_counts(text) for text in texts]) @ bits.T


def letter_counts(text):
    return np.bincount(np.frombuffer(text.encode(errors="replace"), np.uint8), minlength=256)


def test_a_model_that_only_scores_passes(capsys):
    register_plugin("trial", Letters)
    assert run(["plugins", "check", "trial"]) == 0
    printed = capsys.readouterr().out
    assert (printed.count("passed"), "skipped max_bytes" in printed) == (5, True)


@pytest.mark.parametrize(
    ("check", "spoil"),
    [
        ("dictionary_effect", lambda sizes: -sizes),
        ("fast_hooks", lambda sizes: sizes - sizes.mean()),
        ("odd_input", lambda sizes: np.where(sizes > 0, sizes, np.nan)),
    ],
)
def test_a_broken_model_fails_its_check(check, spoil):
    class Broken(Letters):
        @hookimpl
        def prepare_classes(self, dictionary):
            sizer = super().prepare_classes(dictionary)
            return lambda texts: spoil(sizer(texts))

    register_plugin("trial", Broken)
    with pytest.raises(AssertionError, match=f"{check}: "):
        check_plugin("trial")


def test_prepare_may_give_the_bits_before_rounding():
    register(prepare=lambda dictionary: lambda texts: [8 * len(deflate(text, dictionary)) - 3.25 for text in texts])
    check_plugin("trial")


def test_a_joint_plugin_s_sizes_must_match_its_coder_between_classes():
    def doubled(dictionary):
        sizes = ftcc_phrase.prepare_classes(dictionary)
        return lambda texts: np.multiply(sizes(texts), 2)

    register(ftcc_phrase, prepare_classes=doubled)
    with pytest.raises(AssertionError, match="fast_hooks: prepare_classes gave"):
        check_plugin("trial")
