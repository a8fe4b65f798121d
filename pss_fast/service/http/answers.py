"""Splits an upload into its manifest or a ZIP of its documents. It blocks, so runs on a thread."""

import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pss_fast.files.json_csv import json_bytes
from pss_fast.files.names import safe_name
from pss_fast.manifest import Manifest
from pss_fast.service.http.uploads import Upload
from pss_fast.service.profile import Profile
from pss_fast.splitting.output.destination import Destination
from pss_fast.splitting.output.layout import Layout
from pss_fast.splitting.output.publish import write_zip
from pss_fast.splitting.rules import Rules
from pss_fast.splitting.splitter import Splitter

Settings = TypeVar("Settings", Rules, Layout)


class Answer(NamedTuple):
    manifest: Manifest
    name: str  # of the stream, safe for a file
    body: bytes | Path  # the manifest's text, or the ZIP


def split_upload(splitter: Splitter, profile: Profile, upload: Upload, as_zip: bool) -> Answer:
    given = upload.options.model_dump(exclude_none=True)
    # This is how a request takes back one of the server's own.
    given |= {
        key: None for key, value in given.items() if value is not False and value in (0, "off")
    }
    rules, layout = _changed(profile.rules, given), _changed(profile.layout, given)
    stream = splitter.open(upload.path, upload.password)
    stream.name = re.split(r"[/\\]", upload.name or "")[-1] or "stream"
    stream.stem = safe_name(re.sub(r"(?<=.)\.[A-Za-z]\w{1,3}$", "", stream.name))
    destination = Destination(upload.path.with_name("documents"), stream.stem, layout)
    if as_zip:
        destination.check_writable(stream)
    count = given.get("count", profile.count)
    result = splitter.with_rules(rules).split(stream, count=count)
    manifest = result.manifest()
    if not as_zip:
        return Answer(manifest, stream.stem, json_bytes(manifest))
    return Answer(manifest, stream.stem, write_zip(stream, manifest, destination, result.workers))


def _changed(settings: Settings, given: dict[str, Any]) -> Settings:
    return replace(settings, **{f.name: given[f.name] for f in fields(settings) if f.name in given})
