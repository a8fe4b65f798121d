"""An upload -> its manifest, or a ZIP of its documents. This part blocks, and runs on a thread."""

from dataclasses import fields, replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

from pss_fast.export import Destination, Layout, check_writable
from pss_fast.export.archive import write_archive
from pss_fast.export.layout import safe_name
from pss_fast.export.manifests import Manifest
from pss_fast.runtime.workers import Progress
from pss_fast.service.http.uploads import Upload
from pss_fast.service.profile import Profile
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.splitter import Splitter

Settings = TypeVar("Settings", Rules, Layout)


def split_upload(
    splitter: Splitter, profile: Profile, upload: Upload, as_zip: bool, progress: Progress
) -> tuple[Manifest, Path | None]:
    given = upload.options.model_dump(exclude_none=True)
    rules, layout = _changed(profile.rules, given), _changed(profile.layout, given)
    stream = splitter.open(upload.path, upload.password)
    name = PureWindowsPath(upload.name or "").name or "stream"  # after either kind of slash
    stream.name, stream.stem = name, safe_name(Path(name).stem)
    destination = Destination(upload.path.with_name("documents"), stream.stem, layout)
    if as_zip:
        check_writable(stream, destination)
    count = given.get("count", profile.count)
    result = splitter.with_rules(rules).split(stream, count=count, progress=progress)
    manifest = result.manifest()
    if not as_zip:
        return manifest, None
    return manifest, write_archive(stream, manifest, destination, result.workers, progress)


def _changed(settings: Settings, given: dict[str, Any]) -> Settings:
    return replace(settings, **{f.name: given[f.name] for f in fields(settings) if f.name in given})
