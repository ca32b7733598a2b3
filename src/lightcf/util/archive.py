"""The container for models and checkpoints: safetensors with a JSON description, a version and a checksum."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from lightcf.errors import LightcfError
from lightcf.util.files import replacing

VERSION = 2


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> np.ndarray:
    crc = zlib.crc32(header.encode())
    for name, values in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {values.dtype} {values.shape}".encode(), crc)
        crc = zlib.crc32(values.data, crc)
    return np.array([crc], np.int64)


def write_archive(path: Path, kind: str, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    arrays = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    # One metadata entry, because several are written in any order and equal models should be equal files.
    header = json.dumps({"kind": kind, "version": VERSION, "description": description})
    with replacing(path) as draft:
        try:
            save_file(arrays | {"crc32": _checksum(header, arrays)}, draft, {"lightcf": header})
        except SafetensorError as error:
            raise OSError(str(error)) from None


def read_archive(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    if not path.is_file():
        raise LightcfError(f"There is no {kind} file at {path}. Check the path.")
    damaged = LightcfError(f"{path} is damaged or is not a lightcf {kind}. Restore it from a copy, or train again.")
    try:
        # Not memory-mapped: a copy over the file meanwhile would then kill the process.
        with safe_open(path, "numpy", backend="pread") as file:
            text = file.metadata()["lightcf"]
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        header, checksum = json.loads(text), arrays.pop("crc32")
    except SafetensorError, KeyError, TypeError, ValueError:
        raise damaged from None
    except OSError as error:
        raise LightcfError(f"Cannot read {path}: {error}.") from None
    if not np.array_equal(checksum, _checksum(text, arrays)):
        raise damaged
    if header["version"] > VERSION:
        raise LightcfError(f"{path} has format version {header['version']}. Upgrade lightcf to open it.")
    if header["kind"] != kind:
        raise LightcfError(f"{path} is a {header['kind']}, not a {kind}. `fit --resume` finishes a checkpoint's run.")
    return header["description"], arrays


def peek(path: Path) -> dict[str, Any] | None:
    """An archive's description, unchecked and without reading its arrays, or None if it cannot be read."""
    try:
        with safe_open(path, "numpy", backend="pread") as file:
            return json.loads(file.metadata()["lightcf"])["description"]
    except SafetensorError, KeyError, TypeError, ValueError, OSError:
        return None


def is_ours(path: Path) -> bool:
    """Whether a file is a model or a checkpoint, even a damaged one, and not another program's."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(64)[8:]
    is_wreck = path.suffix == ".safetensors" and not header.startswith(b"{")
    return is_wreck or header.startswith(b'{"__metadata__":{"lightcf"')


def prefixed(part: str, arrays: dict[str, Any]) -> dict[str, np.ndarray]:
    """Name arrays as members of `part`, leaving out those that are None."""
    return {f"{part}.{name}": values for name, values in arrays.items() if values is not None}


def nested(part: str, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The members of `part`, by their own names."""
    return {name.removeprefix(f"{part}."): values for name, values in arrays.items() if name.startswith(f"{part}.")}
