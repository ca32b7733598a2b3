"""Walking through a log's earlier moments with one graph model, to learn the re-ranker, and on to its end."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from lightcf.data import Interactions
from lightcf.data.catalogue import Catalogue
from lightcf.data.horizons import DAY, default_horizon, last_time, spoken
from lightcf.data.ids import Ids
from lightcf.data.options import hint
from lightcf.errors import LightcfError
from lightcf.fitting.content import learn_encoder
from lightcf.fitting.shop import learn_shop
from lightcf.fitting.temporal.cases import returning, visitors
from lightcf.fitting.temporal.learning import Learned, learn
from lightcf.fitting.temporal.tables import make_signals
from lightcf.fitting.temporal.windows import Window
from lightcf.models import TimeAware
from lightcf.recommender import FitRecord, Recommender
from lightcf.scorers import Temporal, Vectors
from lightcf.scorers.content.content import Content, Encoder
from lightcf.scorers.temporal.signals import FEATURES, WITH_CONTENT
from lightcf.scorers.temporal.timeline import Timelines
from lightcf.training.config import Config, configure
from lightcf.training.runtime import Runtime, WarmStart

WINDOWS, USERS_PER_WINDOW, VISITORS_PER_WINDOW, USERS_FOR_NEXT, FEWEST_USERS = 4, 4000, 1500, 24_000, 30
NEW_ITEMS_PER_WINDOW = 20_000
GRAPH = {"dim": 64}
FIRST_EPOCHS, LATER_EPOCHS = 12, 3

log = logging.getLogger("lightcf")

type Build = Callable[..., Recommender]


@dataclass(frozen=True)
class AroundGraph(Config):
    """The time-aware model, and the graph model at its heart if the caller chose one."""

    graph: Config | None


def fit(
    build: Build,
    data: Interactions,
    catalogue: Catalogue | None,
    config: Config,
    runtime: Runtime,
    start: WarmStart | None,
) -> tuple[tuple[Temporal, FitRecord], Encoder | None]:
    """Learn the re-ranker and the signals at the log's end or, with `start`, keep an earlier fit's re-ranker.

    The scorer has no content yet. The encoder is the one that the re-ranker learned to use, if there is any.
    """
    model, times = cast(TimeAware, config.model), data.events.times
    if times is None or not (span := default_horizon(times)):
        raise LightcfError(
            f"The goal {model.goal!r} needs times that differ. Read the data with {hint('time')}, or fit lightgcn."
        )
    horizon, now, is_next = model.horizon * DAY if model.horizon else span, last_time(times), model.goal == "next"
    runtime, encoder = replace(runtime, part_of=model.name), None
    if start is None:
        chosen = config.graph if isinstance(config, AroundGraph) else None
        graph_config = chosen or configure("lightgcn", None, GRAPH)
        learned, last, encoder = _walk(build, data, catalogue, config, graph_config, runtime, now, horizon)
        if catalogue is not None and encoder is not None:
            encoder = learn_encoder(data, catalogue, runtime.seed, encoder)
        record, rerankers, trend = _record(config, runtime.seed, learned, horizon), learned.rerankers, learned.trend
        graph = build(data, chosen, runtime) if chosen else _graph(build, data, graph_config, runtime, last)
        shop = learn_shop(data, horizon, runtime.seed)
    else:
        earlier, record = cast(Temporal, start.scorer), start.record
        if config.settings() != record.settings:
            raise LightcfError("An update keeps the goal, the horizon and the metric. Fit again to change them.")
        if (untimed := np.isnan(times).sum() - np.isnan(cast(np.ndarray, start.data.events.times)).sum()) > 0:
            log.warning("New events with no time count as the oldest, and so move no trend: %d.", untimed)
        rerankers, trend, shop, (member,) = earlier.rerankers, earlier.trend, earlier.shop, record.members or []
        graph_config = configure(member.model, defaults=member.settled() | {"epochs": start.epochs})
        graph = build(data, graph_config, runtime, start=start._replace(record=member, scorer=earlier.graph.bare()))
    vectors = cast(Vectors, graph.scorer)
    signals = make_signals(Timelines.of(data, now), vectors.items, now, horizon, not is_next)
    own = graph.record
    record = replace(
        record, members=[own], epochs=own.epochs, steps=own.steps, history=own.history, warnings=own.warnings
    )
    return (Temporal(data, vectors, signals, rerankers, trend, shop), record), encoder


def _walk(
    build: Build,
    data: Interactions,
    catalogue: Catalogue | None,
    config: Config,
    graph_config: Config,
    runtime: Runtime,
    now: float,
    horizon: float,
) -> tuple[Learned, Recommender | None, Encoder | None]:
    """Learn the re-ranker from earlier moments. Also return the last one's graph model, and a telling encoder."""
    is_next, seed = cast(TimeAware, config.model).goal == "next", runtime.seed
    graph = encoder = None
    windows: list[Window] = []
    visits: list[Window] = []
    for past, later, moment in _last_items(data, now, seed) if is_next else _cuts(data, now, horizon):
        if not len(past):
            continue
        if catalogue is not None and not (windows or visits):
            encoder = found if (found := learn_encoder(past, catalogue, seed)).is_telling else None
        timelines = Timelines.of(past, moment)
        listed = _with_new_items(past, catalogue) if catalogue and encoder else past
        cases = returning(listed, timelines, later, USERS_FOR_NEXT if is_next else USERS_PER_WINDOW, seed)
        fresh = None if is_next else visitors(listed, timelines, later, moment, VISITORS_PER_WINDOW, seed)
        enough = [
            (each, kind) for each, kind in ((cases, windows), (fresh, visits)) if each and len(each) >= FEWEST_USERS
        ]
        if enough:
            graph = _graph(build, past, graph_config, replace(runtime, draft=True), graph)
            signals = make_signals(timelines, cast(Vectors, graph.scorer).items, moment, horizon, not is_next)
            if catalogue and encoder:
                content = Content.of(encoder, catalogue, listed.items, past.item_degrees > 0)
                signals = signals.extended(content.extended(signals.vectors), content)
            for each, kind in enough:
                kind.append(Window.of(listed, signals, each, config.metric))
    return learn(windows, visits, WITH_CONTENT if encoder else FEATURES, seed), graph, encoder


