"""Lets several splitters hold one copy of each model that they have in common."""

from collections.abc import Callable, Hashable
from typing import Any, ParamSpec, TypeVar, cast

Model = TypeVar("Model")
Arguments = ParamSpec("Arguments")


class ModelCache:
    """Holds the models that have been loaded through it."""

    def __init__(self) -> None:
        self._loaded: dict[Hashable, Any] = {}

    def load(
        self,
        loader: Callable[Arguments, Model],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Model:
        """Calls `loader`, unless it has been called with these arguments before."""
        key = loader, arguments, frozenset(options.items())
        if key not in self._loaded:
            self._loaded[key] = loader(*arguments, **options)
        return cast(Model, self._loaded[key])
