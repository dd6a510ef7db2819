"""What only all releases together can decide: what follows from each other's CRDs, and which makes a Namespace."""

from collections.abc import Iterable, Sequence

from krmfn.base.results import warning
from krmfn.helm.output import Manifest, id_of
from krmfn.krm.kube.kinds import CRD, Scopes, may_be_cluster_scoped
from krmfn.krm.kube.scopes import guess_warning, is_guessed_namespaced, is_known_as_namespaced
from krmfn.krm.resource import Resource
from krmfn.package.owner import owner_of
from krmfn.render.rendered import ConfigRender, Rendered


def reconcile(configs: Sequence[ConfigRender], staying: Iterable[Resource]) -> list[ConfigRender]:
    """Apply what all CRDs tell, leave out shared ones, and add missing Namespaces. The first release to ask wins.

    `staying` are the items that the render does not replace.
    """
    strays = _StrayNamespaces(configs)
    configs = [config.replace(releases=tuple(map(strays.removed_from, config.releases))) for config in configs]
    configs = [_with_withheld_warnings(config, configs) for config in configs]
    crds = _SharedCrds()
    namespaces = _Namespaces(configs, staying)
    return [
        config.replace(
            releases=tuple(namespaces.added_to(crds.left_out_of(rendered, config)) for rendered in config.releases)
        )
        for config in configs
    ]


class _StrayNamespaces:
    """helm ignores the namespace of a cluster-scoped resource, but `kpt live` refuses the whole package for it."""

    def __init__(self, configs: Sequence[ConfigRender]) -> None:
        releases = [rendered for config in configs for rendered in config.releases if not rendered.composed_by]
        # A release's own CRDs are at hand only if it prints them. Otherwise finding them takes unpacking its chart.
        at_hand = {crds: None for rendered in releases for crds in rendered.known_crds}
        at_hand |= {rendered.crds: None for rendered in releases if rendered.release.template.crds}
        self.scopes = Scopes(crd for crds in at_hand for crd in crds.resources if may_be_cluster_scoped(crd))
        all_crds = at_hand | {rendered.crds: None for rendered in releases}
        groups = {item.group for one in releases for item in one.resources if item.kind.startswith("Cluster")}
        # For the kinds whose names make it worth the unpacking.
        self.all_scopes = Scopes(
            crd for crds in all_crds for crd in crds.resources if crd.name.partition(".")[2] in groups
        )

    def removed_from(self, rendered: Rendered) -> Rendered:
        """A release whose cluster-scoped resources have lost their namespaces, with a warning for each in doubt."""
        if rendered.composed_by or not rendered.release.filter.fill_namespace:
            return rendered
        guessed = set()
        for resource in (item for item in rendered.resources if item.namespace):
            is_namespaced = is_known_as_namespaced(resource, self.scopes)
            if is_namespaced is None and resource.kind.startswith("Cluster"):
                is_namespaced = self.all_scopes.is_namespaced(resource)
            if is_namespaced is None and not is_guessed_namespaced(resource.kind):
                # On a mere guess, it would be moved out of a namespace that the chart has chosen.
                guessed.add(resource.kind)
            if is_namespaced is False:
                del resource["metadata"]["namespace"]
        outcome = "it keeps its namespace, which `kpt live` refuses if the kind is cluster-scoped"
        return rendered.with_warnings(*(guess_warning(kind, outcome) for kind in sorted(guessed)))


def _with_withheld_warnings(config: ConfigRender, configs: Sequence[ConfigRender]) -> ConfigRender:
    """A release can need the others of its config; under `flux` and `argocd`, those of its package."""
    if not any(rendered.withheld for rendered in config.releases):
        return config
    from krmfn.render.withheld.report import withheld_warnings

    location = config.plan.location
    related = [other for other in configs if other.plan.location.package == location.package]
    siblings = [rendered for other in (related if location.step else [config]) for rendered in other.releases]
    releases = (
        rendered.with_warnings(*withheld_warnings(rendered, siblings, location)) for rendered in config.releases
    )
    return config.replace(releases=tuple(releases))


class _SharedCrds:
    """Remembers the first CRD of each name, among the user's and those of releases that share theirs."""

    def __init__(self) -> None:
        # By package, cluster and name.
        self.first: dict[tuple[str, str, str], Resource] = {}

    def left_out_of(self, rendered: Rendered, config: ConfigRender) -> Rendered:
        """A release without the CRDs that are there already."""
        options, package = rendered.release.output, config.plan.location.package
        if not options.shares_crds:
            return rendered
        # Otherwise the user's may be another tool's earlier output, which is about to be replaced.
        if options.takes_over == "nothing":
            users = (crd for crd in config.package.crds.resources if not crd.is_local_config)
            self.first.update({(package, "", crd.name): crd for crd in users})
        manifests, warnings = [], []
        for manifest in rendered.manifests:
            resource = first = manifest.resource
            if resource.kind == CRD:
                first = self.first.setdefault((package, options.cluster, resource.name), resource)
            if first is resource:
                manifests.append(manifest)
            elif first.text != resource.text and first.peek("spec") != resource.peek("spec"):
                message = f"its CRD {resource.name} is left out for another that differs; make them agree"
                warnings.append(warning("differing-crd", message))
        return rendered.replace(manifests=tuple(manifests)).with_warnings(*warnings)


class _Namespaces:
    """Remembers which Namespaces there are."""

    def __init__(self, configs: Sequence[ConfigRender], staying: Iterable[Resource]) -> None:
        releases = [rendered for config in configs for rendered in config.releases]
        # Names, and ids too, since a later step may have renamed one.
        self.present: set[str] = set()
        if any(rendered.release.output.create_namespace for rendered in releases):
            items = (*staying, *(resource for rendered in releases for resource in rendered.resources))
            found = [item for item in items if item.kind == "Namespace" and not item.group]
            self.present = {item.name for item in found} | {owner.id for owner in map(owner_of, found) if owner}

    def added_to(self, rendered: Rendered) -> Rendered:
        """A release with its Namespace, if it asks for one and that is not there yet."""
        name = rendered.release.namespace
        if not rendered.release.output.create_namespace:
            return rendered
        resource = Resource({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        manifest = Manifest(source="createNamespace", id=id_of(resource, name), resource=resource)
        if self.present & {name, manifest.id}:
            return rendered
        self.present.add(manifest.id)
        return rendered.replace(manifests=(manifest, *rendered.manifests))
