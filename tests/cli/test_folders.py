"""Several files are read as one table."""

from pathlib import Path

import pandas as pd
import pytest
from commands import PENGUINS, error_of, facts_of, run, table_of

TABLE = pd.read_csv(PENGUINS)


@pytest.fixture
def folder():
    """Eleven files that were saved in different ways, and some litter."""
    Path("parts/.ipynb_checkpoints").mkdir(parents=True)
    for number in range(11):
        part, name = TABLE[32 * number : 32 * number + 32], f"parts/part-{number}"
        if number % 4 == 1:
            part.iloc[:, ::-1].rename(columns=str.upper).to_csv(f"{name}.csv", sep=";", index=False)
        elif number % 4 == 2:
            part.to_parquet(f"{name}.parquet")
        else:
            part.to_csv(f"{name}.csv", index=False)
    TABLE[:0].to_csv("parts/part-5-empty.csv", index=False)
    for litter in "_SUCCESS", "README.txt", "~$part-0.xlsx", ".ipynb_checkpoints/part-0.csv":
        Path("parts", litter).write_text("litter")
    return "parts"


def test_a_folder_a_pattern_and_a_list_give_the_model_of_one_file(folder):
    run("fit", PENGUINS, "-t", "species", "-m", "one.qwf")
    wanted = table_of("predict", "one.qwf", PENGUINS)
    for data in [folder], ["parts/part-*"], ["parts/part-[0-8].*", "parts/part-9.csv", folder]:
        assert table_of("predict", "one.qwf", *data)["prediction"].equals(wanted["prediction"])
    assert (
        "344 rows of 12 files in parts"
        in run("fit", folder, "-t", "species", "-m", "all.qwf").stdout
    )
    pd.testing.assert_frame_equal(table_of("predict", "all.qwf", "parts/part-*"), wanted)


def test_folders_named_for_values_stand_for_columns():
    TABLE.to_parquet("hive", partition_cols=["species", "sex"], index=False)
    facts = facts_of("fit", "hive", "-t", "species")
    assert facts["rows"] == 344
    assert facts["columns"]["sex"] == facts_of("fit", PENGUINS, "-t", "species")["columns"]["sex"]


def test_one_such_folder_keeps_its_column():
    TABLE.to_parquet("hive", partition_cols=["island"], index=False)
    run("fit", "hive", "-t", "species", "-m", "model.qwf")
    assert set(table_of("predict", "model.qwf", "hive/island=Dream")["island"]) == {"Dream"}


def test_parquet_files_whose_types_differ_are_written_as_one():
    Path("parts").mkdir()
    TABLE[:100].assign(sex=None, body_mass_g=None).to_parquet("parts/0.parquet")
    TABLE[100:].assign(year=TABLE["year"] + 0.5).to_parquet("parts/1.parquet")
    run("fit", "parts", "-t", "species", "-m", "model.qwf")
    run("predict", "model.qwf", "parts", "-o", "all.parquet")
    written = pd.read_parquet("all.parquet")
    assert written["year"].tolist() == (TABLE["year"] + 0.5 * (TABLE.index >= 100)).tolist()
    assert written["sex"].count() == TABLE["sex"][100:].count()


def test_mistakes_name_their_file(folder):
    assert "is an input" in error_of("impute", folder, "-o", "parts/part-3.csv")
    assert "parts/*.tsv does not exist" in error_of("fit", "parts/*.tsv", "-t", "species")
    TABLE[:3].assign(year=[2007, "soon", 2008]).to_csv("parts/part-7.csv", index=False)
    assert "row 3 of part-7.csv has 'soon'" in error_of("fit", folder, "-t", "species")
    TABLE[:200].to_csv("parts/part-7.csv", index=False, sep=";", decimal=",")
    assert "mixes decimal marks" in error_of("fit", folder, "-t", "species")
    TABLE[:3].drop(columns="island").to_csv("parts/part-7.csv", index=False)
    cause = "part-0.csv has a column 'island', but part-7.csv has not"
    assert cause in error_of("fit", folder, "-t", "species")
    Path("none").mkdir()
    assert "holds no CSV" in error_of("fit", "none", "-t", "species")
