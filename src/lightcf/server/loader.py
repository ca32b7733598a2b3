"""Following the model file and the list of unavailable items as they are replaced."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Event, Thread

import numpy as np

from lightcf.data import horizons
from lightcf.data.store import EventStore, StoreError, StoreFull, default_store
from lightcf.errors import LightcfError
from lightcf.recommender import Recommender, load
from lightcf.server.live import LiveModel, Served, Status
from lightcf.server.warming import warm
from lightcf.util.machine import release_memory

POLL_SECONDS = 0.5
WARMED_EVENTS = 1_000_000
RETRY_SECONDS = 60  # after a failed erasure

log = logging.getLogger("lightcf")


class ForeignList(LightcfError):
    """A list of unavailable items has ids, but none of the model's."""


class WatchedFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._tried = self._latest = self.stamp()

    def stamp(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def has_changed(self) -> bool:
        """Whether it changed and has then stood still since the last call, as a copy under way does not."""
        previous, self._latest = self._latest, self.stamp()
        if self._latest != previous or self._latest == self._tried:
            return False
        self._tried = self._latest
        return True


class Loader:
    """Keeps `live` at the last good model and the last good list of unavailable items.

    Args:
        model: The model file.
        events: The event store, or None for the one beside the model.
        unavailable: A file of item ids.
        share: Turns a model into the one to serve, once all its tables are made.
    """

    def __init__(
        self,
        model: Path,
        events: Path | None = None,
        unavailable: Path | None = None,
        share: Callable[[Recommender], Recommender] | None = None,
    ) -> None:
        self._model, self._share = WatchedFile(model), share
        self._list = None if unavailable is None else WatchedFile(unavailable)
        recommender, status = self._load(shop_is_used=False)
        try:
            self._names = self._read_list(recommender)
        except ForeignList as error:  # its items may all have been retired, which must not prevent a restart
            log.warning("No item counts as unavailable. %s", error)
            self._names, status = [], replace(status, unavailable_error=str(error))
        self.live = LiveModel(self._served(recommender, status), _store(model, events))
        self._erase()

    def poll(self) -> bool:
        """Take over the files that were replaced, and return whether `live` has changed."""
        is_new_model, is_new_list = self._model.has_changed(), bool(self._list and self._list.has_changed())
        if is_new_model:
            self._swap_model()
            release_memory()
        if is_new_list or (is_new_model and self.live.latest.status.unavailable_error):  # it may have the list's items
            self._swap_list()
        if is_new_model or time.monotonic() > self._next_erasure:
            self._erase()
        return is_new_model or is_new_list

    @contextmanager
    def watching(self, poll_seconds: float, on_change: Callable[[], None] = lambda: None) -> Iterator[None]:
        stop = Event()

        def watch() -> None:
            while not stop.wait(poll_seconds):
                if self.poll():
                    on_change()

        watcher = Thread(target=watch, name="lightcf-reload", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
            self.live.store.close()

    def _swap_model(self) -> None:
        old = self.live.latest
        try:
            model, status = self._load(old.model.shop.is_used)
            status = replace(status, reloads=old.status.reloads + 1, unavailable_error=old.status.unavailable_error)
            self.live.latest = self._served(model, status)
        except Exception as error:  # whatever is wrong with the new file, the old model must go on
            self.live.latest = replace(old, status=replace(old.status, reload_error=_cause(error)))
            log.warning("Still serving the previous model. %s", _cause(error))
        else:
            log.info("Now serving the new %s (%s): %r.", status.file, status.id, model)

    def _swap_list(self) -> None:
        old, cause = self.live.latest, None
        try:
            self._names = self._read_list(old.model)
        except Exception as error:
            log.warning("Keeping the previous list of unavailable items. %s", cause := _cause(error))
        self.live.latest = self._served(old.model, replace(old.status, unavailable_error=cause))

    def _erase(self) -> None:
        self._next_erasure = np.inf if self.live.erase() else time.monotonic() + RETRY_SECONDS

    def _served(self, model: Recommender, status: Status) -> Served:
        return Served(model, status, np.flatnonzero(model.data.items.matching(self._names)).astype(np.int32))

    def _load(self, shop_is_used: bool) -> tuple[Recommender, Status]:
        path, stamp = self._model.path, self._model.stamp()
        model = load(path)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if stamp is None or stamp != self._model.stamp():  # the digest may be another model's
            return self._load(shop_is_used)
        # On a large log the shop's tables take seconds and much memory, so a lone process waits until somebody asks.
        warm(model, shop_is_used or self._share is not None or len(model.data.events) <= WARMED_EVENTS)
        times = model.data.events.times
        last_time = -np.inf if times is None else float(np.fmax.reduce(times, initial=-np.inf))
        log_end = horizons.last_time(times) if times is not None and np.isfinite(last_time) else -np.inf
        model, written = self._share(model) if self._share else model, datetime.fromtimestamp(stamp[2] / 1e9, UTC)
        return model, Status(str(path), digest[:12], written, last_time, log_end, datetime.now(UTC))

    def _read_list(self, model: Recommender) -> list[str]:
        if self._list is None:
            return []
        from lightcf.data import read_ids  # readers are slow to import

        path, items = self._list.path, model.data.items
        if not path.is_file():
            raise LightcfError(f"There is no file of unavailable items at {path}. If there are none, leave it empty.")
        names = read_ids(path, "item", items)
        if names and not items.matching(names).any():
            raise ForeignList(
                f"None of the ids in {path} is in the model, such as {names[0][:80]!r}. List one id a line, or leave "
                "it empty if all items are available."
            )
        if 2 * len(unknown := items.unknown(names)) > len(names):
            log.warning("Most ids in %s are not in the model, such as %r.", path, unknown[0])
        return names


def _store(model: Path, events: Path | None) -> EventStore:
    """Whoever may read the model may read the events. A store that nobody asked for need not be writable."""
    store = EventStore(events or default_store(model), model.stat().st_mode & 0o666 | 0o600)
    try:
        store.create()
    except StoreError as error:
        if events is not None and not isinstance(error, StoreFull):
            raise
        store.of_user("")  # it must be readable, or no user's list could be made
        log.warning("POST /events will be refused. %s", error)
    return store


def _cause(error: Exception) -> str:
    return str(error) or type(error).__name__
