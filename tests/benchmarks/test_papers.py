"""The benchmarks of docs/papers.md at toy size, and each shortcut beside its original."""

import gzip
import importlib
import itertools
import random
import re

import numpy as np
import pytest
from click.testing import CliRunner

import ondevice
from benchmarks.common import for_peers, for_us
from ondevice.data.red_noise import synthetic
from ondevice.red import PUBLISHED, MaskedLM, Red, RedSettings, SkipGram
from ondevice.red.bert import Teacher

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def data(tmp_path_factory, sentences):
    folder = tmp_path_factory.mktemp("data")
    labels = ["cooking" if "cook" in line or "kitchen" in line else "other" for line in sentences]
    single = [f"{line}\t{label}" for line, label in zip(sentences, labels, strict=True)]
    pairs = [f"{other}\t{row}" for other, row in zip(sentences[::-1], single, strict=True)]
    files = {"misspellings/belinkov_bisk_en.tsv": ["misspelling\tcorrect", "teh\tthe", "fro\tfor"]}
    for split, part in {"train": slice(40, None), "dev": slice(20), "test": slice(20, 40)}.items():
        for name in ("atis", "sst2"):
            files[f"{name}/{split}.tsv"] = ["text\tlabel", *single[part]]
        files[f"mrpc/{split}.tsv"] = ["text\ttext_pair\tlabel", *pairs[part]]
    for name, lines in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(lines), "utf-8")
    (folder / "corpus").mkdir()
    (folder / "corpus/wiki.txt.gz").write_bytes(gzip.compress("\n".join(sentences).encode()))
    return folder


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return for_us(tmp_path_factory.mktemp("work"))


@pytest.fixture(scope="module")
def noisy(sentences):
    rng = random.Random(0)
    return [synthetic(line.lower().replace("zoë", "zoe"), 0.4, rng) for line in sentences[:12]]


@pytest.fixture(scope="module")
def words(sentences):
    return sorted(set(re.findall(r"[a-z']+", " ".join(sentences).lower())))


def run(script, *arguments):
    """The first number in each cell of the script's tables, by the name of its row."""
    main = importlib.import_module(f"benchmarks.papers.{script}").main
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    rows = (line[2:-2].split(" | ") for line in result.stdout.splitlines() if line.startswith("|"))
    number = re.compile(r"[-+]?\d+\.\d+")
    found = {name: [number.match(cell) for cell in cells] for name, *cells in rows}
    return {name: [float(m[0]) for m in row if m] for name, row in found.items() if any(row)}


def test_projections_are_scored_as_evaluate_scores_them(data, work, tiny_bert, tmp_path):
    arguments = [data, "--work", work.parent, "--epochs", 8, "--bert", tiny_bert]
    table = run("projections", *arguments)
    assert [*table] == ["BiLSTM, words", "BiLSTM, word pieces", "SGNN", "ProSeqo", "BERT"]
    assert table["BiLSTM, words"][1] == table["BiLSTM, word pieces"][1] == 100
    for _, clean, drop, at_20, *_ in table.values():
        assert drop == pytest.approx(clean - at_20, abs=0.11)
    (file,) = work.glob("projections/atis-sgnn-*/model.onnx")
    (test := tmp_path / "test.tsv").write_text((data / "atis/test.tsv").read_text().lower())
    (result,) = ondevice.evaluate(file, test, noise="all,drop,add,swap").models
    clean, *under_noise = (100 * c.accuracy.mean for c in result.conditions.values())
    assert table["SGNN"][1:] == pytest.approx(
        [clean, clean - under_noise[0], *under_noise], abs=0.051
    )

    written = {path: path.stat().st_mtime_ns for path in work.parent.rglob("*.*")}
    assert run("projections", *arguments) == table
    assert written == {path: path.stat().st_mtime_ns for path in work.parent.rglob("*.*")}


