"""Where each item is before a step, and the few facts about it that are asked for again and again."""

from collections.abc import Iterable
from typing import NamedTuple

from krmfn.base.lazy import cached
from krmfn.krm.annotations import OWNER
from krmfn.krm.kube.kinds import Scopes
from krmfn.krm.kube.operators import OPERATOR_KINDS, full_kind, is_custom
from krmfn.krm.kube.scopes import is_namespaced_as_written
from krmfn.krm.references.kinds import POD_LABELS, is_policy_or_config, is_system_namespace
from krmfn.krm.references.pods import Pods, pods_of
from krmfn.krm.resource import Resource, document, is_krmfn_kind
from krmfn.krm.resource_list import ResourceList, everything

DEPENDS_ON = "config.kubernetes.io/depends-on"
# On a resource of the user's: the places at which a chart's output has known it, oldest first.
KNOWN_AS = "krmfn.dev/known-as"


class Place(NamedTuple):
    """A namespace and a name. The namespace is None for a cluster-scoped kind, and empty if it is left out."""

    namespace: str | None
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


class Places(dict[Resource, Place]):
    """The place of every item, also of those that the step does not see.

    It is all read in one pass, while each item's parsed text is at hand.
    """

    def __init__(self, resources: ResourceList) -> None:
        # The `full_kind` of each.
        self.kinds: dict[Resource, str] = {}
        self.local_config: set[Resource] = set()
        # A chart's output, which starts afresh on each render.
        self.rendered: set[Resource] = set()
        # What `KNOWN_AS` says.
        self.former: dict[Resource, list[Place]] = {}
        self.depends_on: dict[Resource, str] = {}
        self.pods: dict[Resource, list[Pods]] = {}
        scopes = Scopes(everything(resources))
        # What the step has added comes last, so that it wins over an item that it replaces.
        for item in dict.fromkeys((*everything(resources), *resources)):
            if not is_krmfn_kind(item):
                self._read(item, scopes)
        # Where the items that leave their namespace out are taken to be. A chart often states it in only some.
        # The user's items count last, since they are elsewhere on a second render.
        stated = (
            _ordinary_namespaces(self[item] for item in self.rendered)
            or _ordinary_namespaces(former[0] for former in self.former.values())
            or _ordinary_namespaces(self.values())
        )
        self.home = stated.pop() if len(stated) == 1 else "default"

    def _read(self, item: Resource, scopes: Scopes) -> None:
        self[item] = Place(item.namespace if is_namespaced_as_written(item, scopes) else None, item.name)
        self.kinds[item] = full_kind(item)
        annotations = document(item).peek("metadata", "annotations")
        if isinstance(annotations, dict):
            if item.is_local_config:
                self.local_config.add(item)
            if OWNER in annotations:
                self.rendered.add(item)
            elif isinstance(annotations.get(KNOWN_AS), str):
                self.former[item] = [_parsed(text, self[item]) for text in annotations[KNOWN_AS].split(",")]
            if isinstance(annotations.get(DEPENDS_ON), str):
                self.depends_on[item] = annotations[DEPENDS_ON]
        if pods := pods_of(item):
            self.pods[item] = pods

    def namespace_of(self, place: Place) -> str | None:
        """A place's namespace, with a missing one filled in. None for a cluster-scoped kind."""
        return self.home if place.namespace == "" else place.namespace

    def known_at(self, item: Resource) -> list[Place]:
        """An item's place, and then each other at which a chart's output may look for it between two steps."""
        if item not in self.former or not self.rendered:
            return [self[item]]
        known = [self[item], *self.former[item]]
        return list(dict.fromkeys(Place(one.namespace, other.name) for one in known for other in known))

    def of_kind(self, *kinds: str) -> list[Resource]:
        """The items of these `full_kind`s that are no local config."""
        return [item for item, kind in self.kinds.items() if kind in kinds and item not in self.local_config]

    @cached
    def pod_makers(self) -> dict[tuple[str, str], Resource]:
        """The custom resources from which an operator may make pods, by namespace and name."""
        makers: dict[tuple[str, str], Resource] = {}
        for item, kind in self.kinds.items():
            may_have_pods = is_custom(kind) and (kind in POD_LABELS or kind not in OPERATOR_KINDS)
            if may_have_pods and item not in self.local_config and not is_policy_or_config(item):
                makers |= {(place.namespace or self.home, place.name): item for place in self.known_at(item)}
        return makers


def _ordinary_namespaces(places: Iterable[Place]) -> set[str]:
    return {place.namespace for place in places if place.namespace and not is_system_namespace(place.namespace)}


def _parsed(text: str, present: Place) -> Place:
    """A place as `KNOWN_AS` spells it."""
    namespace, _, name = text.strip().rpartition("/")
    return Place(None if present.namespace is None else namespace, name)
