"""Delimited files and LightGCN lines, as people save them."""

import re
import subprocess
import sys
from compression import gzip, zstd

import pytest

from lightcf.data import read, read_ids
from lightcf.data.io.formats import delimited, files
from lightcf.errors import LightcfError

CLEAN = "user,item,quantity\nann,tea,2\nbob,café,1.5\nann,café,1\n"


@pytest.fixture
def save(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def liked(data):
    users, items, entries = data.users.text.to_pylist(), data.items.text.to_pylist(), data.matrix.tocoo()
    return {(users[u], items[i]): w for u, i, w in zip(entries.row, entries.col, entries.data.tolist(), strict=True)}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(",", ";").replace(".", ","),
        *(CLEAN.replace(",", separator) for separator in ("\t", "|", "::", ", ", " ", "   ")),
        CLEAN.replace("\n", ",\n") + ",,,\n",
        CLEAN.replace("\n", "\n\n  \n"),
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
        "Sales report\nExported,yesterday\n\n" + CLEAN + "Total,,4.5\n",
        "sep=,\n" + CLEAN,
        CLEAN.replace("user,item,quantity", "Customer ID,PRODUCT_ID , Qty"),
        CLEAN.replace("user,item,quantity", "user_id:token,item_id:token,weight:float").replace(",", "\t"),
        "quantity,user_name,item,user_id\n1,A,café,ann\n1.5,B,café,bob\n2,A,tea,ann\n",
        CLEAN.replace("bob", "user,item,quantity\nbob"),
        'user,item,quantity,note\nann,tea,2,"two\nlines"\nbob,café,1.5,"a, b"\nann,café,1,12" plate\n',
    ],
)
def test_every_spelling_of_a_file_reads_alike(save, content):
    assert liked(read(save(content))) == {("ann", "tea"): 2, ("ann", "café"): 1, ("bob", "café"): 1.5}


def test_compressed_files_and_odd_names(save):
    expected = read(save(CLEAN)).fingerprint
    assert read(save(gzip.compress(CLEAN.encode()), "log.CSV.GZ")).fingerprint == expected
    assert read(save(zstd.compress(CLEAN.encode()), "log.csv.zst")).fingerprint == expected
    assert read(save(CLEAN, "it's [1].csv")).fingerprint == expected


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_another_encoding_is_named_and_then_read(save, encoding):
    path = save(CLEAN.encode(encoding))
    with pytest.raises(LightcfError, match=f"--encoding.*{encoding}"):
        read(path)
    assert read(path, encoding=encoding).items.text.to_pylist() == ["tea", "café"]


def test_ids_stay_distinct_and_unchanged(save):
    ids = ["7", "NA", "007", "7.0", "null", "12345678901234567890", "12345678901234567891"]
    data = read(save("user,item\n" + "".join(f"{name},{name}\n" for name in reversed(ids))))
    assert data.users.text.to_pylist() == data.items.text.to_pylist() == ids


def test_repeats_merge_and_unusable_rows_are_counted(save):
    data = read(save("user,item\nu,a\nu,a\n,b\nv,\nu,c,extra\nw,a\n"))
    assert liked(data) == {("u", "a"): 1, ("w", "a"): 1}
    assert (len(data.users), len(data.items), data.report.rows, data.report.merged) == (2, 1, 6, 1)
    assert list(data.report.dropped.values()) == [1, 1, 1]
    assert "Left out rows with no user id: 1." in data.report.notes()


def test_columns_by_name_or_position(save):
    path = save("what,who,n\na,u,3\nb,u,4\n")
    for options in ({"user": "WHO", "item": "what", "weight": "n"}, {"user": 2, "item": "1", "weight": 3}):
        assert liked(read(path, **options)) == {("u", "a"): 3, ("u", "b"): 4}


@pytest.mark.parametrize("content", ["u1,book\nu2,pen\n", "ann,book\nann,pen\n", "x1,5\n2,6\n"])
def test_a_first_data_row_is_not_taken_for_a_header(save, content):
    try:
        assert len(read(save(content))) == 2
    except LightcfError as error:
        assert "--no-header" in str(error)
    assert len(read(save(content), header=False)) == 2


def test_nameless_commas_ask_for_the_columns(save):
    path = save("B01,ann,5.0,1005177600\nB02,ann,1.0,1005177601\nB02,bob,4.0,1005177602\n")
    with pytest.raises(LightcfError, match=r"(?s)B01 \| ann.*--user-col.*--item-col"):
        read(path)
    data = read(path, user=2, item=1)
    assert liked(data) == {("ann", "B01"): 5, ("bob", "B02"): 4}
    assert data.times.tolist() == [1005177600, 1005177602]


