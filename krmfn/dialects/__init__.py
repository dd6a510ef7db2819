"""The ways to describe Helm releases. Each dialect turns its configs into `Release`s, with no network and no helm."""

from krmfn.krm.resource import Resource
from krmfn.krm.resource_list import ResourceList

# A config's kind, and the module whose `translate(config, site) -> Plan` reads it.
KINDS = {
    "Render": "render",
    "ChartRenderer": "khelm",
}


def dialect_of(resource: Resource) -> str:
    """Empty if it describes no releases."""
    if resource.kind != "ConfigMap":
        return KINDS.get(resource.kind, "")
    data = resource.peek("data")
    if not isinstance(data, dict) or data.get("function", "render") != "render":
        return ""
    return "khelm" if "chart" in data else ""


def runs_without_config(resource: Resource) -> bool:
    """Whether it is rendered when it is among the items and no config is given."""
    return resource.kind == "Render" and resource.group == "krmfn.dev"


def read_by_renders(resources: ResourceList) -> frozenset[tuple[str, str]]:
    """The kind and name of each item that a Render reads."""
    renders = [item for item in (resources.config, *resources.items) if item and item.kind == "Render"]
    read = set()
    for releases in (render.peek("spec", "releases") for render in renders):
        for release in _maps(releases):
            read |= {(str(one.get("kind")), str(one.get("name"))) for one in _maps(release.get("valuesFrom"))}
            for reference in _maps([auth.get("secretRef") for auth in _maps([release.get("auth")])]):
                read.add(("Secret", str(reference.get("name"))))
    return frozenset(read)


def _maps(value: object) -> list[dict[str, object]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
