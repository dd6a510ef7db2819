"""Which file each generated resource goes into, and what marks it as generated."""

import os
import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence

from krmfn.helm.manifests import Manifest
from krmfn.helm.release import Release
from krmfn.helm.stored import safe_name
from krmfn.helm.workspace import Workspace
from krmfn.krm import annotations as books
from krmfn.krm.packages import is_selected
from krmfn.krm.resource import Resource, document, index, set_comments
from krmfn.krm.results import Failure, listed
from krmfn.krm.yaml.dump import inline


def files_for(release: Release, manifests: Sequence[Manifest]) -> list[str]:
    output = release.output or f"{release.name}/"
    if not isinstance(output, str):
        return [posixpath.normpath(output(manifest.resource)) for manifest in manifests]
    if output.endswith((".yaml", ".yml")):
        return [posixpath.normpath(output)] * len(manifests)
    wanted = [_file_stem(manifest.resource, release.namespace) for manifest in manifests]
    stems = [safe_name(stem) for stem in wanted]
    uses = Counter(stems)
    # Where a name lost something on the way, such as its case or a colon, the id keeps the files apart.
    return [
        posixpath.normpath(f"{output}/{stem}{'' if stem == exact and uses[stem] == 1 else '-' + manifest.id[:8]}.yaml")
        for manifest, exact, stem in zip(manifests, wanted, stems, strict=True)
    ]


def _file_stem(resource: Resource, namespace: str) -> str:
    elsewhere = f"{resource.namespace}_" if resource.namespace not in ("", namespace) else ""
    return f"{resource.kind.lower()}_{elsewhere}{resource.name}"


def carry_merge_marks(earlier: Resource, resource: Resource) -> None:
    """`kpt pkg get` leaves these, and `kpt pkg update` matches resources by them."""
    identifier = earlier.annotations.get(books.UPSTREAM_IDENTIFIER)
    written = document(resource)
    if identifier and books.UPSTREAM_IDENTIFIER not in resource.annotations:
        resource.ensure("metadata", "annotations")[books.UPSTREAM_IDENTIFIER] = identifier
        # kpt puts it in single quotes.
        ours, kpts = (f"{books.UPSTREAM_IDENTIFIER}: {inline(identifier, style)}\n" for style in ("", "'"))
        written.rewrite(written.text.replace(ours, kpts, 1))
    if "# kpt-merge:" in earlier.text:
        line = earlier.text.partition("# kpt-merge:")[2].partition("\n")[0]
        if "\nmetadata:\n" in (text := written.text):
            written.rewrite(text.replace("\nmetadata:\n", f"\nmetadata: # kpt-merge:{line}\n", 1))
        else:
            set_comments(resource, {("metadata",): f"kpt-merge:{line}"})


def replace(workspace: Workspace, generated: Sequence[Resource], replaced: Sequence[Resource]) -> None:
    """Put new output into the list, where the old stood."""
    items, gone = workspace.resources.items, set(replaced)
    at = next((at for at, item in enumerate(items) if item in gone), len(items))
    items[at:] = [*generated, *(item for item in items[at:] if item not in gone)]
    if workspace.context.stateful:
        number(workspace, generated, replaced)


def number(workspace: Workspace, generated: Sequence[Resource], replaced: Sequence[Resource]) -> None:
    """Give each resource its index. In a file that it shares, new output stands where the old stood."""
    packages = workspace.packages
    files: dict[str, list[Resource]] = {}
    for resource in generated:
        files.setdefault(packages.path(resource), []).append(resource)
    starts: dict[str, int] = {}
    for resource in replaced:
        path = packages.path(resource)
        starts[path] = min(starts.get(path, index(resource)), index(resource))
    new = set(generated)
    others: dict[str, list[Resource]] = {}
    for item in workspace.resources.items:
        if item not in new and (path := packages.path(item)) in files:
            others.setdefault(path, []).append(item)
    for path, ours in files.items():
        theirs = sorted(others.get(path, ()), key=index)
        at = sum(index(item) < starts[path] for item in theirs) if path in starts else len(theirs)
        for position, item in enumerate([*theirs[:at], *ours, *theirs[at:]]):
            if position != index(item):
                packages.place(item, packages.package(item), packages.file(item), position)


def check_files(workspace: Workspace, package: str, files: Mapping[str, str], known: set[str]) -> None:
    """kpt overwrites a file that it ignores, and never reads it back. `files` gives what goes into each."""
    folder = workspace.folder(package)
    if package not in workspace.packages.kptfiles or folder.doubt or is_selected(workspace.resources):
        return
    new = [file for file in files if posixpath.join(package, file) not in known]
    below = [other for other in workspace.packages.kptfiles if other != package and other.startswith(package)]
    for file in new:
        if inner := next((one for one in below if posixpath.join(package, file).startswith(f"{one}/")), ""):
            raise Failure(f"{files[file]} would be written into the subpackage {inner}; choose another `output`")
    if not new or not os.path.isfile(os.path.join(folder.path, ".krmignore")):
        return
    from krmfn.krm.package_files import ignore_rules

    ignored = list(filter(ignore_rules(folder.path).match_file, new))
    for file in ignored:
        path = os.path.join(folder.path, file)
        if os.path.isfile(path) and b"Generated by" not in folder.read(file)[:400]:
            raise Failure(f"{files[file]} would overwrite {file}, which .krmignore hides; choose another `output`")
    if ignored:
        workspace.resources.warn(
            f".krmignore hides {listed(ignored, 3)}, so kpt will never read back or prune what is written there; "
            "choose another `output`, or narrow .krmignore"
        )
