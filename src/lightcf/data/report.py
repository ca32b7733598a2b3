"""The account of what a reader found, merged and dropped."""

import logging
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from lightcf.data.options import ReadOptions

SPELLINGS = "decimal", "time_format", "date_order", "utc_offset"


def counted(count: int | np.integer, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@dataclass
class Report:
    """Filled in while reading. It describes the source, so parts and copies of the data share it."""

    source: str = ""
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    choices: dict[str, str | int] = field(default_factory=dict)  # the columns as options, for reading later data
    conventions: dict[str, Any] = field(default_factory=dict)  # how the cells are spelled, for reading later data
    unused: list[str] = field(default_factory=list)  # the other columns
    rows: int = 0
    merged: int = 0
    min_count: int | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def drop(self, reason: str, count: int | np.integer) -> None:
        """Count what was left out, with a `reason` such as "rows with no user id"."""
        if count:
            self.dropped[reason] = self.dropped.get(reason, 0) + int(count)

    def remark(self, sentence: str) -> None:
        """Say something once, although it may hold for several files."""
        if sentence not in self.remarks:
            self.remarks.append(sentence)

    def convention(self, option: str, options: ReadOptions) -> Any:
        """An option's value, which is kept for later data. Failing that, the one kept from the training data."""
        if (value := getattr(options, option)) is not None:
            self.conventions[option] = value
        return self.conventions.get(option)

    def settled_by(self, later: Report) -> Report:
        """This report, with the spellings of numbers and times that it left open and `later` data settled."""
        settled = {name: later.conventions[name] for name in SPELLINGS if name in later.conventions}
        return replace(self, conventions=settled | self.conventions)

    def notes(self) -> list[str]:
        """The account in sentences."""
        return self._facts() + self._warnings()

    def log(self) -> None:
        """Send the notes to the `lightcf` logger: as warnings where something was left out or assumed."""
        for level, notes in ((logging.INFO, self._facts()), (logging.WARNING, self._warnings())):
            for note in notes:
                logging.getLogger("lightcf").log(level, "%s", note)

    def _facts(self) -> list[str]:
        notes = []
        if self.rows:
            columns = ", ".join(f"{role} = {name}" for role, name in self.columns.items())
            count = counted(self.rows, "row" if columns else "pair")
            notes.append(f"Read {count} from {self.source} ({columns or self.format}).")
        if self.unused:
            notes.append(f"Unused columns: {', '.join(self.unused)}.")
        if self.merged:
            notes.append(f"Merged {counted(self.merged, 'row')} that repeated a user-item pair.")
        return notes

    def _warnings(self) -> list[str]:
        return [f"Left out {reason}: {count:,}." for reason, count in self.dropped.items()] + self.remarks

    def stored(self) -> dict[str, Any]:
        """The fields that a model keeps, for reading later data. They hold no real user's or item's id."""
        return {name: getattr(self, name) for name in ("format", "choices", "conventions", "min_count")}

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
