"""Finished runs and trials on disk. A file's name follows from all that decides its result."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any

from lightcf.errors import LightcfError
from lightcf.study.runs import Outcome
from lightcf.util.archive import peek, read_archive, write_archive

FORMAT = 2
KIND = "study run"

log = logging.getLogger("lightcf")


class Store:
    """The runs in a study's folder. `version_1` lists the identities of those in that format."""

    def __init__(self, out: Path) -> None:
        self._folder = out / "runs"
        found = filter(None, map(peek, self._folder.glob("*.safetensors")))
        self.version_1: list[dict[str, Any]] = [each["identity"] for each in found if each.get("format") == 1]

    def create(self) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise LightcfError(f"Cannot create {self._folder}: {error.strerror}. Choose another folder.") from None

    def load(self, identity: dict[str, Any]) -> Outcome | None:
        path = self.path(identity)
        if not path.exists():
            return None
        try:
            description, arrays = read_archive(path, KIND)
        except LightcfError:
            log.warning("%s cannot be read, so it is run again.", path)
            return None
        return Outcome(description["facts"], arrays)

    def save(self, identity: dict[str, Any], outcome: Outcome) -> None:
        description = {"format": FORMAT, "identity": identity, "facts": outcome.facts}
        write_archive(self.path(identity), KIND, description, outcome.per_user)

    def path(self, identity: dict[str, Any]) -> Path:
        digest = hashlib.sha256(
            json.dumps([1 if identity in self.version_1 else FORMAT, identity], sort_keys=True).encode()
        ).hexdigest()
        return self._folder / f"{digest[:20]}.safetensors"
