"""Signs that a run went wrong although every number stayed finite."""

import numpy as np

from lightcf.evaluation.holdout import K
from lightcf.recommender.record import FitRecord
from lightcf.scorers.vectors import Vectors

EXPLOSION = 100  # times the first epoch's mean gradient norm
ALIKE = 0.99  # mean cosine between users
FLAT = 1e-3  # typical score; BPR on scores this small is still log 2


def diagnose(record: FitRecord, vectors: Vectors) -> list[str]:
    """A warning for each sign of trouble in a finished run."""
    history, best, popularity, warnings = record.history, record.validation, record.popularity, []
    criterion = f"{record.settings['metric']}@{K}"
    first, worst = history[0]["gradient_norm"], max(history, key=lambda epoch: epoch["largest_gradient_norm"])
    if worst["largest_gradient_norm"] > EXPLOSION * first:
        warnings.append(
            f"The gradient exploded: its norm went from {first:.3g} to {worst['largest_gradient_norm']:.3g} "
            f"in epoch {worst['epoch']}. Lower lr, or raise the temperature."
        )
    lengths = np.linalg.norm(vectors.users, axis=1)
    if lengths.mean() * np.linalg.norm(vectors.items, axis=1).mean() < FLAT:
        warnings.append("The vectors collapsed to zero. Lower l2 or weight_decay, or train for longer.")
    elif len(lengths) > 1 and np.square((vectors.users / np.maximum(lengths, 1e-12)[:, None]).mean(0)).sum() > ALIKE:
        warnings.append("The vectors collapsed: all users get much the same list. Lower l2 or use fewer layers.")
    if best and popularity and best[criterion] < popularity[criterion]:
        warnings.append(
            f"The model lost to popularity on validation data: {criterion} {best[criterion]:.4f} against "
            f"{popularity[criterion]:.4f}. Try another model, or more data."
        )
    return warnings
