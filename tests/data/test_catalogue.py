"""Reading an item catalogue, telling what its columns hold, storing it and updating it."""

import gzip
import json
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lightcf
from lightcf import LightcfError, read, read_catalogue
from lightcf.data.storage import data_arrays, data_description, restore_data
from lightcf.data.updates import with_batch, with_catalogue, with_restored, without_ids

LOG = {"user": list("uuvvw"), "item": ["1", "2", "1", "2", "4"]}
PRODUCTS = {
    "item": ["1", "2", "3"],
    "title": ["Red mug", "Pen, blue", "Café set"],
    "tags": [["home", "gift"], ["office"], None],
    "price": [12.5, 1299.0, None],
}
CSV = 'item,title,tags,price\n1,Red mug,home|gift,12.50\n2,"Pen, blue",office,"1,299.00"\n3,Café set,,n/a\n'


@pytest.fixture
def file(tmp_path):
    def write(content, name="items.csv"):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def shop():
    return read(LOG, items=PRODUCTS).with_new_items()


def cells(catalogue):
    return catalogue.to_arrow().to_pydict()


def column(values, name="x"):
    catalogue = read_catalogue({"item": list(range(len(values))), "title": ["A"] * len(values), name: values})
    return catalogue.kinds[name], catalogue.columns[name].to_pylist()


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        "Products of March\n\n" + CSV.replace("\n2", "\n,,,\n\n2"),
        CSV.replace("\n", ",\n"),
        CSV + "Total,,,1311.50\n",
        CSV.replace("\n2", "\nitem,title,tags,price\n2"),
        "item;title;tags;price\n1.0;Red mug;home, gift;12,50 €\n2.0;Pen, blue;office;1.299,00 €\n3.0;Café set;;\n",
        "\titem\ttitle\ttags\tprice\n0\t 1\tRed mug\t['home', 'gift']\t£12.5\n1\t2 \tPen, blue\t['office']\t£1299\n"
        "2\t3\tCafé set\t[]\tNaN\n",
    ],
)
def test_spellings_of_one_table(file, text):
    assert cells(read_catalogue(file(text))) == PRODUCTS


def test_every_source_gives_the_same(file, tmp_path):
    table, flat = pa.table(PRODUCTS), pd.read_csv(file(CSV), dtype=str)
    (folder := tmp_path / "parts").mkdir()
    for number, part in enumerate([table[:1], table[:0], table[1:]]):
        pq.write_table(part, folder / f"{number}.parquet")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        flat.to_sql("products", connection, index=False)
        flat.to_sql("orders", connection)
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute('CREATE TABLE items AS FROM "table"; CREATE TABLE orders AS SELECT 1')
    with zipfile.ZipFile(tmp_path / "shop.zip", "w") as archive:
        archive.writestr("export/movies.csv", CSV)
        archive.writestr("export/ratings.csv", "")
    with pd.ExcelWriter(tmp_path / "shop.xlsx") as book:
        pd.DataFrame(LOG).to_excel(book, sheet_name="Orders", index=False)
        flat.to_excel(book, sheet_name="Products", index=False, startrow=2)
    lines = file("\n".join(map(json.dumps, table.to_pylist())), "items.jsonl")
    frames = [PRODUCTS, table, table.to_pandas().set_index("item"), pl.DataFrame(PRODUCTS), read_catalogue(table)]
    for source in [
        *frames,
        table.to_pylist(),
        folder,
        lines,
        file(gzip.compress(CSV.encode()), "i.gz"),
        *tmp_path.glob("shop.*"),
    ]:
        assert cells(read(LOG, items=source).catalogue) == PRODUCTS, source
    assert cells(read(LOG, items=file(CSV.encode("cp1252")), encoding="cp1252").catalogue) == PRODUCTS


def test_tables_with_unusual_names_must_be_chosen(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as connection:
        connection.executescript("CREATE TABLE a (x); CREATE TABLE b AS SELECT 1 AS item, 'Mug' AS title")
    with pytest.raises(LightcfError, match=r"holds a, b\..*--items-table"):
        read(LOG, items=path)
    assert read(LOG, items=path, items_table="b").titles.to_pylist() == ["Mug", None, None]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1::Mug (1999)::a|b\n2::Pen::b\n", ["item", "title", "column_3"]),
        ("Artikel;Bezeichnung;Preis\n1;Mug (1999);2,5\n2;Pen two;3\n", ["Artikel", "Bezeichnung", "Preis"]),
        ("id,sku,name\n1,A-1,Mug (1999)\n2,A-2,Pen\n", ["id", "sku", "name"]),
        ("item,title,size,size,\n1,Mug (1999),S,4,x\n2,Pen,M,5,y\n", ["item", "title", "size", "size_2", "column_5"]),
    ],
)
def test_finding_the_ids_and_titles(file, text, names):
    data = read(LOG, items=file(text))
    assert (list(cells(data.catalogue)), data.titles[0].as_py()) == (names, "Mug (1999)")


