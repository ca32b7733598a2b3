"""The SQLite file in which a service keeps the events that are posted to it."""

import errno
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

from lightcf.data.ids import Ids, text_array
from lightcf.data.interactions import Interactions
from lightcf.errors import LightcfError

MARK = b"lcfe"  # the file's application id
WAIT_SECONDS = 30  # for another process's write
NO_ROOM = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE  # the second is for the index of the log
SCHEMA = f"""
    BEGIN IMMEDIATE;
    PRAGMA application_id = {int.from_bytes(MARK)};
    CREATE TABLE IF NOT EXISTS events (
        id INTEGER PRIMARY KEY, user TEXT NOT NULL, item TEXT NOT NULL, time REAL NOT NULL, event TEXT, weight REAL,
        stamped INTEGER NOT NULL
    ) STRICT;
    CREATE UNIQUE INDEX IF NOT EXISTS by_user ON events (user, time, item, ifnull(event, ''), ifnull(weight, ''));
    COMMIT;
"""
SELECT = "SELECT user, item, time, event, weight, stamped FROM events"

log = logging.getLogger("lightcf")


class Posted(NamedTuple):
    """An event. It is `stamped` if it came without a time, and has that of its arrival."""

    user: str
    item: str
    time: float
    event: str | None
    weight: float | None
    stamped: bool


class StoreError(LightcfError):
    """The store cannot be read or written."""


class StoreFull(StoreError):
    """Its disk has no room."""


def default_store(model: Path) -> Path:
    return model.with_suffix(".events.sqlite")


def is_store(source: Any) -> bool:
    """Whether a source is the path of an event store. A pipe is left unread."""
    if not isinstance(source, str | os.PathLike) or not (path := Path(source).expanduser()).is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        header = file.read(72)
        return header.startswith(b"SQLite format 3") and header[68:] == MARK
    return False


def erase_users(sources: Iterable[Any], data: Interactions) -> None:
    """Delete the events of a model's erased users from those of the sources that are stores."""
    for path in filter(is_store, sources):
        with closing(EventStore(Path(path))) as store:
            store.erase(data)


class EventStore:
    """Threads and processes may share a store. Each read sees every write that has returned.

    Args:
        path: The file. Until it exists, the store is empty.
        mode: The permissions of a new file.
    """

    def __init__(self, path: Path, mode: int = 0o600) -> None:
        self.path, self._mode = path.expanduser().absolute(), mode
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None
        self._reading, self._writing, self._inode = Lock(), Lock(), 0

    def create(self) -> None:
        """Make the file unless it exists. Raise `StoreError` if it cannot be written."""
        with self._written():
            pass

    def add(self, events: Iterable[Posted]) -> None:
        """Return once all the events are on disk, or store none. One that is there already is not added again."""
        with self._written() as database:
            columns = ", ".join(Posted._fields)
            database.executemany(f"INSERT OR IGNORE INTO events ({columns}) VALUES (?, ?, ?, ?, ?, ?)", events)

    def of_user(self, user: str, most: int = -1) -> list[Posted]:
        """Return a user's events, oldest first."""
        rows = self._read(f"{SELECT} WHERE user = ? ORDER BY time LIMIT ?", user, most)
        return rows and list(map(Posted._make, rows))

    def columns(self) -> list[tuple[Any, ...]]:
        """Return all events, as a column for each field of `Posted`."""
        return list(zip(*self._read(f"{SELECT} ORDER BY id"), strict=True)) or [()] * len(Posted._fields)

    def erase(self, data: Interactions) -> bool:
        """Delete the events of the users who were erased from a model's data. If that fails, warn and return False."""
        try:
            names = self._read("SELECT DISTINCT user FROM events") if data.ledger.removed else []
            users = Ids(text_array([name for (name,) in names]))
            if erased := list(users.where(data.ledger.barred("user", users, data.users))):
                self._delete(erased)
                log.info("Erased users whose events were deleted from %s: %s.", self.path, f"{len(erased):,}")
        except StoreError as error:
            log.warning("The events of erased users are ignored, but not yet deleted. %s", error)
            return False
        return True

    def close(self) -> None:
        """Close the file until it is next used."""
        with self._reading, self._writing:
            for database in filter(None, (self._reader, self._writer)):
                database.close()
            self._reader = self._writer = None

    def _delete(self, users: list[str]) -> None:
        with self._written() as database:
            database.executemany("DELETE FROM events WHERE user = ?", zip(users))
        # Copies of the rows linger in the log and in the gaps of pages. A full disk leaves those for later.
        for tidying in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
            with self._writing, suppress(sqlite3.OperationalError):
                database.execute(tidying)

    def _connect(self, options: str) -> sqlite3.Connection:
        address = f"{self.path.as_uri()}?{options}"
        return sqlite3.connect(address, timeout=WAIT_SECONDS, autocommit=True, check_same_thread=False, uri=True)

    def _read(self, query: str, *values: Any) -> list[Any]:
        with self._reading:
            try:
                if self._reader is None and not (self.path.exists() and self.path.stat().st_size):
                    return []
                self._reader = self._reader or self._connect("mode=rw")
                return self._reader.execute(query, values).fetchall()
            except sqlite3.Error as error:
                # A full or read-only disk has no room for the log's index. Without a log, none is needed.
                journal = Path(f"{self.path}-wal")
                with suppress(sqlite3.Error), closing(self._connect("mode=ro&immutable=1")) as database:
                    if not (journal.exists() and journal.stat().st_size):
                        return database.execute(query, values).fetchall()
                raise StoreError(f"Cannot read the events in {self.path}: {error}. Repair or replace it.") from None

    @contextmanager
    def _written(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._writing:
            try:
                database = self._writer = self._writer or self._new_writer()
                if not self.path.exists() or self.path.stat().st_ino != self._inode:
                    raise StoreError(f"{self.path} was moved or deleted while in use. Restart the service.")
                database.execute("BEGIN IMMEDIATE")
                try:
                    yield database
                    database.execute("COMMIT")
                finally:
                    if database.in_transaction:
                        database.execute("ROLLBACK")
            except (sqlite3.Error, OSError) as error:
                cause = f"Cannot write events to {self.path}: {getattr(error, 'strerror', None) or error}."
                if getattr(error, "sqlite_errorcode", 0) in NO_ROOM or getattr(error, "errno", 0) == errno.ENOSPC:
                    raise StoreFull(f"{cause} Make room, and try again.") from None
                raise StoreError(f"{cause} Serve with --events FILE, in a writable folder that has room.") from None

    def _new_writer(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.touch(self._mode)
        self._inode, database = self.path.stat().st_ino, self._connect("mode=rw")
        try:
            about = "SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id"
            mark, tables = database.execute(about).fetchone()
            if tables and mark != int.from_bytes(MARK):
                raise StoreError(f"{self.path} is another program's database. Give --events a new file.")
            if not tables:  # before the log is switched on, so that the mark is in the file itself
                database.executescript(SCHEMA)
            for setting in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "secure_delete = ON"):
                database.execute(f"PRAGMA {setting}")
        except BaseException:
            database.close()
            raise
        return database
