"""Move resources to a namespace, with the fields that point into it."""

import re

from krmfn.base.record import Record
from krmfn.base.results import Failure, listed
from krmfn.krm.annotations import UPSTREAM_IDENTIFIER
from krmfn.krm.config import Config
from krmfn.krm.context import Context, Step
from krmfn.krm.kube.operators import full_kind
from krmfn.krm.references.places import Place, Places
from krmfn.krm.resource import Resource
from krmfn.krm.resource_list import ResourceList

_LEGAL = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)")


class SetNamespace(Record):
    namespace: str
    # Empty: every namespace.
    namespace_matcher: str = ""

    def faults(self) -> list[tuple[str, str]]:
        return [] if self.namespace else [("namespace", "is empty; name the namespace to move to")]

    def __call__(self, resources: ResourceList, context: Context) -> None:
        # A render loads these while helm runs.
        from krmfn.krm.references.follow import follow, warn_of_collisions
        from krmfn.krm.references.moves import Moves
        from krmfn.krm.references.staying import items_that_stay, left_role_warnings

        places = Places(resources)
        deployed = [item for item in resources if item not in places.local_config]
        # To name a namespace is to ask for all that is in it.
        staying = set() if self.namespace_matcher else items_that_stay(places)
        movable = [item for item in deployed if item not in staying]
        if not self.namespace_matcher:
            _check_origins([item for item in movable if places[item].namespace is not None])
        changed = {item: new for item in movable if (new := self._moved(item, places[item])) != places[item]}
        moves = Moves(places, changed, self.namespace)
        resources.results += left_role_warnings(places, changed)
        follow(resources, context, moves)
        if not _LEGAL.fullmatch(self.namespace):
            resources.warn(
                f'a cluster refuses the namespace "{self.namespace}"; use up to 63 of a-z, 0-9 and inner dashes',
                code="invalid-name",
            )
        warn_of_collisions(resources, moves, "rename one, or move only one namespace with namespaceMatcher")

    def _moved(self, resource: Resource, place: Place) -> Place:
        """A resource's place after the step."""
        origin_namespace, origin_name = _origin(resource) if self.namespace_matcher else ("", "")
        if full_kind(resource) == "Namespace":
            is_meant = self.namespace_matcher in ("", place.name, origin_name)
            return Place(None, self.namespace) if is_meant else place
        if place.namespace is None:
            return place
        is_meant = self.namespace_matcher in ("", place.namespace or "default", origin_namespace)
        return Place(self.namespace, place.name) if is_meant else place


def _check_origins(resources: list[Resource]) -> None:
    """Fail if the resources were in several namespaces of their upstream package."""
    # kpt writes `~C` for the namespace of a cluster-scoped resource.
    if len(named := sorted({_origin(item)[0] for item in resources} - {"", "~C"})) > 1:
        raise Failure(
            f"the upstream package has resources in several namespaces ({listed(named)}); "
            "choose the one to move with namespaceMatcher"
        )


def _origin(resource: Resource) -> tuple[str, str]:
    """The namespace and name that a resource had in the package that `kpt pkg get` fetched."""
    parts = str(resource.peek("metadata", "annotations", UPSTREAM_IDENTIFIER)).split("|")
    return (parts[2], parts[3]) if len(parts) == 4 else ("", "")


def configure(config: Config) -> Step:
    if config.kind == "ConfigMap" and config.resource and config.resource.name == "kptfile.kpt.dev":
        # kpt's package context, in which the package's name is the namespace.
        if not config.fields.get("name"):
            raise config.failure("name", "is required, since it is the namespace to move to; add it")
        config = config.replace(fields={"namespace": config.fields["name"]})
    return config.read(SetNamespace)
