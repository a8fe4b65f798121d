"""Loads the server's job profiles, on one pool of workers and with one copy of each model."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pss_fast.errors import OptionError, PssFastError
from pss_fast.runtime.model_cache import ModelCache
from pss_fast.runtime.models import current_name
from pss_fast.service.profile import Profile
from pss_fast.splitting.splitter import Splitter

DEFAULT_NAME = "default"  # of the profile for a request that names none
_NAME = re.compile(r"\w[\w.-]{0,63}")


class LoadedProfile(NamedTuple):
    settings: Profile
    splitter: Splitter


def check_profiles(named: Mapping[str, Profile]) -> None:
    """Refuses profiles that a request could not choose by their names."""
    if not isinstance(named, Mapping) or not all(isinstance(p, Profile) for p in named.values()):
        raise OptionError("profiles must map each name to a Profile")
    for name in named:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise OptionError(f"profile {name!r}: a name has up to 64 letters, digits, _ . -")
        if name == DEFAULT_NAME:
            raise OptionError(f"{name} is the name of the server's own profile; choose another")


@contextmanager
def load_profiles(
    default: Profile, named: Mapping[str, Profile], workers: int
) -> Iterator[dict[str, LoadedProfile]]:
    """Yields all the profiles by name, the default first, and stops their workers afterwards."""
    models, splitters = ModelCache(), {}
    # The workers start last, so that they share the memory of every model.
    for name, profile in named.items():
        try:
            splitters[name] = _splitter(profile, 0, models)
        except PssFastError as error:
            raise error.reworded(f"profile {name}: {error}") from error
    timeout = max(profile.timeout for profile in (default, *named.values()))
    with _splitter(replace(default, timeout=timeout), workers, models) as owner:
        yield {DEFAULT_NAME: LoadedProfile(default, owner)} | {
            name: LoadedProfile(named[name], splitter.with_workers_of(owner))
            for name, splitter in splitters.items()
        }


def _splitter(profile: Profile, workers: int, models: ModelCache) -> Splitter:
    profile.layout.check_installed()
    # Two profiles may reach one model by different paths or names.
    folder = Path(profile.anywhere().model)
    model = str(folder.resolve()) if folder.is_absolute() else current_name(profile.model)
    return replace(profile, model=model).splitter(workers, models=models)
