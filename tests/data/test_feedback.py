"""What event types, ratings and scores mean, through Python and the command."""

from pathlib import Path

import pytest

import lightcf


@pytest.fixture(params=["python", "command"])
def likes(request, cli):
    """The liked items and their weights in a log of one user, from rows such as "a,view"."""

    def read(header, rows, *flags, **options):
        Path("log.csv").write_text(f"user,item,{header}\n" + "".join(f"u,{row}\n" for row in rows.split()))
        if request.param == "python":
            data = lightcf.read("log.csv", **options)
        elif (done := cli("fit", "log.csv", "--model", "popularity", "--out", "model", *flags)).status:
            assert done.status == 2
            raise lightcf.LightcfError(done.stderr)
        else:
            data = lightcf.load("model").data
        return dict(data.to_pandas()[["item", "weight"]].itertuples(index=False))

    return read


@pytest.mark.parametrize("column", ["event", "event_type", "Action", "behavior"])
def test_types_are_weighed_and_negative_ones_are_no_likes(likes, column):
    rows = "a,view b,addToCart c,Purchase d,dislike e,refund f,remove_from_cart g,skip h,impression"
    assert likes(column, rows) == {"a": 1, "b": 3, "c": 10}


@pytest.mark.parametrize(
    ("story", "weight"),
    [
        ("view view cart purchase", 15),
        ("view cart purchase refund", None),
        ("purchase purchase refund", 10),
        ("view view view view cart remove_from_cart", None),
        ("cart remove_from_cart view", 1),
        ("purchase cart remove_from_cart", 10),
        ("purchase purchase dislike", None),
        ("dislike like", 5),
        ("refund purchase", 10),
        ("dislike purchase cart remove_from_cart", 10),
        ("purchase refund like cart remove_from_cart", 5),
        ("purchase" + " remove_from_cart" * 4, 10),
        ("wishlist remove_from_cart", 3),
        ("purchase like unlike unlike", 10),
        ("refund purchase purchase refund", 10),
    ],
)
def test_a_negative_event_undoes_what_came_before_it(likes, story, weight):
    rows = " ".join(f"a,{event},{time}" for time, event in enumerate(story.split()))
    assert likes("event,time", f"other,view,0 {rows}").get("a") == weight


def test_quantities_multiply_and_may_be_absent(likes):
    rows = "a,view, b,view,0 c,purchase,3 c,refund,1 d,purchase,2 d,refund,-2 e,purchase,1 e,purchase,-1"
    assert likes("event,quantity", rows) == {"a": 1, "b": 1, "c": 20}


def test_a_bad_rating_outweighs_views(likes):
    assert likes("event,rating", "a,view, a,rate,1 b,view, b,rate,5") == {"b": 6}


def test_a_rating_of_zero_is_filler_unless_the_event_is_a_rating(likes):
    assert likes("event,rating", "a,purchase,0 b,view,0 c,rate,5 d,view,0 d,rate,0") == {"a": 10, "b": 1, "c": 5}
    assert likes("event,rating", "a,purchase,0 b,view,0") == {"a": 10, "b": 1}


def test_given_weights_undo_only_their_own_type(likes):
    rows, weights = "a,buy a,cart a,remove b,buy b,poke b,unpoke", {"cart": 20, "poke": 2, "unpoke": -2}
    flags = [word for name, weight in weights.items() for word in ("--event", f"{name}={weight}")]
    assert likes("event", rows, *flags, event_weights=weights) == {"a": 10, "b": 10}


def test_a_changed_weight_is_undone_whole(likes):
    rows, weights = "a,view b,buy c,buy c,return d,cart", {"Buy": 50, "view": None}
    assert likes("event", rows, "--event", "Buy=50", "--event", "view=none", event_weights=weights) == {"b": 50, "d": 3}


def test_an_unknown_type_is_named_with_the_others(likes):
    with pytest.raises(lightcf.LightcfError, match=r"no known weight: 'poke'.*'poke', 'view'.*--event"):
        likes("event", "a,view b,poke")
    assert likes("event", "a,view b,poke", "--event", "poke=2", event_weights={"poke": 2}) == {"a": 1, "b": 2}
    assert likes("event", "a,view b,poke", "--event-col", "none", event="none") == {"a": 1, "b": 1}


