import random
import unicodedata

from ondevice.text.nfc import nfc


def test_composing_in_pieces_equals_nfc():
    rng = random.Random(0)
    for _ in range(20):
        text = unicodedata.normalize("NFD", "".join(rng.choices("aệ한йが\u0316\u0b4b", k=2500)))
        assert nfc(text) == unicodedata.normalize("NFC", text)
