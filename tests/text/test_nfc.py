import random
import unicodedata

from ondevice.text.nfc import nfc


def test_a_long_run_of_accents_is_never_composed_whole(monkeypatch):
    """That would take quadratic time."""
    sizes = []
    monkeypatch.setattr(unicodedata, "normalize", lambda _, text: sizes.append(len(text)) or text)
    nfc("a" + "\u0301\u0316" * 100_000)
    assert max(sizes) == 2048


def test_composing_in_pieces_equals_nfc():
    rng = random.Random(0)
    for _ in range(20):
        text = unicodedata.normalize("NFD", "".join(rng.choices("aệ한йが\u0316\u0b4b", k=2500)))
        assert nfc(text) == unicodedata.normalize("NFC", text)
