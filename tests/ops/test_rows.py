import pytest
import torch
from comparing import assert_matches, index, normal
from hypothesis import given
from hypothesis import strategies as st

from lightcf import ops
from lightcf.ops import memory

ROWS = st.integers(0, 6)


def unit(table):
    return table / table.norm(dim=1, keepdim=True)


@given(rows=st.lists(ROWS, max_size=20))
def test_take(path, rows):
    assert_matches(lambda t: ops.take(t, index(rows, path)), lambda t: t[rows], [normal(7, 8)], path)


@given(pairs=st.lists(st.tuples(ROWS, ROWS), min_size=1, max_size=20))
def test_pair_dots(path, pairs):
    left, right = map(list, zip(*pairs, strict=True))
    assert_matches(
        lambda t: ops.pair_dots(t, index(left, path), index(right, path)),
        lambda t: (t @ t.T)[left, right],
        [normal(7, 8)],
        path,
    )


@pytest.mark.parametrize("row", [-1, 7])
def test_kernels_refuse_rows_outside_the_table(row):
    table, good, bad = normal(7, 8), index([0]), index([row])
    with pytest.raises(IndexError):
        ops.take(table, bad)
    with pytest.raises(IndexError):
        ops.pair_dots(table, good, bad)
    with pytest.raises(IndexError):
        ops.squared_norm(table, bad)


def test_normalize(path):
    assert_matches(ops.normalize, unit, [normal(7, 8) * torch.logspace(-1, 3, 7)[:, None]], path)


def test_a_zero_row_stays_zero_and_has_a_finite_gradient(path):
    table = torch.zeros(2, 8, device=path, requires_grad=True)
    units = ops.normalize(table)
    units.sum().backward()
    assert not units.any()
    assert table.grad.isfinite().all()


@pytest.mark.parametrize("rows", [None, [3, 0, 3, 3]])
@pytest.mark.parametrize("prepare", [lambda t: t, torch.sin], ids=["leaf", "computed"])
def test_squared_norm(path, rows, prepare):
    assert_matches(
        lambda t: ops.squared_norm(prepare(t), rows and index(rows, path)),
        lambda t: prepare(t)[rows or slice(None)].square().sum(),
        [normal(7, 8)],
        path,
    )


def test_perturb(path):
    table, noise = normal(7, 8), normal(7, 8, seed=1).abs()
    table[0, :3] = 0
    assert_matches(
        lambda t: ops.perturb(t, noise.to(path), 0.3), lambda t: t + 0.3 * t.sign() * unit(noise), [table], path
    )


@pytest.mark.parametrize("dim", [1, 8, 100])
def test_any_length_of_row_even_when_not_contiguous(path, dim):
    left, right = [0, 2, 2, 6], [1, 2, 5, 0]

    def fused(t):
        first, second = index(left, path), index(right, path)
        return ops.pair_dots(ops.normalize(t.T), first, second) + ops.squared_norm(t.T, first) / dim

    def dense(t):
        return (unit(t.T) @ unit(t.T).T)[left, right] + t.T[left].square().sum() / dim

    assert_matches(fused, dense, [normal(dim, 7)], path)


@given(rows=st.lists(ROWS, min_size=1, max_size=20))
def test_distinct(path, rows):
    values, counts, inverse, slots = (part.tolist() for part in ops.distinct(index(rows, path), 7))
    assert [values[place] for place in inverse] == rows
    counted = sorted((value, count) for value, count in zip(values, counts, strict=True) if count)
    assert counted == [(row, rows.count(row)) for row in sorted(set(rows))]
    assert [slots[row] for row in rows] == inverse
    assert {slots[row] for row in range(7) if row not in rows} <= {-1}


@pytest.mark.parametrize(("size", "most", "room"), [(7, None, 7), (900, 4, 4)])
def test_distinct_keeps_no_more_room_than_could_be_needed(path, size, most, room):
    nodes = ops.distinct(index([6, 2, 3, 2] * 50, path), size, most)
    assert len(nodes.values) <= room
    assert (nodes.values[:3].tolist(), nodes.counts[:3].tolist()) == ([2, 3, 6], [100, 50, 50])


def test_memory_is_reused_only_once_no_view_of_it_is_left():
    memory.release()
    table = memory.empty(memory.SMALL, 2)
    address, view = table.data_ptr(), table[:1]
    del table
    other = memory.empty(memory.SMALL, 2)
    assert other.data_ptr() != address
    del view
    assert memory.empty(memory.SMALL, 2).data_ptr() == address
