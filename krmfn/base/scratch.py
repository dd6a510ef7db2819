"""A temporary folder that may hold secrets, and so must not stay even after `kill -9`."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from krmfn.base.cleanup import CleanedUp

_PREFIX = "krmfn-scratch-"


@contextmanager
def scratch_folder() -> Iterator[str]:
    """A private folder, locked while it is in use. Those that killed runs have left are removed first."""
    for earlier in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        # An empty one may be so new that it is not locked yet.
        with suppress(OSError):
            if earlier.lstat().st_uid == os.getuid() and any(earlier.iterdir()):
                with _locked(str(earlier), fcntl.LOCK_NB):
                    shutil.rmtree(earlier)
    folder = tempfile.mkdtemp(prefix=_PREFIX)
    with _locked(folder), CleanedUp(lambda: shutil.rmtree(folder)):
        yield folder


def fill_folder(files: Mapping[str, bytes], folder: str) -> None:
    """Write files, by their relative paths, into a temporary folder. Raises OSError."""
    for parent in {os.path.dirname(path) for path in files}:
        os.makedirs(os.path.join(folder, parent), exist_ok=True)
    for path, content in files.items():
        with open(os.path.join(folder, path), "wb") as file:
            file.write(content)


@contextmanager
def _locked(folder: str, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
