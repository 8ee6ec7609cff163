import csv
import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from outfold import OutfoldError
from outfold.cli.files import Hints, delimited, read_table, source
from outfold.cli.files.grid import Grid

CLEAN = """day,city,price,count
2024-01-15,Zürich,12.5,3
2024-02-03,Köln,1234.75,14
2024-03-28,Zürich,,1500
2024-04-09,Köln,-3.5,7
2024-05-21,Köln,0.125,9
"""
EXPECTED = pd.DataFrame(
    {
        "day": np.array([line[:10] for line in CLEAN.splitlines()[1:]], "M8[us]"),
        "city": pd.Categorical(["Zürich", "Köln", "Zürich", "Köln", "Köln"]),
        "price": [12.5, 1234.75, np.nan, -3.5, 0.125],
        "count": [3.0, 14.0, 1500.0, 7.0, 9.0],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
GAP_FILLED = CLEAN.replace(",,", ",NA,")


def with_dates(format):
    text = CLEAN
    for day in EXPECTED["day"]:
        text = text.replace(f"{day:%Y-%m-%d}", f'"{day:{format}}"')
    return text


FORMS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234").replace("1500", "1.500"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.75", '"1,234.75"').replace("1500", '"1,500"'),
    "currency": CLEAN.replace("12.5", "$12.5").replace("-3.5", "($3.50)"),
    "typographic minus": CLEAN.replace("-3.5", "−3.5"),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": "  " + GAP_FILLED.replace(",", "   "),
    "spaces and quotes": GAP_FILLED.replace(",", "  ").replace("Köln", '"Köln"'),
    "spaces round values": CLEAN.replace(",", " , ").replace("Köln ", '"Köln"'),
    "title": "Sales, by city\n\n" + CLEAN,
    "padded title": "Sales,,,\nExported:,2024-06-01,,\n,,,\n" + CLEAN,
    "excel's separator line": "sep=;\n" + EUROPEAN,
    "group names": "Where,,What,\n" + CLEAN,
    "units": f"{HEADER}\n,,CHF,pieces\n{BODY}",
    "blank rows": CLEAN.replace("14\n", "14\n\n   \n,,,\n") + ",,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "totals and a note": CLEAN + "Total,,1243.875,1533\nSource: our own books\n",
    "repeated header": CLEAN.replace("14\n", f"14\n{HEADER}\n"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 1),
    **{f"missing as {m}": CLEAN.replace(",,", f",{m},") for m in ("?", "n/a", "-", "#DIV/0!")},
    **{f: with_dates(f) for f in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y")},
    "dates with a clock": with_dates("%m/%d/%Y %I:%M %p"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **hints):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), Hints(**hints))

    return read


def frame(table):
    return pd.DataFrame({name: table.values(name) for name in table.names})


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_equals_the_clean_one(read, form):
    pd.testing.assert_frame_equal(frame(read(FORMS[form])), EXPECTED)


def test_parquet(read):
    pd.testing.assert_frame_equal(frame(read(EXPECTED.to_parquet())), EXPECTED)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    pd.testing.assert_frame_equal(frame(read_table("-", Hints())), EXPECTED)


def test_a_workbook_says_which_sheet_was_read(read):
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"Read me": ["No data here"]}).to_excel(writer, sheet_name="A", index=False)
        EXPECTED.to_excel(writer, sheet_name="Sales", index=False, startrow=2, startcol=1)
        EXPECTED[:3].to_excel(writer, sheet_name="Few", index=False)
    table = read(book.getvalue())
    pd.testing.assert_frame_equal(frame(table), EXPECTED)
    assert "'Sales'" in table.notes[0]
    assert table.place(0) == "row 4"
    assert len(read(book.getvalue(), sheet="few")) == len(read(book.getvalue(), sheet="3")) == 3
    with pytest.raises(OutfoldError, match="Did you mean 'Sales'"):
        read(book.getvalue(), sheet="Sale")


def test_what_was_passed_over_is_said(read):
    (note,) = read("Sales\n" + CLEAN + "Total,,1243.875,1533\n").notes
    assert "1 ('Sales'), 8 ('Total')" in note


def test_per_cent_signs_are_dropped_and_named(read):
    table = read("a,share\nx,25%\ny,7.5 %\n")
    assert table.values("share").tolist() == [25, 7.5]
    assert "share (%)" in table.notes[0]


def test_row_names_as_r_writes_them(read):
    table = read('"a" "b"\n"one" 1 2\n"two" 3 4\n')
    assert table.names == ["rownames", "a", "b"]
    assert table.values("b").tolist() == [2, 4]


