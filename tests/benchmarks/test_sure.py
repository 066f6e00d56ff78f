from types import SimpleNamespace

from benchmarks.classifiers import sure


def test_a_case_holds_only_if_all_that_it_says_is_true():
    model = SimpleNamespace(predict=lambda text: SimpleNamespace(label="a", sure=text == "sure"))
    cases = [
        ({"text": "sure", "label": "a", "sure": True}, True),
        ({"text": "other", "label": "a", "sure": True}, False),
        ({"text": "sure", "label": "b"}, False),
        ({"text": "sure", "never_sure_as": "a"}, False),
        ({"text": "other", "never_sure_as": "a"}, True),
    ]
    assert [(case, sure.holds(case, model)) for case, _ in cases] == cases


def test_a_service_is_cut_where_it_lets_in_a_fifth_of_the_off_topic_texts(tmp_path):
    rows = [("oos", "a", score) for score in (0.9, 0.6, 0.3, 0.2)] + [("oos", "oos", 1)]
    rows += [("a", "a", 0.7), ("a", "a", 0.6), ("a", "b", 0.8), ("a", "a", 0.1)]
    lines = [f"bot\ttext\t{label}\t{answer}\t{score}\n" for label, answer, score in rows]
    (tmp_path / "peers.tsv").write_text("".join(["peer\ttext\tlabel\tanswer\tscore\n", *lines]))
    assert sure.recorded(tmp_path / "peers.tsv") == {"bot": (75, 25)}
