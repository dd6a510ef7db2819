"""Whether a kind is namespaced: by the tables, by its CRD, or by a guess."""

from krmfn.base.results import Result, warning
from krmfn.krm.kube.kinds import BUILT_IN, Scopes
from krmfn.krm.kube.operators import OPERATOR_KINDS, full_kind
from krmfn.krm.resource import Resource

# These well-known kinds describe a cluster, and stand in a namespace.
_NAMESPACED_DESPITE_NAME = (
    "Cluster",
    "ClusterClass",
    "ClusterDeployment",
    "ClusterGroup",
    "ClusterLogForwarder",
    "ClusterLogging",
    "ClusterPool",
    "ClusterResourceSet",
    "ClusterResourceSetBinding",
    "ClusterServiceVersion",
)


def is_known_as_namespaced(resource: Resource, scopes: Scopes) -> bool | None:
    """Whether its kind is namespaced. None if it is not built in, no common operator's, and not among `scopes`."""
    known = _in_tables(resource)
    return scopes.is_namespaced(resource) if known is None else known


def is_namespaced_as_written(resource: Resource, scopes: Scopes) -> bool:
    """The rule for resources that are already in their places: a kind that no table has is if it has a namespace."""
    known = _in_tables(resource)
    return bool(resource.namespace or scopes.is_namespaced(resource)) if known is None else known


def _in_tables(resource: Resource) -> bool | None:
    return BUILT_IN.get((resource.group, resource.kind), OPERATOR_KINDS.get(full_kind(resource)))


def is_guessed_namespaced(kind: str) -> bool:
    """The rule for an unknown kind that is yet to be given its namespace, as a chart's output is."""
    # An API server drops the namespace of a cluster-scoped object, but puts one that has none in the wrong place.
    return kind in _NAMESPACED_DESPITE_NAME or not kind.startswith("Cluster")


def guess_warning(kind: str, outcome: str) -> Result:
    """The warning that a kind's scope is a guess."""
    cure = "add the CRD to the items, or depend on its release (in a Render, with `needs`)"
    return warning("unknown-scope", f"no CRD tells the scope of {kind}, so {outcome}; {cure}")
