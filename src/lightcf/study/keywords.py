"""The options of a study as keywords, so that editors can complete them. `Plan` describes each."""

from os import PathLike
from typing import Any, TypedDict


class StudyKeywords(TypedDict, total=False):
    """The keys of a study file; `study`, such a file; and `device`, `threads`, `ray` and `gpus`, for each run."""

    preset: str | None
    settings: dict[str, Any] | None
    metric: Any
    epochs: int | None
    updates: int | None
    max_epochs: int | None
    patience: int | None
    every: int | None
    scored_users: int | None
    baselines: bool | None
    ablations: bool | None
    match_pairs: bool | None
    shared_validation: bool | None
    level: float | None
    split_seed: int | None
    read: dict[str, Any] | None
    study: str | PathLike[str] | None
    device: str
    threads: int | None
    ray: str | None
    gpus: float
