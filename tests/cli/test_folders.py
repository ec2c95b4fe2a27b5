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
    for data in [folder], ["parts/part-*"], ["parts/part-[0-8]*.*", "parts/part-9.csv", folder]:
        found = table_of("predict", "one.qwf", *data)
        assert len(found) == len(wanted)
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


def test_mistakes_name_their_file(folder):
    assert "is an input" in error_of("impute", folder, "-o", "parts/part-3.csv")
    assert "parts/*.tsv does not exist" in error_of("fit", "parts/*.tsv", "-t", "species")
    TABLE[:3].assign(year=[2007, "soon", 2008]).to_csv("parts/part-7.csv", index=False)
    assert "row 3 of part-7.csv has 'soon'" in error_of("fit", folder, "-t", "species")
    TABLE[:3].drop(columns="island").to_csv("parts/part-7.csv", index=False)
    cause = "part-0.csv has a column 'island', but part-7.csv has not"
    assert cause in error_of("fit", folder, "-t", "species")
    Path("none").mkdir()
    assert "holds no CSV" in error_of("fit", "none", "-t", "species")
