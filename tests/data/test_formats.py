import datetime
import gzip
import json
import sys

import openpyxl
import pandas
import pytest

from ondevice import OndeviceError
from ondevice.data.formats import json_records, text_file

ROWS = [("my card, again", "007"), ("the café\nis shut", "NA"), ("one more", "1.0")]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
COLUMNS = {"text": [text for text, _ in ROWS], "label": [label for _, label in ROWS]}

RASA = """\
version: "3.1"
nlu:
- intent: no
  examples: |
    - not [today](date:now), thanks
    - no [New York]{"entity": "city", "role": "to"} trip # 2
    - nor [Paris][{"entity": "city"}, {"entity": "name"}] [sic]
- synonym: savings
  examples: |
    - pink pig
- regex: zip
  examples: |
    - [0-9]{5}
- intent: 007
  examples:
  - text: |
      a [secret](kind) agent
    metadata: {sentiment: neutral}
stories: []
"""


def sets(examples):
    return [example.labels for example in examples]


def task(text, *annotations):
    """As Label Studio exports it."""
    return {
        "id": 1,
        "annotations": [
            {
                "was_cancelled": choices == "skipped",
                "result": [
                    {"from_name": name, "type": "choices", "value": {"choices": chosen}}
                    for name, chosen in ({} if choices == "skipped" else choices).items()
                ],
            }
            for choices in annotations
        ],
        "predictions": [{"result": [{"value": {"choices": ["a guess"]}}]}],
        "data": {"review": text, "label": "imported"},
        "meta": {},
    }


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2).encode("utf-16"),
        "\n\n".join(map(json.dumps, RECORDS)),
        gzip.compress("\r\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig")),
        json.dumps(RECORDS).replace('"1.0"', "1.0"),
        json.dumps({"version": 2, "result": {"tags": [{"id": 1}], "examples": RECORDS}}),
        json.dumps(COLUMNS),
        json.dumps([["label", "text"], *(row[::-1] for row in ROWS)]),
        json.dumps({label: [text] for text, label in ROWS}),
        json.dumps([{"id": 1, "data": text, "label": [label]} for text, label in ROWS]),
        json.dumps([{"inputs": {"body": text}, "intent": {"name": label}} for text, label in ROWS]),
        *(
            pandas.DataFrame(COLUMNS).to_json(orient=o)
            for o in ("columns", "index", "split", "table")
        ),
    ],
    ids=range(15),
)
def test_json_in_its_usual_shapes(content, file, read):
    assert read(file("a.json", content)) == ROWS


@pytest.mark.parametrize("form", ["one line", "indented", "lines"])
def test_json_too_long_to_hold_is_streamed(form, file, read, monkeypatch):
    for module in (json_records, text_file):
        monkeypatch.setattr(module, "MOST_CHARACTERS", 30_000)
    rows = [(f"text {'é' * (i % 997)} {i}", f"{i % 7}.5") for i in range(400)]
    rows.append(("x" * 20_000, "0.5"))
    records = [{"text": text, "label": float(label), "n": [None, True]} for text, label in rows]
    content = {
        "one line": json.dumps(records),
        "indented": json.dumps(records, indent=1),
        "lines": "\n".join(map(json.dumps, records)),
    }[form]
    assert read(file("a.json", content)) == rows
    last = content[:-3].count("\n") + 1
    with pytest.raises(OndeviceError, match=f"line {last}: this is not valid JSON"):
        read(file("a.json", content[:-3]))


def test_pythons_nan_is_an_empty_cell(file, read):
    assert (
        read(file("a.json", json.dumps([*RECORDS, {"text": "a", "label": float("nan")}]))) == ROWS
    )


def test_json_labels_keep_their_spelling(file, read):
    lines = [f'{{"text": "a", "label": {label}}}' for label in ("1.50", "1e3", "0", "false")]
    assert [e.label for e in read(file("a.jsonl", "\n".join(lines)))] == [
        "1.50",
        "1e3",
        "0",
        "false",
    ]


def test_one_list_of_several_is_chosen_by_name(file, read):
    path = file("a.json", json.dumps({"train": RECORDS, "test": RECORDS[:1]}))
    assert read(f"{path}#test") == ROWS[:1]
    with pytest.raises(OndeviceError, match="holds the lists 'train', 'test'"):
        read(path)


def test_a_label_may_have_a_columns_name(file, read):
    for complaints in (["too slow"], ["too slow", "broken"]):
        path = file("a.json", json.dumps({"question": ["why", "how"], "complaint": complaints}))
        assert [e.label for e in read(path)] == ["question"] * 2 + ["complaint"] * len(complaints)
    path = file("a.json", json.dumps({"question": ["why so", "how so"], "y": [1, 1]}))
    assert read(path) == [("why so", "1"), ("how so", "1")]


