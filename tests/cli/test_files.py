"""Files as people save them give the model of a clean one, or a message that settles the matter."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from commands import error_of, facts_of, run, table_of

import quickwood
from quickwood.files import reading

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "town": RNG.choice(["Málaga", "Köln", "St. Ives, Cornwall", None], 60),
        "zip": RNG.choice(["01234", "90210", "00501"], 60),
        "income": np.where(np.arange(60) == 3, np.nan, (RNG.normal(size=60) * 9000).round(2)),
        "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(0, 900, 60), "D"),
        "member": RNG.random(60) < 0.5,
        "churn": RNG.choice(["none", "some"], 60),
    }
)
CLEAN = TABLE.to_csv(index=False)


def spelled(**columns):
    changed = {name: TABLE[name].map(form, na_action="ignore") for name, form in columns.items()}
    return TABLE.assign(**changed).to_csv(index=False)


def dated(form):
    return TABLE.to_csv(index=False, date_format=form)


FORMS = {
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": TABLE.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows": CLEAN.encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "title": "Customers,,,,,\nExported:,today\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "note below": CLEAN + "\nSource: our books\n",
    "header twice": CLEAN + CLEAN.partition("\n")[0],
    "spaces": CLEAN.replace("income,", " income , ").replace("Köln", " Köln\u00a0"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "index": TABLE.to_csv(),
    **{
        f"missing as {word}": TABLE.to_csv(index=False, na_rep=word)
        for word in ("NA", "?", "-", "#DIV/0!")
    },
    "thousands": spelled(income="{:,}".format),
    "thousands by dots": spelled(income=lambda x: f"{x:_}".replace(".", ",").replace("_", ".")),
    "accounting": spelled(income=lambda x: f"(${-x:,})" if x < 0 else f"${x:,}"),
    "trailing minus": spelled(income=lambda x: f"{-x}-" if x < 0 else x),
    "capitals": spelled(member=lambda truth: str(truth).upper()),
    **{
        form: dated(form)
        for form in (
            "%Y%m%d",
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d-%b-%Y",
            "%B %d, %Y",
            "%Y-%m-%dT02:00:00+02:00",
            "%m/%d/%Y 12:00 AM",
        )
    },
}


def model_of(path, *options):
    run("fit", path, "--target", "CHURN ", "--model", "a.qwf", "--n-estimators", 9, *options)
    return Path("a.qwf").read_bytes()


def saved(content, name="table.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.filterwarnings("ignore:Leaving out the note")
@pytest.mark.parametrize("form", FORMS)
def test_any_form_gives_the_same_model_and_predictions(form):
    assert model_of(saved(FORMS[form])) == model_of(saved(CLEAN, "clean.csv"))
    ours, expected = (table_of("predict", "a.qwf", name) for name in ("table.csv", "clean.csv"))
    assert ours.iloc[:, -3:].equals(expected.iloc[:, -3:])


@pytest.mark.filterwarnings("ignore:Reading the largest sheet")
def test_excel_and_parquet_give_the_same_model():
    with pd.ExcelWriter("table.xlsx") as book:
        pd.DataFrame({"About": ["our customers"]}).to_excel(book, sheet_name="Cover")
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    TABLE.astype({"town": "category"}).to_parquet("table.parquet")
    assert model_of("table.xlsx") == model_of("table.parquet") == model_of(saved(CLEAN))


def test_columns_are_read_as_what_they_are():
    columns = facts_of("fit", saved(CLEAN), "-t", "churn")["columns"]
    kinds = ["categories", "categories", "numbers", "dates", "true or false"]
    assert [column["kind"] for column in columns.values()] == kinds


@pytest.mark.parametrize(
    ("content", "cause", "remedy"),
    [
        (
            CLEAN.replace(str(TABLE["income"][5]), "ask Bo"),
            "row 7 has 'ask Bo'",
            ["--missing", "ask Bo"],
        ),
        (
            CLEAN.replace(str(TABLE["income"][5]), "inf"),
            "row 7 has 'inf'",
            ["--categorical", "income"],
        ),
        (dated("%m/01/%Y"), "--date-order", ["--date-order", "mdy"]),
        (spelled(income=lambda x: f"{abs(x) + 1000:,.0f}"), "--decimal", ["--decimal", "."]),
        (CLEAN.replace('"', ""), "more cells than|Expected", None),
        (CLEAN.replace("zip", "Town"), "2 columns named 'town'", None),
        (CLEAN + 'Ely,"1', "EOF inside string", None),
        (CLEAN.partition("\n")[0], "no rows", None),
        ("", "it is empty", None),
        (bytes(range(256)) * 9, "not text", None),
    ],
    ids=range(10),
)
def test_a_doubtful_file_is_refused_by_cause(content, cause, remedy):
    message = error_of("fit", saved(content), "--target", "churn")
    assert any(words in message for words in cause.split("|"))
    if remedy:
        assert model_of("table.csv", *remedy)


def test_predicting_passes_cells_through_in_any_chunks(monkeypatch):
    model_of(saved(CLEAN))
    new = TABLE.assign(note='say "hi",\nthen go', code="007").astype(str).iloc[:, ::-1]
    new.to_csv("new.csv", index=False)
    whole = table_of("predict", "a.qwf", "new.csv", dtype=str)
    assert whole[new.columns].fillna("").equals(new.fillna(""))
    monkeypatch.setattr(reading.TableFile.rows, "__defaults__", (50,))
    assert table_of("predict", "a.qwf", "new.csv", dtype=str).equals(whole)
    run("predict", "a.qwf", "new.csv", "--output", "new.parquet")
    assert pd.read_parquet("new.parquet")["code"].tolist() == ["007"] * 60


def test_codes_that_lost_their_zeros_and_words_in_capitals_are_known():
    model_of(saved(CLEAN))
    mangled = run("predict", "a.qwf", saved(spelled(zip=int, town=str.upper), "new.csv"))
    assert mangled.stderr == ""
    assert (
        table_of("predict", "a.qwf", "new.csv")
        .iloc[:, -3:]
        .equals(table_of("predict", "a.qwf", "table.csv").iloc[:, -3:])
    )


def test_text_stays_text_in_spreadsheets():
    model_of(saved(CLEAN))
    texts = ["=1+1", "@SUM(A1)", "+cmd|x", "{=1}", "-5", "-1e+3", "-", "http://a.b", "007", "x"]
    TABLE[:10].assign(**{"=note": texts}).to_csv("new.csv", index=False)
    escaped = ["'" + text for text in texts[:3]] + texts[3:]
    assert table_of("predict", "a.qwf", "new.csv")["'=note"].tolist() == escaped
    run("predict", "a.qwf", "new.csv", "--output", "out.xlsx")
    columns = {
        cells[0].value: cells[1:] for cells in openpyxl.load_workbook("out.xlsx").active.columns
    }
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in columns["=note"]] == [
        (text, "s", None) for text in texts
    ]
    assert (columns["income"][0].value, columns["zip"][0].value) == (
        TABLE["income"][0],
        TABLE["zip"][0],
    )


def test_a_late_fault_leaves_the_old_output_whole(monkeypatch):
    model_of(saved(CLEAN))
    monkeypatch.setattr(reading.TableFile.rows, "__defaults__", (50,))
    saved(CLEAN + "Ely,01234,oops,2021-01-01,true,none\n"), saved("old", "out.csv")
    assert "row 62 has 'oops'" in error_of("predict", "a.qwf", "table.csv", "-o", "out.csv")
    assert sorted(path.name for path in Path().iterdir()) == ["a.qwf", "out.csv", "table.csv"]
    assert Path("out.csv").read_text() == "old"


def test_words_that_may_mean_a_gap_stay_levels_where_they_are_levels():
    table = pd.DataFrame(
        {"pool": ["None", "Big", ""] * 9, "region": ["NA", "EU", "AS"] * 9, "x": range(0, 81, 3)}
    )
    whole = table_of("impute", saved(table.to_csv(index=False)), keep_default_na=False)
    assert whole[table["pool"] != ""].equals(table[table["pool"] != ""])
    assert facts_of("fit", "table.csv", "-t", "region")["rows"] == 27


def test_a_model_from_python_finds_its_own_levels():
    X = pd.DataFrame(
        {"word": ["None", "NA", " a", "a", "?"], "code": ["10", "20", "10", "20", "30"]}
    )
    quickwood.DecisionTreeRegressor().fit(X, range(5)).save("a.qwf")
    X.astype({"code": float}).to_parquet("new.parquet")
    for name in saved(X.to_csv(index=False, quoting=1)), "new.parquet":
        assert table_of("predict", "a.qwf", name)["prediction"].tolist() == [0, 1, 2, 3, 4]


def test_two_columns_under_an_unnamed_index():
    assert facts_of("fit", saved(TABLE[["income", "churn"]].to_csv()), "-t", "churn")["rows"] == 60


def test_any_parquet_column_passes_through():
    zoned = TABLE["joined"].dt.tz_localize("Asia/Tokyo")
    TABLE.assign(joined=zoned, tags=[[1, 2], [], None] * 20, age=zoned - zoned[0]).to_parquet(
        "table.parquet"
    )
    model_of("table.parquet", "--ignore", "age")
    expected = table_of("predict", "a.qwf", "table.parquet")
    assert (
        json.loads(run("predict", "a.qwf", "table.parquet", "--json").stdout.splitlines()[0])[
            "tags"
        ]
        == "[1, 2]"
    )
    run("predict", "a.qwf", "table.parquet", "-o", "out.xlsx")
    assert table_of("predict", "a.qwf", "out.xlsx")["probability_some"].equals(
        expected["probability_some"]
    )


THOUSANDS = pd.DataFrame(
    {"n": np.arange(1001, 1100, 2), "x": np.arange(50) / 4, "churn": np.arange(50) % 2}
)


def in_german(delimiter, rows=slice(None)):
    table = THOUSANDS[rows].assign(n=lambda t: t["n"].map("{:,}".format).str.replace(",", "."))
    return table.to_csv(index=False, sep=delimiter, decimal=",")


@pytest.mark.parametrize("delimiter", ";\t|")
def test_dots_are_no_points_before_decimal_commas_in_a_file_or_a_folder(delimiter):
    expected = model_of(saved(THOUSANDS.to_csv(index=False)))
    Path("parts").mkdir()
    for number, rows in enumerate([slice(25), slice(25, None)]):
        saved(in_german(delimiter, rows), f"parts/{number}.csv")
    for name in saved(in_german(delimiter)), "parts":
        if delimiter == ";":
            assert model_of(name) == expected
        else:  # where 1,5 may as well be a list
            assert "'1.001' may have decimals" in error_of("fit", name, "-t", "churn")
            assert model_of(name, "--decimal", ",") == expected


def test_three_decimals_between_tabs_are_decimals_if_nothing_says_otherwise():
    table = THOUSANDS.drop(columns="x").eval("n = n / 1000")
    clean, tabs = (table.to_csv(index=False, sep=sep) for sep in ",\t")
    assert model_of(saved(tabs)) == model_of(saved(clean))


def test_one_slip_does_not_turn_thousands_into_decimals():
    table = pd.concat([THOUSANDS] * 2, ignore_index=True).assign(n=np.arange(100) * 7 + 1001)
    table["n"] = table["n"].map("{:,}".format).mask(table.index == 3, "12,34")
    assert "row 5 has '12,34'" in error_of("fit", saved(table.to_csv(index=False)), "-t", "churn")


def test_a_number_that_means_missing_does_so_in_any_file_and_in_later_commands():
    gappy = THOUSANDS.assign(x=THOUSANDS["x"].mask(THOUSANDS.index % 5 == 0))
    gappy.fillna(-999).to_parquet("table.parquet")
    expected = model_of(saved(gappy.to_csv(index=False), "clean.csv"), "--missing=-999")
    for name in "table.parquet", saved(gappy.fillna(-999).to_csv(index=False)):
        assert model_of(name, "--missing=-999") == expected
        ours, clean = (table_of("predict", "a.qwf", each) for each in (name, "clean.csv"))
        assert ours.iloc[:, -3:].equals(clean.iloc[:, -3:])


@pytest.mark.filterwarnings("always:Leaving out the note")
@pytest.mark.parametrize("note", ["Source: our books", "\nAll figures are rough\nand late"])
def test_a_note_under_the_table_is_no_row_for_a_command_without_a_target(note):
    clean = THOUSANDS.to_csv(index=False)
    result = run("impute", saved(clean + note))
    assert result.stdout == clean
    assert "Leaving out the note" in result.stderr


@pytest.mark.parametrize("last", ["New York", "\nNew York", "Re: invoice"])
def test_a_last_row_with_only_a_name_is_a_row(last):
    assert len(table_of("impute", saved(CLEAN + last))) == 61


def test_excel_gets_no_number_that_the_text_did_not_mean():
    model_of(saved(in_german(";")))
    run("predict", "a.qwf", "table.csv", "-o", "german.xlsx")
    codes = THOUSANDS.assign(code=["1.1", "1.10"] * 25).to_csv(index=False)
    run("predict", "a.qwf", saved(codes), "-o", "codes.xlsx")
    assert openpyxl.load_workbook("german.xlsx").active["A2"].value == "1.001"
    assert [openpyxl.load_workbook("codes.xlsx").active[at].value for at in ("B3", "D3")] == [
        0.25,
        "1.10",
    ]


def test_a_delimiter_beyond_ascii_is_refused():
    assert "plain ASCII" in error_of("fit", saved(CLEAN), "-t", "churn", "--delimiter", "¦")


@pytest.mark.parametrize("form", ["{} mm", "{}kg", "{} °C", "{:,} EUR"])
def test_a_unit_is_read_past_and_another_is_refused(form):
    model_of(saved(CLEAN, "clean.csv"))
    expected = table_of("predict", "a.qwf", "clean.csv").iloc[:, -3:]
    model_of(saved(spelled(income=form.format)))
    for name in "table.csv", "clean.csv":
        assert table_of("predict", "a.qwf", name).iloc[:, -3:].equals(expected)
    assert table_of("impute", "table.csv")["income"][3].endswith(form[-2:])
    assert "row 2 has" in error_of("predict", "a.qwf", saved(spelled(income="{} cm".format)))


@pytest.mark.parametrize("units", [(" kg", " g"), ("k", "")])
def test_numbers_in_several_units_are_not_taken_for_one_measure(units):
    table = saved(spelled(income=lambda x: f"{round(x / 2000)}{units[int(x < -5000)]}"))
    assert facts_of("fit", table, "-t", "churn")["columns"]["income"]["kind"] == "categories"


@pytest.mark.parametrize(
    ("numbers", "form", "delimiter"),
    [
        (np.arange(300) / 100, lambda x: f"{x * 100:.0f} %", ","),
        (np.arange(300) * 3001 + 110_000, "{:,}".format, ","),
        (np.arange(300) * 3001 + 110_000, lambda x: f"{x:,}".replace(",", "."), "\t"),
    ],
)
def test_percents_and_a_few_millions_are_read_as_ever(numbers, form, delimiter):
    table = pd.DataFrame({"n": numbers, "churn": np.arange(300) // 7 % 2})
    typed = table.assign(n=table["n"].map(form)).to_csv(index=False, sep=delimiter)
    assert model_of(saved(typed), "--keep", "n") == model_of(
        saved(table.to_csv(index=False)), "--keep", "n"
    )


def test_three_decimals_between_commas_make_a_comma_thousands():
    model_of(saved(THOUSANDS.to_csv(index=False)))
    ours, clean = (
        table_of("predict", "a.qwf", saved(f"n,x\n{n},3.125")) for n in ('"1,051"', 1051)
    )
    assert ours.iloc[:, 2:].equals(clean.iloc[:, 2:])


def test_zeros_that_stand_for_no_date_leave_the_number_zero_alone():
    facts = facts_of(
        "fit", saved(THOUSANDS.to_csv(index=False)), "-t", "churn", "--missing", "00000000"
    )
    assert (facts["rows"], facts["columns"]["x"]["missing"]) == (50, 0)


@pytest.mark.parametrize("options", [(), ("--categorical", "x")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_filled_floats_keep_their_type(dtype, options):
    THOUSANDS.assign(
        x=(THOUSANDS["x"] % 1 / 3).mask(THOUSANDS.index == 9).astype(dtype)
    ).to_parquet("a.parquet")
    run("impute", "a.parquet", "-o", "b.parquet", *options)
    filled = pd.read_parquet("b.parquet")["x"]
    assert (filled.dtype, filled.count()) == (dtype, 50)
