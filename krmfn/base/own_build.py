"""A name for the installed code, so that the cache trusts only what this very krmfn has written."""

import os
from collections.abc import Iterator
from functools import cache

from krmfn.base.hashing import sha256

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))
# `render`, and the packages that it imports.
RENDERING_PACKAGES = ("base", "charts", "helm", "krm", "package", "release", "render", "sops")


@cache
def own_build() -> str:
    """A digest that changes with the code that renders, as an install from git can with no new version number."""
    folders = (os.path.join(_PACKAGE_FOLDER, name) for name in RENDERING_PACKAGES)
    return sha256([os.fsencode(" ".join(sorted(file for folder in folders for file in _source_files(folder))))])


def _source_files(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.name.endswith((".py", ".pyc")):
            status = entry.stat()
            yield f"{entry.name}:{status.st_size}:{status.st_ctime_ns}"
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _source_files(entry.path)
