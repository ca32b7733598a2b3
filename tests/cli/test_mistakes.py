from pathlib import Path

import pytest

FILES = {
    "empty.csv": "",
    "header.csv": "user,item\n",
    "single.csv": "user\nann\nbob\n",
    "full.csv": "user,item\na,x\na,y\nb,x\nb,y\n",
    "others.csv": "user,item\nann,tea\nbob,jam\n",
}
MISTAKES = {
    "inspect missing.csv": "missing.csv",
    "inspect empty.csv": "empty.csv",
    "inspect cut.safetensors": "damaged",
    "fit empty.csv": "empty.csv",
    "fit header.csv": "header.csv",
    "fit single.csv": "column",
    "fit train.csv --item-col sku": "sku",
    "fit full.csv --preset paper": "every item",
    "fit train.csv --model lightgnc": "Did you mean 'lightgcn'",
    "fit train.csv --preset nonsense": "nonsense",
    "fit train.csv --sampler nonsense": "user-uniform",
    "fit train.csv --set layer=2": "Did you mean 'layers'",
    "fit train.csv --set dim": "KEY=VALUE",
    "fit train.csv --set dim=many": "dim",
    "fit train.csv --set lr=nan": "lr",
    "fit train.csv --set edge_dropout=1": "edge_dropout",
    "fit train.csv --model popularity --epochs 2": "epochs",
    "fit train.csv --epochs 0": "epochs",
    "fit train.csv --seed -1": "seed",
    "fit train.csv --threads 0": "--threads",
    "fit train.csv --device abacus": "abacus",
    "fit train.csv --device cuda:99": "cuda:99",
    "fit train.csv --resume": "no checkpoint",
    "fit train.csv --out nowhere/model": "nowhere",
    "fit train.csv --out .": "regular file",
    "fit train.csv --out train.csv": "own input",
    "fit train.csv --test test.csv --out test.csv": "own input",
    "fit train.csv --test others.csv --out shop.safetensors": "others.csv",
    "evaluate missing.safetensors test.csv": "missing.safetensors",
    "evaluate test.csv shop.safetensors": "not a lightcf model",
    "evaluate shop.safetensors empty.csv": "empty.csv",
    "evaluate shop.safetensors others.csv": "others.csv",
    "evaluate shop.safetensors test.csv -k 0": "-k",
    "recommend cut.safetensors --all": "damaged",
    "recommend shop.safetensors": "--user",
    "recommend shop.safetensors --all --user u1": "--user",
    "recommend shop.safetensors --all --only missing.txt": "missing.txt",
    "recommend shop.safetensors --all --out lists.xlsx": ".parquet",
    "recommend shop.safetensors --all --out shop.safetensors": "own input",
    "recommend shop.safetensors --everyone": "--everyone",
}


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


def assert_one_message(result, words):
    assert (result.status, result.stdout, result.stderr.count("Error: ")) == (2, "", 1)
    assert words in result.stderr.partition("Error: ")[2]
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("command", "words"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_mistake_gets_one_message_and_changes_no_file(cli, shop, command, words):
    for name, text in FILES.items():
        Path(name).write_text(text)
    Path("cut.safetensors").write_bytes(Path("shop.safetensors").read_bytes()[:-1])
    before = contents()
    assert_one_message(cli(*command.split(), "--json"), words)
    assert contents() == before


def test_a_run_that_diverges_keeps_the_old_model(cli, shop):
    before = contents()
    settings = "--preset", "paper", "--set", "dim=8", "--set", "lr=1e30"
    assert_one_message(cli("fit", "train.csv", *settings, "--out", "shop.safetensors"), "Lower lr")
    assert contents().items() > before.items()