def test_inspect_shows_the_weights_of_data_and_of_a_model(cli):
    Path("log.csv").write_text("user,item,event,invoice\nu,a,view,1\nu,b,purchase,2\nv,b,refund,2\n")
    cli("fit", "log.csv", "--model", "popularity", "--out", "model")
    for source in ("log.csv", "model"):
        summary = cli("inspect", source, "--json").json
        assert (summary["event_weights"], summary["baskets"]) == ({"refund": -10, "view": 1, "purchase": 10}, 2)
        assert cli("inspect", source).stdout.split()[-6:] == ["refund", "-10", "view", "1", "purchase", "10"]


@pytest.mark.parametrize("stray", [6, 10, 55])
def test_a_stray_rating_leaves_the_scale_alone(likes, stray):
    assert likes("rating", f"a,1 b,2 c,3 d,4 e,5 f,{stray}") == {"c": 3, "d": 4, "e": 5, "f": 5}


def test_several_strays_leave_the_scale_alone(likes):
    rows = " ".join(f"i{n},{n % 5 + 1}" for n in range(60))
    assert sorted(likes("rating", f"{rows} a,10 b,55").values()) == [3] * 12 + [4] * 12 + [5] * 14


def test_a_stray_rating_among_zeros_and_ones(likes):
    assert likes("rating", "a,0 b,1 c,1 d,0 e,1 f,5") == {"b": 1, "c": 1, "e": 1, "f": 1}


def test_a_stray_rating_on_a_scale_of_ten(likes):
    assert likes("rating", "a,2 b,5 c,6 d,8 e,10 f,88") == {"c": 6, "d": 8, "e": 10, "f": 10}


@pytest.mark.parametrize("rows", ["a,1 b,1 c,1 d,3 e,5", "a,1 b,3 c,5", "a,1 b,1 c,1 d,2 e,3"])
def test_scores_that_may_be_points_are_asked_about(likes, rows):
    with pytest.raises(lightcf.LightcfError, match="--weighting amount"):
        likes("score", rows)
    assert "a" in likes("score", rows, "--weighting", "amount", weighting="amount")
    assert "a" not in likes("score", rows, "--weighting", "rating", weighting="rating")


def test_scores_that_are_clear(likes):
    assert list(likes("score", "a,1 b,2 c,3 d,4 e,5 f,4")) == list("cdef")
    assert list(likes("score,event", "a,1,view b,3,cart c,5,buy")) == list("abc")


def test_a_lowest_rating_of_zero_or_less(likes):
    assert likes("rating", "a,0 b,2 c,-1", "--min-rating", 0, min_rating=0) == {"a": 1, "b": 3}
    assert list(likes("rating", "a,0 b,2 c,-1 d,-3", "--min-rating", -1, min_rating=-1)) == list("abc")
    assert list(likes("rating", "a,3.2 b,3.3", "--min-rating", 3.3, min_rating=3.3)) == ["b"]


@pytest.mark.parametrize("number", ["nan", "inf"])
def test_numbers_that_are_not_finite_are_refused(likes, number):
    with pytest.raises(lightcf.LightcfError, match="finite"):
        likes("rating", "a,1", "--min-rating", number, min_rating=float(number))
    with pytest.raises(lightcf.LightcfError, match="finite"):
        likes("event", "a,view", "--event", f"view={number}", event_weights={"view": float(number)})


def test_python_reports_what_the_command_does(cli, caplog):
    Path("log.csv").write_text("user,item,rating\nu,a,5\nu,b,1\n,c,4\nv,b,5\n")
    told = [line for line in cli("fit", "log.csv", "--model", "popularity").stderr.splitlines() if "Warning" in line]
    caplog.clear()
    lightcf.fit("log.csv", "popularity")
    assert len(told) == 2
    assert [f"Warning: {message}" for message in caplog.messages] == told
