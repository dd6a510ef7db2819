"""`krmfn [STEP] [KEY=VALUE ...]`: read a stream, run one step, and write all of the output or the input again."""

import os
import zlib
from collections.abc import Sequence

from krmfn.base.results import Failure, Result
from krmfn.cli import console
from krmfn.cli.arguments import STEP_OPTIONS, Arguments, UsageError, parse, settings_of
from krmfn.cli.step_arguments import LOCK_STEPS, read_config, step_words
from krmfn.krm.config import config_map, config_of
from krmfn.krm.context import Context
from krmfn.krm.disk.find_package import package_folder
from krmfn.krm.disk.read import Folder
from krmfn.krm.io.kpt_packages import is_kustomize, is_run_by_kpt, is_selected
from krmfn.krm.io.read import Stream, read_stream
from krmfn.krm.io.write import write_list, write_manifests
from krmfn.krm.resource import Resource
from krmfn.krm.resource_list import ResourceList
from krmfn.krm.steps import Table
from krmfn.steps import dispatch


def main(argv: Sequence[str], table: Table, only: str = "") -> int:
    """With `only`, the program is that one step, as a user's own script is."""
    if list(argv) == ["--version"]:
        from importlib.metadata import version

        print("krmfn", version("krmfn"))
        return 0
    arguments = parse(argv, STEP_OPTIONS)
    name, pairs, folders = step_words(arguments, table, only)
    if arguments.has("--help"):
        from krmfn.cli.help import help_text

        print(help_text(name, table), end="")
        return 0
    if arguments.value("--output", "list") not in ("list", "manifests"):
        raise UsageError("-o takes list or manifests")
    return _Run(table, name, pairs, arguments).run(folders)


class _Run:
    def __init__(self, table: Table, name: str, pairs: dict[str, str], arguments: Arguments) -> None:
        self.table, self.name, self.pairs, self.arguments = table, name, pairs, arguments
        self.settings = settings_of(arguments)
        self.kpt_shows_results = False

    def run(self, folders: Sequence[str]) -> int:
        raw = b"" if folders else console.read_input()
        if folders or (self.name in LOCK_STEPS and not raw.strip() and not self.arguments.has("--output")):
            return self.run_on_folders(folders)
        output = console.Stdout()
        resources = ResourceList()
        # Only a failure needs the input again, and until then it would double the memory that the items take.
        packed = zlib.compress(raw, level=1)
        try:
            stream = self.read(raw)
            del raw
            resources.items, resources.config = stream.items, self.config(stream)
            folder = package_folder(stream, self.settings)
            # What a step removes, such as earlier output, is then freed.
            stream = stream.replace(items=[])
            pieces = self.transform(stream, folder, resources)
        except Exception as error:
            results = [*console.as_failure(error, self.settings.verbose).results, *resources.results]
            console.report(results)
            output.write(self.unchanged(zlib.decompress(packed), results))
            return 1
        if not self.kpt_shows_results:
            console.report(resources.results)
        output.write(pieces)
        return 0

    def run_on_folders(self, folders: Sequence[str]) -> int:
        from krmfn.cli.folder.in_place import FolderStep, run_in_place
        from krmfn.cli.folder.packages import find_packages

        config = read_config(self.arguments.value("--config")) if self.arguments.has("--config") else None
        pairs = config_map(self.pairs) if self.pairs else None
        # A config on the command line is for the very folder that is named.
        brings_config = config is not None or (self.name == "render" and pairs is not None)
        packages = find_packages(folders, self.settings, looks_below=not brings_config)
        return run_in_place(FolderStep(table=self.table, name=self.name, config=config, pairs=pairs), packages)

    def read(self, raw: bytes) -> Stream:
        try:
            stream = read_stream(raw)
        except Failure as failure:
            raise failure.within("stdin") from None
        self.settings.log(f"read {len(stream.items)} resources")
        return stream

    def transform(self, stream: Stream, folder: Folder, resources: ResourceList) -> list[bytes]:
        # kpt sends an empty list to a step whose selectors match nothing.
        is_named = stream.is_list and self.name and self.table[self.name].role != "package"
        if not resources.items and resources.config is None and not is_named:
            raise Failure(
                "there is no input and no config; pipe resources in, or give --config FILE (see krmfn --help)"
            )
        as_list = self.arguments.value("--output", "list" if stream.is_list else "manifests") == "list"
        self.kpt_shows_results = as_list and is_run_by_kpt(resources)
        context = Context(
            settings=self.settings,
            folder=folder,
            stateful=as_list and not is_kustomize(resources),
            in_place=self.kpt_shows_results,
            has_selectors=is_selected(resources),
            config_file=self.arguments.value("--config") and os.path.abspath(self.arguments.value("--config")),
        )
        config = config_of(resources.config)
        if self.name in LOCK_STEPS and self.pairs:
            config = config_of(config_map(self.pairs))
        dispatch.run(self.table, self.name, config, resources, context)
        if as_list:
            return write_list(resources.items, resources.results, stream)
        return write_manifests(resources.items, stream)

    def config(self, stream: Stream) -> Resource | None:
        if self.arguments.has("--config"):
            return read_config(self.arguments.value("--config"))
        # For the steps that tend locks, pairs only choose among the config's releases.
        if self.pairs and not (self.name in LOCK_STEPS and stream.config):
            return config_map(self.pairs)
        # Given no config, `kpt fn eval` makes up an empty one.
        config = stream.config
        return (
            None
            if config and config.name == "function-input" and config.kind == "ConfigMap" and not config.peek("data")
            else config
        )

    def unchanged(self, raw: bytes, results: list[Result]) -> list[bytes]:
        """The input again, with the results if it has a place for them."""
        try:
            stream = read_stream(raw)
            if stream.is_list or self.arguments.value("--output") == "list":
                return write_list(stream.items, results, stream)
        except Failure:
            pass
        return [raw]
