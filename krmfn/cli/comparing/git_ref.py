"""Copy files out of a git commit. Only objects are read: no index, work tree, hook or filter is involved."""

import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from krmfn.base import limits, process
from krmfn.base.git import batch_objects, run_git
from krmfn.base.results import Failure
from krmfn.base.scratch import fill_folder
from krmfn.base.text import to_bytes, to_text
from krmfn.krm.disk import krmignore
from krmfn.krm.disk.listing import KPTFILE, SUFFIXES
from krmfn.krm.disk.read import is_in_git_folder

_FILE, _LINK, _SUBMODULE = "100644", "120000", "160000"
# All that git prints at once is held in memory.
_FILES_AT_ONCE = 2000
_VARIABLES = {
    # Within a hook, these hold paths that are wrong from another folder.
    "GIT_INDEX_FILE": None,
    "GIT_PREFIX": None,
    # Only its English message tells that a partial clone lacks an object.
    "LC_ALL": "C",
}


class UnknownRef(Failure):
    """A repository has no commit of that name."""


class _Entry(NamedTuple):
    """One line of `git ls-tree`."""

    mode: str
    id: str
    path: str


class Commit:
    """One commit of the repository whose work tree is `top`. Paths start there."""

    def __init__(self, top: str, ref: str) -> None:
        self.top, self.ref = top, ref
        # On stdin, no ref can pass for an option. `:/words` would take a suffix for more words, so it is peeled later.
        found = self._object_id(ref)
        self.id = found and self._object_id(f"{found}^{{commit}}")
        if not self.id:
            raise UnknownRef(self._why_unknown())

    def copy(self, path: str, destination: str) -> None:
        """Copy a file, or those files of a folder that decide its resources, to the same path below `destination`."""
        files = []
        for entry in self._entries(path):
            if entry.mode == _SUBMODULE:
                self._copy_submodule(entry, destination, lambda commit, folder: commit.copy(".", folder))
            elif entry.path == path or _may_matter(entry.path):
                files.append(entry)
        self._write(files, destination)

    def copy_all(self, destination: str) -> None:
        """Copy every file. A link stays a link, since it may lead to a folder."""
        entries = list(self._entries("."))
        files = [entry for entry in entries if entry.mode not in (_LINK, _SUBMODULE)]
        links = [entry for entry in entries if entry.mode == _LINK]
        for submodule in (entry for entry in entries if entry.mode == _SUBMODULE):
            self._copy_submodule(submodule, destination, Commit.copy_all)
        for start in range(0, len(files), _FILES_AT_ONCE):
            self._write(files[start : start + _FILES_AT_ONCE], destination)
        # Last, and each into a real folder, so that nothing is written through one.
        for entry in links:
            os.makedirs(os.path.join(destination, os.path.dirname(entry.path)), exist_ok=True)
        # Read as a plain file, a link gives the path that it leads to.
        targets = self._contents([link._replace(mode=_FILE) for link in links])
        for entry, target in zip(links, targets, strict=True):
            with suppress(OSError, ValueError):
                os.symlink(to_text(target or b""), os.path.join(destination, entry.path))

    def _write(self, files: Sequence[_Entry], destination: str) -> None:
        contents = zip(files, self._contents(files), strict=True)
        fill_folder({entry.path: content for entry, content in contents if content is not None}, destination)

    def paths(self) -> list[str]:
        """The paths of all its files."""
        return [entry.path for entry in self._entries(".")]

    def _copy_submodule(self, entry: _Entry, destination: str, copy: "Callable[[Commit, str], None]") -> None:
        top = os.path.join(self.top, entry.path)
        # One that is not checked out is missing from the present side too.
        if os.path.exists(os.path.join(top, ".git")):
            try:
                copy(Commit(top, entry.id), os.path.join(destination, entry.path))
            except Failure as failure:
                raise failure.within(f"submodule {entry.path}") from None

    def _entries(self, path: str) -> Iterator[_Entry]:
        """The files and submodules at or below a path."""
        listing = self._git("ls-tree", "-r", "-z", "--full-tree", self.id, "--", *([] if path == "." else [path]))
        for line in to_text(listing).split("\0")[:-1]:
            about, _, name = line.partition("\t")
            mode, _, id = about.split()
            # git itself would not check these out.
            if ".." not in name.split("/") and not name.startswith("/") and not is_in_git_folder(name):
                yield _Entry(mode, id, name)

    def _contents(self, files: Sequence[_Entry]) -> Iterator[bytes | None]:
        """The bytes of each file, or of a link's target. None for a link that leads to no file of the commit."""
        names = (
            f"{self.id}:{file.path}" if file.mode == _LINK and "\n" not in file.path else file.id for file in files
        )
        output = self._git("cat-file", "--batch", "--follow-symlinks", stdin="".join(f"{name}\n" for name in names))
        for file, found in zip(files, batch_objects(output), strict=True):
            if found.kind == "missing":
                raise self._not_fetched(file.path)
            yield found.content if found.kind == "blob" else None

    def _not_fetched(self, what: str) -> Failure:
        return Failure(
            f"this clone lacks {what} of {self.ref}, as a partial clone does; "
            "get it with `git fetch --refetch --no-filter`"
        )

    def _object_id(self, name: str) -> str:
        """The id of the object with this name. Empty if there is none."""
        if not name.isprintable():
            return ""
        try:
            answer = to_text(self._git("cat-file", "--batch-check=%(objectname)", stdin=f"{name}\n")).strip()
        except Failure:
            # git gives up on a name such as `main@{upstream}`, and also on a repository that it cannot open.
            self._git("rev-parse", "--git-dir")
            return ""
        return "" if " " in answer else answer

    def _why_unknown(self) -> str:
        """The message for a ref that git does not know, with the cure that suits this clone."""
        cause = f'git knows no commit "{self.ref}", and no folder has that name'
        if self._object_id(f"refs/remotes/origin/{self.ref}"):
            return f'{cause}; did you mean "origin/{self.ref}"?'
        if not self._object_id("HEAD"):
            return f"{cause}; this repository has no commit yet, so make one"
        if self._git("rev-parse", "--is-shallow-repository").strip() == b"true":
            return (
                f"{cause}; this clone is shallow, so run `git fetch --unshallow origin "
                "'+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`"
            )
        return f"{cause}; name a branch, a tag or a commit, and fetch it first if it is new"

    def _git(self, *arguments: str, stdin: str = "") -> bytes:
        """What a command of git prints. Fails if git does."""
        # Past a damaged .git, git would go on to a repository above it.
        variables = {**_VARIABLES, "GIT_CEILING_DIRECTORIES": os.path.dirname(self.top)}
        try:
            git = run_git(self.top, arguments, to_bytes(stdin), variables)
        except process.CannotStart as cause:
            raise Failure(f"cannot run git ({cause}); install it, or give --against a folder") from None
        except process.PrintedTooMuch:
            limit = limits.HELM_OUTPUT_BYTES // limits.MIB
            raise Failure(f"{self.ref} holds more than the limit of {limit} MiB here; name smaller folders") from None
        if git.code and "promisor" in git.stderr:
            raise self._not_fetched("files")
        if git.code:
            raise Failure(f"git cannot read the repository: {' '.join(git.stderr.split())}")
        return git.stdout


def _may_matter(path: str) -> bool:
    """Whether a file can hold resources, or decide which files do."""
    return path.endswith(SUFFIXES) or posixpath.basename(path) in (KPTFILE, krmignore.FILE)
