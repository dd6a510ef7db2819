"""Warnings about what a render takes away."""

from collections.abc import Sequence

from krmfn.helm.options import has_keep_policy
from krmfn.helm.ownership import owner_of
from krmfn.krm.kinds import CRD
from krmfn.krm.resource import Resource, identity
from krmfn.krm.resource_list import ResourceList
from krmfn.krm.results import listed

_DELETED_WITH = {
    CRD: "delete it and every object of that kind, in all namespaces",
    "PersistentVolumeClaim": "delete it and, usually, its volume and data",
    "Namespace": "delete it and everything in it",
}


def warn_of_pruning(resources: ResourceList, earlier: Sequence[Resource]) -> None:
    precious = [item for item in earlier if item.kind in _DELETED_WITH or has_keep_policy(item)]
    if not precious:
        return
    kinds = {item.kind for item in precious}
    left = [item for item in resources.items if item.kind in kinds]
    # By id too, since a later step may yet rename the new one.
    staying = {*map(identity, left), *(owner.id for owner in map(owner_of, left) if owner)}
    for item in precious:
        owner = owner_of(item)
        if owner and owner.id not in staying and identity(item) not in staying:
            effect = _DELETED_WITH.get(item.kind, "delete it, despite its `helm.sh/resource-policy: keep`")
            resources.warn(
                f'release "{owner.release}": {item.kind} {item.name} is pruned, and a cluster that prunes will '
                f"{effect}; to keep it, restore it from git without its krmfn.dev/owner annotation"
            )


def warn_of_overwriting(resources: ResourceList, earlier: Resource, new: Resource) -> None:
    """For a resource whose inputs are unchanged, so that any difference is someone's edit."""
    if new.kind != "Secret":
        return
    keys = []
    for section in ("data", "stringData"):
        old, now = (one if isinstance(one, dict) else {} for one in (earlier.peek(section), new.peek(section)))
        keys += [f"{section}.{key}" for key in old if old[key] != now.get(key)]
    if keys:
        resources.warn(
            f"Secret {earlier.name}: {listed(keys)} was edited, or a later step rewrites it, and this render "
            "overwrites it with what the chart gives; set the value in the release's values"
        )
