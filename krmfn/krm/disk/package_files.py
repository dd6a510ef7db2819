"""The resources in a package's folder: read as kpt reads them, and written back with the least change."""

import os
import posixpath
from collections.abc import Mapping, Sequence

from krmfn.base import limits
from krmfn.base.results import Failure, Result, warning
from krmfn.krm.disk import krmignore
from krmfn.krm.disk.destination import Destinations
from krmfn.krm.disk.listing import KPTFILE, package_folders, resource_files
from krmfn.krm.disk.read import Folder, is_inside, read_file, work_tree
from krmfn.krm.disk.write import refusal
from krmfn.krm.io.read import read_stream, refuse_conflict
from krmfn.krm.io.same_data import keys_to_compare
from krmfn.krm.io.schema_notes import NO_NOTES, SchemaNotes
from krmfn.krm.io.write import by_file
from krmfn.krm.resource import Resource, document, place

# git keeps one of these while a merge, a rebase, a cherry-pick, a revert or a stash has stopped at a conflict.
_SIGNS_OF_A_MERGE = ("MERGE_MSG", "AUTO_MERGE", "rebase-merge", "rebase-apply")


class UnreadableFile(Failure):
    """A file of a package that kpt would take for resources, and fail on."""

    def __init__(self, cause: str, how_to_ignore: str) -> None:
        super().__init__(f"{cause}; if it is no resource, {how_to_ignore}")
        self.cause = cause


