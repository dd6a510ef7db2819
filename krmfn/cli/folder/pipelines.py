"""Run the krmfn steps of a package's Kptfiles in memory, giving each what `kpt fn render` would give it."""

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from krmfn.base.results import Failure, Result, warning
from krmfn.cli.arguments import STEP_OPTIONS, Arguments, UsageError, absolute, ignored_codes, parse, settings_of
from krmfn.cli.folder.package_items import PackageItems
from krmfn.cli.step_arguments import read_config, step_words
from krmfn.krm.config import config_map, config_of
from krmfn.krm.context import Context, Settings
from krmfn.krm.io.kpt_packages import PackageTree
from krmfn.krm.io.kpt_stamps import quote_folded_strings
from krmfn.krm.io.kptfile import KptStep, Pipeline, read_pipeline, renders_top_down
from krmfn.krm.io.write import default_path
from krmfn.krm.resource import Resource, document, index, package_path, place
from krmfn.krm.resource_list import ResourceList, merge
from krmfn.krm.select.kpt import selected
from krmfn.krm.steps import Table
from krmfn.krm.warning_policy import warning_policy
from krmfn.steps import dispatch

# A package must not grant itself these.
_RIGHTS = ("--allow-python", "--allow-path", "--helm", "--cache-dir", "--package-dir", "--config")


class ForeignStep(Failure):
    """A pipeline has a step that only kpt can run."""

    _CODE = "foreign-step"

    def __init__(self, step: KptStep) -> None:
        self.step = step
        super().__init__(f"only kpt can run the step {step.image or step.exec}; use `kpt fn render`")


def run_pipelines(
    table: Table, resources: ResourceList, context: Context, trusted: bool = False, skips_foreign: bool = False
) -> None:
    """Run each Kptfile's steps or, with no Kptfile, the Renders. The items' paths start at the context's folder.

    Only if `trusted` may a step's own flags widen what krmfn may do. Another tool's step raises ForeignStep, unless
    it `skips_foreign`.
    """
    tree = PackageTree(resources)
    pipelines = _read_pipelines(tree)
    foreign = [step for pipeline in pipelines.values() for step in pipeline.steps if not step.is_krmfn]
    if foreign and not skips_foreign:
        raise ForeignStep(foreign[0])
    if not pipelines:
        dispatch.run(table, "render", config_of(None), resources, context)
        return
    top, as_read = context.folder.path, set(resources.items)
    order = _order_of(tree)
    resources.items.sort(key=lambda item: order(tree.package(item)))
    for item in resources.items:
        place(item, tree.file(item), index(item), _folder_of(top, tree.package(item)))
    items = PackageItems(resources.items)

    def run(package: str) -> None:
        own = ResourceList(items.take(_folder_of(top, package)))
        try:
            _PipelineRun(table, own, context, trusted, as_read, package).run(pipelines[package])
        finally:
            items.add(own.items)
            resources.results += [result.in_package(package) for result in own.results]

    with warning_policy(resources, context.settings):
        _run_each(pipelines, run)
    resources.items[:] = items.all()
    for item in resources.items:
        place(
            item, posixpath.normpath(posixpath.join(os.path.relpath(package_path(item), top), item.path)), index(item)
        )


def _run_each(packages: Iterable[str], run: Callable[[str], None]) -> None:
    """Run the packages' pipelines in their order. One that fails stops only those that share items with it."""
    failures: dict[str, Failure] = {}
    above_failures: set[str] = set()
    for package in packages:
        above = _folders_above(package)
        if package in above_failures or not failures.keys().isdisjoint(above):
            continue
        try:
            run(package)
        except Failure as failure:
            failures[package] = failure.in_package(package)
            above_failures.update(above)
    if failures:
        raise Failure(*(result for failure in failures.values() for result in failure.results))


def _folders_above(package: str) -> list[str]:
    names = package.split("/") if package else []
    return ["/".join(names[:end]) for end in range(len(names))]


def _read_pipelines(tree: PackageTree) -> dict[str, Pipeline]:
    """By package, in the order in which they run."""
    pipelines = {}
    for package in sorted(tree.kptfiles, key=_order_of(tree)):
        try:
            pipelines[package] = read_pipeline(tree.kptfiles[package], strict=True)
        except Failure as failure:
            raise failure.within(tree.kptfiles[package].path) from None
    return pipelines


def _order_of(tree: PackageTree) -> Callable[[str], list[tuple[int, str]]]:
    """A sort key that puts packages in the order in which kpt runs them."""
    is_top_down = "" in tree.kptfiles and renders_top_down(tree.kptfiles[""])
    return partial(_level_by_level, tree) if is_top_down else _subpackages_first


def _level_by_level(tree: PackageTree, package: str) -> list[tuple[int, str]]:
    """A sort key by which a package follows all that have fewer packages above them."""
    level = sum(folder in tree.kptfiles for folder in _folders_above(package))
    return [(level, name) for name in package.split("/")]


def _subpackages_first(package: str) -> list[tuple[int, str]]:
    """A sort key by which a package follows all of those below it."""
    return [*((0, name) for name in package.split("/") if name), (1, "")]


def _folder_of(top: str, package: str) -> str:
    return posixpath.join(top, package) if package else top


