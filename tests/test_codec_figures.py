"""Accuracy of the codec members on public data, where it is at hand."""

import pytest

from ftcc_core import Classifier


@pytest.mark.parametrize(("name", "published"), [("r8", 0.917), ("r52", 0.846)])
def test_the_published_method_is_reproduced(shared, name, published):
    model = Classifier("zstd:level=9,cpc=1").fit(*shared(name, "train"))
    assert model.score(*shared(name, "test")) == pytest.approx(published, abs=0.015)


@pytest.mark.parametrize(("member", "least"), [("zstd", 0.85), ("zstd:level=9,cpc=5", 0.80)])
def test_classes_with_few_texts_do_not_take_over(shared, member, least):
    assert Classifier(member).fit(*shared("r52", "train")).score(*shared("r52", "test")) >= least


def test_each_codec_and_their_average_on_r8(shared):
    model = Classifier(["zstd", "brotli", "lz4", "gzip"], voting="average").fit(*shared("r8", "train"))
    texts, labels = shared("r8", "test")
    sizes = [member.sizes(texts) for member in model.ensemble_.members]
    assert min((model.classes_[one.argmin(axis=1)] == labels).mean() for one in sizes) >= 0.94
    assert model.score(texts, labels) >= 0.955
