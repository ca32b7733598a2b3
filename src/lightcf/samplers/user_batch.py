"""Samplers whose batches are a number of users, as in the first programs of LightGCL and HCCF."""

from typing import ClassVar

from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from lightcf.ops import Draws
from lightcf.samplers.base import Sampler
from lightcf.samplers.pool import Pool
from lightcf.util.settings import MOST_COUNT


class UserBatch(Sampler):
    """Some users a step, each with up to `per_user` positives and negatives drawn without replacement."""

    name: ClassVar[str] = "user-batch"
    replacement: ClassVar[bool] = False
    authors_users: ClassVar[int] = 30_000

    batch_users: int = Field(256, ge=1, le=MOST_COUNT, description="Users a step.")
    per_user: int = Field(40, ge=1, le=MOST_COUNT, description="The most pairs from one user.")
    epoch_users: int | None = Field(
        None, ge=1, le=MOST_COUNT, description="The most users an epoch; none for the authors'."
    )

    def pairs(self, pool: Pool, draws: Draws) -> tuple[Tensor, Tensor]:
        chosen = draws.shuffled(pool.users())[: self.epoch_users or self.authors_users]
        counts = pool.sizes[chosen].clamp(max=self.per_user)
        if pool.paired_negatives and not self.replacement:
            counts = counts.minimum(pool.missing[chosen])
        users = chosen.repeat_interleave(counts)
        return users, pool.positives(users, self._ranks(draws, pool.sizes, users))

    def negatives(self, pool: Pool, draws: Draws, users: Tensor) -> Tensor:
        return pool.negatives(users, self._ranks(draws, pool.missing, users))

    def cuts(self, pool: Pool, users: Tensor) -> list[int]:
        *starts, end = pad(users.unique_consecutive(return_counts=True)[1], (1, 0)).cumsum(0).tolist()
        return [*starts[:: self.batch_users], end]

    def unused(self) -> dict[str, str]:
        return dict.fromkeys(("batch_size", "steps_per_epoch"), f"under {self.name}, which takes batch_users")

    def _ranks(self, draws: Draws, sizes: Tensor, users: Tensor) -> Tensor:
        return (draws.ranks if self.replacement else draws.distinct_ranks)(sizes, users)


class UserBatchReplace(UserBatch):
    """The same, with replacement."""

    name: ClassVar[str] = "user-batch-replace"
    replacement: ClassVar[bool] = True
    authors_users: ClassVar[int] = 10_000
