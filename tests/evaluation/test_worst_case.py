from rapidfuzz.distance import OSA

from ondevice.evaluation.worst_case import typos, worst_texts


def test_each_searched_typo_is_one_edit():
    assert {OSA.distance("letter", typo) for typo in typos("letter") if typo != "letter"} == {1}


def test_the_search_finds_the_words_that_matter_and_stops_at_a_flip():
    text = "kindly would somebody block another card tomorrow morning"

    def margin(needed):
        return lambda typed: len({"block", "card"} & {*typed.split()}) - needed + 0.5

    one, two = worst_texts(text, margin(1), 2)
    assert (margin(1)(one), margin(1)(two)) == (0.5, -0.5)
    assert (OSA.distance(text, one), OSA.distance(text, two)) == (1, 2)
    one, two = worst_texts(text, margin(2), 2)
    assert one == two != text
    assert worst_texts(text, margin(3), 2) == [text, text]