class PackageFiles:
    """A folder's resource files, read on creation. `items` are the resources, each with its path from the folder.

    It fails if git has left a conflict, unless it is given `stand_ins`: by path, what to read in the place of each
    file with markers. Those files are always written. `listed` are the folder's `resource_files`, if they are at hand.
    """

    def __init__(
        self,
        folder: Folder,
        stand_ins: Mapping[str, bytes] | None = None,
        notes: SchemaNotes = NO_NOTES,
        listed: Sequence[str] | None = None,
    ) -> None:
        self.folder, self._stand_ins, self._notes = folder, stand_ins or {}, notes
        self.items: list[Resource] = []
        # By the path of a link, the real path of its file.
        self.links: dict[str, str] = {}
        self._on_disk: dict[str, bytes] = {}
        # By file, the text that each of its resources had.
        self._as_read: dict[str, dict[Resource, str]] = {}
        if stand_ins is None and _may_be_merging(folder.path):
            self._refuse_conflicts()
        self._listed = list(resource_files(folder)) if listed is None else listed
        for path in self._listed:
            self._read(path)

    def _refuse_conflicts(self) -> None:
        from krmfn.krm.conflicts.files import refuse_conflicts

        refuse_conflicts(self.folder)

    def _read(self, path: str) -> None:
        try:
            on_disk = self._bytes_of(path)
            raw = self._stand_ins.get(path, on_disk)
            # A file of values is no resource, and need not even be YAML.
            if b"apiVersion" in raw or b"apiVersion" in raw.replace(b"\0", b""):
                items = read_stream(raw, self._notes).items
            else:
                refuse_conflict(raw)
                items = []
        except Failure as failure:
            if failure.results[0].code == "conflict":
                # That names all the files.
                self._refuse_conflicts()
                raise failure.within(path) from None
            raise UnreadableFile(f"{path}: {failure}", self._how_to_ignore(path)) from None
        if not items and path not in self._stand_ins:
            return
        for at, item in enumerate(items):
            place(item, path, at)
        self.items += items
        self._on_disk[path] = on_disk
        self._as_read[path] = {item: document(item).source for item in items}

    def _how_to_ignore(self, path: str) -> str:
        """Only the .krmignore of a file's own package hides it."""
        package = max((name for name in package_folders(self._listed) if path.startswith(f"{name}/")), default="")
        if not package:
            return "list it in .krmignore"
        return f"list {path.removeprefix(f'{package}/')} in {package}/.krmignore"

    def _bytes_of(self, path: str) -> bytes:
        file = os.path.join(self.folder.path, path)
        # Such as the broken link with which an editor marks a file as open.
        if not os.path.isfile(file):
            return b""
        if os.path.islink(file):
            file = self.links[path] = os.path.realpath(file)
            self.folder.permit(file, "the target of this link")
        return read_file(file, "it", limits.INPUT_BYTES)

    def warnings(self) -> list[Result]:
        """A warning for each .krmignore whose byte order mark spoils its first line."""
        return [
            warning(
                "krmignore-encoding",
                f"{posixpath.join(package, krmignore.FILE)} starts with a byte order mark, which kpt takes for part "
                "of its first line, and so does krmfn; save it as UTF-8 without one",
            )
            for package in package_folders(self._listed)
            if krmignore.KrmIgnore(self.folder.below(package)).has_byte_order_mark
        ]

    def as_read(self) -> list[Resource]:
        """Copies of the items as they were before any step."""
        copies = []
        for path, texts in self._as_read.items():
            for at, text in enumerate(texts.values()):
                copies.append(Resource(text))
                place(copies[-1], path, at)
        return copies

    def plainly_hold(self, items: Sequence[Resource]) -> bool:
        """Whether their texts show that the files hold just these resources. If not, they still may."""
        files = by_file(items)
        if files.keys() != self._as_read.keys():
            return False
        return all(self._are_as_read(files[path], as_read) for path, as_read in self._as_read.items())

    def changes(self, items: Sequence[Resource]) -> dict[str, bytes | None]:
        """What makes the folder hold these resources: the new bytes of files, and None for those to delete."""
        files = by_file(items)
        destinations = Destinations(self.folder)
        changes: dict[str, bytes | None] = dict.fromkeys(sorted(self._on_disk.keys() - files.keys()))
        for path in changes:
            self._require_as_read(path)
        for path, content in self._changed_files(files).items():
            if path not in self._on_disk and (obstacle := destinations.obstacle_to_new(path)):
                raise refusal(repr(files[path][0]), obstacle)
            self._require_as_read(path)
            changes[self._behind_link(path)] = content
        return changes

    def _changed_files(self, files: Mapping[str, Sequence[Resource]]) -> dict[str, bytes]:
        """The new bytes of the files whose resources are not those on disk."""
        has_kptfile = any(posixpath.basename(path) == KPTFILE for path in self._on_disk)
        changed = {}
        for path, items in files.items():
            on_disk, as_read = self._on_disk.get(path, b""), self._as_read.get(path, {})
            content = self._stand_ins.get(path, on_disk)
            if not self._are_as_read(items, as_read):
                from krmfn.krm.disk.rewrite import rewritten

                content = rewritten(path, content, items, as_read, has_kptfile, self._notes)
            if content != on_disk:
                changed[path] = content
        return changed

    def _are_as_read(self, items: Sequence[Resource], as_read: Mapping[Resource, str]) -> bool:
        """Whether each of a file's resources is untouched, or has been made anew with what is plainly the same data."""
        for item in as_read:
            document(item).settle()
        if len(items) != len(as_read) or any(document(old).source != text for old, text in as_read.items()):
            return False
        return all(
            new is old or (new not in as_read and keys_to_compare(old, new, self._notes) == [])
            for old, new in zip(as_read, items, strict=True)
        )

    def _require_as_read(self, path: str) -> None:
        if path in self._on_disk and self.folder.read(path, limits.INPUT_BYTES) != self._on_disk[path]:
            raise Failure(f"{path} was edited while krmfn ran, so nothing was changed; run it again")

    def _behind_link(self, path: str) -> str:
        """The file to write for a path. kpt, too, edits the target of a link."""
        if path not in self.links:
            return path
        top = os.path.realpath(self.folder.path)
        if not is_inside(self.links[path], top):
            raise Failure(
                f"a step changes {path}, which is a link to a file outside the package; replace the link with a copy",
                code="bad-output",
            )
        return os.path.relpath(self.links[path], top)


def _may_be_merging(folder: str) -> bool:
    """Whether to ask git about conflicts that leave no markers. This spares most runs starting it."""
    top = work_tree(folder)
    if top is None:
        return False
    state = os.path.join(top, ".git")
    if os.path.isfile(state):
        # A further work tree, or a submodule.
        named = os.fsdecode(read_file(state, ".git")).removeprefix("gitdir:").strip()
        state = os.path.join(top, named)
    return any(os.path.lexists(os.path.join(state, sign)) for sign in _SIGNS_OF_A_MERGE)
