"""The progress bar."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from lightcf.training.callbacks import Callback
from lightcf.training.run import Run

SECONDS_BETWEEN_LINES = 10  # where standard error is a file, and a bar cannot be redrawn
TITLES = {"search": "Finding the best epoch", "final": "Training"}

log = logging.getLogger("lightcf")


@contextmanager
def progress_bar(shown: bool) -> Iterator[Callback]:
    """Yield the callback that draws a bar on a terminal, and elsewhere logs a line now and then."""
    if not shown:
        yield Callback()
        return
    console = Console(stderr=True)
    columns = TextColumn("{task.fields[title]}"), BarColumn(20), TextColumn("{task.description}", markup=False)
    hidden = not (console.is_terminal or console.is_jupyter)
    with Progress(*columns, console=console, transient=True, disable=hidden, refresh_per_second=4) as bar:
        yield _Reporter(bar)


class _Reporter(Callback):
    def __init__(self, bar: Progress) -> None:
        self._bar, self._task = bar, bar.add_task("starting", total=None, title="")
        self._firsts: dict[str, tuple[float, float]] = {}  # the time and the epochs at each phase's first step
        self._last_line = time.monotonic()

    def on_step(self, run: Run) -> None:
        now, done, expected = time.monotonic(), run.epoch + run.trainer.share_done, run.last_epoch
        began, start = self._firsts.setdefault(run.phase, (now, done))
        left = timedelta(seconds=round((now - began) * (expected - done) / max(done - start, 1e-9)))
        status = f"epoch {int(done)}/{expected}, {left} left"
        for latest in run.history[-1:]:
            status += f", loss {latest['loss']['total']:.4f}"
            status += "".join(f", {name} {value:.4f}" for name, value in latest.get("validation", {}).items())
        self._bar.update(self._task, completed=done, total=expected, description=status, title=TITLES[run.phase])
        if self._bar.disable and now - self._last_line > SECONDS_BETWEEN_LINES:
            log.info("%s: %s", TITLES[run.phase], status)
            self._last_line = now
