"""Exports of other tools. Those in exports/ are model-written, in the structure of real ones."""

import json
from pathlib import Path

import pyarrow.parquet
import pytest

from ondevice import OndeviceError
from ondevice.data.reading import stream_texts

EXPORTS = Path(__file__).with_name("exports")
CASES = json.loads((EXPORTS / "expected.json").read_text("utf-8"))
REFUSED = (
    "class-folders-of-tables",
    "hf-arrow-folder",
    "label-first-word",
    "parallel-files",
)
INTENTS = {"hello": ["hi", "good day"], "bye": ["see you", "so long"]}
ROWS = [(text, name) for name, texts in INTENTS.items() for text in texts]


def lines(*rows):
    return "\n".join(map(json.dumps, rows))


def labelled(examples):
    return [(example.text, *example.labels) for example in examples]


@pytest.mark.parametrize("name", [name for name in CASES if name not in REFUSED])
def test_an_export_is_read_right(name, read):
    case = CASES[name]
    paths = case["path"] if isinstance(case["path"], list) else [case["path"]]
    found = read([EXPORTS / path for path in paths], **case.get("options", {}))
    assert sorted([e.text, list(e.labels)] for e in found) == sorted(case["rows"])


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_understood_is_refused_with_its_cause(name, read):
    path = EXPORTS / CASES[name]["path"]
    with pytest.raises(OndeviceError) as caught:
        read(path)
    assert any(
        word in str(caught.value).replace(str(path), "") for word in CASES[name]["or_refuse"]
    )


def each(record):
    return [record(name, texts) for name, texts in INTENTS.items()]


def keyed(value):
    return {name: value(texts) for name, texts in INTENTS.items()}


def parts(text):
    return [{"text": text[:1]}, {"text": text[1:], "entityType": "x"}]