def test_a_table_of_words_takes_in_the_typos_of_augmentation(data, work):
    from benchmarks.papers.lookup import Lookup, vocabulary

    options = ["--augment", "--set", "atis", "--model", "words", "--epochs", 8]
    assert run("projections", data, "--work", work.parent, *options)["BiLSTM, words"][1] >= 90
    (folder,) = for_peers(work).glob("projections/atis-words-typos-*")
    clean = vocabulary([(data / "atis/train.tsv").read_text().lower()], pieces=False)
    assert len(Lookup.load(folder).network.get_weights()[0]) > len(clean)


def test_perturbation(data):
    table = run("bit_distances", data)
    assert table["between different words"] == pytest.approx([420, 490, 560, 630], rel=0.15)
    assert all(np.array(table["20% of words"][1:]) < np.array(table["between different words"]) / 4)


@pytest.mark.parametrize("table", ["sst2", "mrpc", "ours"])
def test_red_and_its_baselines(table, data, work, tiny_bert):
    options = {
        "sst2": lambda: ["--downstream", fine_tuned_toy(data, work, tiny_bert)],
        "mrpc": lambda: ["--downstream", tiny_bert],
        "ours": lambda: ["--epochs", 8],
    }[table]()
    found = run(
        "red", table, data, "--work", work.parent, "--bert", tiny_bert, "--rows", 8, *options
    )
    assert len(found) == 9
    assert found["Naive"][:5] == pytest.approx(uncorrected(table, data, work, tiny_bert), abs=0.051)
    for _, *under_noise, won_back in found.values():
        assert won_back == pytest.approx(
            np.mean(under_noise) - np.mean(found["Naive"][1:5]), abs=0.1
        )


def uncorrected(table, data, work, tiny_bert):
    """The accuracy under each noise, from the downstream model itself."""
    from benchmarks.papers.fine_tuning import Recipe, fine_tuned
    from benchmarks.papers.pretrained import Encoder
    from benchmarks.papers.red import noisy_sample

    truths, noisy = noisy_sample(data, "mrpc" if table == "mrpc" else "sst2", 8)
    if table == "ours":
        model = ondevice.load(work / "ours/sst2-typos-8/model.onnx")
        said = [[model.predict(text).label for (text,) in rows] for rows in noisy]
    else:
        model = Encoder(
            fine_tuned_toy(data, work, tiny_bert)
            if table == "sst2"
            else fine_tuned(data, work, "mrpc", str(tiny_bert), Recipe(1, rate=1e-4)),
            int8=True,
        )
        said = [np.take(model.labels, np.argmax(model.logits(rows), 1)) for rows in noisy]
    return 100 * (np.array(said) == truths).mean(1)


def test_the_check_of_the_shortcuts(data, work, tiny_bert):
    options = ["--bert", tiny_bert, "--downstream", fine_tuned_toy(data, work, tiny_bert)]
    found = run("red", "shortcuts", data, "--work", work.parent, "--rows", 4, *options)
    from benchmarks.papers.readings import Methods
    from benchmarks.papers.red import noisy_sample
    from benchmarks.peers.correctors import score

    clean, light, _, heavy, _ = noisy_sample(data, "sst2", 4)[1]
    pairs = [(*typed, *meant) for typed, meant in zip(light + heavy, clean * 2, strict=True)]
    red = Red(Methods(data, work, "sst2", tiny_bert).words, MaskedLM(tiny_bert))
    assert found["one mask a pass"] == pytest.approx([score(red.correct, pairs).fixed], abs=0.051)
    assert found["shared passes"] == pytest.approx(found["one mask a pass"], abs=15)


def fine_tuned_toy(data, work, tiny_bert):
    from benchmarks.papers.fine_tuning import Recipe, fine_tuned

    return fine_tuned(data, work, "sst2", str(tiny_bert), Recipe(12, 3e-3, most_per_class=90))


