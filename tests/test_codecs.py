"""The four codec plugins, through their hooks."""

import random
import zlib

import lz4.block
import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import ftcc_brotli
import ftcc_gzip
from conftest import make_texts
from ftcc_core import Classifier, PluginError, window_dictionary
from ftcc_core.demo import read_tickets
from ftcc_core.members.spec import MemberSpec

CODECS = ["zstd", "brotli", "lz4", "gzip"]
SAMPLES = [text.encode() for text in make_texts(150)[0]]
TEXT = b"\n".join(SAMPLES)
repetitive = st.lists(st.sampled_from([b"invoice ", b"\0", b"\xff\xfe", b"a" * 70]), max_size=200).map(b"".join)
any_bytes = st.binary(max_size=300) | repetitive


@pytest.fixture(params=["direct", "portable"], scope="module")
def hooks(request):
    """A member's hooks on one route. gzip has no option for it, since its routes give the same sizes."""

    def of(member):
        if member.startswith("gzip"):
            return MemberSpec.parse(member).call
        return MemberSpec.parse(f"{member}{',' if ':' in member else ':'}route={request.param}").call

    if request.param == "direct" and not ftcc_brotli.LIBRARY.exports():
        pytest.skip("this platform has no direct route")
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "portable":
            patch.setattr(ftcc_gzip.LIBRARY, "exports", lambda: False)
        yield of


def default_hooks(member):
    return MemberSpec.parse(member).call


@pytest.mark.parametrize("codec", CODECS)
@given(data=any_bytes, samples=st.lists(any_bytes, max_size=9), size=st.sampled_from(["prefix", "trained", "300"]))
def test_decompress_undoes_compress(hooks, codec, data, samples, size):
    call = hooks(f"{codec}:size={size}")
    dictionary = call("train_dictionary", samples=samples, max_bytes=None)
    packed = call("compress", data=data, dictionary=dictionary)
    assert call("decompress", data=packed, dictionary=dictionary) == data


@pytest.mark.parametrize(
    "member", [*CODECS, "zstd:level=6", "zstd:size=trained", "lz4:level=12", "brotli:padding=light"]
)
def test_a_batch_gives_the_sizes_of_compress(hooks, member):
    call = hooks(member)
    dictionary = call("train_dictionary", samples=SAMPLES * 3, max_bytes=None)
    noise = random.Random(0).randbytes(200_000)
    texts = [b"", *SAMPLES[:60], TEXT[:5000], b"", b"a", TEXT * 5, noise, SAMPLES[0]]
    packed = [call("compress", data=text, dictionary=dictionary) for text in texts]
    sizer = call("prepare", dictionary=dictionary)
    assert list(sizer(texts)) == [sizer([text])[0] for text in texts] == [8 * len(one) for one in packed]
    assert [call("decompress", data=one, dictionary=dictionary) for one in packed] == texts
    assert list(sizer([b""] * 100)) == [8 * len(packed[0])] * 100


@pytest.mark.parametrize("member", [*CODECS, "zstd:level=1", "zstd:level=6"])
def test_text_at_the_far_end_of_the_reach_is_used(hooks, member):
    call, rng = hooks(member), random.Random(0)
    secret, words = rng.randbytes(500), [rng.randbytes(6) for _ in range(5000)]
    # A text has to fit in the window too. Brotli's 32 MiB would take too long to fill.
    length = min(call("reach"), 4_000_000) - 2 * len(secret)
    filler = b"".join(rng.choices(words, k=length // 6))
    near = len(call("compress", data=secret, dictionary=secret + filler))
    assert near < len(call("compress", data=secret, dictionary=filler)) - len(secret) / 2


@pytest.mark.parametrize("codec", ["gzip", "lz4"])
def test_text_past_the_reach_is_not_used(codec):
    call, secret = default_hooks(codec), random.Random(0).randbytes(500)
    assert len(call("compress", data=secret, dictionary=secret + bytes(call("reach")))) >= len(secret)


def test_the_libraries_read_what_the_plugins_write():
    data, dictionary = SAMPLES[0] * 2, TEXT[:9000]
    packed = {codec: default_hooks(codec)("compress", data=data, dictionary=dictionary) for codec in CODECS}
    raw = zstandard.ZstdCompressionDict(dictionary, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
    assert zstandard.ZstdDecompressor(dict_data=raw).decompress(packed["zstd"]) == data
    assert zlib.decompressobj(-15, zdict=dictionary).decompress(packed["gzip"]) == data
    assert lz4.block.decompress(packed["lz4"], uncompressed_size=len(data), dict=dictionary) == data


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("size", ["prefix", "trained", "1KB"])
@pytest.mark.parametrize("max_bytes", [0, 5, 16, 300, 4000])
def test_dictionaries_keep_to_max_bytes(codec, size, max_bytes):
    assert (
        len(default_hooks(f"{codec}:size={size}")("train_dictionary", samples=SAMPLES, max_bytes=max_bytes))
        <= max_bytes
    )


def test_a_trained_dictionary_keeps_what_recurs_and_a_prefix_keeps_the_end():
    rng = random.Random(0)
    common = b"thank you for writing to us about the invoice"
    samples = [rng.randbytes(400) + (common if row < 60 else b"") for row in range(100)]
    assert common[10:30] in window_dictionary(samples, 512, {"size": 512}, 32_000)
    assert window_dictionary(samples, 100, {"size": "prefix"}, 32_000) == samples[-1][-100:]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("size", ["prefix", "trained", "1KB"])
def test_every_mode_classifies_and_says_that_it_keeps_text(codec, size, tickets, new_tickets):
    model = Classifier(f"{codec}:size={size}").fit(*tickets)
    assert model.score(*new_tickets) > 0.9
    assert "hold training text" in model.info()["members"][0]["notes"][0]


def test_brotli_sees_one_short_match_in_a_short_text():
    call, text = default_hooks("brotli"), "央行宣布下调存款准备金率".encode()
    sizes = [
        len(call("compress", data=text, dictionary=one.encode())) for one in ("银行存款准备充足", "球队今晚迎战对手")
    ]
    assert sizes[0] < sizes[1]


def test_each_codec_is_within_ten_points_of_gzip_on_the_demo_s_short_texts():
    tickets = read_tickets()
    texts, labels = (np.array([ticket[key] for ticket in tickets], object) for key in ("text", "label"))
    folds = [np.arange(len(texts)) // 6 % 3 == fold for fold in range(3)]
    accuracy = {
        codec: np.mean([Classifier(codec).fit(texts[~f], labels[~f]).score(texts[f], labels[f]) for f in folds])
        for codec in CODECS
    }
    assert min(accuracy.values()) > accuracy["gzip"] - 0.1


def test_a_damaged_zstd_dictionary_is_refused_or_harmless():
    call, rng = default_hooks("zstd:size=trained"), random.Random(0)
    sound = call("train_dictionary", samples=SAMPLES, max_bytes=2000)
    refused = 0
    for _ in range(200):
        damaged = bytearray(sound[: rng.choice([9, 40, 120, len(sound)])])
        damaged[rng.randrange(8, min(len(damaged), 150))] = rng.randrange(256)
        try:
            assert min(call("prepare", dictionary=bytes(damaged))(SAMPLES[:50])) > 0
        except PluginError as error:
            assert "damaged" in str(error)
            refused += 1
    assert refused > 100
