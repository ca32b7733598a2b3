"""Putting a catalogue into a fitted model."""

import logging
from dataclasses import replace

import numpy as np

from lightcf.data import Catalogue, Interactions
from lightcf.fitting.content.encoding import learn_encoder
from lightcf.recommender import FitRecord, Recommender
from lightcf.scorers import Counts, Extended, ExtendedVectors, Scorer, Temporal, Vectors
from lightcf.scorers.content.content import Content, Encoder
from lightcf.scorers.content.terms import BLOCK, column_keys
from lightcf.util.machine import release_memory

log = logging.getLogger("lightcf")


def extended(
    data: Interactions, scorer: Scorer, record: FitRecord, encoder: Encoder | None, old: Recommender | None = None
) -> tuple[Interactions, Scorer, FitRecord]:
    """The data, the scorer and the record, with the items that only the data's catalogue has.

    `old` is a model of the same events, whose work on an earlier catalogue is kept where it still holds.
    """
    known, data = data.without_new_items(), data.with_new_items()
    assert data.catalogue is not None
    if type(scorer) is Counts:
        return data, Counts(data), record
    names, liked = column_keys(data.catalogue), known.item_degrees > 0
    if encoder is None or not encoder.is_telling:
        encoder, old = learn_encoder(known, data.catalogue, record.seed), None
    used = [names[key] for key in names if key in encoder.vocabularies]
    if old and old.scorer.content and old.data.catalogue and _only_grew(old.data.catalogue, data.catalogue, used):
        rows = np.arange(len(data.items))
        part = data.items.where((rows < len(liked)) | (rows >= len(old.data.items)))
        content = old.scorer.content.joined(Content.of(encoder, data.catalogue, part, liked))
    else:
        content = Content.of(encoder, data.catalogue, data.items, liked)
    if len(data.items) > BLOCK:
        release_memory()
    record = replace(record, content=used if encoder.is_telling else [])
    _report(record.content or [], len(data.items) - len(known.items))
    if len(lost := np.flatnonzero(~content.placed)):
        example = data.items.text[lost[0]].as_py()
        log.warning(
            "New items with no term that the model knows, so like no other: %s, such as %r.", len(lost), example
        )
    if isinstance(scorer, Temporal):
        graph = ExtendedVectors(scorer.graph.bare(), content)
        return data, Temporal(data, graph, scorer.signals, scorer.rerankers, scorer.trend, scorer.shop), record
    base = scorer.bare()
    return data, ExtendedVectors(base, content) if type(base) is Vectors else Extended(base, known, content), record


def _only_grew(old: Catalogue, new: Catalogue, names: list[str]) -> bool:
    pairs = [(old.ids.text, new.ids.text), *((old.columns.get(name), new.columns[name]) for name in names)]
    return all(before is not None and before.equals(after.slice(0, len(old))) for before, after in pairs)


def _report(columns: list[str], new: int) -> None:
    if columns:
        log.info("Items that are taken together are alike in: %s. New items: %s.", ", ".join(columns), f"{new:,}")
    else:
        log.info("No column of the catalogue tells which items are taken together. New items: %s.", f"{new:,}")