def test_fine_tuning_learns_and_onnxruntime_agrees_with_tensorflow(data, work, tiny_bert):
    from benchmarks.papers.descent import padded
    from benchmarks.papers.fine_tuning import Network
    from benchmarks.papers.pretrained import Encoder, Pretrained
    from benchmarks.papers.rows import read_rows

    folder, rows = fine_tuned_toy(data, work, tiny_bert), read_rows(data, "sst2", "test")
    texts = [row.texts for row in rows + read_rows(data, "mrpc", "test")]
    pretrained, encoder = Pretrained(folder), Encoder(folder, int8=False)
    logits = encoder.logits(texts)
    expected = Network(pretrained).logits(padded(pretrained.encode(texts)))
    np.testing.assert_allclose(logits, expected, atol=1e-3)
    assert [encoder.labels[i] for i in np.argmax(logits, 1)[: len(rows)]] == [r.label for r in rows]


def test_distilbert_loads_under_berts_names():
    from benchmarks.papers.pretrained import Encoder
    from benchmarks.papers.red import SENTIMENT

    encoder = Encoder(SENTIMENT)
    logits = np.array(encoder.logits([("a dull , lifeless film .",), ("not bad at all !",)]))
    assert [encoder.labels[i] for i in logits.argmax(1)] == ["negative", "positive"]
    assert np.ptp(logits, axis=1).min() > 4


def assert_same(posterior, expected):
    assert posterior.candidates == expected.candidates
    np.testing.assert_allclose(
        np.concatenate(posterior.probabilities), np.concatenate(expected.probabilities), atol=1e-3
    )


def test_shortlists_change_nothing(sentences, words, noisy):
    from benchmarks.papers.baselines import Shortlists

    rng = np.random.default_rng(0)
    model = SkipGram(tuple(words[3:]), *rng.normal(size=(2, len(words) - 2, 8)).astype(np.float32))
    many = [*words, *map("".join, itertools.product("adeh", repeat=3))]
    shortlists = Shortlists(many, noisy)
    for text, settings in itertools.product(noisy, (PUBLISHED, RedSettings())):
        expected = Red(many, model, settings).posterior(text)
        found = shortlists.posterior(text, model, settings)
        assert [*map(set, found.candidates)] == [*map(set, expected.candidates)]
        for ours, theirs in zip(found.probabilities, expected.probabilities, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_passes_that_share_nothing_are_the_masked_lm(tiny_bert, noisy):
    from benchmarks.papers.baselines import SharedPasses, Shortlists

    bert, teacher = MaskedLM(tiny_bert, int8=False), Teacher(tiny_bert, int8=False)
    words = bert.whole_words()
    shortlists = Shortlists(words, noisy)
    shared = SharedPasses(teacher, shortlists, noisy, gap=1000)
    for text in noisy:
        expected = Red(words, bert, PUBLISHED).posterior(text)
        assert_same(shortlists.posterior(text, shared, PUBLISHED), expected)
    text = "the docter bought bread at the markt ."
    shortlists = Shortlists(words, [text])
    corrected = SharedPasses(teacher, shortlists, [text]).sun_and_jiang(text)
    assert corrected == shortlists.top_1(text) == "the doctor bought bread at the market ."


def test_masks_of_one_pass_keep_their_distance():
    from benchmarks.papers.baselines import pack

    rng = random.Random(0)
    for _ in range(50):
        questions = rng.sample([*itertools.product(range(20), (1, 2, 3))], rng.randrange(30))
        passes = pack(questions, gap=4)
        assert sorted(itertools.chain(*passes)) == sorted(questions)
        assert all(b[0] - a[0] >= 4 for p in passes for a, b in itertools.pairwise(p))
        assert len(passes) == max(sum(0 <= at - i < 4 for at, _ in questions) for i in range(20))


def test_an_interrupted_run_resumes(tmp_path):
    from benchmarks.papers.rows import answered

    asked = []

    def double(keys):
        if 5 in keys and len(asked) < 5:
            asked.append("stop")
            raise KeyboardInterrupt
        asked.extend(keys)
        return [2 * key for key in keys]

    with pytest.raises(KeyboardInterrupt):
        answered(tmp_path / "store", [1, 1, 2, 3, 4, 5], double, step=2)
    assert answered(tmp_path / "store", [5, 1], double, step=2) == {5: 10, 1: 2}
    assert asked == [1, 2, 3, 4, "stop", 5]
