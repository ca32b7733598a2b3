"""Writing a file so that a crash or a full disk never damages what was there before."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lightcf.errors import LightcfError

IDLE_SECONDS = 3600


def check_writable(path: Path) -> None:
    """Raise `LightcfError` if a file cannot be written here. Call it before the work whose result it will hold."""
    if path.exists() and not path.is_file():
        raise LightcfError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    if not path.parent.is_dir():
        raise LightcfError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise LightcfError(f"Cannot write {path}: no permission for {path.parent}. Choose another folder.")


def is_vacant(path: Path) -> bool:
    """Whether nothing would be lost by writing here."""
    return not path.exists() or not path.stat().st_size


@contextmanager
def claiming(path: Path) -> Iterator[bool]:
    """Hold the lock file `path`, and yield whether that worked. The system frees the lock of a process that dies."""
    from filelock import FileLock  # slow to import, and most commands write nothing

    lock = FileLock(path, blocking=False, thread_local=False)
    with suppress(OSError):  # it is held, or the file system has no locks
        lock.acquire()
    if not lock.is_locked:
        yield False
        return
    try:
        yield True
    finally:
        # Deleting first keeps others from locking a file that is about to go. Windows deletes no open file.
        for step in (lock.release, path.unlink) if os.name == "nt" else (path.unlink, lock.release):
            with suppress(OSError):
                step()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only once it is whole and on disk."""
    check_writable(path)
    target = path.resolve()
    _clear_dead_drafts(target.parent)
    # A folder, because safetensors puts a temporary file of its own beside the one that it writes.
    folder = target.with_name(f".lightcf-{secrets.token_hex(8)}.tmp")
    draft = folder / "draft"
    with claiming(folder.with_suffix(".lock")):
        try:
            folder.mkdir()
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            mode = draft.stat().st_mode
            yield draft
            draft.chmod(mode)  # a writer may have put a file of its own there
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(target)
        except OSError as error:
            raise LightcfError(f"Cannot write {path}: {error.strerror or error}. Nothing was replaced.") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _clear_dead_drafts(parent: Path) -> None:
    """A writer locks its folder before making it, so a folder whose lock is free is dead.

    A plain file must also have lain idle: it may be a lock about to be taken, or the unlocked draft of version 0.2.
    """
    for path in parent.glob(".lightcf-*"):
        with suppress(OSError):
            if path.suffix in (".tmp", ".lock") and (
                path.is_dir() or time.time() - path.stat().st_mtime > IDLE_SECONDS
            ):
                with claiming(path.with_suffix(".lock")) as is_dead:
                    if is_dead and path.suffix == ".tmp":
                        shutil.rmtree(path) if path.is_dir() else path.unlink()
