"""The one way from data and settings to a recommender."""

from dataclasses import replace

from lightcf.data import Interactions, check_shared_ids
from lightcf.errors import LightcfError
from lightcf.fitting import auto, temporal
from lightcf.fitting.closed_form import solve
from lightcf.fitting.content import extended
from lightcf.fitting.limits import check_card, check_limits
from lightcf.models import ClosedForm, TimeAware
from lightcf.recommender import FitRecord, Recommender
from lightcf.scorers import Scorer
from lightcf.training.config import Config, TrainingConfig
from lightcf.training.loop import train
from lightcf.training.runtime import Runtime, WarmStart


def build(
    data: Interactions,
    config: Config,
    runtime: Runtime,
    valid: Interactions | None = None,
    start: WarmStart | None = None,
) -> Recommender:
    """Fit the configured model to `data`.

    Choices are made on `valid`, or else on pairs held out of `data`. With `start`, an earlier fit is carried on.
    """
    catalogue, encoder = data.catalogue, None
    if catalogue is not None:  # models learn from the log alone, and the catalogue is added last
        known = data.without_new_items()
        data, listed = replace(known, catalogue=None), known.with_new_items().retitled_like(data)
    if start is not None and (content := start.scorer.content):
        start, encoder = (
            start._replace(data=start.data.without_new_items(), scorer=start.scorer.bare()),
            content.encoder,
        )
    check_limits(data, config.model, runtime.device)
    match config:
        case TrainingConfig():
            check_card(data, config, runtime.device)
            fitted: tuple[Scorer, FitRecord] = train(data, config.adapted(len(data)), runtime, valid, start)
        case Config(model=ClosedForm() as model):
            fitted = solve(data, model, config.metric, runtime, valid)
        case Config(model=TimeAware()):
            if valid is not None:
                raise LightcfError("The time-aware model validates on its own log. Leave out the validation data.")
            fitted, learned = temporal.fit(build, data, catalogue, config, runtime, start)
            encoder = learned or encoder
        case _:
            fitted = auto.fit(build, data, config, runtime, valid, start)
    if catalogue is None:
        return Recommender(data, *fitted, config=config)
    return Recommender(*extended(listed, *fitted, encoder), config=config)


def with_validation_users(data: Interactions, valid: Interactions) -> Interactions:
    """Give a row to the users who are known only from `valid`, so that their pairs can be kept out of their lists."""
    check_shared_ids(data.users, data.items, valid)
    return data.aligned(data.users.extended(valid.users), data.items)
