import math
import random

import numpy as np
import pytest

from ondevice import OndeviceError
from ondevice.data import red_noise
from ondevice.red import PUBLISHED, MaskedLM, Red, RedSettings, SkipGram, ensemble

# The paper's worked case: word, log-likelihood, probability.
WORKED = {
    "cops": (-8.44108, 0.474132),
    "actors": (-8.44204, 0.473674),
    "crows": (-11.3638, 0.0255029),
    "stops": (-11.9221, 0.0145912),
    "atoms": (-13.5329, 0.0029145),
}


def unigram(table, unknown=-30.0):
    return lambda _, asked: {
        place: np.array([table.get(word, unknown) for word in words])
        for place, words in asked.items()
    }


def test_the_published_posterior():
    # Fifteen more words at the same distance fill the paper's twenty, and take its missing 0.9%.
    rest = {f"ct{letter}{letter}": 0.0 for letter in "abcdefghijklmnp"}
    share = (1 - sum(p for _, p in WORKED.values())) / len(rest)
    table = dict.fromkeys(rest, -8.44108 + math.log(share / 0.474132))
    table |= {word: likelihood for word, (likelihood, _) in WORKED.items()}
    red = Red(table, unigram(table), RedSettings(20, 0.1, False, False))
    assert red.prior("ctos")[1] == pytest.approx([-2.99573] * 20, abs=1e-5)
    posterior = red.posterior("ctos")
    assert posterior.candidates[0][:5] == tuple(WORKED)
    assert posterior.probabilities[0][:5] == pytest.approx([p for _, p in WORKED.values()], 1e-3)


def test_prior_counts_a_transposition_as_one_edit_unless_published():
    for settings, edits in ((RedSettings(keep_typed=False), 1), (PUBLISHED, 2)):
        words, prior = Red(["from", "form"], unigram({}), settings).prior("form")
        assert words == ["form", "from"]
        assert prior[0] - prior[1] == pytest.approx(edits / settings.tau)


def test_best_sentence_keeps_layout_and_what_is_no_word():
    red = Red(["the", "cat", "sat"], unigram({"the": -2, "cat": -4, "sat": -4}, unknown=-17))
    assert red.correct(" Teh  cat, 42 猫 sta\tZbigniew!") == " The  cat, 42 猫 sat\tZbigniew!"
    assert red.correct("") == ""
    assert Red(["the"], unigram({}), PUBLISHED).correct("Zbigniew") == "The"


def test_a_second_round_reads_the_corrected_context():
    def likelihood(tokens, asked):
        return unigram({"cut": -1, "cat": -2 + 2 * (tokens[0] == "the"), "the": 0})(tokens, asked)

    found = [Red(["the", "cat", "cut"], likelihood, RedSettings(rounds=n)) for n in (1, 2)]
    assert [red.correct("teh cot") for red in found] == ["the cut", "the cat"]


def test_samples_and_embeddings_follow_the_posterior():
    red = Red(["cat", "cut"], unigram({"cat": math.log(3), "cut": 0}), PUBLISHED)
    posterior = red.posterior("cot")
    assert posterior.sample(2000).count("cat") == pytest.approx(1500, abs=80)
    assert posterior.sample(20, seed=1) == posterior.sample(20, seed=1) != posterior.sample(20)
    ((chances, vectors),) = posterior.embeddings({"cat": [4, 0], "cut": [0, 4]})
    assert chances @ vectors == pytest.approx([3, 1])
    ((chances, vectors),) = posterior.embeddings({"cut": [0, 4]})
    assert chances @ vectors == pytest.approx([0, 4])
    with pytest.raises(OndeviceError, match="'cot'"):
        posterior.embeddings({})


def test_ensemble_of_a_sentence_pair_by_logits_and_by_vote():
    red = Red(["cat", "cut"], unigram({"cat": math.log(3), "cut": 0}), PUBLISHED)
    calls = []

    def model(first, second):
        calls.append((first, second))
        return [1, 0] if first == second else [0, 10]

    # The two readings agree 5 times in 8, but the model is far surer when they do not.
    mean = ensemble(model, red, ("cot", "cot"), samples=2000)
    assert len(calls) == 4
    assert mean == pytest.approx([5 / 8, 30 / 8], rel=0.08)
    votes = ensemble(model, red, ("cot", "cot"), samples=2000, by="vote")
    assert votes == pytest.approx([5 / 8, 3 / 8], abs=0.04)


def test_skip_gram_is_a_product_of_softmaxes_each_time():
    w, c = np.random.default_rng(0).normal(size=(2, 4, 8)).astype(np.float32)
    model, odds = SkipGram(("a", "b", "c"), w, c), np.exp(w @ c.T)
    expected = np.log(odds / odds.sum(1, keepdims=True))[[1, 3]][:, [0, 2]].sum(1) - [0, 8]
    for _ in range(2):
        found = model(["a", "x", "typo", "c"], {1: ["b", None]})[1]
        assert found == pytest.approx(expected, abs=1e-4)


def test_skip_gram_chooses_by_context():
    corpus = ["the cat purrs softly", "a sharp cut bleeds"] * 20
    likelihood = SkipGram.train(corpus, size=8, steps=100)
    red = Red(likelihood.words, likelihood)
    assert red.correct("the cot purrs") == "the cat purrs"
    assert red.correct("sharp cot bleeds") == "sharp cut bleeds"
    # "cat" has three neighbours, each as often as the others.
    assert likelihood(["cat", "purrs"], {0: ["cat"]})[0][0] == pytest.approx(-math.log(3), abs=0.2)


@pytest.mark.parametrize(
    "call",
    [
        lambda: RedSettings(tau=0),
        lambda: Red([], unigram({})),
        lambda: SkipGram.train(["one"]),
        lambda: ensemble(len, Red(["a"], unigram({})), "a", by="median"),
        lambda: ensemble(len, Red(["a"], unigram({})), "a", samples=0),
        lambda: red_noise.synthetic("a", 20, random.Random()),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(OndeviceError):
        call()


def test_synthetic_noise_changes_words_only():
    text, rng = "On the 14th, a  friend's dog barked!", random.Random(0)
    for _ in range(100):
        noisy = red_noise.synthetic(text, 1, rng)
        changed = [a != b for a, b in zip(noisy.split(" "), text.split(" "), strict=True)]
        assert changed == [True, True, False, True, False, True, True, True]
    assert red_noise.synthetic(text, 0, rng) == text


def test_natural_noise_uses_the_list(tmp_path):
    path = tmp_path / "list.tsv"
    path.write_text("misspelling\tcorrect\nteh\tthe\nt he\tthe\n")
    recorded = red_noise.read_misspellings([path])
    assert red_noise.natural("the end", 1, random.Random(0), recorded) == "teh end"
    path.write_text("text\tlabel\n")
    with pytest.raises(OndeviceError, match="misspelling"):
        red_noise.read_misspellings([path])


@pytest.mark.slow
def test_the_published_sentences_with_real_bert(student):
    bert = MaskedLM()
    whole = set(bert.whole_words())
    words = [word for word in student.spellings.split() if word in whole]
    # One round, as published, leaves each sentence half mended: its typos stand side by side.
    red = Red(words, bert, RedSettings(keep_typed=False, rounds=4))
    assert red.correct("oneone is yn a bowlind aley .") == "someone is in a bowling alley ."
    red = Red(words, bert, RedSettings(tau=0.25, rounds=4))
    assert (
        red.correct('the great thing si ot dkeep calj . " julius groaned .')
        == 'the great thing is to keep calm . " julius groaned .'
    )
