"""Writing a file so that a crash or a full disk never damages what was there before."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lightcf.errors import LightcfError


def check_writable(path: Path) -> None:
    """Fail before the work is done, not after."""
    if path.exists() and not path.is_file():
        raise LightcfError(f"Cannot write {path}: it is not a regular file. Give a file name.")
    if not path.parent.is_dir():
        raise LightcfError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise LightcfError(f"Cannot write {path}: no permission for {path.parent}. Choose another folder.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only once it is whole and on disk."""
    check_writable(path)
    target = path.resolve()
    draft = target.with_name(f".lightcf-{secrets.token_hex(4)}.tmp")
    try:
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
        draft.unlink(missing_ok=True)
