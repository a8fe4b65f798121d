"""Memory that a worker shares with the coordinator, for the pictures that go to a device."""

import math
import os
import weakref
from multiprocessing.heap import Arena
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BYTES = 8 << 20  # far more than the pictures of one call; only what is written takes memory


class Lent(NamedTuple):
    """Stands in a message for the pictures that lie in its worker's shared memory."""

    shape: tuple[int, ...]


class SharedPictures:
    """Room for one batch. It is an argument of a new process, and ends with its last user."""

    def __init__(self) -> None:
        if hasattr(os, "memfd_create"):  # A container's /dev/shm is too small for many workers.
            os.ftruncate(descriptor := os.memfd_create("pss-fast"), _BYTES)
            self._arena = Arena(_BYTES, descriptor)
            weakref.finalize(self, os.close, descriptor)
        else:
            self._arena = Arena(_BYTES)

    def lend(self, pictures: NDArray[np.uint8]) -> Lent | NDArray[np.uint8]:
        """Puts the pictures in, or returns them if they do not fit."""
        if pictures.size > _BYTES:
            return pictures
        self._view(lent := Lent(pictures.shape))[:] = pictures
        return lent

    def resolve(self, argument: object) -> object:
        """Returns the pictures that an argument stands for, or else the argument."""
        return self._view(argument) if isinstance(argument, Lent) else argument

    def _view(self, lent: Lent) -> NDArray[np.uint8]:
        return np.frombuffer(self._arena.buffer, np.uint8, math.prod(lent.shape)).reshape(
            lent.shape
        )
