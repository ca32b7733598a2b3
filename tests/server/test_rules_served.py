"""Rules through the command and over HTTP."""

from pathlib import Path

import pytest

import lightcf

RULES = {"where": ["price<=50", "brand!=B0"], "boost": ["brand=b1:3"], "max_per": ["brand=2"], "diversity": 0.2}
FLAGS = "--where price<=50 --where brand!=B0 --boost brand=b1:3 --max-per brand=2 --diversity 0.2".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def model_files(planted, tmp_path_factory):
    folder, pairs = tmp_path_factory.mktemp("rules"), zip(*planted[0].matrix.nonzero(), strict=True)
    (folder / "log.csv").write_text("user,item\n" + "".join(f"u{user},i{item}\n" for user, item in pairs))
    rows = (f"i{n},Thing {n},b{n % 5},{n + 0.5},2024-01-{n % 28 + 1:02}\n" for n in range(60))
    (folder / "items.csv").write_text("item,title,brand,price,added\n" + "".join(rows))
    data = lightcf.read(folder / "log.csv", items=folder / "items.csv")
    lightcf.fit(data, dim=8, epochs=2, out=folder / "shop.safetensors", progress=False)
    return [folder / "shop.safetensors"]


def test_every_interface_gives_the_same_lists(client, cli, model, model_file):
    wanted = model.recommend(["u1", "new"], columns="price", **RULES).to_pylist()
    assert len(wanted) == 16
    assert cli("recommend", model_file, "--user=u1", "--user=new", "--column=price", "--json", *FLAGS).json == wanted
    assert client.get("/recommend", params={"user": ["u1", "new"], "column": "price"} | RULES).json() == wanted
    dicts = {"where": {"price": {"max": 50}, "brand": {"not": "b0"}}, "boost": {"brand": {"b1": 3}}}
    body = RULES | dicts | {"users": ["u1", "new"], "columns": ["price"], "max_per": {"brand": 2}}
    assert client.post("/recommend", json=body).json() == wanted

    alike = cli("similar", model_file, "--item=i7", "--where=brand", "--column=brand", "--column=added", "--json").json
    assert {row["brand"] for row in alike} == {"b2"}
    assert client.get("/similar?item=i7&where=brand&column=brand&column=added").json() == alike


def test_an_earlier_output_can_be_excluded(client, cli, model, model_file):
    command = "recommend", model_file, "--all", "-k", 1
    for _ in range(2):  # it replaces its own output
        assert cli(*command, "--column=price", "--out=sent.csv").status == 0
    first, second = model.recommend("u1", k=2)["item"].to_pylist()
    rows = cli(*command, "--exclude-pairs=sent.csv", "--json").json
    assert [row["item"] for row in rows if row["user"] == "u1"] == [second]
    body = {"users": ["u1"], "k": 1, "exclude_pairs": {"u1": [first]}}
    assert client.post("/recommend", json=body).json()[0]["item"] == second

    assert "own input" in cli(*command, "--exclude-pairs=sent.csv", "--out=sent.csv").stderr
    Path("mine.csv").write_text("a,b\n1,2\n")
    assert "not an earlier output" in cli(*command, "--column=price", "--out=mine.csv").stderr


def test_the_command_says_why_a_list_is_empty(cli, model_file):
    for rule, words in (("brand=acme", "No item has 'acme'"), ("price>99", "passes every test")):
        result = cli("recommend", model_file, "--user=u1", "--where", rule, "--json")
        assert (result.json, result.stderr.count(words)) == ([], 1)
    result = cli("recommend", model_file, "--all", "--max-per=colour=1", "--json")
    assert (result.status, result.stdout) == (2, "")
    assert "brand, price" in result.stderr


def test_requests_are_held_to_limits(client):
    for rules, words in (
        ({"where": ["price>1"] * 33}, "32 of these rules"),
        ({"where": {"brand": ["b1"] * 9000}}, "16,384 bytes"),
        ({"boost": {"brand": {f"b{n}": 2 for n in range(7)}}}, "6 of these rules"),
        ({"max_per": ["brand=1"] * 5}, "4 of these rules"),
        ({"columns": ["brand"] * 33}, "at most 32"),
        ({"diversity": 2}, "diversity"),
        ({"where": [[["x"]]]}, "where takes"),
        ({"where": "colour=red"}, "brand, price"),
        ({"where": {"price": 10**400}}, "holds numbers"),
    ):
        answer = client.post("/recommend", json={"users": ["u1"]} | rules)
        assert (answer.status_code, words in answer.text) == (422, True), answer.text
