"""The usual settings as keywords, so that editors can complete them. Each is declared by its own part."""

from typing import Literal

from typing_extensions import TypedDict


class SettingKeywords(TypedDict, total=False, extra_items=object):  # type: ignore[call-arg]
    """Settings of trained models, their losses and samplers, and `auto`. A model may have others."""

    dim: int
    layers: int
    l2: float
    init_std: float | None
    edge_dropout: float
    edge_mask: Literal["bernoulli", "exact"]
    symmetric_mask: bool
    contrast: float
    temperature: float | None
    negatives: int
    batch_size: int | None
    steps_per_epoch: int
    lr: float
    lr_decay: float
    weight_decay: float
    average: float
    epochs: int | None
    max_epochs: int
    patience: int
    refit: float | None
    validation: float
    budget: float | None
