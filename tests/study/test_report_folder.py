from pathlib import Path

import pytest

import lightcf
from lightcf.study.report import OPENINGS


@pytest.mark.parametrize("name", OPENINGS)
def test_a_study_refuses_to_replace_another_file_before_it_runs(planted, name):
    Path(name).write_text("model,time\nmine,3\n")
    with pytest.raises(lightcf.LightcfError, match=f"{name} exists"):
        lightcf.compare(planted[0], ["popularity"], out=".")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {name: "model,time\nmine,3\n"}


@pytest.mark.parametrize("models", ["popularity", "popularity,mf"])
def test_a_study_replaces_its_own_files_and_others_when_told(shop, cli, models):
    Path("runs.csv").write_text("mine")
    command = "compare", "train.csv", "--models", models, "--no-baselines", "--seeds", 2, "--epochs", 1, "--out", "."
    assert [cli(*command, *more).status for more in ([], ["--overwrite"], [])] == [2, 0, 0]