def test_movielens_with_titles(save):
    titles = save('01::"Alien": Part 2, The::Horror\n9::Other::Drama\n', "movies.dat")
    data = read(save("1::01::9::1365029107\n1::2::7::1365029108\n", "ratings.dat"), titles=titles)
    assert liked(data) == {("1", "01"): 9, ("1", "2"): 7}
    assert data.titles.to_pylist() == [None, '"Alien": Part 2, The']


def test_titles_by_column_name(save):
    titles = save("price,Name,item\n1,,tea\n1,Green tea,tea\n2,Black tea,tea\n", "titles.csv")
    assert read(save(CLEAN), titles=titles).titles.to_pylist() == ["Green tea", None]
    with pytest.raises(LightcfError, match="No item has a title"):
        read(save(CLEAN), titles=save("id,title\n1,One\n", "titles.csv"))


def test_lines_with_a_user_who_has_no_items(save):
    data = read(save("0 1 2 3\n13647 \n1 2\n", "test.txt"))
    assert set(liked(data)) == {("0", "1"), ("0", "2"), ("0", "3"), ("1", "2")}
    assert data.report.dropped == {"lines with a user and no items": 1}


def test_triples_are_not_lines(save):
    assert liked(read(save("1 1 3\n1 2 4\n2 1 3.5\n"))) == {("1", "1"): 3, ("1", "2"): 4, ("2", "1"): 3.5}


def test_what_could_be_lines_or_triples_is_asked(save):
    path = save("0 1 20\n1 2 30\n")
    with pytest.raises(LightcfError, match=r"--format lines.*--format delimited"):
        read(path)
    assert (len(read(path, format="lines")), len(read(path, format="delimited"))) == (4, 2)


def test_blocks_do_not_cut_rows_or_quoted_cells(save, monkeypatch):
    path = save("user,item,note\n" + "".join(f'u{n % 7},i{n},"a\nb\nc"\n' for n in range(30)))
    whole = read(path)
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 5)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 32)
    assert len(whole) == 30
    assert read(path).fingerprint == whole.fingerprint


def test_rows_swallowed_by_an_open_quote_are_reported(save):
    path = save("user,item,note\n" + "u,a,x\n" * 300 + 'u,b,"open\nu,c,x\nu,d,x\n')
    assert any("2 more lines" in note for note in read(path).report.notes())


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("user,item\n", {}, "no data"),
        ("1\n2\n3\n", {}, "only one column"),
        ("ann,tea\nbob,jam\n", {}, "--no-header"),
        ("user,price\nu,1\n", {}, "--item-col"),
        ("user,sku,isbn\nu,1,2\n", {}, "'sku' or 'isbn'"),
        ("user,item\n1,u,a\n2,u,b\n", {}, "does not fit"),
        ("user,item\n" + "u,a\n" * 5 + "u,a,b\n" * 3, {}, "usual 2 cells"),
        ('user,item\nu,"a\nv,b\n', {}, "Close its quotes"),
        (CLEAN, {"user": "buyer"}, "no column 'buyer'"),
        (CLEAN, {"user": 0}, "from 1 to 3"),
        (CLEAN, {"user": 2, "item": "item"}, "two roles"),
        (CLEAN, {"min_count": 3}, "--min-count"),
        (CLEAN, {"encoding": "klingon"}, "unknown encoding"),
        (CLEAN, {"format": "xml"}, "Unknown format"),
        (CLEAN, {"sep": ","}, "Unknown option 'sep'"),
    ],
)
def test_mistakes_name_their_cause(save, content, options, message):
    with pytest.raises(LightcfError, match=message):
        read(save(content), **options)


def test_missing_and_cut_off_files(save, tmp_path):
    with pytest.raises(LightcfError, match="does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(LightcfError, match="Cannot read"):
        read(save(gzip.compress(CLEAN.encode())[:-9], "log.csv.gz"))


def test_id_lists(save):
    path = save('\ufeffItem ID\r\n007\r\n\r\n "Tea, green" \r\nNA\r\n;;\r\nbook')
    assert read_ids(path) == ["007", "Tea, green", "NA", "book"]
    assert read_ids(save("book\npen\n")) == ["book", "pen"]
    assert read_ids(save("")) == []


def test_reading_text_imports_nothing_heavy(save):
    script = (
        "import sys; from lightcf.data import ReadOptions; assert 'numpy' not in sys.modules;"
        "from lightcf.data import read; read(sys.argv[1]).split(0.5);"
        "print([name for name in ('torch', 'numba', 'pandas', 'duckdb', 'fastexcel', 'pooch') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, save(CLEAN)], text=True).strip() == "[]"
