"""Choosing resources as kustomize's `target` does."""

from collections.abc import Mapping
from typing import Any

from krmfn.base.go_regex import compiled, regex_faults
from krmfn.base.record import Record
from krmfn.base.results import Failure
from krmfn.krm.kube.kinds import BUILT_IN
from krmfn.krm.resource import Resource, is_kptfile
from krmfn.krm.select.labels import parse_selector
from krmfn.krm.yaml.dump import inline
from krmfn.krm.yaml.scalars import as_text


class Target(Record):
    """Matches a resource that has all that is given. The first six are regular expressions for the whole value."""

    api_version: str = ""
    group: str = ""
    version: str = ""
    kind: str = ""
    name: str = ""
    namespace: str = ""
    label_selector: str = ""
    annotation_selector: str = ""

    def matches(self, resource: Resource) -> bool:
        return (
            # kpt cannot go on without its Kptfile, so only a target that names the kind reaches it.
            (_fits(self.kind, resource.kind) if self.kind else not is_kptfile(resource))
            and (not self.name or _fits(self.name, resource.name))
            and (not self.namespace or _fits(self.namespace, effective_namespace(resource)))
            and (not self.api_version or _fits(self.api_version, resource.api_version))
            and (not self.group or _fits(self.group, resource.group))
            and (not self.version or _fits(self.version, resource.api_version.rpartition("/")[2]))
            and (not self.label_selector or _satisfies(resource.labels, self.label_selector))
            and (not self.annotation_selector or _satisfies(resource.annotations, self.annotation_selector))
        )

    def faults(self) -> list[tuple[str, str]]:
        faults = []
        for field, value in self.given().items():
            if not field.endswith("Selector"):
                faults += regex_faults(**{field: value})
                continue
            try:
                parse_selector(value)
            except Failure as failure:
                faults.append((field, str(failure)))
        return faults

    def given(self) -> dict[str, str]:
        """The fields that are not blank, by their names in YAML."""
        values = ((name, getattr(self, name)) for name in Target.__annotations__)
        return {name.replace("_v", "V").replace("_s", "S"): value for name, value in values if value}

    def __str__(self) -> str:
        return inline(self.given())


def effective_namespace(resource: Resource) -> str:
    """Where it would be installed if nothing else said; empty for a kind that is known to have no namespace."""
    return (resource.namespace or "default") if BUILT_IN.get((resource.group, resource.kind), True) else ""


def _fits(pattern: str, text: str) -> bool:
    return pattern == text or compiled(pattern).fullmatch(text) is not None


def _satisfies(pairs: Mapping[str, Any], selector: str) -> bool:
    requirements = parse_selector(selector)
    texts = {one.key: as_text(pairs[one.key]) for one in requirements if one.key in pairs}
    return all(one.is_met(texts) for one in requirements)