def test_choosing_columns_and_kinds():
    table = {"a": ["x", "y"], "b": [1, 2], "c": [2020, 2021]}
    catalogue = read_catalogue(table, item="B", title="a", kinds={"c": "category"})
    assert (cells(catalogue), catalogue.title) == ({"b": ["1", "2"], "a": ["x", "y"], "c": ["2020", "2021"]}, "a")


def test_the_last_filled_cell_of_a_repeated_id_counts(file, caplog):
    catalogue = read_catalogue(file("item,title,price\n2,Pen,1\n1,Mug,2\n2,,3\n,Lost,4\n"))
    assert cells(catalogue) == {"item": ["2", "1"], "title": ["Pen", "Mug"], "price": [3, 2]}
    assert "several rows" in caplog.text
    assert "no item id: 1" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,title\nA1,Mug\n", r"None of.*\['A1'\].*\['1', '2', '4'\]"),
        ("item,title\n01,Mug\n02,Pen\n4,Cup\n", r"Only 1 of.*\['01', '02'\].*\['1', '2'\]"),
        ("item,title\n", "has no items"),
        ("", "has no items"),
        ("item\n1\n2\n", "one column"),
        ("item,title\n,Mug\n", "ids in .* is empty"),
        ('item,title,price\n1,Mug,"1,299"\n2,Pen,850\n', "could be 1299 or 1.299.*--decimal"),
        ('item,title,vector\n1,Mug,"[0.5,1]"\n2,Pen,"[0.5,1,2]"\n', "vector of 3 numbers"),
    ],
)
def test_mistakes(file, text, message):
    with pytest.raises(LightcfError, match=message):
        read(LOG, items=file(text))


PROSE = ["Soft, warm and light, this scarf suits any coat.", "A mug for tea, coffee or soup."]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (PROSE, "text", None),
        ([PROSE], "text", [", ".join(PROSE)]),
        (["Soft cotton", "Very hard steel"], "text", None),
        (["柔らかくて暖かいマフラー", "紅茶のためのカップ"], "text", None),
        (["Acme, Inc.", "Bolt, Inc.", "Acme, Inc.", "Bolt, Inc."], "category", None),
        (["Home, Garden & Tools", "Toys"] * 2, "category", None),
        (["red", "None", "blue"], "category", None),
        (["Caf\xe9 set", "Cafe\u0301\xa0set"] * 2, "category", ["Caf\xe9 set"] * 4),
        (["007", "012", "007", "012"], "category", None),
        ([True, False, None], "category", ["true", "false", None]),
        (["Yes", "no", "YES", ""], "category", ["Yes", "no", "Yes", None]),
        (["a; b", "b", "a;c", "a"], "tags", [["a", "b"], ["b"], ["a", "c"], ["a"]]),
        (["a, b", "b, c", "c, a"], "tags", [["a", "b"], ["b", "c"], ["c", "a"]]),
        (["Home > Cups, Mugs", "Toys"], "tags", [["Home", "Cups, Mugs"], ["Toys"]]),
        (['["a, b", "caf\\u00e9", null]', "['it\\'s', \"x\"]", "[]"], "tags", [["a, b", "café"], ["it's", "x"], None]),
        (['{a,"b c"}', "{d}"], "tags", [["a", "b c"], ["d"]]),
        ([["a|b"], [], ["c"]], "tags", [["a|b"], None, ["c"]]),
        ([[1, 2], [3, 4]], "tags", [["1", "2"], ["3", "4"]]),
        ([[7.5, 8.0], [9.0]], "tags", [["7.5", "8"], ["9"]]),
        (["£12.50", "-£3", "n/a", "£1,299.00"], "number", [12.5, -3, None, 1299]),
        (["12,50 EUR", "1 299 EUR"], "number", [12.5, 1299]),
        (["1"] * 10 + ["on request"], "number", [1] * 10 + [None]),
        ([1.299, 2.0, np.nan], "number", [1.299, 2, None]),
        (["2025-01-31", None], "date", [datetime(2025, 1, 31), None]),
        (["31/01/1850", "01/02/2025"], "date", [datetime(1850, 1, 31), datetime(2025, 2, 1)]),
        (["2025-01-31T02:00:00.5+01:00"], "date", [datetime(2025, 1, 31, 1)]),
        ([datetime(2025, 1, 31, 1)], "date", None),
        (["01/02/2025", "03/02/2025"], "label", None),
        (["[0.5, 1]", "", "[2, -1e-1]", "[NaN, 1]"], "vector", [[0.5, 1], None, [2, np.float32(-0.1)], None]),
        ([np.array([0.5, 1]), None], "vector", [[0.5, 1], None]),
        (np.eye(2) / 2, "vector", [[0.5, 0], [0, 0.5]]),
        (["https://a.example/1,2", "https://a.example/1,2"], "label", None),
        (["5012345678900", "5012345678917"], "label", None),
        (["AB-1", "AB-2"], "label", None),
        ([{"a": 1}, None], "label", ['{"a": 1}', None]),
        ([None, None], "label", None),
    ],
)
def test_kinds(values, kind, expected):
    assert column(values) == (kind, expected or values)


