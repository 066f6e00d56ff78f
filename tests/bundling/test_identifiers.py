import random
import unicodedata

import pytest

from ondevice.bundling.identifiers import camel_case, constant_case, identifiers


@pytest.mark.parametrize(
    ("label", "constant", "camel"),
    [
        ("card_declined", "CARD_DECLINED", "cardDeclined"),
        ("PlayMusic", "PLAY_MUSIC", "playMusic"),
        ("billing/refund (EU)", "BILLING_REFUND_EU", "billingRefundEu"),
        ("réservation", "RESERVATION", "reservation"),
        ("мой счёт", "МОЙ_СЧЁТ", "мойСчёт"),
        ("मौसम", "मौसम", "मौसम"),
        ("5 stars", "_5_STARS", "_5Stars"),
        ("👍", "THUMBS_UP_SIGN", "thumbsUpSign"),
        ('*/ "\n\u202e x', "X", "x"),
        ("", "BLANK", "blank"),
    ],
)
def test_a_label_reads_as_itself(label, constant, camel):
    assert identifiers([label], constant_case) == [constant]
    assert identifiers([label], camel_case) == [camel]


def test_labels_that_are_alike_are_told_apart_in_any_order():
    labels = ["C", "C#", "1", "-1", "yes", "Yes"]
    names = identifiers(labels, constant_case)
    assert names[:4] == ["C", "C_NUMBER_SIGN", "_1", "HYPHEN_MINUS_1"]
    assert identifiers(labels[::-1], constant_case) == names[::-1]
    assert identifiers(["self"], camel_case, reserved=["self"]) != ["self"]


@pytest.mark.parametrize("style", [constant_case, camel_case])
def test_any_texts_get_different_names(style):
    rng = random.Random(0)
    odd = [chr(code) for code in rng.sample(range(0xD800), 300)]
    for _ in range(300):
        letters = [*"aA1_ -ß\0\u0301", *rng.sample(odd, 4)]
        texts = ["".join(rng.choices(letters, k=rng.randrange(4))) for _ in range(20)]
        names = identifiers(texts, style)
        assert all(name.isidentifier() for name in names), texts
        assert len({unicodedata.normalize("NFC", name) for name in names}) == len(texts)
