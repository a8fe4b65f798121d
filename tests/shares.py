"""Stand-ins for the rules of Windows, SMB and NFS. They see open files through Linux's /proc."""

import errno
import os
from contextlib import suppress
from pathlib import Path


def is_open(path):
    """Whether any process has this file open, or one in this folder."""
    real = os.path.realpath(path)
    for descriptors in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError):
            for descriptor in list(descriptors.iterdir()):
                with suppress(OSError):
                    if f"{descriptor.readlink()}/".startswith(f"{real}/"):
                        return True
    return False


def _guard(monkeypatch, names, check):
    for name in names:
        real = getattr(os, name)

        def guarded(*paths, real=real, **options):
            return check(*paths) or real(*paths, **options)

        monkeypatch.setattr(os, name, guarded)


def like_windows(monkeypatch):
    """An open file is neither moved nor removed. SMB does the same."""

    def check(path, *_):
        if is_open(path):
            raise PermissionError(errno.EACCES, "The file is in use", os.fspath(path))

    _guard(monkeypatch, ("rename", "replace", "unlink", "rmdir"), check)


def like_nfs(monkeypatch):
    """An open file that is removed stays under another name, and goes once it is closed."""
    rename, unlink = os.rename, os.unlink

    def keep(path):
        if is_open(path):
            rename(path, Path(path).with_name(f".nfs{os.urandom(4).hex()}"))
            return True
        return False

    def forget(folder):
        for path in Path(folder).glob(".nfs*"):
            if not is_open(path):
                unlink(path)

    _guard(monkeypatch, ["unlink"], keep)
    _guard(monkeypatch, ["rmdir"], forget)


def with_disk_of_its_own(monkeypatch, name):
    """No file can be renamed or linked into a folder of this name from outside."""

    def check(origin, target):
        if (Path(origin).parent.name == name) != (Path(target).parent.name == name):
            raise OSError(errno.EXDEV, "Invalid cross-device link")

    _guard(monkeypatch, ("rename", "replace", "link"), check)
