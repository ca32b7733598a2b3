"""The progress bar."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

SECONDS_BETWEEN_LINES = 10  # where standard error is a file, and a bar cannot be redrawn

log = logging.getLogger("lightcf")
type Report = Callable[[float, int, dict[str, Any] | None], None]


@contextmanager
def progress_bar(title: str, start: float, shown: bool) -> Iterator[Report]:
    """Yields a function of the epochs done, the epochs now expected and the latest line of history."""
    console, began = Console(stderr=True), time.monotonic()
    drawn, last_line = shown and (console.is_terminal or console.is_jupyter), began
    columns = TextColumn(title), BarColumn(20), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not drawn, refresh_per_second=4) as bar:
        task = bar.add_task("starting", total=None)

        def report(done: float, expected: int, latest: dict[str, Any] | None) -> None:
            nonlocal last_line
            now = time.monotonic()
            left = timedelta(seconds=round((now - began) * (expected - done) / max(done - start, 1e-9)))
            status = f"epoch {int(done)}/{expected}, {left} left"
            if latest:
                status += f", loss {latest['loss']['total']:.4f}"
                status += "".join(f", {name} {value:.4f}" for name, value in latest.get("validation", {}).items())
            bar.update(task, completed=done, total=expected, description=status)
            if shown and not drawn and now - last_line > SECONDS_BETWEEN_LINES:
                log.info("%s: %s", title, status)
                last_line = now

        yield report
