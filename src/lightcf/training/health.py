"""Signs that a run went wrong although every number stayed finite."""

from typing import Any

import numpy as np

from lightcf.recommender.vectors import Vectors
from lightcf.training.validation import CRITERION

EXPLOSION = 100  # times the first epoch's mean gradient norm
ALIKE = 0.99  # mean cosine between users
FLAT = 1e-3  # typical score; BPR on scores this small is still log 2


def diagnose(
    history: list[dict[str, Any]], vectors: Vectors, best: dict[str, float] | None, popularity: dict[str, float] | None
) -> list[str]:
    warnings = []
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
    if best and popularity and best[CRITERION] < popularity[CRITERION]:
        warnings.append(
            f"The model lost to popularity on validation data: {CRITERION} {best[CRITERION]:.4f} against "
            f"{popularity[CRITERION]:.4f}. Try another model, or more data."
        )
    return warnings
