import gzip
import random
import unicodedata
from collections import Counter

import pytest

from ondevice import OndeviceError
from ondevice.data.noise import misspell, typo
from ondevice.data.store import ExampleStore
from ondevice.data.tables import Example, read_examples
from ondevice.nfc import nfc

ROWS = [Example('say "hi", then go', "007"), Example("café", "NA")]
CSV = 'text,label\n"say ""hi"", then go",007\ncafé,NA\n'
TSV = 'text\tlabel\nsay "hi", then go\t007\ncafé\tNA\n'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV.encode()),
        ("a.csv", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", CSV.replace("é", "e\u0301").replace("\n", "\n\n,\n").encode()),
        ("a.csv", 'id;Label ;Text\n1;007;"say ""hi"", then go"\n2;NA;café'.encode()),
        ("a.csv", b'label,text,\n007, "say ""hi"", then go",\nlabel,text,\nNA,caf\xc3\xa9'),
        ("a.tsv", TSV.encode()),
        ("a.tsv", TSV.replace('say "hi", then go', '"say ""hi"", then go"').encode()),
        ("a.tsv.gz", gzip.compress(TSV.encode())),
    ],
    ids=range(8),
)
def test_tables_give_the_same_examples(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert list(read_examples(tmp_path / name)) == ROWS


def test_a_quote_in_unquoted_tsv_is_text(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tlabel\n"open\ta\nshut"\tb_"_c\n')
    assert list(read_examples(tmp_path / "a.tsv")) == [('"open', "a"), ('shut"', 'b_"_c')]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"text,label\n", "no row with both"),
        ("a.csv", b"body,label\na,b\n", "no columns named 'text'"),
        ("a.csv", b"text,label,label\na,b,c\n", "2 columns named 'label'"),
        ("a.csv", b"text,label\na,b\nwell, no,b\n", "line 3: 3 cells"),
        ("a.csv", b"text,label,\nwell, no,b\n", "line 2: 3 cells"),
        ("a.csv", b'text,label\n"open,b\nc,d\n', "line 2: .* Close the quote"),
        ("a.csv", "text,label\ncafé,b\n".encode("cp1252"), "not UTF-8"),
        ("a.tsv.gz", gzip.compress(TSV.encode())[:-9], "Cannot read"),
    ],
    ids=range(9),
)
def test_bad_tables_name_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OndeviceError, match=message):
        list(read_examples(tmp_path / name))


def test_skipped_rows_are_reported(tmp_path, caplog):
    (tmp_path / "a.csv").write_text("text,label\na,b\nc,\n,d\n")
    assert list(read_examples(tmp_path / "a.csv")) == [("a", "b")]
    assert "skipped 2 rows with an empty text or label, the first on line 3" in caplog.text


def test_every_row_of_a_public_set_is_read(datasets):
    examples = list(read_examples(datasets / "swda" / "train.tsv.gz"))
    assert (len(examples), len({label for _, label in examples})) == (192_390, 41)


def test_composing_in_pieces_equals_nfc():
    rng = random.Random(0)
    for _ in range(20):
        text = unicodedata.normalize("NFD", "".join(rng.choices("aệ한йが\u0316\u0b4b", k=2500)))
        assert nfc(text) == unicodedata.normalize("NFC", text)


def test_the_dev_split_is_stratified_and_seeded():
    sizes = {"big": 200, "mid": 30, "small": 5, "rare": 4}
    examples = [Example(f"é{label}{i}", label) for label, n in sizes.items() for i in range(n)]
    with ExampleStore(iter(examples)) as store:
        train, dev = store.split(seed=1)
        assert [store.example(row) for row in sorted([*train, *dev])] == examples
        assert Counter(store.example(row).label for row in dev) == {"big": 20, "mid": 3, "small": 1}
        assert list(dev) == list(store.split(seed=1)[1]) != list(store.split(seed=2)[1])


@pytest.mark.parametrize(("kind", "growth"), [("drop", -1), ("add", 1), ("swap", 0)])
@pytest.mark.parametrize("word", ["weather", "погода", "किताब"])
def test_a_typo_is_one_internal_edit(kind, growth, word):
    rng = random.Random(0)
    for wrong in (typo(word, rng, kind) for _ in range(50)):
        assert wrong != word
        assert (wrong[0], wrong[-1], len(wrong)) == (word[0], word[-1], len(word) + growth)


def test_the_rate_is_the_share_of_words_that_change():
    rng = random.Random(0)
    noisy = misspell("the weather " * 2000, 0.6, rng).split()
    assert sum(word not in ("the", "weather") for word in noisy) / 4000 == pytest.approx(0.6, 0.05)
    assert misspell("to be, 12345 👍", 1, rng) == "to be, 12345 👍"