def test_words_that_may_be_labels_stay_labels(read):
    table = read("a,pain,doors\n" + "1,None,2\n2,-,4\n3,mild,5more\n" * 4)
    assert table.values("pain").categories.tolist() == ["-", "mild", "None"]
    assert table.values("doors").categories.tolist() == ["2", "4", "5more"]


@pytest.mark.parametrize(
    ("text", "message", "hints", "values"),
    [
        (
            "a,b\nx,01/02/2024\ny,03/04/2024\n",
            "'01/02/2024' in line 2 .* --dates dmy",
            {"dates": "mdy"},
            np.array(["2024-01-02", "2024-03-04"], "M8[us]"),
        ),
        ("a;b\nx;1.234\ny;5\n", "'1.234' in line 2 .* --decimal", {"decimal": "comma"}, [1234, 5]),
        ("a\tb\nx\t1,234\ny\t5\n", "1234 or 1.234", {"decimal": "comma"}, [1.234, 5]),
        (
            "a,b\nx,1\n\ny,2\nz,about 3\n",
            "'about 3' in line 5 .* --missing",
            {"missing": ["about 3"]},
            [1, 2, np.nan],
        ),
        ("a,b\nx,1\ny,2\nz,inf\n", "'inf' in line 4", {"missing": ["inf"]}, [1, 2, np.nan]),
    ],
)
def test_what_is_ambiguous_stops_until_an_option_settles_it(read, text, message, hints, values):
    with pytest.raises(OutfoldError, match=message):
        read(text).values("b")
    np.testing.assert_array_equal(read(text, **hints).values("b"), values)


def test_a_number_can_be_a_missing_mark(read):
    values = read("a,b\nx,1\ny,-999.0\n", missing=["-999"]).values("b")
    np.testing.assert_array_equal(values, [1, np.nan])


def test_labels_that_differ_in_case(read):
    text = "a,b\n1,male\n2,Male\n3,Male\n4,female\n5,male.\n"
    table = read(text)
    with pytest.raises(OutfoldError, match="'Male' in line 3 and 'male' in line 2 .* --case"):
        table.require_one_case("b", table.values("b"))
    assert list(read(text, case="merge").values("b")) == ["Male", "Male", "Male", "female", "Male"]
    assert len(read(text, case="keep").values("b").categories) == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        (HEADER, "a header but no rows"),
        (CLEAN.replace("1234.75", "1,234.75"), "Line 3 has 5 values"),
        (CLEAN.replace(",,", ","), "Line 4 has 3 values"),
        (CLEAN.replace("Köln", '"Köln', 1), "Line 3 opens a quotation mark"),
        (CLEAN.replace(",7\n", ',"7\n'), "Line 5 opens a quotation mark"),
        (CLEAN.replace("2024-02-03", "2024-02-30"), "'2024-02-30' in line 3"),
        ("a,b\nx,5 kg\ny,300 g\n", "mixes units"),
        ("a,b\nx,0.25\ny,30%\n", "mixes units"),
        ("1.5,2\n3,4\n5,6\n", "--header 0"),
        (FORMS["gzip"][:-12], "no readable gzip file"),
        (b"PK\x03\x04 and no more", "no readable workbook"),
        (b"PAR1\x15 and no more", "no readable Parquet file"),
        (bytes(range(256)), "not text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_gets_a_clear_message(read, content, message):
    with pytest.raises(OutfoldError, match=message):
        frame(read(content))


def test_a_file_without_a_header(read):
    table = read("1.5,2\n3,4\n", header=0)
    assert table.values("column1").tolist() == [1.5, 3]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_oversized_file_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(source, "MAX_BYTES", 1000)
    with pytest.raises(OutfoldError, match="limit of 1,000 bytes"):
        read(pack(b"a,b\n" + b"1,2\n" * 1000))


def test_names_match_without_regard_to_case_or_spaces(read):
    table = read('Body  Mass ,"x, y",b,b\n1,2,3,4\n')
    assert table.find_all([" body_mass,B", "x, y"]) == ["Body Mass", "b", "x, y"]
    assert table.values("b (column 4)").tolist() == [4]
    with pytest.raises(OutfoldError, match="Did you mean 'Body Mass'"):
        table.find("bodymass")


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.lists(st.text('a1é ,;"', max_size=3), max_size=4), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_the_quick_split_equals_the_plain_one(rows, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator, lineterminator="\n").writerows([["a", "b"], *rows])
    text = written.getvalue()
    quick = delimited._split_quickly(text, separator, 2)
    plain = Grid.of_rows(delimited._rows(text, separator), separator)
    assert quick is not None or f'{separator} "' in text
    if quick is not None:
        assert quick.rows(0, len(quick)) == plain.rows(0, len(quick))
        assert quick.lines.tolist() == list(range(1, len(rows) + 2))
