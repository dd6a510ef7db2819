"""Do what kustomize-controller does for one Kustomization."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress

from krmfn.base.record import Record
from krmfn.base.results import Failure, Result
from krmfn.base.single_flight import SingleFlight
from krmfn.dialects.common.checkouts import LeftOut
from krmfn.krm.config import decode_leniently
from krmfn.krm.resource import Resource, as_typed, is_encrypted
from krmfn.krm.yaml.dump import dump
from krmfn.repository.flux import generate
from krmfn.repository.flux.objects import Object, objects_among
from krmfn.repository.flux.operator.instance import with_synced
from krmfn.repository.flux.outcome import Outcome, stopped, why_stopped
from krmfn.repository.flux.paths import source_path
from krmfn.repository.flux.sources.artifact import Artifact
from krmfn.repository.flux.sources.find import Sources
from krmfn.repository.flux.spec import Kustomization
from krmfn.repository.flux.values.reader import ValueReader
from krmfn.repository.flux.values.stand_ins import StandIns, secrets_to_hide
from krmfn.repository.flux.values.substitute import Substituted, substitute, substitute_given
from krmfn.repository.flux.values.variables import Variables, variables_of
from krmfn.repository.kustomize.build import Build, BuildFailure
from krmfn.repository.model import Output, Repository
from krmfn.repository.toolbox import Toolbox


class BuildInputs(Record):
    """All that a declaration's resources depend on. While these stay equal, it need not be applied again."""

    text: str
    # None if `results` say why it gives nothing.
    artifact: Artifact | None = None
    # None without `postBuild`.
    variables: Variables | None = None
    results: tuple[Result, ...] = ()
    # Whether it refers to something that has not been found, and that another Kustomization may yet bring.
    may_wait: bool = False


