"""The stage that runs `helm template`, and offers its output to the cache."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from krmfn.base.results import Failure
from krmfn.helm.call import HelmCall
from krmfn.helm.gotemplate.functions import WATCHED
from krmfn.helm.output import Manifest
from krmfn.helm.template import RunOptions, Templater
from krmfn.krm.kube.removed_apis import minor_of
from krmfn.krm.kube.secrets import filled_keys
from krmfn.package.package import CrdSet
from krmfn.release.model import Release
from krmfn.release.values import Values
from krmfn.render.cache.output import OutputCache
from krmfn.render.rendered import Templated, Withheld

if TYPE_CHECKING:
    from krmfn.render.withheld.suspects import Suspect

# By the rest of a render, and by the usual mutators.
_NEEDED_AFTER_HELM = (
    "difflib",
    "hashlib",
    "krmfn.krm.references.follow",
    "krmfn.krm.references.relabel",
    "krmfn.krm.references.staying",
    "krmfn.render.write",
)
# The one watched function that varies in nothing but its order. Many charts mention it, and few reach it.
_ONLY_ORDER = frozenset({"values"})


def helm_call(release: Release, values: Values, known_crds: Sequence[CrdSet]) -> HelmCall:
    """What helm is told about a release. It counts on the APIs of the known CRDs."""
    options = release.template
    api_versions = {*options.api_versions, *(name for crds in known_crds for name in crds.api_versions)}
    if options.capabilities == "cluster":
        api_versions = _apis_of_cluster(options.kube_version, api_versions)
    return HelmCall(
        name=release.name,
        namespace=release.namespace,
        kube_version=options.kube_version,
        values=values.as_file(),
        api_versions=tuple(sorted(api_versions)),
        hides_helms_apis=options.capabilities == "cluster",
        crds=options.crds,
        flags=(*options.flags, *values.flags),
    )


def _apis_of_cluster(kube_version: str, further: set[str]) -> set[str]:
    from krmfn.krm.kube.served_apis import OLDEST_MINOR, served_apis

    if minor_of(kube_version) < OLDEST_MINOR:
        raise Failure(
            f"`capabilities: cluster` knows the APIs of Kubernetes 1.{OLDEST_MINOR} and later, not of {kube_version}; "
            "correct `kubeVersion`, or set `capabilities: helm`",
            code="unknown-cluster",
        )
    return served_apis(minor_of(kube_version), further)


def template(templater: Templater, cache: OutputCache, may_cache_secrets: bool, was_fixed: bool) -> Templated:
    """What `helm template` gives, with warnings about the values. It `was_fixed` if it generated nothing last time."""
    with templater.start(RunOptions(tripwires=_tripwires(was_fixed, cache))) as wait:
        # All of this is loaded and done while helm runs.
        for module in _NEEDED_AFTER_HELM:
            import_module(module)
        from krmfn.render.generated.guess import Guess
        from krmfn.render.lint.values import ValueLint

        scan = templater.copy.scan
        functions = scan.functions
        lint = ValueLint(scan.files, templater.values, templater.call.values)
        suspects = _suspects(templater)
        printed = wait()
    guess = Guess(printed.manifests, scan, templater.call)
    output = Templated(
        manifests=printed.manifests,
        repeats=printed.repeats,
        withheld=_withheld(suspects, templater, printed.manifests),
        warnings=(*printed.warnings, *lint.warnings(printed.manifests)),
        functions=functions,
        is_fixed=printed.is_fixed,
        generated_ids=frozenset() if printed.is_fixed else guess.generated_ids(),
    )
    if not cache.is_on or not templater.values.may_be_cached or templater.copy.schemas.references:
        return output
    if not output.is_fixed and (output.generated_ids or guess.may_agree_by_chance()):
        if functions == _ONLY_ORDER:
            # Else each run would reach the tripwire again.
            cache.record_varying(guess.may_hold_secrets(templater.values))
        return output
    if may_cache_secrets or not any(filled_keys(manifest.resource) for manifest in output.manifests):
        cache.record(output, guess.may_hold_secrets(templater.values))
    return output


def _tripwires(was_fixed: bool, cache: OutputCache) -> frozenset[str]:
    """The functions to replace by tripwires: those that this run is unlikely to call.

    A tripwire that is reached costs a run of helm, and one that is not spares several.
    """
    if was_fixed:
        return WATCHED
    return _ONLY_ORDER if cache.is_new else frozenset()


def _suspects(templater: Templater) -> "list[Suspect]":
    """The resources that the user's values may ask for in vain."""
    scan = templater.copy.scan
    if not templater.values.data or not any(b"APIVersions" in content for content in scan.files.values()):
        return []
    from krmfn.render.withheld.suspects import Suspects

    return Suspects(scan.files, templater.values.data).find()


def _withheld(suspects: "list[Suspect]", templater: Templater, manifests: Sequence[Manifest]) -> tuple[Withheld, ...]:
    if not suspects:
        return ()
    from krmfn.render.withheld.trials import Trials

    return Trials(templater, manifests).withheld(suspects)
