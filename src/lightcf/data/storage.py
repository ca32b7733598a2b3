"""`Interactions` as the arrays and the description that a model file holds."""

from typing import Any

import numpy as np
import pyarrow as pa

from lightcf.data.arrays import take_or_null
from lightcf.data.catalogue import Catalogue
from lightcf.data.event_types import PURCHASE
from lightcf.data.events import Events, Labels
from lightcf.data.feedback import Feedback, just_above
from lightcf.data.ids import Ids, as_arrow, text_array
from lightcf.data.interactions import Interactions
from lightcf.data.io.names import plain
from lightcf.data.ledger import Ledger
from lightcf.data.report import Report
from lightcf.data.version_1 import corrected_times
from lightcf.util.archive import nested, prefixed

LABELS = "types", "baskets"


def data_arrays(data: Interactions) -> dict[str, np.ndarray]:
    events = data.events
    arrays = {"starts": events.starts, "item_rows": events.item_rows, "values": data.values}
    arrays["removed"] = np.array(sorted(data.ledger.removed), np.int64)
    texts = {"users": data.users.text, "items": data.items.text, "titles": data.titles}
    if (catalogue := data.catalogue) is not None:
        arrays |= prefixed("catalogue", _batch_parts([catalogue.ids.text, *catalogue.columns.values()]))
        if data.titles is not None and catalogue.title and data.titles.equals(catalogue.titles_of(data.items)):
            arrays["title_rows"], texts["titles"] = catalogue.ids.rows(data.items), None
    for name, column in events.details.items():
        if name in LABELS:
            labels = column.compact()
            column, texts[name] = labels.rows, labels.ids.text
        arrays[name] = column
    for name, text in texts.items():
        arrays |= {} if text is None else prefixed(name, _text_parts(text))
    return arrays


def data_description(data: Interactions) -> dict[str, Any]:
    ledger = {name: value for name, value in vars(data.ledger).items() if name != "removed"}
    feedback = {name: value for name, value in vars(data.feedback).items() if name != "given"}
    description = {"feedback": feedback, "reading": data.report.stored(), "ledger": ledger}
    if data.catalogue is not None:
        fields = {name: getattr(data.catalogue, name) for name in ("kinds", "title", "id_column", "spellings")}
        description["catalogue"] = {"names": list(data.catalogue.columns), "fields": fields}
    return description


def restore_data(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Interactions:
    users, items, titles = _ids_and_titles(arrays)
    details: dict[str, Any] = {name: arrays.get(name) for name in ("times", "weights")}
    details |= {name: Labels(Ids(_text(**nested(name, arrays))), arrays[name]) for name in LABELS if name in arrays}
    events, ledger = Events(users, items, arrays["starts"], arrays["item_rows"], **details), description["ledger"]
    ledger = Ledger(**ledger | {"batches": tuple(ledger["batches"]), "removed": frozenset(arrays["removed"].tolist())})
    feedback, report = Feedback(**description["feedback"]), Report(**description["reading"])
    catalogue = None
    if about := description.get("catalogue"):
        ids, *columns = _batch(**nested("catalogue", arrays))
        catalogue = Catalogue(Ids(ids), dict(zip(about["names"], columns, strict=True)), **about["fields"])
        if "title_rows" in arrays:
            titles = take_or_null(catalogue.columns[catalogue.title or ""], arrays["title_rows"])
    return Interactions(events, arrays["values"], feedback, titles, report, ledger, catalogue=catalogue)


def restore_version_1(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Interactions:
    """That version kept pairs. Each becomes one event, with the pair's weight and its latest time."""
    users, items, titles = _ids_and_titles(arrays)
    liked, disliked = parts = [nested(name, arrays) for name in ("liked", "disliked")]

    def joined(name: str, absent: float) -> np.ndarray:
        return np.concatenate([part.get(name, np.full(len(part["items"]), absent)) for part in parts])

    user_rows = np.concatenate([np.arange(len(users)).repeat(np.diff(part["starts"])) for part in parts])
    sides = Labels(users, user_rows), Labels(items, joined("items", 0))
    times = corrected_times(joined("times", np.nan)) if "times" in liked or "times" in disliked else None
    weighting, reading = description["weighting"], dict(description["reading"])
    weights = joined("weights", 0)
    is_liked = np.arange(len(weights)) < len(liked["items"])
    values = Events.of(*sides, weights=weights * is_liked).weights
    if weighting == "none":  # its dislikes came with an update
        weighting, weights = "none" if is_liked.all() else "amount", is_liked.astype(np.float32)
    events = Events.of(*sides, times=times, weights=None if weighting == "none" else weights)

    least = reading.pop("min_rating")
    if least is not None and least == np.nextafter(float(np.float32(least)), np.inf):
        least = just_above(least)
    column = plain(str(reading["choices"].get("weight", "")))
    least = least if least is not None and least > 0 else None
    # That version read no types, so a pair with no weight may have been a mere view.
    untyped_weight = 1.0 if description["weighting"] == "none" else PURCHASE
    feedback = Feedback(weighting, least, column=column, untyped_weight=untyped_weight)
    ledger = Ledger(merged_until=0.0 if times is None else float(np.fmax.reduce(times, initial=0)))
    assert values is not None
    return Interactions(events, values, feedback, titles, Report(**reading), ledger)


def _ids_and_titles(arrays: dict[str, np.ndarray]) -> tuple[Ids, Ids, pa.Array | None]:
    users, items, titles = (nested(name, arrays) for name in ("users", "items", "titles"))
    return Ids(_text(**users)), Ids(_text(**items)), _text(**titles) if titles else None


def _batch_parts(columns: list[pa.Array]) -> dict[str, np.ndarray]:
    """Columns in Arrow's own format, which is read back without a copy."""
    batch = pa.RecordBatch.from_arrays(columns, [str(number) for number in range(len(columns))])
    return {
        name: np.frombuffer(part.serialize(), np.uint8) for name, part in (("schema", batch.schema), ("rows", batch))
    }


def _batch(schema: np.ndarray, rows: np.ndarray) -> list[pa.Array]:
    return pa.ipc.read_record_batch(pa.py_buffer(rows), pa.ipc.read_schema(pa.py_buffer(schema))).columns


def _text_parts(text: pa.Array) -> dict[str, Any]:
    values = text.to_pylist()
    _, offsets, utf8 = text_array([value or "" for value in values]).buffers()
    known = np.array([value is not None for value in values]) if text.null_count else None
    return {"offsets": np.frombuffer(offsets, np.int64), "utf8": np.frombuffer(utf8, np.uint8), "known": known}


def _text(offsets: np.ndarray, utf8: np.ndarray, known: np.ndarray | None = None) -> pa.Array:
    validity = None if known is None else as_arrow(known).buffers()[1]
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(utf8), validity)
