"""How `phrase` reads words, codes and sequences, and what it keeps of them."""

import json
import random
import string
import unicodedata
import zlib
from pathlib import Path

import numpy as np
import pytest
import wordfreq

import ftcc_phrase as phrase
from ftcc_core import Classifier
from ftcc_phrase.reading import Reading
from ftcc_phrase.vocabulary import read_words

LANGUAGES = ["ar", "bn", "de", "el", "en", "fa", "he", "hi", "ja", "ko", "pl", "ru", "ta", "tr", "uk", "ur", "vi", "zh"]


def as_read(word):
    """Without the differences that `phrase` ignores on purpose."""
    plain = unicodedata.normalize("NFKC", word).casefold().replace("i\u0307", "i")
    plain = "".join(str(unicodedata.decimal(c, c)) for c in plain if unicodedata.category(c) != "Cf")
    return plain.translate(str.maketrans("’ʼ", "''", "\u0640\ufe0e\ufe0f\u034f"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_common_words_do_not_collide(language):
    listed = sorted({as_read(word) for word in wordfreq.top_n_list(language, 10_000)})
    listed = [word for word in listed if word and " " not in word and unicodedata.category(word[0])[0] != "M"]
    rows = np.arange(len(listed))
    stream, _ = read_words(listed, rows, rows, Reading())
    symbols = np.concatenate([batch for _, batch in stream])
    assert len({tokens.tobytes() for tokens in np.split(symbols, stream.bounds[1:-1])}) == len(listed)


def sizes_after(words):
    """Each word is a class, and stands in several texts."""
    texts = [f"{filler} {word}" for word in words for filler in ("one", "two", "red", "big")]
    model = Classifier().fit(texts, [text.split()[1] for text in texts])
    return model, lambda text: model.sizes([f"red {text}"])[0]


@pytest.mark.parametrize(
    ("word", "written"),
    [
        ("iptal", "İptal"),
        ("ışık", "IŞIK"),
        ("adiós", "adios"),
        ("menu", "menú"),
        ("łódź", "Lodz"),
        ("đường", "duong"),
        ("οδός", "ΟΔΟΣ"),
        ("ёлка", "елка"),
        ("كتاب", "كِتَاب"),
        ("كتاب", "كتــاب"),
        ("שלום", "שָׁלוֹם"),
        ("refund", "re\u200bf\u00adu\u200dn\U000e0100d"),
    ],
)
def test_one_word_is_read_as_one_word(word, written):
    _, sizes = sizes_after([word, "other"])
    assert np.array_equal(sizes(written), sizes(word)) and not np.array_equal(sizes("zzz"), sizes(word))


def test_marks_that_tell_words_apart_are_kept():
    words = ["số", "sổ", "so", "sĩ", "sınır", "sinir", "मोदी", "मादा", "ポスト", "ホスト", "ป่า", "ป้า"]
    model, _ = sizes_after(words)
    assert model.predict(words).tolist() == words


def accuracy(make, classes, count=900):
    rng = random.Random(0)
    labels = rng.choices(classes, k=count)
    texts, cut = [make(rng, label) for label in labels], count * 2 // 3
    return Classifier.load(Classifier().fit(texts[:cut], labels[:cut]).to_bytes()).score(texts[cut:], labels[cut:])


def letters(rng, count, alphabet=string.ascii_lowercase):
    return "".join(rng.choices(alphabet, k=count))


@pytest.mark.parametrize("form", ["SKU-{}{}", "Please send part K{}{} to our depot"])
def test_codes_are_read_by_their_leading_digits(form):
    assert accuracy(lambda rng, label: form.format(label, letters(rng, 5, string.digits)), ["11", "17", "83"]) > 0.95


def test_case_counts_where_it_carries_the_class():
    def make(rng, case):
        return getattr(str, case)(" ".join(letters(rng, 3) for _ in range(5)))

    assert accuracy(make, ["lower", "title", "upper"]) > 0.95


def test_case_changes_nothing_elsewhere(tickets, new_tickets):
    model = Classifier().fit(*tickets)
    assert np.array_equal(model.sizes([text.upper() for text in new_tickets[0]]), model.sizes(new_tickets[0]))


def test_names_are_read_by_their_letters_and_length():
    kinds = [(8, "abcdefgh"), (14, "abcdefgh"), (8, "efghijkl")]
    assert accuracy(lambda rng, kind: letters(rng, *kinds[kind]) + ".com", range(3)) > 0.9


def test_the_whole_of_a_sequence_is_read():
    motifs = [letters(random.Random(seed), 60, "ACGT") for seed in range(3)]
    assert accuracy(lambda rng, kind: letters(rng, 600, "ACGT") + motifs[kind], range(3), 300) > 0.95


def test_unspaced_scripts_are_read_in_runs_of_three():
    """Each class has each character and each pair."""
    runs = [["天地人", "山地水"], ["天地水", "山地人"]]
    assert (
        accuracy(lambda rng, kind: "的".join([letters(rng, 4, "一二三四五六"), rng.choice(runs[kind])]), range(2))
        > 0.95
    )


TICKET = "I am Qorvath Xelmyrn, see {} and call me about the refund that is still missing from my account"


def with_thread(tickets, secret):
    ticket = TICKET.format(secret)
    thread = [ticket, ticket, f"Any news?\n> {ticket}", f"Still waiting.\n> Any news?\n> > {ticket.upper()}"]
    return Classifier().fit(tickets[0] + thread, tickets[1] + ["billing"] * len(thread))


def test_the_model_holds_no_readable_word(tickets):
    content = zlib.decompressobj().decompress(with_thread(tickets, "zzz").to_bytes()[32:]).lower()
    assert b"billing" in content and not any(word in content for word in (b"qorvath", b"password", b"invoice"))


@pytest.mark.parametrize(
    ("secret", "guess"),
    [
        ("4539 1488 0343 6467", "7712 9035 5521 8890"),
        ("qzk-7781-jxw", "wxj-1877-kzq"),
        ("QZKJXW", "WXJKZQ"),
        ("vqzk.jxwq@zzkq.xq", "kzqv.qwxj@qkzz.qx"),
        ("zkq://qvx.zj/jjq-xqz-wq", "qkz://xvq.jz/qjj-zqx-qw"),
    ],
)
def test_a_guess_at_one_threads_secret_cannot_be_confirmed(tickets, secret, guess):
    model = with_thread(tickets, secret)
    assert np.array_equal(model.sizes([TICKET.format(secret)]), model.sizes([TICKET.format(guess)]))
    assert np.array_equal(model.sizes([secret]), model.sizes([guess]))


def test_fixed_messages_are_learned_though_each_is_one_group():
    messages = {"disk": "disk sda1 is full", "net": "link eth0 went down", "auth": "bad password for root"}
    model = Classifier().fit([*messages.values()] * 50, [*messages] * 50)
    assert model.predict([*messages.values()]).tolist() == [*messages]


def test_a_format_1_dictionary_gives_the_sizes_that_it_gave_in_every_script():
    folder = Path(__file__).with_name("fixtures") / "phrase-1"
    saved = json.loads((folder / "sizes.json").read_text(encoding="utf-8"))
    dictionary = phrase.migrate((folder / "dictionary.bin").read_bytes(), 1)
    assert phrase.prepare_classes(dictionary)([*saved]).tolist() == [*saved.values()]
    data = " ".join(saved).encode()
    own = phrase.class_dictionary(dictionary, 1)
    assert phrase.decompress(phrase.compress(data, own), own) == data


def test_a_damaged_format_1_dictionary_is_refused():
    with pytest.raises(ValueError, match="cut short"):
        phrase.migrate(b"short", 1)
