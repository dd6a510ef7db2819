"""Build a kustomization with the real kustomize."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from krmfn.base.record import Record
from krmfn.base.results import Failure, Result
from krmfn.base.single_flight import SingleFlight
from krmfn.krm.disk.read import Folder
from krmfn.krm.io.read import documents
from krmfn.krm.resource import Resource
from krmfn.krm.steps import Table
from krmfn.krm.yaml.load import decode
from krmfn.render.tools import Tools
from krmfn.repository.kustomize.build_metadata import restore_origins
from krmfn.repository.kustomize.chart_releases import ChartDefaults, found_releases
from krmfn.repository.kustomize.copy import BuildCopy, output_file
from krmfn.repository.kustomize.find import Finder
from krmfn.repository.kustomize.layout import Layout, lay_out
from krmfn.repository.kustomize.place import top_of
from krmfn.repository.kustomize.program import Program
from krmfn.repository.kustomize.visit import first_visit
from krmfn.repository.model import Built, Output, Pending

if TYPE_CHECKING:
    from krmfn.repository.kustomize.remote import Remotes

# From this version on, kustomize hands `namespace` to helm, and leaves the namespaces of helm's output alone.
_NAMESPACE_GOES_TO_HELM = (5, 8)


class BuildFailure(Failure):
    """kustomize has refused a build."""

    _CODE = "kustomize-failed"

    def __init__(self, message: str, named: frozenset[str]) -> None:
        super().__init__(message)
        # The titles of the files and folders that its error names.
        self.named = named


class Build(Record):
    """What to build."""

    # Where `path` starts, and what may be read.
    top: Folder
    # The kustomization's folder.
    path: str
    # Takes the place of the folder's own kustomization, if it has one.
    kustomization: Mapping[str, Any] | None = None
    # Whether a kustomization may name files outside its own folder, as with `--load-restrictor LoadRestrictionsNone`.
    loads_any_file: bool = False
    # Whether `helmCharts` are rendered, as with `--enable-helm`. Else they are an error.
    enables_helm: bool = False
    # What the names of its releases start with, such as `Application argocd/shop`.
    application: str = ""
    # For the `helmCharts` that name none themselves. Empty: helm's default.
    kube_version: str = ""
    api_versions: tuple[str, ...] = ()


class KustomizeBuilder:
    """Builds the kustomizations of one run, from any thread. Equal builds run kustomize once."""

    def __init__(self, tools: Tools, table: Table, scratch: str) -> None:
        self.tools, self.table, self.scratch = tools, table, scratch
        self._program = Program(tools.settings, scratch)
        self._once = SingleFlight()

    def build(self, build: Build) -> Built:
        """Build a kustomization, into resources of its own. A Failure has the repository's paths."""
        finder = Finder(loads_any_file=build.loads_any_file, remotes=self._remotes)
        folder = top_of(build.top).find(build.path).as_folder()
        layout = lay_out(first_visit(folder, build.kustomization), finder, self._configs)
        if layout.charts:
            return self._with_charts(layout, build)
        output = self._output(layout.copy)
        return Built(resources=output.resources, warnings=output.warnings)

    def _with_charts(self, layout: Layout, build: Build) -> Built:
        """Return a build that waits for its charts to be rendered."""
        charts = list(layout.charts.values())
        if not build.enables_helm:
            raise Failure(
                f"{charts[0].file} has a Helm chart, which kustomize renders only with --enable-helm, and this build "
                "is without it; turn it on, or declare the release to the tool that deploys it",
                code="helm-not-enabled",
            )
        leaves_namespaces = self._program.is_at_least(_NAMESPACE_GOES_TO_HELM)
        defaults = ChartDefaults(
            application=build.application,
            kube_version=build.kube_version,
            api_versions=build.api_versions,
            inherits_namespace=leaves_namespaces,
        )
        releases, warnings = found_releases(charts, defaults, self.table)
        copy = layout.copy

        def finish(outputs: Sequence[Sequence[Resource]]) -> Output:
            texts = (output_file(resources, is_marked=leaves_namespaces) for resources in outputs)
            return self._output(copy.replace(files={**copy.files, **dict(zip(layout.charts, texts, strict=True))}))

        inputs = list(copy.files.values())
        if copy.tells_origins:
            inputs += [repr(vars(original.origin)).encode() for original in copy.originals.values()]
        pending = Pending(releases=releases, finish=finish, inputs=tuple(inputs))
        return Built(pending=pending, warnings=warnings)

    def _output(self, copy: BuildCopy) -> Output:
        """Run kustomize on a complete copy."""
        finished = self._program.build(copy)
        warnings: tuple[Result, ...] = ()
        if finished.code or finished.stderr:
            from krmfn.repository.kustomize import stderr

            if finished.code:
                raise BuildFailure(stderr.error_message(finished.stderr, copy), stderr.named(finished.stderr, copy))
            warnings = stderr.warnings(finished.stderr, copy)
        resources = [Resource(decode(finished.stdout[start:end])) for start, end in documents(finished.stdout)]
        if copy.tells_origins:
            for resource in resources:
                restore_origins(resource, copy)
        return Output(resources=resources, warnings=warnings)

    def _configs(self, copy: BuildCopy) -> bytes:
        return "---\n".join(resource.text for resource in self._output(copy).resources).encode()

    def _remotes(self) -> "Remotes":
        from krmfn.repository.kustomize.remote import Remotes

        return self._once("remotes", lambda: Remotes(self.tools.settings, self.scratch))
