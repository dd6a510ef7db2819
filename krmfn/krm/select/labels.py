"""Kubernetes' label selectors: their conditions, and their form as a text."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from krmfn.base.results import Failure

_REQUIREMENT = (
    r"\s*+(?:!\s*+(?P<absent>[\w./-]++)|(?P<key>[\w./-]++)\s*+"
    r"(?:(?P<sign>!=|==?)(?P<value>[^,=!()]*+)|(?P<word>in|notin)\s*+\((?P<values>[^()]*+)\))?)\s*+(?:,(?!\Z)|\Z)"
)


class Requirement(NamedTuple):
    """One condition of a selector. An entry of `matchLabels` has the operator `In`."""

    key: str
    operator: str
    values: tuple[str, ...]

    def is_met(self, labels: Mapping[str, str]) -> bool:
        if self.operator in ("Exists", "DoesNotExist"):
            return (self.key in labels) == (self.operator == "Exists")
        return (labels.get(self.key) in self.values) == (self.operator == "In")


@lru_cache(maxsize=4096)
def parse_selector(selector: str) -> tuple[Requirement, ...]:
    """The requirements of a text such as `app=web,!canary`."""
    requirements, at = [], 0
    while at < len(selector):
        match = re.compile(_REQUIREMENT).match(selector, at)
        if not match:
            raise Failure("is no label selector; write it as in `app=web,tier!=db,env in (dev, test),!canary`")
        requirements.append(_requirement(match))
        at = match.end()
    return tuple(requirements)


def _requirement(match: re.Match[str]) -> Requirement:
    if match["absent"]:
        return Requirement(match["absent"], "DoesNotExist", ())
    listed = match["value"] if match["sign"] else match["values"]
    if listed is None:
        return Requirement(match["key"], "Exists", ())
    operator = "NotIn" if match["sign"] == "!=" or match["word"] == "notin" else "In"
    return Requirement(match["key"], operator, tuple(value.strip() for value in listed.split(",")))
