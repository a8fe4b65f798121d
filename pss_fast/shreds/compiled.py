"""Pixel loops, compiled by Numba on first use."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Loop = TypeVar("Loop", bound=Callable[..., Any])


def compiled(loop: Loop) -> Loop:
    try:
        return cast(Loop, numba.njit(cache=True, nogil=True)(loop))
    except RuntimeError:  # A read-only container has no folder for the cache.
        return cast(Loop, numba.njit(nogil=True)(loop))