class Kustomizations:
    """Builds Kustomizations and substitutes their variables. Several threads may call `apply` at once."""

    def __init__(self, repository: Repository, toolbox: Toolbox, sources: Sources, reader: ValueReader) -> None:
        self._repository, self._toolbox, self._sources, self._reader = repository, toolbox, sources, reader
        self._once = SingleFlight()

    def inputs(self, declaration: Object) -> BuildInputs:
        """Gather a Kustomization's inputs from the objects that are known so far."""
        key, text = declaration.key, declaration.resource.text
        try:
            spec, warnings = self._spec(declaration)
            artifact = self._sources.with_path(declaration.reference("sourceRef"), source_path(spec.path))
            given = self._repository.variables
            variables = variables_of(spec.post_build, key, self._reader, given) if spec.post_build else None
        except (Failure, LeftOut) as stop:
            return BuildInputs(text=text, results=why_stopped(stop), may_wait=True)
        may_wait = bool(variables and variables.absent)
        return BuildInputs(text=text, artifact=artifact, variables=variables, results=warnings, may_wait=may_wait)

    def apply(self, declaration: Object, inputs: BuildInputs) -> Outcome:
        """Make a Kustomization's resources. A failure is among the outcome's results."""
        source = declaration.reference("sourceRef")
        if inputs.artifact is None:
            return stopped(inputs.results).replace(source=source)
        key, spec = declaration.key, self._spec(declaration)[0]
        try:
            generated = generate.of_kustomization(inputs.artifact, spec)
            stand_ins = self._stand_ins(declaration.secrets, inputs.artifact, spec, generated)
            built = self._build(inputs.artifact, generated, stand_ins)
            done = Substituted(resources=built.resources)
            if inputs.variables:
                done = substitute(built.resources, inputs.variables)
            done = done.replace(secrets=done.secrets | declaration.secrets)
            outcome = self._outcome(done, declaration.target_cluster, inputs.variables)
        except Failure as failure:
            secrets = declaration.secrets.union(inputs.variables.secrets if inputs.variables else ())
            return stopped((*inputs.results, *failure.results)).replace(secrets=secrets, source=source)
        owner = {"kustomize.toolkit.fluxcd.io/name": key.name}
        owner["kustomize.toolkit.fluxcd.io/namespace"] = key.namespace or "default"
        return outcome.replace(
            labels={**owner, **spec.common_metadata.labels},
            annotations=spec.common_metadata.annotations,
            results=(*inputs.results, *built.warnings, *outcome.results),
            source=source,
        )

    def first(self, path: str) -> Outcome:
        """Build the folder or file to start from, as if a Kustomization with no further fields named it."""
        artifact = Artifact(self._repository.top)
        if os.path.isfile(os.path.join(artifact.top.path, path)):
            folder, name = posixpath.split(path)
            generated = generate.Generated(path=folder or ".", data={"resources": [f"./{name}"]})
        else:
            generated = generate.of_folder(artifact, path)
        built = self._build(artifact, generated, StandIns(()))
        outcome = self._outcome(substitute_given(built.resources, self._repository.variables), "", None)
        return outcome.replace(results=(*built.warnings, *outcome.results))

    def _spec(self, declaration: Object) -> tuple[Kustomization, tuple[Result, ...]]:
        """Decode its fields. An unknown one gets only a warning, since Flux gains some with most versions."""

        def read() -> tuple[Kustomization, tuple[Result, ...]]:
            data = as_typed(self._reader.decrypted(declaration)[0]).get("spec")
            spec, results = decode_leniently(Kustomization, data, "spec", lax=("spec.",))
            if any(result.severity == "error" for result in results):
                raise Failure(*results)
            return spec, tuple(results)

        return self._once(declaration.resource.text, read)

    def _stand_ins(
        self, secrets: frozenset[str], artifact: Artifact, spec: Kustomization, generated: generate.Generated
    ) -> StandIns:
        """Choose the secrets to hide. A word that the folder has too must stay, since a patch may match on it."""
        hidden = secrets_to_hide(secrets, generated.data)
        if not hidden:
            return StandIns(())
        bare = spec.replace(patches=(), patches_strategic_merge=(), patches_json6902=(), images=())
        unpatched = generate.of_kustomization(artifact, bare)
        texts = [dump(unpatched.data)]
        with suppress(Failure):
            texts += (resource.text for resource in self._build(artifact, unpatched, StandIns(())).resources)
        return StandIns([secret for secret in hidden if not any(secret in text for text in texts)])

    def _build(self, artifact: Artifact, generated: generate.Generated, stand_ins: StandIns) -> Output:
        data = stand_ins.hide(generated.data)
        build = Build(top=artifact.top, path=generated.path, kustomization=data, loads_any_file=True)
        try:
            built = self._toolbox.kustomize.build(build)
        except BuildFailure as failure:
            stray = generate.stray_file(artifact, generated)
            # Something else may have stopped the build before kustomize came to that file.
            if stray and stray in failure.named:
                cure = f"with no kustomization Flux takes each YAML file, so mend {stray} or list it in .sourceignore"
                results = (result.replace(message=f"{result.message}; {cure}") for result in failure.results)
                raise Failure(*results) from None
            raise
        resources = [stand_ins.restore(resource) for resource in built.resources]
        return Output(resources=resources, warnings=(*generated.warnings, *built.warnings))

    def _outcome(self, done: Substituted, cluster: str, variables: Variables | None) -> Outcome:
        objects = _objects(done.resources, cluster, done.secrets, variables)
        return Outcome(
            resources=done.resources,
            objects=with_synced(objects, self._repository, self._toolbox),
            results=done.warnings,
            secrets=done.secrets,
            unknowns=done.unknowns,
            given=done.given,
        )


def _objects(
    resources: Sequence[Resource], cluster: str, secrets: frozenset[str], variables: Variables | None
) -> Iterator[Object]:
    for item in objects_among(resources, cluster):
        item = item.replace(secrets=frozenset(text for text in secrets if text in item.resource.text))
        if variables and is_encrypted(item.resource):
            item = item.replace(after_decrypting=lambda plain: substitute([plain], variables).resources[0])
        yield item
