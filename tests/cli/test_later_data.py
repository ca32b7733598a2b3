"""Test data, updates and id lists must mean what the training data meant."""

from datetime import date
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.sparse import csr_array

import lightcf

VOTES = "u1,a,5\nu1,b,1\nu2,a,4\nu2,c,5\nu3,b,5\nu3,c,2\n"


def save(name, text):
    Path(name).write_text(text)
    return name


@pytest.fixture
def updated(cli):
    def run(old, new, *options):
        assert cli("fit", save("old.csv", old), "--model", "popularity", "--out", "old.model", *options).status == 0
        assert cli("update", "old.model", save("new.csv", new), "--out", "new.model").status == 0
        data = lightcf.load("new.model").data
        entries = data.matrix.tocoo()
        names = zip(data.users.take(entries.row).to_pylist(), data.items.take(entries.col).to_pylist(), strict=True)
        return dict(zip(map(" ".join, names), entries.data, strict=True))

    return run


def test_a_named_rating_column_and_its_threshold_carry_over(updated, cli):
    new = "user,item,vote\nu1,c,4\nu4,a,5\nu4,b,4\n"
    likes = updated("user,item,vote\n" + VOTES, new, "--weight-col", "vote", "--min-rating", 5)
    assert set(likes) == {"u1 a", "u2 c", "u3 b", "u4 a"}
    assert cli("evaluate", "old.model", "new.csv", "--json").json["test"]["pairs"] == 1


def test_column_positions_carry_over(updated):
    assert set(updated("1\t7\n2\t8\n7\t1\n", "1\t8\n", "--user-col", 2, "--item-col", 1)) == {
        "7 1",
        "8 2",
        "1 7",
        "8 1",
    }


def test_an_unweighted_model_stays_unweighted(updated):
    likes = updated("user,item,rating\n" + VOTES, "user,item,rating\nu1,c,1\n", "--weight-col", "none")
    assert list(likes.values()) == [1] * 7


def test_a_bare_event_gets_the_median_weight_and_replaces_no_rating(updated):
    assert updated("user,item,plays\nu,a,100\nv,a,300\nv,b,900\n", "user,item\nu,b\n")["u b"] == 300
    likes = updated("user,item,rating\n" + VOTES, "user,item\nu2,a\nu1,b\nu1,c\n")
    assert likes == {"u1 a": 5, "u1 c": 5, "u2 a": 4, "u2 c": 5, "u3 b": 5}


def test_amounts_are_not_merged_into_ratings():
    old = lightcf.fit(save("old.csv", "user,item,rating\n" + VOTES), "popularity")
    with pytest.raises(lightcf.LightcfError, match="ratings and the new data has amounts"):
        lightcf.update(old, save("new.csv", "user,item,quantity\nu1,a,1\n"))


def test_known_users_may_bring_only_new_items(updated):
    assert "u1 launch" in updated("user,item,rating\n" + VOTES, "user,item,rating\nu1,launch,5\n")


@pytest.mark.parametrize(
    ("name", "options"), [("Rating (1-5)", {}), ("rating_value", {}), ("rate", {"weight": "rate"})]
)
def test_bad_ratings_are_no_likes_under_other_names(name, options):
    assert len(lightcf.read(save("log.csv", f"user,item,{name}\n{VOTES}"), **options)) == 4


def test_a_time_split_leaves_later_dislikes_out_of_training():
    log = "user,item,rating,date\nu,a,5,2024-01-01\nu,b,1,2024-01-02\nu,c,5,2024-03-01\nu,d,1,2024-03-02\n"
    data = lightcf.read(save("log.csv", log))
    for train, test in (data.split(date(2024, 2, 1), by="time"), data.split(1, by="last")):
        assert (train.seen.indices.tolist(), test.seen.indices.tolist()) == ([0, 1], [2, 3])


def test_an_update_takes_titles_for_all_items(shop, cli):
    titles = save("titles.csv", "item,title\ni1,One\ni2,Two\n")
    assert cli("update", "shop.safetensors", "--titles", titles, "--out", "new.safetensors").status == 0
    assert lightcf.load("new.safetensors").data.titles.drop_null().to_pylist() == ["One", "Two"]


def test_a_list_with_more_columns_is_read_by_its_header_or_refused(shop, cli):
    def only(text):
        return cli("recommend", "shop.safetensors", "--user", "new", "--only", save("only.csv", text), "--json")

    assert [row["item"] for row in only("title;SKU\nMug;i16\n").json] == ["i16"]
    assert (only("i16,Mug\n").status, "several columns" in only("i16,Mug\n").stderr) == (2, True)


def test_a_filtered_user_is_told_of_the_filter(cli):
    log = save("log.csv", "user,item\nu,a\nu,b\nv,a\nv,b\nrare,a\n")
    assert cli("fit", log, "--model", "popularity", "--min-count", 2, "--out", "model").status == 0
    assert "--min-count 2" in cli("recommend", "model", "--user", "rare").stderr


def test_a_model_replaces_no_other_kind_of_file(shop, cli):
    save_file({"weights": np.ones(9)}, "theirs.safetensors", {"format": "pt"})
    for name in ("theirs.safetensors", "test.csv"):
        before = Path(name).read_bytes()
        assert cli("fit", "train.csv", "--model", "popularity", "--out", name).status == 2
        assert Path(name).read_bytes() == before


def test_a_matrix_that_the_kernels_could_misread_is_refused(planted):
    data = planted[0]
    wide, unsorted = data.matrix.copy(), csr_array((data.matrix.data, data.matrix.indices[::-1], data.matrix.indptr))
    wide.indices = wide.indices.astype(np.int64)
    for matrix in (wide, unsorted):
        with pytest.raises(lightcf.LightcfError, match=r"lightcf\.read"):
            lightcf.Interactions(data.users, data.items, matrix)