def test_lists_beside_the_rows_are_not_taken_for_them(file, read):
    row = {"text": "to Paris", "label": "go", "entities": [{"text": "Paris", "label": "city"}]}
    assert read(file("a.jsonl", json.dumps(row))) == [("to Paris", "go")]
    assert read(file("a.json", json.dumps({"data": RECORDS, "annotations": []}))) == ROWS


def test_a_list_of_texts_is_not_joined_in_silence(file, read, caplog):
    rows = [{"text": ["good", "day"], "tag": "a"}, {"text": ["bye", "see you"], "tag": "a"}]
    assert read(file("a.json", json.dumps(rows))) == [
        ("good day", "a"),
        ("bye see you", "a"),
    ]
    assert "several texts into one text in 1 row, on item 2" in caplog.text


def test_label_studio(file, read, caplog):
    tasks = [
        task("not yet"),
        task("good", "skipped", {"mood": ["up"]}, {"mood": ["up"]}),
        task("skipped", "skipped"),
        task("bad", {"mood": ["down"]}),
    ]
    expected, path = [("good", "up"), ("bad", "down")], file("a.json", json.dumps(tasks, indent=1))
    assert read(path) == read(path, multi_label=True) == expected
    assert "skipped 2 rows" in caplog.text
    for label in (
        "annotations[0].result[0].value.choices[0]",
        "$.annotations.0.result[*].value.choices",
    ):
        assert read(path, text_column="data.review", label_column=label) == expected

    two = file("b.json", json.dumps([task("good", {"mood": ["up"], "topic": ["food"]})]))
    with pytest.raises(OndeviceError, match=r"answered 'mood', 'topic'.* --multi-label") as caught:
        read(two)
    assert read(two, label_column=str(caught.value).split("'")[-2]) == [("good", "up")]
    topic = "annotations.result[from_name=topic].value.choices"
    assert read(two, label_column=topic) == [("good", "food")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,labels\nx,"b, a"\ny,\nz,a\n'),
        ("a.csv", "text,tags\nx,b|a|b\ny,\nz,a\n"),
        ("a.csv", "text,label\nx,\"['b', 'a']\"\ny,[]\nz,['a']\n"),
        ("a.csv", "text,label\nx,['b' 'a']\ny,[]\nz,['a']\n"),
        ("a.csv", 'text,topic\nx,"{""choices"": [""a"", ""b""]}"\ny,\nz,a\n'),
        ("a.txt", "__label__b __label__a x\ny\nz __label__a\n"),
        (
            "a.jsonl",
            '{"text":"x","label":["b","a"]}\n{"text":"y","label":[]}\n{"text":"z","label":"a"}',
        ),
        (
            "a.jsonl",
            "".join(
                f'{{"text":"{t}","cats":{{"a":{a},"b":{b}}}}}\n'
                for t, a, b in ("x11", "y00", "z10")
            ),
        ),
    ],
    ids=range(8),
)
def test_several_labels(name, content, file, read):
    found = read(file(name, content), multi_label=True)
    assert [(e.text, e.labels) for e in found] == [("x", ("a", "b")), ("y", ()), ("z", ("a",))]


def test_a_column_for_each_label(file, read):
    path = file("a.csv", "id,comment_text,a,b\n7,x,1,1\n8,y,0,0\n9,z,1,\n")
    assert sets(read(path, multi_label=True, label_column=["b", "a"])) == [("a", "b"), (), ("a",)]
    with pytest.raises(OndeviceError, match="line 2: 'id' is '7', not 0 or 1"):
        read(path, multi_label=True, label_column=["id", "a"])


def test_fasttext(file, read):
    assert read(file("a.train", "__label__007 my card, again\n__label__NA\tshut\n")) == [
        ("my card, again", "007"),
        ("shut", "NA"),
    ]
    assert read(file("a.csv", "label,text\n__label__1,hello\n")) == [("hello", "__label__1")]


def test_rasa(file, read, caplog):
    assert read(file("nlu.yml", RASA)) == [
        ("not today, thanks", "no"),
        ("no New York trip # 2", "no"),
        ("nor Paris [sic]", "no"),
        ("a secret agent", "007"),
    ]
    assert "synonyms and other blocks without an intent in 2 rows" in caplog.text


def test_a_folder_for_each_class(file, read, tmp_path, caplog):
    file("mail/007/a.txt", "my card, again\r\n".encode("utf-16"))
    file("mail/NA/2024/b", "the café\r\nis shut".encode("cp1252"))
    file("mail/NA/.DS_Store", "hidden")
    file("mail/NA/logo.png", b"\x89PNG" + bytes(100))
    assert read(tmp_path / "mail") == ROWS[:2]
    assert "logo.png" in caplog.text