def _with_new_items(past: Interactions, catalogue: Catalogue) -> Interactions:
    """The items that had no event yet are new, whether or not they ever sold. A sample of them teaches the same."""
    new = np.flatnonzero(past.items.rows(catalogue.ids) < 0)
    sample = Ids(catalogue.ids.take(new[:: len(new) // NEW_ITEMS_PER_WINDOW + 1]))
    return past.aligned(past.users, past.items.extended(sample))


def _cuts(data: Interactions, now: float, horizon: float) -> Iterator[tuple[Interactions, Interactions, float]]:
    """The events until each of some moments a horizon apart, and those of the horizon after it."""
    times = np.fmax(cast(np.ndarray, data.events.times), -np.inf)
    for moment in now - horizon * np.arange(WINDOWS, 0, -1):
        if (times <= moment).any(where=times > -np.inf):
            later = data.where((times > moment) & (times <= moment + horizon))
            yield data.where(times <= moment).compact(), later, moment


def _last_items(data: Interactions, now: float, seed: int) -> Iterator[tuple[Interactions, Interactions, float]]:
    past, later = data.split(1, by="last", seed=seed)
    yield past.compact(), later, now


def _graph(build: Build, data: Interactions, config: Config, runtime: Runtime, last: Recommender | None) -> Recommender:
    """The graph model on `data`, going on from the `last` one."""
    if last is None:
        return build(data, config.changed({"epochs": config.settings().get("epochs") or FIRST_EPOCHS}), runtime)
    start = WarmStart(last.data, last.record, LATER_EPOCHS, last.scorer)
    return build(data, config.changed({"epochs": LATER_EPOCHS}), runtime, start=start)


def _record(config: Config, seed: int, learned: Learned, horizon: float) -> FitRecord:
    settings = config.settings() | {"horizon": horizon / DAY}
    record = FitRecord(config.model.name, seed, settings, tried=learned.scores or None)
    aim = "each user's next item" if settings["goal"] == "next" else f"the {spoken(horizon)} after the log ends"
    if not learned.scores:
        record.reason = f"The lists are for {aim}. Too few users come back to learn from, so the weights are fixed."
    else:
        record.validation, record.popularity = learned.scores[learned.winner], learned.scores["best sellers"]
        record.reason = f"The lists are for {aim}. Chose {learned.winner}, the best on validation data."
    log.info("%s", record.reason)
    for name in (name for name in record.validation or () if name.startswith(f"{config.metric[0]}@")):
        log.info(
            "Validation %s: %s.", name, ", ".join(f"{label} {each[name]:.4f}" for label, each in learned.scores.items())
        )
    return record