class _PipelineRun:
    """One package's pipeline, at work on the items of that package and of those below it."""

    def __init__(
        self, table: Table, resources: ResourceList, top: Context, trusted: bool, as_read: set[Resource], package: str
    ) -> None:
        self.table, self.resources, self.trusted = table, resources, trusted
        self.folder = _folder_of(top.folder.path, package)
        self.context = top.replace(folder=top.folder.replace(path=self.folder))
        # The resources that came from the disk, rather than from a step.
        self.as_read = as_read

    def run(self, pipeline: Pipeline) -> None:
        on_disk = {step.config_file: self._config_item(step) for step in pipeline.steps if step.config_path}
        for step in (step for step in pipeline.mutators if step.is_krmfn):
            given = self._items_for(step)
            output = self._run_step(step, given, on_disk)
            # What is on disk already keeps its style.
            for item in set(given).intersection(output.items) - self.as_read:
                quote_folded_strings(item)
            merge(self.resources, given, output)
        for step in (step for step in pipeline.validators if step.is_krmfn):
            # kpt throws a validator's changes away.
            self._run_step(step, list(map(_copied, self._items_for(step))), on_disk)

    def _items_for(self, step: KptStep) -> list[Resource]:
        """The items that a step is given, with the edits of the steps before it written into their text."""
        within = [item for item in self.resources.items if f"{package_path(item)}/".startswith(f"{self.folder}/")]
        for item in within:
            document(item).settle()
        return selected(within, step.selectors, step.exclude)

    def _run_step(self, step: KptStep, items: list[Resource], on_disk: Mapping[str, Resource]) -> ResourceList:
        """Run a step on a list of its own, as if in a process of its own, and return that list."""
        try:
            arguments = parse(step.command[1:], STEP_OPTIONS)
            name, pairs, _ = step_words(arguments, self.table)
        except UsageError as error:
            raise Failure(f"the Kptfile's step `{step.exec}`: {error}") from None
        settings, warnings = _settings(arguments, self.context.settings, self.trusted)
        self.resources.results += warnings
        config_file = arguments.value("--config") if self.trusted else ""
        context = self.context.replace(
            settings=settings,
            folder=self.context.folder.replace(allowed=(self.context.folder.allowed[0], *settings.allow_paths)),
            has_selectors=bool(step.selectors or step.exclude),
            config_file=config_file and os.path.abspath(config_file),
        )
        own = ResourceList(items)
        if config_file:
            own.config = read_config(config_file)
        elif pairs:
            own.config = config_map(pairs)
        else:
            own.config = self._config(step, on_disk)
        try:
            dispatch.run(self.table, name, config_of(own.config), own, context)
        finally:
            self.resources.results += own.results
        for item in own.items:
            place(item, item.path or default_path(item), index(item), package_path(item) or self.folder)
        return own

    def _config(self, step: KptStep, on_disk: Mapping[str, Resource]) -> Resource | None:
        if not step.config_path:
            return config_map(dict(step.config_map)) if step.config_map else None
        # kpt shows earlier steps' edits of `fn.yaml`, but reads `./fn.yaml` from the disk.
        return self._config_item(step) if step.config_path == step.config_file else on_disk[step.config_file]

    def _config_item(self, step: KptStep) -> Resource:
        """A copy of the resource that a step's `configPath` names, as it is now."""
        for item in self.resources.items:
            if item.path == step.config_file and package_path(item) == self.folder:
                return _copied(item)
        raise Failure(f"the Kptfile's configPath {step.config_path} is not a resource of the package; correct it")


def _copied(resource: Resource) -> Resource:
    copy = Resource(resource.text)
    place(copy, resource.path, index(resource), package_path(resource))
    return copy


def _settings(arguments: Arguments, users: Settings, trusted: bool) -> tuple[Settings, list[Result]]:
    """The user's settings with a step's own flags, and a warning for each flag that is ignored."""
    settings = users.replace(
        offline=users.offline or arguments.has("--offline"),
        locked=users.locked or arguments.has("--locked"),
        cache_dir=None if arguments.has("--no-cache") else users.cache_dir,
        strict=users.strict or arguments.has("--strict"),
        ignored_warnings=ignored_codes(arguments) | users.ignored_warnings,
    )
    if not trusted:
        return settings, _ignored_flags(arguments, users)
    own = settings_of(arguments)
    return settings.replace(
        allow_python=users.allow_python or own.allow_python,
        allow_paths=users.allow_paths + own.allow_paths,
        helm=own.helm if arguments.has("--helm") else users.helm,
    ), []


def _ignored_flags(arguments: Arguments, users: Settings) -> list[Result]:
    """A warning for each of a step's flags that would give it more than the user has."""
    paths = {flag: set(map(absolute, arguments.values(flag))) for flag in _RIGHTS}
    is_granted = {
        "--allow-python": users.allow_python,
        "--allow-path": paths["--allow-path"] <= set(users.allow_paths),
        "--helm": paths["--helm"] == {users.helm and absolute(users.helm)},
        "--cache-dir": paths["--cache-dir"] == {users.cache_dir},
        "--package-dir": paths["--package-dir"] == {users.package_dir},
    }
    warnings = []
    for flag in filter(arguments.has, _RIGHTS):
        cure = "name that file in `configPath` instead" if flag == "--config" else "give it to this command yourself"
        if not is_granted.get(flag):
            warnings.append(warning("ignored-flag", f"the Kptfile's {flag} is ignored here; {cure}"))
    return warnings
