import csv
import gzip
import io
import random

import pytest

from ondevice import OndeviceError
from ondevice.data.reading import read_examples

ROWS = [('say "hi", then go', "007"), ("the café is shut", "NA"), ("one more time", "007")]
BODY = '"say ""hi"", then go",007\nthe café is shut,NA\none more time,007\n'
CSV = "text,label\n" + BODY
TSV = "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in ROWS)
LABEL_FIRST = '007,"say ""hi"", then go"\nNA,the café is shut\n007,one more time\n'


def numbered(header):
    return header + "".join(f"{i},{line}\n" for i, line in enumerate(BODY.splitlines()))


SAVED = {
    "plain": CSV,
    "mark and CRLF": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CSV.replace("\n", "\r"),
    "UTF-16": TSV.encode("utf-16"),
    "UTF-16 without a mark": CSV.encode("utf-16-be"),
    "UTF-32": CSV.encode("utf-32"),
    "Windows-1252": CSV.encode("cp1252"),
    "decomposed, with empty rows": CSV.replace("é", "e\u0301").replace("\n", "\n\n,\n \n"),
    "semicolons": CSV.replace(",0", ";0").replace(",N", ";N").replace(",l", ";l"),
    "Excel's hint": "sep=|\n" + TSV.replace("\t", "|"),
    "spaces": CSV.replace("text,", " Text , ").replace(",007", ', "007" '),
    "title": "Tickets, by month\nExported:,1 May\n\n" + CSV,
    "title without a header": "My tickets\n" + BODY,
    "footer": CSV + "3 rows\n\x1a",
    "joined files": CSV.replace("the c", "\ufefftext,label\nthe c"),
    "no header": BODY,
    "no header, label first": LABEL_FIRST,
    "index": numbered(",text,label\n"),
    "index and no header": numbered(""),
    "pandas' numbers": numbered(",0,1\n"),
    "usual names": numbered("Ticket ID,Ticket Description,issueCategory\n"),
    "foreign names": "Frage,Thema\n" + BODY,
    "spam.csv": 'v1,v2,,,\n007,"say ""hi""", then go,,\n'
    "NA,the café is shut,,,\n007,one more time,,,",
    "unquoted commas": 'label,text\n007,say "hi", then go\nNA,the café is shut\n007,one more time',
    "backslashes": CSV.replace('""', '\\"'),
    "TSV": TSV,
    "TSV from pandas": TSV.replace('say "hi", then go', '"say ""hi"", then go"'),
    "gzip": gzip.compress(TSV.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_same_examples(form, file, read):
    copies = 4 if form == "foreign names" else 1  # Only repeats can tell such a header from a row.
    content = SAVED[form] + BODY * (copies - 1) if copies > 1 else SAVED[form]
    assert read(file("a.csv", content)) == ROWS * copies


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_whatever_the_csv_module_writes_reads_back(delimiter, quoting, file, read):
    rng = random.Random(0)
    for _ in range(60):
        pieces = ["a", "word", "é", " ", '"', ",", ";", "\t", "\n", "|", "\\", "\n\n"]
        texts = ["".join(rng.choices(pieces, k=rng.randint(1, 7))) for _ in range(6)]
        rows = [(text, rng.choice(["x", "y z"])) for text in texts if text.strip()]
        step, out = rng.choice([1, -1]), io.StringIO()
        writer = csv.writer(out, delimiter=delimiter, quoting=quoting)
        writer.writerows(row[::step] for row in [("text", "label"), *rows])
        expected = [(text.strip(), label) for text, label in rows]
        assert read(file("a.csv", out.getvalue())) == expected, out.getvalue()


@pytest.mark.parametrize(
    "texts",
    [
        ['"never closed', "plain", "plain too"],
        ['"opened here', "plain", '"and here'],
        ['"Hello" she said', 'a 5" disk'],
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_a_stray_quote_swallows_no_row(texts, step, file, read, caplog):
    rows = [("first", "a"), *zip(texts, "ababab", strict=False)]
    lines = [",".join(row[::step]) for row in [("text", "label"), *rows]]
    assert read(file("a.csv", "\n".join([*lines, ",".join(('"x, y"', "b")[::step])]))) == [
        *rows,
        ("x, y", "b"),
    ]
    assert "stray quote" in caplog.text
    assert "on line 3" in caplog.text


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("step", [1, -1])
def test_valid_csv_whose_texts_look_like_rows_is_never_misread(step, quoting, file, read):
    rng, labels, refusals = random.Random(1), ["yes", "no", "ask"], []

    def line():
        cells = [rng.choice(["pick", "or", '"', 'a "b"', "", "a,b", "no"]), rng.choice(labels)]
        return ",".join(cells[::step][: rng.choice([1, 2, 2, 2, 2])])

    for _ in range(200):
        texts = ["\n".join(line() for _ in range(rng.randint(1, 5))) for _ in range(6)]
        rows = [(text.strip(), rng.choice(labels)) for text in texts if text.strip()]
        out = io.StringIO()
        writer = csv.writer(out, lineterminator=rng.choice(["\n", "\r\n"]), quoting=quoting)
        writer.writerows(row[::step] for row in [("text", "label"), *rows])
        try:
            assert read(file("a.csv", out.getvalue())) == rows, out.getvalue()
        except OndeviceError as error:
            refusals.append(str(error))
    assert all("look like rows" in refusal for refusal in refusals)
    assert bool(refusals) == (quoting == csv.QUOTE_MINIMAL)


@pytest.mark.parametrize("count", [2, 3, 5, 9])
@pytest.mark.parametrize("step", [1, -1])
def test_two_quotes_merge_no_rows(count, step, file, read):
    texts = ["first", "second", '"opened here', *["plain"] * (count - 2), 'shut here"', "last"]
    rows = [(text, "ab"[i % 2]) for i, text in enumerate(texts)]
    table = "\n".join("\t".join(row[::step]) for row in [("text", "label"), *rows])
    assert read(file("a.tsv", table)) == rows
    with pytest.raises(OndeviceError, match=f"line 4: .* to line {count + 3} .* rows"):
        read(file("a.csv", table.replace("\t", ",")))


@pytest.mark.parametrize("step", [1, -1])
def test_rows_with_labels_of_their_own_are_not_merged_in_silence(step, file, read, caplog):
    rows = [("text", "label"), ("first", "a"), ('"opened', "b"), ("plain", "c"), ('shut"', "d")]
    table = "\n".join(",".join(row[::step]) for row in rows)
    with pytest.raises(OndeviceError, match=r"line 3: .* to line 5 .* rows"):
        read(file("a.csv", table + "\n" + ",".join(("last", "a")[::step])))
    # Beside a text that is rightly quoted, a program may have written it.
    assert len(read(file("a.csv", table + '\n"x","y"\nz,z'))) == 4
    assert "could be rows as one quoted text in 1 row, on line 3" in caplog.text


def test_a_stray_quote_spares_a_later_text_of_several_lines(file, read):
    rows = read(file("a.csv", 'label,text\na,"open\nb,"one\ntwo, three"\na,last'))
    assert rows == [('"open', "a"), ("one\ntwo, three", "b"), ("last", "a")]


def test_a_text_whose_lines_look_like_rows_is_told_by_its_other_quotes(file, read):
    text = "pick one,yes\nor,no\nplease"
    rows = [(text, "ask"), ("sure", "yes"), ("nope", "no")]
    assert read(file("a.csv", f'text,label\n"{text}","ask"\nsure,yes\nnope,no\n')) == rows
    assert read(file("a.tsv", 'text\tlabel\n"a ""c""\tx\nb"\ty\n')) == [('a "c"\tx\nb', "y")]


@pytest.mark.parametrize("label", ["label", "intent"])
def test_columns_named_as_label_studios_are_only_columns(label, file, read):
    assert read(file("a.csv", f"text,{label},data,annotations\nfoo,1,a,b\n")) == [("foo", "1")]


def test_lines_of_a_text_that_have_a_comma_each_are_not_rows(file, read):
    text = "Hi, team\nthanks, Bob\nthanks, Bob\nbye"
    assert read(file("a.csv", f'text,label\n"{text}",a\nshort,a\n')) == [
        (text, "a"),
        ("short", "a"),
    ]


def test_a_quote_in_unquoted_tsv_is_text(file, read):
    content = 'text\tlabel\n"open\ta\nshut"\tb_"_c\n"both, ends"\ta\n'
    assert read(file("a.tsv", content)) == [
        ('"open', "a"),
        ('shut"', 'b_"_c'),
        ('"both, ends"', "a"),
    ]


def test_excels_tsv_quotes_commas(file, read):
    content = 'text\tlabels\n"well, no"\t"a,b"\nyes\ta\n'
    assert [(e.text, e.labels) for e in read(file("a.txt", content), multi_label=True)] == [
        ("well, no", ("a", "b")),
        ("yes", ("a",)),
    ]


@pytest.mark.parametrize("others", [3, 8])
def test_among_a_handful_a_first_row_with_a_label_of_its_own_is_no_header(others, file, read):
    rows = [("wake me up", "alarm"), *((f"play song {n}", "music") for n in range(others))]
    assert read(file("a.csv", "\n".join(map(",".join, rows)))) == rows


def test_a_label_that_is_a_columns_name_makes_no_header(file, read):
    rows = [("what time is it", "question"), ("comment", "topic"), ("why not", "question")]
    rows += [("the weather", "topic")]
    assert read(file("a.csv", "\n".join(map(",".join, rows)))) == rows


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "„Spaß“ im Café, für 5 €"),
        ("cp1251", "где моя посылка сегодня"),
        ("cp932", "荷物はどこですか、返金してください"),
    ],
)
def test_a_code_page_is_read_and_named(encoding, text, file, read, caplog):
    assert read(file("a.csv", f'text,label\n"{text}",a\n'.encode(encoding))) == [(text, "a")]
    assert f"read as {encoding}, not being UTF-8" in caplog.text


@pytest.mark.parametrize(
    ("text", "encoding", "counts"),
    [
        (*sample, counts)
        for sample in [
            ("un café naïf", "cp1252"),
            ("где посылка", "cp1251"),
            ("где посылка", "cp866"),
            ("荷物はどこ", "cp932"),
        ]
        for counts in [(1, 1), (1, 300), (300, 1)]
    ]
    + [("где посылка", "cp1251", (90_000, 1))],
)
@pytest.mark.parametrize("step", [1, -1])
def test_a_file_that_mixes_encodings_is_refused(text, encoding, counts, step, file, read):
    lines = [f"{text},a\n".encode(each) for each in ("utf-8", encoding)][::step]
    content = b"text,label\n" + lines[0] * counts[0] + lines[1] * counts[1]
    with pytest.raises(OndeviceError, match=rf"(?s)a\.csv.*line {counts[0] + 2}\b.*UTF-8"):
        read(file("a.csv", content))


@pytest.mark.parametrize(
    ("encoding", "usual", "chance"),
    [
        ("cp1252", "Grüße für später", "Viel Spaß…"),
        ("cp1251", "де моя посилка сьогодні", "Ні"),
        ("cp866", "где моя посылка сегодня", "iPhone уже"),
        ("cp866", "где моя посылка сегодня", "ok так"),
        ("gbk", "我的包裹今天在哪里", "API目录"),
    ],
)
def test_a_line_that_is_utf8_by_chance_is_in_its_files_code_page(
    encoding, usual, chance, file, read
):
    assert chance.encode(encoding).decode()
    path = file("a.csv", ("text,label\n" + f"{usual},a\n" * 9 + f"{chance},b").encode(encoding))
    assert read(path)[-1] == (chance, "b")


def test_one_short_word_of_utf8_in_a_code_page_is_noticed(file, read):
    content = ("text,label\n" + "где моя посылка сегодня,a\n" * 9).encode("cp866")
    with pytest.raises(OndeviceError, match="mixes encodings: line 11 is UTF-8"):
        read(file("a.csv", content + "да,b".encode()))


def test_colour_codes_are_text(file, read):
    assert read(file("a.csv", "text,label\n" + "\x1b[31mred\x1b[0m,a\n" * 9))[0].text[0] == "\x1b"


def test_the_first_letter_beyond_ascii_may_come_late(file, read):
    start = "text,label\n" + f"{'word ' * 200},a\n" * 1100
    assert read(file("a.csv", start + "café,b"))[-1] == ("café", "b")
    with pytest.raises(OndeviceError, match=r"line 1102 is not in utf-8.*--encoding"):
        read(file("a.csv", (start + "café,b").encode("cp1252")))


def test_a_title_does_not_hide_its_body(file, read):
    assert read(file("a.csv", "Review Text,Title,Class Name\nfits well,Nice,a")) == [
        ("Nice fits well", "a")
    ]


def test_columns_are_chosen_by_name_or_number_and_joined(file, read):
    path = file("a.csv", "Subject,Body,category,intent\nHello,my card,a,b\n,only this,c,d\n")
    assert read(path, label_column="intent") == [("Hello my card", "b"), ("only this", "d")]
    assert read(path, text_column=["body", 1], label_column=3)[0] == ("my card Hello", "a")
    assert list(read_examples(path, ("subject", "body"))) == [("Hello", "my card")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("text,label\n", "no row with both"),
        ("text,category,intent\na,b,c\n", "line 1: any of 'category', 'intent' could be the label"),
        ("Title\nmessage,comment,label\na,b,c\n", "line 2: any of .* could be the text"),
        ("text,label,label\na,b,c\n", "2 columns named 'label'"),
        ("id,text\n1,hello there\n2,good bye\n", "cannot tell which column is the label"),
        ("noisy,clean\nteh cat,the cat\na dgo,a dog\n", "cannot tell which column"),
        ("text,label\na,b\nwell, no,b\n", "line 3: 3 cells"),
        ("text,label,\nwell, no,b\n", "line 2: 3 cells"),
        ("text,label\nhalf a\nline,b\n", "line 2: 1 cell"),
        ('text,label\n"open, and,b\nc,d\n', "line 2: 3 cells"),
        (CSV.replace('""', '"'), "line 2: cannot tell which quotes"),
        ('text,label\na,b\n"this" or "that",b\n', "line 3: cannot tell which quotes"),
        (CSV.encode("utf-16")[:-1], "is damaged"),
        (gzip.compress(TSV.encode())[:-9], "Cannot read"),
        (b"\xd0\xcf\x11\xe0 and so on", "Save it as plain xlsx"),
        (bytes(5000), "not a text file"),
    ],
    ids=range(17),
)
def test_bad_tables_name_the_cause(content, message, file, read):
    with pytest.raises(OndeviceError, match=message):
        read(file("a.csv", content))


def test_skipped_rows_are_reported(file, caplog):
    assert list(read_examples(file("a.csv", "text,label\na,b\nc,\n,d\n"))) == [("a", "b")]
    assert "skipped 2 rows with an empty text or label, the first on line 3" in caplog.text


def test_a_public_set_reads_as_its_plain_lines(datasets, read):
    path = datasets / "goemotions" / "dev.tsv"
    lines = [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]
    found = read(path, multi_label=True)
    assert [set(e.labels) for e in found] == [set(labels.split(",")) for _, labels in lines]
    changed = [text for e, (text, _) in zip(found, lines, strict=True) if e.text != text]
    assert all('""' in text or not text.isascii() for text in changed)