def test_prices_show_the_decimal_mark_of_other_columns(file):
    assert cells(read_catalogue(file("item;stock;price\n1;1.200;2,50\n")))["stock"] == [1200]


def test_names_decide_what_cells_cannot():
    assert column([7, 8, 7, 7], "brandId") == ("category", ["7", "8", "7", "7"])
    assert column([1_735_689_600], "created_at") == ("date", [datetime(2025, 1, 1)])
    assert column([45658], "added") == ("date", [datetime(2025, 1, 1)])
    assert column(["Drama"], "genres") == ("tags", [["Drama"]])


@pytest.mark.parametrize("seed", range(8))
def test_any_catalogue_survives_a_csv_file_and_storage(seed, tmp_path):
    rng = np.random.default_rng(seed)
    words, size = ["tea", "café", "big mug", "it's", "x"], int(rng.integers(30, 300))

    def some(values):
        return [None if rng.random() < 0.2 else value for value in values]

    truth = {
        "item": [str(number) for number in rng.permutation(size)],
        "title": some(f'"{rng.choice(words)}",\n{number}' for number in range(size)),
        "a": some(rng.choice(words, rng.integers(1, 4), replace=False).tolist() for _ in range(size)),
        "b": some(rng.uniform(-9, 5000, size).round(2).tolist()),
        "c": some(rng.normal(size=(size, 5)).astype(np.float32).tolist()),
        "d": some(rng.choice(words, size).tolist()),
    }
    spell = {"a": ["|".join, ", ".join, json.dumps, repr][seed % 4], "b": "${:,.2f}".format, "c": json.dumps}
    text = {name: [cell if cell is None else spell.get(name, str)(cell) for cell in truth[name]] for name in truth}
    pd.DataFrame(text).to_csv(path := tmp_path / "items.csv", sep=",;\t"[seed % 3], index=seed > 3)
    data = read(LOG, items=path).with_new_items()
    arrays = data_arrays(data)
    restored = restore_data(json.loads(json.dumps(data_description(data))), arrays)
    assert cells(restored.catalogue) == truth
    assert restored.titles == data.titles
    assert "titles.utf8" not in arrays


def test_titles_go_on_top_of_the_catalogue():
    data = read(LOG, items=PRODUCTS, titles={"item": ["2"], "title": ["Biro"]}).with_new_items()
    restored = restore_data(data_description(data), data_arrays(data))
    assert restored.titles.to_pylist() == ["Red mug", "Biro", None, "Café set"]


def test_an_update_replaces_only_the_given_cells(shop, file):
    new = with_catalogue(shop, file('Item,Price,colour\n2,,red\n9,"1,5",blue\n'))
    assert cells(new.catalogue) == {
        "item": ["1", "2", "3", "9"],
        "title": [*PRODUCTS["title"], None],
        "tags": [*PRODUCTS["tags"], None],
        "price": [12.5, None, None, 1.5],
        "colour": [None, "red", None, "blue"],
    }
    for same in (PRODUCTS, file("item,title\n")):
        assert with_catalogue(shop, same).catalogue is shop.catalogue


def test_one_new_row_is_read_as_the_catalogue_was(file):
    first = "item;title;x;y;z;sold\n1;Mug;a|b;2,5;31/01/2025;yes\n2;Pen;b;3;01/01/2025;no\n"
    data = with_catalogue(read(LOG, items=file(first)), file("item;name;x;y;z;sold\n9;1984;c, d;1.200;01/02/2025;0\n"))
    assert [*data.catalogue.to_arrow().to_pylist()[2].values()] == [
        "9",
        "1984",
        ["c, d"],
        1200,
        datetime(2025, 2, 1),
        "no",
    ]
    assert data.with_new_items().titles[-1].as_py() == "1984"
    with pytest.raises(LightcfError, match="is for numbers, and holds 'soon'"):
        with_catalogue(data, {"item": ["9"], "y": ["soon"]})
    with pytest.raises(LightcfError, match="Spell them alike"):
        with_catalogue(data, {"item": ["01"], "y": [1]})


