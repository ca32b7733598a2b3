"""A warmed model in a file that several processes map, with every table that its scorer has derived.

The file has no name. So nothing can overwrite it under a process that maps it, nothing else can supply the pickle in
it, and it is gone when the last process is, however that ends.
"""

import io
import mmap
import os
import pickle
import socket
import tempfile
import weakref
from multiprocessing.connection import Connection
from threading import RLock
from typing import Any

import numpy as np

from lightcf.data.ids import Ids
from lightcf.errors import LightcfError
from lightcf.recommender import Recommender

ALIGNMENT = 64  # a cache line
LOCK = type(RLock())


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is Ids and "_rows" in vars(value):
            return Ids, (value.text,), value.packed()
        return (RLock, ()) if type(value) is LOCK else NotImplemented


class Snapshot:
    """An open snapshot, whose descriptor closes with it. The arrays come first, then the pickle, then its position."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        weakref.finalize(self, os.close, descriptor)

    @classmethod
    def of(cls, model: Recommender) -> Snapshot:
        """Write a model to the temporary folder."""
        skeleton, buffers = io.BytesIO(), list[pickle.PickleBuffer]()
        try:
            _Pickler(skeleton, 5, buffer_callback=buffers.append).dump(model)
        except (pickle.PicklingError, TypeError) as error:
            raise LightcfError(f"Workers cannot share this model's scorer: {error}. Serve it with one.") from None
        try:
            with tempfile.TemporaryFile() as file:
                written: dict[tuple[int, int], slice] = {}  # views of one array are written once
                places = []
                for raw in map(pickle.PickleBuffer.raw, buffers):
                    if (key := (np.frombuffer(raw, np.uint8).ctypes.data, len(raw))) not in written:
                        file.write(bytes(-file.tell() % ALIGNMENT))
                        written[key] = slice(file.tell(), file.tell() + len(raw))
                        file.write(raw)
                    places.append(written[key])
                start = file.tell()
                file.write(pickle.dumps((skeleton.getvalue(), places)) + start.to_bytes(8))
                file.flush()
                return cls(os.dup(file.fileno()))
        except OSError as error:
            raise LightcfError(
                f"Cannot write the workers' copy of the model: {error.strerror}. Set TMPDIR to a folder with room."
            ) from None

    @classmethod
    def received(cls, pipe: Connection) -> Snapshot:
        with socket.socket(fileno=os.dup(pipe.fileno())) as channel:
            if not (descriptors := socket.recv_fds(channel, 1, 1)[1]):
                raise EOFError
        return cls(*descriptors)

    def send(self, pipe: Connection) -> None:
        """Pass it to another process. `multiprocessing` would wait for a receipt, which a busy worker does not give."""
        with socket.socket(fileno=os.dup(pipe.fileno())) as channel:
            socket.send_fds(channel, [b"."], [self.descriptor])

    def mapped(self) -> Recommender:
        """Return the model. Its arrays are copied on write: read-only ones would have each kernel compiled again."""
        memory = memoryview(mmap.mmap(self.descriptor, 0, access=mmap.ACCESS_COPY))
        skeleton, places = pickle.loads(memory[int.from_bytes(memory[-8:]) : -8])
        return pickle.loads(skeleton, buffers=[memory[place] for place in places])
