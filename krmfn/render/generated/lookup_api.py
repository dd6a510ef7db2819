"""Just enough of a Kubernetes API for helm's `lookup`: discovery, and reading a release's earlier output."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from krmfn.helm.call import HelmCall
from krmfn.helm.output import resource_id
from krmfn.krm.kube.kinds import BUILT_IN, Scopes
from krmfn.krm.resource import Resource
from krmfn.render.generated.server_fields import as_served

_JSON = "application/json"
_AGGREGATED_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
# Serving every version would slow each run down. A kind of any other, printed only once `lookup` finds something,
# costs one more run.
_COMMON_VERSIONS = ("v1", "apps/v1", "batch/v1", "networking.k8s.io/v1", "rbac.authorization.k8s.io/v1")
_VERBS = ["get", "list"]
# By kind: whether it is namespaced.
_Kinds = dict[str, bool]


class LookupApi:
    """The answers for one run of helm.

    `earlier` is what can be read, by id. The server also knows the kinds of `rendered` and the `further_kinds`.
    """

    def __init__(
        self,
        capabilities: Mapping[str, Any],
        call: HelmCall,
        earlier: Mapping[str, Resource],
        rendered: Sequence[Resource],
        further_kinds: Collection[tuple[str, str]],
    ) -> None:
        self.capabilities, self.call, self.earlier = capabilities, call, earlier
        # By API version.
        self.kinds: dict[str, _Kinds] = {name: {} for name in _COMMON_VERSIONS}
        for api_version, kind in further_kinds:
            self.kinds.setdefault(api_version, {})[kind] = True
        resources = [*rendered, *earlier.values()]
        scopes = Scopes(resources)
        for resource in resources:
            self.kinds.setdefault(resource.api_version, {})[resource.kind] = scopes.is_namespaced(resource) is not False
        self._discovered_roots: set[str] = set()
        # The ids of what `lookup` has found. Only it asks for a version's kinds first; helm itself reads every object.
        self.found: set[str] = set()
        self._is_lookup_next = False

    def get(self, path: str, accept: str) -> tuple[Any, str]:
        """The body, or None for what is not found, and its content type."""
        steps = [unquote(step) for step in path.partition("?")[0].strip("/").split("/")]
        if steps in (["api"], ["apis"]) and "apidiscovery" in accept:
            return self._discovery(steps[0]), _AGGREGATED_DISCOVERY
        match steps:
            case ["version"]:
                version = self.capabilities["KubeVersion"]
                return {"gitVersion": version["Version"], "major": version["Major"], "minor": version["Minor"]}, _JSON
            case ["api", "v1", *rest]:
                return self._below("v1", rest), _JSON
            case ["apis", group, version, *rest]:
                return self._below(f"{group}/{version}", rest), _JSON
        # For a kind that it cannot map, `lookup` leaves group, version and kind out of the path.
        return None, _JSON

    def _kinds_of(self, api_version: str) -> _Kinds:
        group = api_version.rpartition("/")[0]
        built_in = {kind: namespaced for (its_group, kind), namespaced in BUILT_IN.items() if its_group == group}
        return built_in | self.kinds.get(api_version, {})

    def _discovery(self, root: str) -> dict[str, Any]:
        """helm 4 asks first for `.Capabilities`, and then once more for each resource, to map its kind."""
        if root in self._discovered_roots:
            served = {api_version: self._kinds_of(api_version) for api_version in self.kinds}
        else:
            served = self._as_plain_capabilities()
        self._discovered_roots.add(root)
        groups: dict[str, list[Any]] = {}
        for api_version, kinds in served.items():
            group, _, version = api_version.rpartition("/")
            resources = [
                {
                    "resource": _plural(kind),
                    "responseKind": {"group": group, "version": version, "kind": kind},
                    "scope": "Namespaced" if namespaced else "Cluster",
                    "verbs": _VERBS,
                }
                for kind, namespaced in kinds.items()
            ]
            if bool(group) == (root == "apis"):
                groups.setdefault(group, []).append({"version": version, "resources": resources})
        items = [{"metadata": {"name": group}, "versions": versions} for group, versions in groups.items()]
        return {"kind": "APIGroupDiscoveryList", "apiVersion": "apidiscovery.k8s.io/v2", "items": items}

    def _as_plain_capabilities(self) -> dict[str, _Kinds]:
        """What to serve so that `.Capabilities.APIVersions` is that of a plain run."""
        # helm lists each version, and each kind joined to its version as a path. A kind may be wanted without its
        # version, so all are given as paths from v1.
        entries = self.capabilities["APIVersions"]
        served: dict[str, _Kinds] = {entry: {} for entry in entries if entry.count("/") < 2}
        return served | {"v1": {f"../{entry}": True for entry in entries if entry not in served}}

    def _below(self, api_version: str, steps: list[str]) -> dict[str, Any] | None:
        """The kinds of an API version, a list of objects, or one object."""
        kinds = self._kinds_of(api_version)
        found = self.found if self._is_lookup_next else set()
        self._is_lookup_next = not steps
        if not steps:
            resources = [
                {"name": _plural(kind), "kind": kind, "namespaced": namespaced, "verbs": _VERBS}
                for kind, namespaced in kinds.items()
            ]
            return {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": api_version, "resources": resources}
        namespace = ""
        if steps[0] == "namespaces" and len(steps) > 2:
            namespace, steps = steps[1], steps[2:]
        group = api_version.rpartition("/")[0]
        kind = next((kind for kind in kinds if _plural(kind) == steps[0]), "")
        if len(steps) > 1:
            id = resource_id(group, kind, namespace or self.call.namespace, steps[1])
            found.update({id} & self.earlier.keys())
            return self._object(id, api_version, namespace, steps[1]) if id in self.earlier else None
        listed = {
            id: item
            for id, item in self.earlier.items()
            if (item.group, item.kind) == (group, kind) and namespace in ("", item.namespace or self.call.namespace)
        }
        found.update(listed)
        items = [self._object(id, api_version, item.namespace or namespace, item.name) for id, item in listed.items()]
        # Where a plain render finds nothing, it gets no empty list either.
        return {"kind": f"{kind}List", "apiVersion": api_version, "metadata": {}, "items": items} if items else None

    def _object(self, id: str, api_version: str, namespace: str, name: str) -> dict[str, Any]:
        """An earlier resource under the name that the chart knows it by, which a step may have changed."""
        data = as_served(self.earlier[id], id, self.call)
        data["apiVersion"] = api_version
        data["metadata"]["name"] = name
        if namespace:
            data["metadata"]["namespace"] = namespace
        return data


def _plural(kind: str) -> str:
    """A kind's name in paths. Only this server reads it back, so it need not be English."""
    return f"{kind.lower()}s"
