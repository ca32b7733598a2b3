"""The gate between a new model and the live one that it is to replace."""

import filecmp
import logging
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path

from lightcf.errors import LightcfError, Refused
from lightcf.fitting.regressions import losses, paired_scores, time_faults, without_erased
from lightcf.recommender import Recommender, load
from lightcf.util.files import is_vacant, replacing

log = logging.getLogger("lightcf")


class _Unchanged(Exception):
    """Drops a draft that equals the live file."""


@dataclass(frozen=True, kw_only=True)
class Gate:
    """How much worse than the live model a new one may be, and still replace it. A limit of 1 allows anything.

    Attributes:
        max_loss: The share of the events, liked pairs, users, items, catalogue rows or titles that it may lose,
            apart from removed users and items. Its log may not add more than this share to the live one's past, or
            end over a day earlier.
        max_drop: The share by which its score may be lower, when both models look for the same hidden items.
            A model of another kind cannot be compared, and is refused.
    """

    max_loss: float = 0.2
    max_drop: float = 0.2

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if not isinstance(limit, Real) or not 0 <= float(limit) <= 1:
                raise LightcfError(f"{name} must be a share from 0 to 1, such as 0.2, not {limit!r}.")

    def faults(self, live: Recommender, new: Recommender) -> list[str]:
        """Return the reasons why `new` should not replace `live`, as sentences."""
        data, faults = without_erased(live.data, new.data), list[str]()
        if self.max_loss < 1:
            faults += [*losses(data, new.data, self.max_loss), *time_faults(data, new.data, self.max_loss)]
        if self.max_drop < 1:
            if new.record.model != live.record.model:  # one kind memorises more than another, whichever predicts better
                faults.append(
                    f"Its kind is {new.record.model} and the live model's is {live.record.model}, so their scores "
                    "cannot be compared. --max-drop 1 allows that."
                )
            elif (scores := paired_scores(live, new, data)) is None:
                log.info("Too few users have a history for the gate to compare scores.")
            elif scores.fell_by(self.max_drop):
                faults.append(f"Its {scores}: lower by more than the limit of {self.max_drop:.0%}.")
            else:
                log.info("At the gate, the new model's %s.", scores)
        return faults


def kept_beside(out: Path) -> tuple[Path, Path]:
    """Where the gate keeps the model that was live before, and one that it refused."""
    return out.with_stem(f"{out.stem}.previous"), out.with_stem(f"{out.stem}.refused")


def promote(new: Recommender, out: Path, gate: Gate) -> None:
    """Save `new` to `out` and keep the model that was there, or save it beside that and raise `Refused`.

    A file that already holds `new` is left alone, so a repeated job costs no reload and keeps the way back.
    """
    if is_vacant(out):
        log.info("There is no live model at %s for the gate to compare with.", out)
        return new.save(out)
    previous, refused = kept_beside(out)
    try:
        live = load(out)
    except LightcfError as error:
        faults = [f"The live model cannot be opened for comparison. {error}"]
    else:
        faults = gate.faults(live, new)
    if faults:
        new.save(refused)
        shutil.copymode(out, refused)
        raise Refused(
            f"The new model did not replace {out}.\n"
            + "".join(f"- {fault}\n" for fault in faults)
            + "Check the data and the settings. If the change is meant, run again with a higher --max-loss or "
            "--max-drop (gate=Gate(...) in Python), or put the refused model in place: "
            + shlex.join(["mv", str(refused), str(out)]),
            faults,
            refused,
        )
    with suppress(_Unchanged), replacing(out) as draft:
        new.save(draft)
        if filecmp.cmp(draft, out, shallow=False):
            log.info("%s already holds this model, and is left alone.", out)
            raise _Unchanged
        with replacing(previous) as copy:
            shutil.copyfile(out, copy)
        shutil.copymode(out, previous)
        log.info("Kept the previous model as %s.", previous)
    if new.data.ledger.removed - live.data.ledger.removed:
        copies = " and ".join(str(path) for path in (previous, refused) if path.exists())
        log.warning("The removed ids are still in %s. To erase them now, delete that too.", copies)