SHAPES = {
    "a bare list": each(lambda n, t: {"intent": n, "examples": t, "response": "Fine, thanks."}),
    "any name": each(lambda n, t: {"tag": n, "frases": t, "responses": ["Very well."]}),
    "text": {"intents": each(lambda n, t: {"intent": n, "text": t, "responses": ["I see."]})},
    "Lex": {
        "metadata": {"schemaVersion": "1.0"},
        "resource": {
            "name": "Bot",
            "intents": each(lambda n, t: {"name": n, "description": "A b", "sampleUtterances": t}),
            "slotTypes": [{"name": "x", "enumerationValues": [{"value": "y"}]}],
        },
    },
    "objects": each(lambda n, t: {"name": n, "sampleUtterances": [{"utterance": u} for u in t]}),
    "Dialogflow's API": {
        "intents": each(
            lambda n, t: {
                "name": f"projects/1/{n}",
                "displayName": n,
                "labels": {"sys-head": "sys-head"},
                "trainingPhrases": [{"parts": parts(u), "repeatCount": 1} for u in t],
            }
        )
    },
    "languages": each(lambda n, t: {"name": n, "utterances": {"en": t[:1], "en-gb": t[1:]}}),
    "markup": each(lambda n, t: {"intent": n, "utterances": [f"[{u}](thing)" for u in t]}),
    "keyed": keyed(lambda t: {"patterns": t, "responses": ["Very well."]}),
    "keyed inside": {"description": "My bot", "intents": INTENTS},
    "keyed inside alone": {"intents": keyed(lambda t: {"examples": t})},
    "keyed objects": keyed(lambda t: [{"text": u} for u in t]),
    "keyed fragments": keyed(lambda t: [{"data": parts(u)} for u in t]),
    "keyed texts": keyed(lambda t: {"text": t, "responses": ["Very well."]}),
    "keyed texts inside": {"intents": keyed(lambda t: {"sentences": t})},
    "inputs": each(lambda n, t: {"name": n, "inputs": t, "outputs": ["Very well."]}),
    "Azure": {
        "assets": {
            "intents": each(lambda n, t: {"category": n}),
            "utterances": [{"text": text, "intent": name} for text, name in ROWS],
        }
    },
    "LUIS": {
        "intents": each(lambda n, t: {"name": n}),
        "utterances": [{"text": text, "intent": name, "entities": []} for text, name in ROWS],
        "patterns": [{"pattern": "see {someone}", "intent": "bye"}],
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_utterance_of_an_intent_is_a_row(shape, file, read):
    assert read(file("a.json", json.dumps(SHAPES[shape]))) == ROWS


def test_intents_come_as_lines_objects_and_by_name_too(file, read):
    records = SHAPES["a bare list"]
    assert read(file("a.jsonl", lines(*records))) == read(records) == ROWS
    assert read(file("one.json", json.dumps(records[0]))) == ROWS[:2]
    assert list(stream_texts(file("a.json", json.dumps(records)))) == [text for text, _ in ROWS]
    two = each(lambda n, t: {"intent": n, "fragen": t, "antworten": ["Sehr gut."]})
    with pytest.raises(OndeviceError, match="any of 'fragen', 'antworten' could be the list"):
        read(two)
    assert read(two, text_column="fragen") == ROWS


@pytest.mark.parametrize("texts", [["hi", "hello"], ["你好吗", "早上好"]])
def test_utterances_need_no_spaces(texts, read):
    intents = [{"intent": "a", "text": texts}, {"intent": "b", "text": ["x", "y"]}]
    assert read(intents) == [(texts[0], "a"), (texts[1], "a"), ("x", "b"), ("y", "b")]


@pytest.mark.parametrize(
    "fields",
    [
        lambda texts: {"patterns": texts, "text": "Very well."},
        lambda texts: {"triggers": texts, "messages": ["Very well."]},
    ],
)
def test_a_bots_replies_are_not_taken_for_utterances(fields, read):
    intents = each(lambda name, texts: {"tag": name} | fields(texts))
    with pytest.raises(OndeviceError, match="could be the list of utterances"):
        read(intents)
    assert read(intents, text_column=next(iter(fields([])))) == ROWS


def test_an_intent_in_each_file(file, read):
    intents = SHAPES["objects"]
    assert read([file(f"{each['name']}.json", json.dumps(each)) for each in intents]) == ROWS


def test_a_list_written_into_a_cell_is_no_text(file, read):
    with pytest.raises(OndeviceError, match="a list written into a cell"):
        read(file("a.csv", "text,label\n\"['hi there', 'hello']\",a\n['bye'],b"))


def test_prodigys_questions_about_one_text_are_one_row(file, read, caplog):
    answers = "a X accept,a Y accept,b X reject,b Y reject,c X reject,d X reject,d Y accept"
    rows = [
        dict(zip(("text", "label", "answer"), a.split(), strict=True)) for a in answers.split(",")
    ]
    path = file("a.jsonl", lines(*rows))
    assert labelled(read(path, multi_label=True)) == [("a", "X", "Y"), ("b",), ("d", "Y")]
    assert "was not asked the others, on line 5" in caplog.text
    assert len(read(path, label_column="answer")) == 7
    assert len(list(stream_texts(path))) == 7


def test_a_tables_own_answer_column_costs_no_row(file, read):
    rows = [("a", "X", "accept"), ("b", "Y", "reject")]
    table = "text,label,answer\n" + "\n".join(map(",".join, rows))
    records = [dict(zip(("text", "label", "answer"), row, strict=True)) for row in rows]
    for source in (file("a.csv", table), file("a.json", json.dumps(records)), records):
        assert read(source) == [("a", "X"), ("b", "Y")]
    assert read([record | {"_input_hash": 1} for record in records]) == [("a", "X")]


def test_label_studios_flat_exports(file, read):
    header = "annotation_id,annotator,created_at,id,{},lead_time,text\n"
    path = file("a.csv", header.format("topic") + "1,1,x,1,a,2,done\n2,1,x,2,,2,none\n,,,3,,,new")
    assert labelled(read(path, multi_label=True)) == [("done", "a"), ("none",)]
    path = file("b.csv", header.format("label,mood") + "1,1,x,1,up,down,2,a\n2,1,x,2,up,up,2,b")
    with pytest.raises(OndeviceError, match="any of 'label', 'mood' could be the annotator's"):
        read(path)
    assert read(path, label_column="mood") == [("a", "down"), ("b", "up")]
    row = {"text": "a", "label": "up", "id": 1, "remark": "odd", "annotator": 1}
    with pytest.raises(OndeviceError, match="any of 'label', 'remark'"):
        read([row | {"annotation_id": 1, "lead_time": 2}])


TOOLS = {"annotator": 1, "annotation_id": 1, "lead_time": 2}


@pytest.mark.parametrize(
    "row",
    [
        {"id": 1, "text": "a", "label": "old", "department": "new"},
        {"text": "a", "label": "old", "id": 1, "question": "new"},
        dict(sorted(({"id": 1, "text": "a", "label": "0", "verdict": "new"} | TOOLS).items())),
    ],
)
def test_an_imported_label_is_never_taken_for_the_answer(row, read):
    answer = next(key for key in row if row[key] == "new")
    with pytest.raises(OndeviceError, match=f"any of 'label', '{answer}' could be"):
        read([row | TOOLS])
    assert read([row | TOOLS], label_column=answer) == [("a", "new")]


def test_a_column_that_unreached_tasks_have_too_was_imported(file, read):
    table = (
        "annotation_id,annotator,id,label,lead_time,text,verdict\n1,1,1,old,2,a,new\n,,2,old,,b,"
    )
    assert read(file("a.csv", table)) == [("a", "new")]


def test_a_usual_name_does_not_tell_an_answer_from_an_imported_column(file, read):
    table = "annotation_id,annotator,id,lead_time,sentiment,source,text\n1,1,1,2,up,mail,a"
    with pytest.raises(OndeviceError, match="any of 'sentiment', 'source' could be"):
        read(file("a.csv", table))


def test_several_choices_in_label_studios_csv(file, read):
    header = "annotation_id,annotator,id,lead_time,text,topic\n"
    path = file("a.csv", header + '1,1,1,2,x,"{""choices"":[""a"",""b""]}"\n2,1,2,2,y,c')
    with pytest.raises(OndeviceError, match=r"2 labels for one text .*'topic\[0\]'"):
        read(path)
    assert read(path, label_column="topic[0]") == [("x", "a"), ("y", "c")]
    assert labelled(read(path, multi_label=True)) == [("x", "a", "b"), ("y", "c")]


@pytest.mark.parametrize("mark", [TOOLS, {"_input_hash": 1, "answer": "reject"}])
def test_annotations_that_begin_after_the_first_rows_are_noticed(mark, read):
    row = {"text": "a", "label": "old"}
    with pytest.raises(OndeviceError, match="but some later ones do"):
        read([*[row] * 1000, row | mark])


@pytest.mark.parametrize(
    ("name", "withdrawn"),
    [
        ("annotations", {"last_action": "rejected"}),
        ("annotations", {"reviews": [{"accepted": True}, {"accepted": False}]}),
        ("completions", {"skipped": True}),
    ],
)
def test_a_withdrawn_annotation_is_no_example(name, withdrawn, read):
    given = {"result": [{"value": {"choices": ["new"]}}]}
    tasks = [
        {"data": {"text": text, "label": "old"}, name: [given | marks]}
        for text, marks in (("a", {}), ("b", withdrawn))
    ]
    assert read(tasks) == [("a", "new")]


def test_a_taxonomy_is_refused_with_a_path_that_reads_it(read):
    result = {"type": "taxonomy", "value": {"taxonomy": [["shop", "billing"]]}}
    tasks = [{"data": {"text": "a"}, "annotations": [{"result": [result]}]}]
    with pytest.raises(OndeviceError, match="of the type 'taxonomy'") as caught:
        read(tasks)
    assert read(tasks, label_column=str(caught.value).split("'")[-2]) == [("a", "billing")]


def test_doccanos_answer_comes_before_an_imported_label(read):
    assert read([{"id": 1, "text": "a", "label": "old", "cats": ["new"], "Comments": []}]) == [
        ("a", "new")
    ]


@pytest.mark.parametrize("comments", ["[]", "", "look again#done"])
def test_doccanos_csv_and_spans(comments, file, read):
    table = "id,text,label,Comments\n1,x,a#b,{0}\n2,y,,{0}\n3,z,C#,{0}"
    path = file("a.csv", table.format(comments))
    assert labelled(read(path, multi_label=True)) == [("x", "a", "b"), ("z", "C#")]
    shouted = file("b.csv", table.upper().format(comments))
    assert labelled(read(shouted, multi_label=True)) == [("X", "A", "B"), ("Z", "C#")]
    with pytest.raises(OndeviceError, match="2 labels for one text"):
        read(path)
    assert read(path, label_column="label[0]") == [("x", "a"), ("z", "C#")]
    spans = lines({"id": 1, "text": "in Rome", "label": [[3, 7, "city"]], "Comments": []})
    with pytest.raises(OndeviceError, match="mark spans"):
        read(file("a.jsonl", spans), multi_label=True)


def test_a_sheet_with_doccanos_column_names_keeps_its_number_signs(file, read):
    assert read(file("a.csv", "id,text,label,Comments\n1,x,tier#1,\n")) == [("x", "tier#1")]


def test_doccanos_fasttext(file, read):
    content = (
        "__label__a __label__b one __comment__look again __comment__done\n"
        " nobody came this far \n"
        '"__label__a two, ""2"" __comment__no, __label__b\nsurely"\n'
        '" nor, this far __comment__later"\n'
        "__label__b three \n"
    )
    found = read(file("a.txt", content), multi_label=True)
    assert labelled(found) == [("one", "a", "b"), ('two, "2"', "a"), ("three", "b")]


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
def test_one_word_a_line_is_no_table_of_texts(name, file, read):
    with pytest.raises(OndeviceError, match="CoNLL"):
        read(file(name, "fly\tO\nto\tO\nRome\tB-city\n\nsing\tO\nnow\tB-time\n" * 5))
    assert read(file(name, "text\tlabel\nwho\tO\nme\tB-list\n")) == [("who", "O"), ("me", "B-list")]


@pytest.mark.parametrize("wrap", [lambda c: [c], lambda c: {"_type": "Sequence", "feature": c}])
def test_hugging_faces_lists_of_classes(wrap, tmp_path, read):
    feature = wrap({"_type": "ClassLabel", "names": ["a", "b"]})
    about = {"huggingface": json.dumps({"info": {"features": {"labels": feature}}})}
    table = pyarrow.table({"text": list("xyz"), "labels": [[1, 0], [], [-1]]}, metadata=about)
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet")
    for source in (table, path):
        assert labelled(read(source, multi_label=True)) == [("x", "a", "b"), ("y",)]
    with pytest.raises(OndeviceError, match="only the classes 0 to 1"):
        read(pyarrow.table({"text": ["x"], "labels": [[2]]}, metadata=about))


def test_hugging_faces_classes_inside_a_struct(read):
    features = {"about": {"label": {"_type": "ClassLabel", "names": ["a", "b"]}}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    columns = {"text": ["x", "y"], "about": [{"label": 1}, {"label": -1}]}
    assert read(pyarrow.table(columns, metadata=about)) == [("x", "b")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("__label__a, x y\n__label__b, z", [("x y", "a"), ("z", "b")]),
        ('__label__a,"x, y"\n__label__b,z', [("x, y", "a"), ("z", "b")]),
        ("__label__a;x y\n__label__b;z", [("x y", "a"), ("z", "b")]),
        ("__label__a,__label__b x\n__label__a__label__c y", [("x", "a", "b"), ("y", "a", "c")]),
        ('"__label__a x, ""y"""\n__label__b z', [('x, "y"', "a"), ("z", "b")]),
        ('__label__a "x\n\ny"\n__label__b "z z"', [("x\n\ny", "a"), ("z z", "b")]),
        ('__label__a "x\n__label__b y"\n__label__a "z"', [('"x', "a"), ('y"', "b"), ('"z"', "a")]),
        ("__label__a,b x\n__label__c y\n__label__a,b z", [("x", "a,b"), ("y", "c"), ("z", "a,b")]),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_fasttext_with_a_tables_marks(name, content, expected, file, read):
    assert labelled(read(file(name, content), multi_label=True)) == expected


def test_a_comma_after_only_some_labels_is_refused(file, read):
    with pytest.raises(OndeviceError, match="line 2: the label 'a,y' has a comma"):
        read(file("a.txt", "__label__a x\n__label__a,y z"))


def test_a_rasa_projects_tests_are_not_trained_on(file, read, tmp_path):
    nlu = "nlu:\n- intent: {0}\n  examples: |\n    - {0} there"
    for name, intent in {"data/nlu.yml": "hi", "tests/nlu.yml": "test"}.items():
        file(f"bot/{name}", nlu.format(intent))
    for name in ("cities", "names"):
        file(f"bot/data/lookups/{name}.txt", "Ada")
    file("bot/domain.yml", "intents: [hi]")
    assert read(tmp_path / "bot") == read(tmp_path / "bot" / "data") == [("hi there", "hi")]


def test_folders_of_parallel_files_are_not_classes(file, read, tmp_path):
    for task in ("irony", "hate"):
        file(f"sets/{task}/seq.in", "a\nb")
        file(f"sets/{task}/label", "1\n0")
    with pytest.raises(OndeviceError, match="parallel"):
        read(tmp_path / "sets")


def test_a_file_of_many_lines_is_not_a_class_of_one_text(file, read, tmp_path):
    for name in ("spam", "ham"):
        file(f"mail/{name}/shipping-label.txt", "a line\n" * 9)
    with pytest.raises(OndeviceError, match="one file of many lines"):
        read(tmp_path / "mail")
    file("mail/spam/other.txt", "hello")
    assert len(read(tmp_path / "mail")) == 3


@pytest.mark.parametrize(
    ("names", "content", "message"),
    [
        ("news-train/a/1 news-train/b/1 news-test/a/1 news-test/b/1", "hi", "either level"),
        ("nlu/a.md nlu/b.md core/a.md", "## intent:greet\n- hi", "other data files"),
        ("en/train.txt en/test.txt de/train.txt", "__label__a hi", "other data files"),
        ("a/march.txt a/april.txt b/march.txt", "a text\n" * 50, "a few files of many lines"),
    ],
    ids=range(4),
)
def test_other_folders_are_not_taken_for_classes(names, content, message, file, read, tmp_path):
    for name in names.split():
        file(f"data/{name}", content)
    with pytest.raises(OndeviceError, match=message):
        read(tmp_path / "data")


def test_a_named_encoding_is_used_and_not_warned_of(file, read, cli, tmp_path, caplog):
    path = file("a.csv", "text,label\nkız,ş\n".encode("cp857"))
    renames = file("map.csv", "ş,ğ".encode("cp857"))
    assert read(path, encoding="cp857", label_map=renames) == [("kız", "ğ")]
    assert not caplog.text
    with pytest.raises(OndeviceError, match="no encoding called 'turkish'"):
        read(path, encoding="turkish")
    cli("split", path, "--out", tmp_path, "--dev", 0, "--test", 0, "--encoding", "cp857")
    assert read(tmp_path / "train.csv") == [("kız", "ş")]
