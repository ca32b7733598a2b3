"""Items by their rank inside or outside users' rows of a CSR matrix, and ranks without replacement."""

import torch
from torch import Tensor

from lightcf.kernels import sampling as kernels
from lightcf.kernels.threads import parallel_for
from lightcf.ops.memory import array, compiled

SPARE = 4  # draws for each distinct rank that is wanted


def owned_items(starts: Tensor, items: Tensor, users: Tensor, ranks: Tensor) -> Tensor:
    """The item of each rank among those that its user has. It may overwrite `ranks`."""
    if not compiled(ranks):
        return items[starts[users] + ranks]
    parallel_for(kernels.owned_items, len(users), *map(array, (starts, items, users, ranks)), work=64 * len(users))
    return ranks


def missing_items(starts: Tensor, items: Tensor, users: Tensor, ranks: Tensor) -> Tensor:
    """The item of each rank among those that its user lacks. It may overwrite `ranks`."""
    if compiled(ranks):
        parallel_for(
            kernels.missing_items, len(users), *map(array, (starts, items, users, ranks)), work=64 * len(users)
        )
        return ranks
    owners, places = runs(starts.diff())
    lacked_before = _joined(owners, items - places)
    return ranks + torch.searchsorted(lacked_before, _joined(users, ranks), right=True, out_int32=True) - starts[users]


def portable_distinct_ranks(sizes: Tensor, counts: Tensor) -> Tensor:
    """For each n in turn, `counts[n]` distinct ranks below `sizes[n]`, in a random order."""
    tries = sizes.minimum(SPARE * counts)
    owners, places = runs(tries)
    while True:
        ranks = places.where((tries == sizes)[owners], portable_ranks(sizes[owners]))
        found = _joined(owners, ranks).unique()
        found = found[torch.randperm(len(found), device=found.device)]
        owned, order = (found >> 32).sort(stable=True)
        kept = torch.arange(len(owned), device=owned.device) - torch.searchsorted(owned, owned) < counts[owned]
        if kept.sum() == counts.sum():
            return (found[order[kept]] & (2**32 - 1)).int()


def portable_ranks(sizes: Tensor) -> Tensor:
    return (torch.randint(2**62, sizes.shape, device=sizes.device) % sizes).int()


def runs(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """For runs of these lengths laid end to end, each entry's run and its place in it."""
    owners = torch.repeat_interleave(lengths)
    return owners, torch.arange(len(owners), device=owners.device) - (lengths.cumsum(0) - lengths)[owners]


def _joined(high: Tensor, low: Tensor) -> Tensor:
    return high.long() << 32 | low
