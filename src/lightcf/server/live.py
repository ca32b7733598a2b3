"""Following a model file as it is replaced."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from threading import Event, Thread

from lightcf.errors import LightcfError
from lightcf.recommender import Recommender, load
from lightcf.util.machine import release_memory

WARMED_EVENTS = 1_000_000

log = logging.getLogger("lightcf")


class LiveModel:
    """The last good model at `path`. A request reads `recommender` once, so a swap never changes it midway."""

    def __init__(self, path: Path) -> None:
        self.path, self.reloads = path, 0
        self.reload_error: str | None = None
        self._tried = self._latest = _stamp(path)
        self._load()

    def poll(self) -> None:
        """Load the file if it changed and has then stood still since the last poll, as a copy under way does not."""
        previous, self._latest = self._latest, _stamp(self.path)
        if self._latest != previous or self._latest == self._tried:
            return
        self._tried = self._latest
        try:
            self._load(self.recommender.shop.is_used)
        except Exception as error:  # whatever is wrong with the new file, the old model must go on
            self.reload_error = str(error) or type(error).__name__
            log.warning("Still serving the previous model. %s", self.reload_error)
        else:
            self.reloads, self.reload_error = self.reloads + 1, None
            log.info("Now serving the new %s: %r.", self.path, self.recommender)
        release_memory()

    @contextmanager
    def watching(self, poll_seconds: float) -> Iterator[None]:
        stop = Event()

        def watch() -> None:
            while not stop.wait(poll_seconds):
                self.poll()

        watcher = Thread(target=watch, name="lightcf-reload", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()

    def _load(self, shop_is_used: bool = False) -> None:
        recommender = load(self.path)
        _warm(recommender)
        # On a large log the tables take seconds and much memory, so they wait until somebody asks.
        if shop_is_used or len(recommender.data.events) <= WARMED_EVENTS:
            _warm_shop(recommender)
        self.recommender, self.loaded = recommender, datetime.now(UTC)


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _warm(recommender: Recommender) -> None:
    """Ask each kind of question once, so that no request waits for a kernel or an index."""
    user = recommender.data.users.text[int(recommender.personal.argmax())].as_py()
    item = recommender.data.items.text[int(recommender.liked.argmax())].as_py()
    recommender.recommend(user)
    recommender.recommend(history=[item])
    recommender.recommend(history=[])
    with suppress(LightcfError):  # not every model answers these
        recommender.similar(item)
    with suppress(LightcfError):
        recommender.explain(user, item)
    if catalogue := recommender.data.attributes:
        for name in (name for name, kind in catalogue.kinds.items() if kind not in ("text", "label", "vector")):
            recommender.recommend(user, boost={"where": {name: {"same_as": item}}, "factor": 2})
        recommender.recommend(user, diversity=0.5, exclude_pairs={user: [item]})


def _warm_shop(recommender: Recommender) -> None:
    item = recommender.data.items.text[int(recommender.liked.argmax())].as_py()
    recommender.basket([item])
    recommender.audience([item])
