from krmfn.krm.resource import Resource
from krmfn.krm.resource_list import ResourceList


def describes_releases(resource: Resource) -> bool:
    return resource.kind == "Render"


def read_by_renders(resources: ResourceList) -> frozenset[tuple[str, str]]:
    return frozenset()
