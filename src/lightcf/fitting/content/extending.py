"""Putting a catalogue into a fitted model."""

from dataclasses import replace

from lightcf.data import Interactions
from lightcf.fitting.content.encoding import learn_encoder
from lightcf.recommender import FitRecord
from lightcf.scorers import Counts, Extended, ExtendedVectors, Scorer, Temporal, Vectors
from lightcf.scorers.content.content import Content, Encoder
from lightcf.scorers.content.terms import column_keys


def extended(
    data: Interactions, scorer: Scorer, record: FitRecord, encoder: Encoder | None
) -> tuple[Interactions, Scorer, FitRecord]:
    """The data, the scorer and the record, with the items that only the data's catalogue has."""
    known, data = data.without_new_items(), data.with_new_items()
    assert known.catalogue is not None and data.attributes is not None
    if type(scorer) is Counts:
        return data, Counts(data), record
    names = column_keys(known.catalogue)
    if encoder is None or not encoder.is_telling or not encoder.vocabularies.keys() & names.keys():
        encoder = learn_encoder(known, known.catalogue, record.seed)
    content = Content.of(encoder, data.attributes, known.item_degrees > 0)
    record = replace(
        record, content=[names[key] for key in names if key in encoder.vocabularies and encoder.is_telling]
    )
    if isinstance(scorer, Temporal):
        graph = ExtendedVectors(scorer.graph.bare(), content)
        return data, Temporal(data, graph, scorer.signals, scorer.rerankers, scorer.trend, scorer.shop), record
    base = scorer.bare()
    return data, ExtendedVectors(base, content) if type(base) is Vectors else Extended(base, known, content), record
