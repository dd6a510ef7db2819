"""Which local folder stands for which Git source."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from krmfn.base.results import Failure, Result, nearest, warning
from krmfn.charts.location import public


class Unmapped(Failure):
    pass


class LeftOut(Exception):
    """What is no fault, but is not rendered either, and so worth a warning."""


class Checkouts:
    def __init__(self, folders: Mapping[str, str], step: str) -> None:
        """By a source's name, namespace/name or URL. The folders start at the top package."""
        self.folders = {comparable(key): folder for key, folder in folders.items()}
        self.step = step
        # Those that were asked for.
        self.used: dict[str, str] = {}

    def find(self, keys: Sequence[str]) -> str | None:
        """Return the folder, as the user wrote it, of the first of these keys that is mapped. None if none is."""
        for key in map(comparable, filter(None, keys)):
            if key in self.folders:
                return self.used.setdefault(key, self.folders[key])
        return None

    def unused_warnings(self, cure: Callable[[str], str]) -> list[Result]:
        """Warn of each mapping that was never asked for. `cure` is given its key."""
        return unused_warnings(self.folders, self.used, cure)

    def folder(self, title: str, keys: Sequence[str], package: str) -> str:
        """From a package's folder. `keys` may stand for the source: the most telling first, the handiest last."""
        folder = self.find(keys)
        if folder is None:
            keys = [comparable(key) for key in keys if key]
            close = next(filter(None, (nearest(key, self.folders, 0.8) for key in keys)), None)
            raise Unmapped(
                f"{title} is not mapped to a local checkout; "
                + (f'correct the key "{close}", or ' if close else "")
                + f"run `krmfn {self.step} {keys[-1]}=PATH`, with an empty PATH to leave its releases out"
            )
        if not folder:
            raise LeftOut(f"is not rendered, since {title} is mapped to no checkout")
        return folder if posixpath.isabs(folder) else posixpath.relpath(folder, package or ".")


def unused_warnings(keys: Iterable[str], used: Iterable[str], cure: Callable[[str], str]) -> list[Result]:
    """Warn of each of the mappings' `keys` that was not `used`. Both are `comparable` ones."""
    unused = sorted(set(keys).difference(used))
    return [warning("unused-checkout", f'nothing is read from a source "{key}"; {cure(key)}') for key in unused]


def comparable(key: str) -> str:
    """The same for a repository's https://, ssh:// and git@host: addresses, and without a login."""
    key = key.strip().lower()
    key = re.sub(r"^[^/]*@", "", public(key).partition("://")[2] if "://" in key else key)
    return re.sub(r"^([^/:]+):(\d+/|/)?", r"\1/", key).rstrip("/").removesuffix(".git")


def within(checkout: str, *paths: str) -> str:
    """A repository's path, in which `/` is its top, as one on disk that no one takes for `alias/name`."""
    path = posixpath.join("/", *paths).lstrip("/")
    return posixpath.join(".", posixpath.normpath(posixpath.join(checkout, path)))