def test_bad_folders_name_the_cause(file, read, tmp_path):
    file("mail/a/cut.txt", "hello".encode("utf-16")[:-1])
    with pytest.raises(OndeviceError, match=r"cut\.txt is damaged"):
        read(tmp_path / "mail")
    file("parts/Train/a/1.txt", "hello")
    file("parts/val/a/1.txt", "hello")
    with pytest.raises(OndeviceError, match=r"holds a split.*Train"):
        read(tmp_path / "parts")


def test_a_workbook_reads_as_excel_shows_it(tmp_path, read, caplog):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("March")
    day = datetime.datetime(2024, 3, 1)
    sheet.append(["Tickets"])
    sheet.append([None, "Date", "Message", "Class"])
    labels = [(7, "000"), (1, "0.0"), (2.0, "General"), (0.1 + 0.2, "General"), (0.5, "0%")]
    labels += [(day, "d-mmm"), (True, "General"), ("NA", "@"), ("#N/A", "General")]
    for value, number_format in labels:
        sheet.append([None, day, "a_x000D_\nb", value])
        sheet.cell(sheet.max_row, 4).number_format = number_format
    sheet.append([None, day, 12345, "x", None, "a note"])
    book.create_sheet("April").append(["text", "label"])
    book["April"].append(["hello", "a"])
    book.save(path := tmp_path / "a.xlsx")
    shown = ["007", "1.0", "2", "0.3", "50%", "2024-03-01", "TRUE", "NA"]
    assert read(path) == [*(("a\nb", label) for label in shown), ("12345", "x")]
    assert "read the sheet 'March', and not 'Sheet', 'April'" in caplog.text
    assert "skipped 1 row with an empty text or label, on row 11" in caplog.text
    assert read(f"{path}#april") == [("hello", "a")]


def test_a_workbooks_numbers_are_rounded_as_spreadsheets_do(tmp_path, read):
    shown = {
        (0.5, "0"): "1",
        (2.5, "0"): "3",
        (-2.5, "0"): "-3",
        (2.675, "0.00"): "2.68",  # whose nearest float is just below the half
        (0.145, "0%"): "15%",
        (0.00125, "00.00%"): "00.13%",
        (-7, "000"): "-007",
        (-0.2, "0"): "0",
        (1e30, "0"): "1" + "0" * 30,
    }
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    for value, number_format in shown:
        book.active.append(["hello", value])
        book.active.cell(book.active.max_row, 2).number_format = number_format
    book.save(path := tmp_path / "a.xlsx")
    assert [example.label for example in read(path)] == list(shown.values())


def test_parquet(tmp_path, read):
    frame = pandas.DataFrame(COLUMNS, index=[5, 3, 9]).astype({"label": "category"})
    frame.assign(tags=[["a", "b"], [], ["a"]]).to_parquet(path := tmp_path / "a.parquet")
    assert read(path) == ROWS
    assert sets(read(path, label_column="tags", multi_label=True)) == [("a", "b"), (), ("a",)]
    listed = read(pandas.read_parquet(path), label_column="tags", multi_label=True)
    assert sets(listed) == [("a", "b"), (), ("a",)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a", "label": 1}\n\n{"text": "b}\n{}\n', "line 3: .* not valid JSON"),
        ("a.json", json.dumps(RECORDS, indent=1)[:-2], "line 13: this is not valid JSON"),
        ("a.json", '{"data": [{"text": "a"}], "labels": ["x"]}', "which column is the label"),
        ("a.json", "[1, 2]", "'1' is not an object"),
        ("a.json", '[{"text": {"en": "a"}, "label": 1}]', r"as in text\.en"),
        ("a.txt", "__label__a x\n__label__a __label__b y\n", "line 2: 2 labels"),
        ("a.yml", "nlu:\n- intent: a\n examples: b\n", "line 3: cannot read this YAML"),
        ("a.yml", "intents: [a]", "no `nlu` list"),
        ("a.xlsx", b"PK\x03\x04 cut short", "as an xlsx workbook"),
        ("a.parquet", b"PAR1 cut short", "as Parquet"),
    ],
    ids=range(10),
)
def test_bad_files_name_the_cause(name, content, message, file, read):
    with pytest.raises(OndeviceError, match=message):
        read(file(name, content))


@pytest.mark.parametrize(
    ("name", "package"), [("a.xlsx", "openpyxl"), ("a.parquet", "pyarrow"), ("a.yml", "yaml")]
)
def test_a_missing_extra_is_named(name, package, file, read, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(OndeviceError, match=r"\[data\]"):
        read(file(name, b"PK\x03\x04" if package == "openpyxl" else RASA))