def test_a_batch_brings_its_catalogue(shop):
    rows = read_catalogue({"item": ["9"], "title": ["Cup"], "tags": ["home"]}, kinds={"tags": "category"})
    data = with_batch(shop, read({"user": ["u"], "item": ["9"]}, items=rows))
    assert (data.titles[-1].as_py(), data.attributes.columns["tags"][-1].as_py()) == ("Cup", ["home"])


@pytest.mark.parametrize("compact", [False, True])
def test_retired_items_leave_the_catalogue_and_stay_out(shop, compact):
    data = without_ids(shop.compact() if compact else shop, [], ["2", "3"])
    assert list(data.catalogue.ids) == list(with_catalogue(data, PRODUCTS).catalogue.ids) == ["1"]
    assert list(with_catalogue(with_restored(data, [], ["3"]), PRODUCTS).catalogue.ids) == ["1", "3"]


def test_an_erased_users_item_stays_in_the_catalogue(shop):
    data = without_ids(shop, ["u", "v"], []).with_new_items()
    assert dict(zip(data.items, data.titles.to_pylist(), strict=True))["1"] == "Red mug"
    assert data.summary()["catalogue"]["new_items"] == 3


def test_the_commands(cli, file, tmp_path):
    log, items, model = file("user,item\nu,1\nu,2\nv,1\nw,4\n", "log.csv"), file(CSV), tmp_path / "m.safetensors"
    assert "own input" in cli("fit", log, "--items", items, "--out", items).stderr
    cli("fit", log, "--items", items, "--item-col", "item", "--model", "popularity", "--out", model)
    for arguments in ([model], [log, "--items", items]):
        text = " ".join(cli("inspect", *arguments).stdout.split())
        assert "lists 3 items, of which 1 are new: they have no event. It lacks 1 of" in text
        assert "tags tags 66.7% 3 content" in text


def test_the_sample_shop():
    plain, shop = lightcf.sample_shop(), lightcf.sample_shop(catalogue=True)
    about = shop.summary()["catalogue"]
    assert (shop.fingerprint, about["new_items"], about["unlisted_items"]) == (plain.fingerprint, 10, 0)
    assert lightcf.sample_shop(orders=True).summary()["baskets"] > len(shop.users)
    assert list(shop.catalogue.kinds.values()) == ["text", "category", "category", "number", "category"]


def test_pandas_is_not_imported(file):
    path = file('item,title,a,b,c,d,e\n1,Mug,a|b,£2,31/01/2025,"[0.5,1]","[""\\u00e9""]"\n1,,,,,,\n2,Pen,,,,,\n')
    log = file("user,item\nu,1\n", "log.csv")
    code = f"""
import sys, lightcf
from lightcf.data import storage, updates
data = lightcf.read({str(log)!r}, items={str(path)!r})
data = updates.with_catalogue(data, {str(path)!r}).with_new_items()
storage.restore_data(storage.data_description(data), storage.data_arrays(data)).summary()
sys.exit("pandas" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("form", ["dicts", "lines", "array"])
def test_a_key_that_a_record_lacks_keeps_its_cell(shop, file, form):
    shop = with_catalogue(shop, {"item": ["1", "2"], "vector": [[0.5, 1.0], [1.5, 1.0]]})
    records = [
        {"item": "9"},
        {"item": "1", "price": 5, "tags": None},
        {"item": "2", "title": "Biro", "vector": [2.5, 1]},
    ]
    text = json.dumps(records) if form == "array" else "\n\n".join(map(json.dumps, records))
    assert cells(with_catalogue(shop, records if form == "dicts" else file(text, "items.json")).catalogue) == {
        "item": ["1", "2", "3", "9"],
        "title": ["Red mug", "Biro", "Café set", None],
        "tags": [None, ["office"], None, None],
        "price": [5, 1299, None, None],
        "vector": [[0.5, 1], [2.5, 1], None, None],
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [({"8": {"title": "Cup"}, "9": {"title": "Jug"}}, "dict of dicts"), ([{"item": "8"}, {"item": "9"}], "one column")],
)
def test_records_that_are_refused(shop, source, message):
    with pytest.raises(LightcfError, match=message):
        with_catalogue(shop, source)


def test_clearing_a_title_clears_only_that_one():
    data = read(LOG, items=PRODUCTS, titles={"item": ["2", "4"], "title": ["Biro", "Jug"]}).with_new_items()
    data = with_catalogue(data, [{"item": "1", "title": None}, {"item": "2", "price": 1}])
    assert data.with_new_items().titles.to_pylist() == [None, "Biro", "Jug", "Café set"]


def test_warnings_for_a_few_records(shop, caplog):
    data = with_catalogue(shop, [{"item": "1", "price": "on request"}, {"item": "1", "title": "Cup"}])
    assert cells(data.catalogue)["price"] == [None, 1299, None]
    assert "such as 'on request'" in caplog.text
    assert "several rows in the table: 1" in caplog.text
