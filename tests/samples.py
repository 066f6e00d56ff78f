"""Texts that several test files share."""

import json
import random
from pathlib import Path

GOLDEN = {
    int(path.stem[-1]): json.loads(path.read_text("utf-8"))
    for path in sorted(Path(__file__).parent.glob("projection/golden-*.json"))
}
GOLDEN_TEXTS = [bytes.fromhex(case["utf8"]) for case in GOLDEN[2]]

SENTENCES = [
    "will it rain tomorrow",
    "plese set an alram for seven in the mornig, and another one for eight o'clock",
    "lights",
    "",
    "Où est la gare ? 👍",
    "play some jazz " * 30,
]

_RANGES = [(0, 0x80), (0x80, 0x700), (0x900, 0x1100), (0x1E00, 0x3100), (0xAC00, 0x10000)]
_RANGES += [(0x1D400, 0x1D800), (0xFB00, 0xFB07), (0x1F000, 0x1FB00), (0x10000, 0x110000)]
_EDGE_BYTES = b"\0\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc1\xc2\xdf\xe0\xed\xef\xf0\xf3\xf4\xf5\xff"


def random_texts(count, seed):
    """Mixtures of words, any characters, cut sequences and invalid bytes."""
    rng = random.Random(seed)

    def piece():
        match rng.randrange(6):
            case 0:
                return bytes(rng.choices(b" \0\t\n'", k=rng.randint(1, 3)))
            case 1:
                return bytes(rng.choices(_EDGE_BYTES, k=rng.randint(1, 5)))
            case 2:
                return bytes(rng.choices(b"abcXYZ09", k=rng.choice([1, 2, 3, 5, 8, 15, 16, 17])))
        codes = range(*rng.choice(_RANGES))
        text = "".join(map(chr, rng.choices(codes, k=rng.randint(1, 3))))
        return text.encode(errors="surrogatepass")[: rng.choice([None, None, -1])]

    return [b"".join(piece() for _ in range(rng.randint(0, 8))) for _ in range(count)]
