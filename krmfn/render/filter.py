"""The last stage of a release: which of helm's resources stay, and what is added to them."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from krmfn.base.record import Record
from krmfn.base.results import Failure, Result, listed, notice, suggest, warning
from krmfn.helm.output import Manifest
from krmfn.krm.kube.helm_hooks import INSTALL_HOOKS, TEST_HOOKS, has_keep_policy, hooks_of
from krmfn.krm.kube.kinds import Scopes
from krmfn.krm.kube.scopes import guess_warning, is_guessed_namespaced, is_known_as_namespaced
from krmfn.krm.kube.secrets import filled_keys, is_secret
from krmfn.krm.resource import Resource
from krmfn.krm.select.kpt import Selector, selected
from krmfn.krm.yaml.scalars import as_text
from krmfn.package.package import CrdSet
from krmfn.release.model import Release

_KEEP_ANNOTATIONS = {
    "cli-utils.sigs.k8s.io/on-remove": "keep",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}
_ARGO_OPTIONS = "argocd.argoproj.io/sync-options"


class Filtered(Record):
    """What a `Filter` leaves."""

    manifests: tuple[Manifest, ...]
    # Those that are to get `FilterOptions.late_namespace`.
    awaiting_namespace: tuple[Resource, ...]
    warnings: tuple[Result, ...]


class Filter:
    """A release's `FilterOptions`. `crds` tell which custom kinds are namespaced."""

    def __init__(self, release: Release, crds: Sequence[CrdSet]) -> None:
        self.options, self.namespace = release.filter, release.namespace
        self.scopes = Scopes(crd for some in crds for crd in some.resources)

    def keeps(self, resource: Resource) -> bool:
        """Whether it goes into the package."""
        return self._is_included(resource) and not self._is_dropped_secret(resource)

    def encrypts(self, resource: Resource) -> bool:
        """Whether it is a Secret that goes into the package encrypted."""
        return self.options.secrets == "sops" and self._is_disallowed_secret(resource) and self._is_included(resource)

    def drops(self, resource: Resource) -> bool:
        """Whether it is a Secret that stays out of the package only because of `secrets: drop`."""
        return self._is_dropped_secret(resource) and self._is_included(resource)

    def apply(self, manifests: Sequence[Manifest], repeats: Sequence[Manifest] = ()) -> Filtered:
        """Choose among the manifests, and complete the resources of those that stay.

        `repeats` are left out already, but it is no mistake for a selector to mean one.
        """
        options = self.options
        self._check_selectors([*manifests, *repeats])
        included = [manifest for manifest in manifests if self._is_included(manifest.resource)]
        warnings = self._check_secrets([manifest.resource for manifest in included])
        kept = [manifest for manifest in included if not self._is_dropped_secret(manifest.resource)]
        resources = [manifest.resource for manifest in kept]
        warnings += self._scope_warnings(resources)
        if not kept:
            warnings.append(
                warning("no-resources", "it gives no resources; check the values, and what is included and excluded")
            )
        awaiting_namespace = []
        for resource in resources:
            if self._gets_namespace(resource) and options.late_namespace:
                awaiting_namespace.append(resource)
            elif self._gets_namespace(resource):
                resource["metadata"]["namespace"] = self.namespace
            if options.keep_annotations and has_keep_policy(resource):
                _add_keep_annotations(resource)
        return Filtered(manifests=tuple(kept), awaiting_namespace=tuple(awaiting_namespace), warnings=tuple(warnings))

    def _is_included(self, resource: Resource) -> bool:
        """Whether `hooks`, `include` and `exclude` let it stay."""
        options = self.options
        if not self._allows_hooks(hooks_of(resource)):
            return False
        if not options.include and not options.exclude:
            return True
        return bool(selected([self._as_selectors_see_it(resource)], options.include, options.exclude))

    def _allows_hooks(self, hooks: set[str]) -> bool:
        if not hooks:
            return True
        if hooks & TEST_HOOKS:
            return self.options.hooks == "all" and self.options.tests
        return self.options.hooks == "all" or (self.options.hooks == "install" and bool(hooks & INSTALL_HOOKS))

    def _as_selectors_see_it(self, resource: Resource) -> Resource:
        """With the namespace that the output will have."""
        if not self._gets_namespace(resource):
            return resource
        metadata = resource.peek("metadata") | {"namespace": self.namespace}
        return Resource({"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata})

    def _is_dropped_secret(self, resource: Resource) -> bool:
        return self.options.secrets == "drop" and self._is_disallowed_secret(resource)

    def _is_disallowed_secret(self, resource: Resource) -> bool:
        """Whether it is a Secret that may be written in plain text only under `secrets: keep`."""
        if not is_secret(resource) or not filled_keys(resource):
            return False
        return not any(fnmatchcase(resource.name, pattern) for pattern in self.options.allow_secrets)

    def _gets_namespace(self, resource: Resource) -> bool:
        if not self.options.fill_namespace or resource.namespace:
            return False
        if (is_namespaced := is_known_as_namespaced(resource, self.scopes)) is not None:
            return is_namespaced
        return is_guessed_namespaced(resource.kind)

    def _check_selectors(self, manifests: Sequence[Manifest]) -> None:
        if not self.options.include and not self.options.exclude:
            return
        resources = [self._as_selectors_see_it(manifest.resource) for manifest in manifests]
        faults = [
            f"{field}[{at}] {selector} matches nothing that the chart renders; {_cure(selector, resources)}"
            for field, selectors in (("include", self.options.include), ("exclude", self.options.exclude))
            for at, selector in enumerate(selectors)
            if not any(map(selector.matches, resources))
        ]
        if faults:
            raise Failure(*faults, code="no-match")

    def _check_secrets(self, resources: Sequence[Resource]) -> list[Result]:
        """Fail at Secrets, or note that they are dropped, as `secrets` says."""
        if self.options.secrets in ("keep", "sops"):
            return []
        if not (secrets := list(filter(self._is_disallowed_secret, resources))):
            return []
        names = listed((f"{secret.name} ({', '.join(filled_keys(secret))})" for secret in secrets), 50)
        if self.options.secrets == "fail":
            raise Failure(
                f"`secrets: fail` keeps Secrets out of git, and the chart renders {names}; point the chart at an "
                "existing Secret, list harmless ones under `allowSecrets`, or set `secrets` to sops, drop or keep",
                code="secret-refused",
            )
        message = f"these Secrets are dropped, and the cluster must get them some other way: {names}"
        return [notice("secret-dropped", message)]

    def _scope_warnings(self, resources: Sequence[Resource]) -> list[Result]:
        if not self.options.fill_namespace:
            return []
        guessed = {
            resource.kind: "namespaced" if self._gets_namespace(resource) else "cluster-scoped"
            for resource in resources
            if not resource.namespace and is_known_as_namespaced(resource, self.scopes) is None
        }
        return [guess_warning(kind, f"it is taken to be {scope}") for kind, scope in guessed.items()]


def _cure(selector: Selector, resources: Sequence[Resource]) -> str:
    kinds = {resource.kind for resource in resources}
    if selector.kind and selector.kind not in kinds:
        return f"no such kind is there; {suggest(selector.kind, kinds)}"
    names = {resource.name for resource in resources if selector.kind in ("", resource.kind)}
    if selector.name and selector.name not in names:
        return f"no such name is there; {suggest(selector.name, names)}"
    return "correct or remove it"


def _add_keep_annotations(resource: Resource) -> None:
    annotations = resource.ensure("metadata", "annotations")
    annotations.update(_KEEP_ANNOTATIONS)
    others = (option.strip() for option in as_text(annotations.get(_ARGO_OPTIONS)).split(","))
    kept = [option for option in others if option and not option.startswith(("Prune=", "Delete="))]
    annotations[_ARGO_OPTIONS] = ",".join([*kept, "Prune=false", "Delete=false"])
