"""Artifacts that are put together from others: by an ArtifactGenerator, or by a GitRepository's `include`."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence

from krmfn.base.results import Failure
from krmfn.base.scratch import fill_folder
from krmfn.base.tree import merged
from krmfn.dialects.common.checkouts import LeftOut
from krmfn.krm.disk.read import Folder
from krmfn.krm.yaml.dump import dump
from krmfn.krm.yaml.load import load
from krmfn.repository.flux.paths import source_path
from krmfn.repository.flux.sources.artifact import Artifact
from krmfn.repository.flux.sources.patterns import PathPattern
from krmfn.repository.flux.spec import ArtifactGenerator, Copy, GeneratedArtifact, Include

_WILDCARD = r"[*?\[]"
_CAPTURE = r"\{(\w+)\}"


def with_includes(own: Artifact, includes: Sequence[tuple[Include, Artifact]], scratch: str) -> Folder:
    """Make a folder with a GitRepository's own files and those that it includes."""
    files = {path: own.top.read(path) for path in own.files(".")}
    for include, other in includes:
        start, to = source_path(include.from_path), include.to_path or include.repository.name
        if other.has_file(start):
            files[source_path(to)] = other.top.read(start)
        elif other.has_folder(start):
            files |= {source_path(to, _below(path, start)): other.top.read(path) for path in other.files(start)}
        else:
            raise Failure(f"spec.include: {include.repository.name} has no {start}; correct `fromPath`")
    return _written(files, scratch)


def may_be_named(template: str, name: str) -> bool:
    """Whether an artifact whose name may hold `{word}`s can come to have this one."""
    return name.startswith(template.partition("{")[0]) if "{" in template else name == template


def generated_artifacts(generator: ArtifactGenerator, scanned: Artifact | None) -> list[GeneratedArtifact]:
    """A generator's artifacts. With a `pathPattern`, they are made for each folder of `scanned` that matches."""
    if scanned is None:
        return list(generator.artifacts)
    pattern = generator.path_pattern.partition("/")[2]
    return [
        artifact.replace(
            name=_filled(artifact.name, captures).lower(),
            copy=tuple(
                copy.replace(origin=_filled(copy.origin, captures), to=_filled(copy.to, captures))
                for copy in artifact.copy
            ),
        )
        for captures in _captures(scanned, ".", source_path(pattern).split("/"))
        for artifact in generator.artifacts
    ]


def _captures(artifact: Artifact, folder: str, names: Sequence[str]) -> Iterator[dict[str, str]]:
    """For each folder below `folder` that matches these names, what their `{word}`s stand for."""
    if not names:
        yield {}
        return
    pieces = re.split(_CAPTURE, names[0])
    pattern = "(.+)".join(map(re.escape, pieces[::2]))
    for path, entry in artifact.entries(folder):
        if entry.is_dir(follow_symlinks=False) and (match := re.fullmatch(pattern, entry.name)):
            own = dict(zip(pieces[1::2], match.groups(), strict=True))
            yield from (own | further for further in _captures(artifact, path, names[1:]))


def _filled(text: str, captures: Mapping[str, str]) -> str:
    return re.sub(_CAPTURE, lambda match: captures.get(match[1], match[0]), text)


def alias_of(copy: Copy) -> str:
    return copy.origin[1:].partition("/")[0]


def with_copies(copies: Sequence[tuple[Copy, Artifact]], scratch: str) -> Folder:
    """Make a folder with what these copies bring. A later file takes the place of an earlier one."""
    files: dict[str, bytes] = {}
    for copy, source in copies:
        if copy.strategy == "Extract":
            raise LeftOut(f"the copy from {copy.origin} unpacks an archive, which krmfn does not")
        destinations = _destinations(copy, source, files)
        if not destinations and not copy.optional:
            raise Failure(f"the copy from {copy.origin} matches no file; correct it")
        for path in _not_excluded(destinations, copy):
            content, destination = source.top.read(path), destinations[path]
            if copy.strategy == "Merge" and destination in files:
                content = _merged_yaml(files[destination], content, path)
            files[destination] = content
    return _written(files, scratch)


def _pattern_of(copy: Copy) -> tuple[str, str]:
    """The path that a copy reads, and that part of it which has no wildcard."""
    pattern = source_path(copy.origin.partition("/")[2])
    fixed, *wild = re.split(_WILDCARD, pattern)
    return pattern, source_path(posixpath.dirname(fixed) if wild else fixed)


def _destinations(copy: Copy, source: Artifact, earlier: Mapping[str, bytes]) -> dict[str, str]:
    """Tell where each file goes, much as `cp -r` would."""
    (pattern, fixed), to = _pattern_of(copy), source_path(copy.to.removeprefix("@artifact/"))
    if pattern == fixed and source.has_file(fixed):
        is_folder = copy.to.endswith("/") or any(path.startswith(f"{to}/") for path in earlier)
        return {fixed: source_path(to, posixpath.basename(fixed)) if is_folder else to}
    if not source.has_folder(fixed):
        return {}
    if pattern == fixed:
        return {path: source_path(to, _below(path, posixpath.dirname(fixed) or ".")) for path in source.files(fixed)}
    # Only `FOLDER/**` drops the folders above what it matches.
    dropped, matcher = fixed if pattern == f"{fixed}/**" else ".", PathPattern(pattern)
    matched = (path for path in source.files(fixed) if matcher.covers(path.split("/")))
    return {path: source_path(to, _below(path, dropped)) for path in matched}


def _not_excluded(paths: Iterable[str], copy: Copy) -> Iterator[str]:
    """Apply a copy's `exclude`, which starts at the source's top or at the copied folder."""
    folder = _pattern_of(copy)[1]
    patterns = [PathPattern(pattern if "/" in pattern else f"**/{pattern}") for pattern in copy.exclude]
    for path in paths:
        forms = (path.split("/"), _below(path, folder).split("/"))
        if not any(pattern.covers(names) for pattern in patterns for names in forms):
            yield path


def _below(path: str, folder: str) -> str:
    return path.removeprefix(f"{folder}/")


def _merged_yaml(earlier: bytes, later: bytes, path: str) -> bytes:
    try:
        below, above = (load(content, as_typed=True) or {} for content in (earlier, later))
    except Failure as failure:
        raise failure.within(f"merging {path}") from None
    if not isinstance(below, dict) or not isinstance(above, dict):
        raise Failure(f"{path} cannot be merged, since only two maps can; drop `strategy: Merge`")
    return dump(merged(below, above)).encode()


def _written(files: Mapping[str, bytes], scratch: str) -> Folder:
    top = tempfile.mkdtemp(dir=scratch)
    try:
        fill_folder(files, top)
    except OSError as error:
        path = os.path.relpath(error.filename or top, top)
        raise Failure(f"cannot copy a file to {path}: {error.strerror}; give it another place") from None
    return Folder(path=top, allowed=(top,), is_elsewhere=True)
