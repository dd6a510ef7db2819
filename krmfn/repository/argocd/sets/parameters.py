"""Parameters as flat strings, names made of them, and selectors over them."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal

from krmfn.base.record import Record
from krmfn.base.tree import walk
from krmfn.krm.select.labels import Requirement
from krmfn.krm.yaml.scalars import as_text

_LONGEST_NAME = 253
# Argo CD reads each number as a float, and from here on Go prints one with an exponent.
_LARGE_NUMBER = 1_000_000


class Expression(Record):
    """One of a selector's `matchExpressions`."""

    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[str, ...] = ()


class Selector(Record):
    """A label selector. An empty one matches everything."""

    match_labels: Mapping[str, str] = {}
    match_expressions: tuple[Expression, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not self.match_labels and not self.match_expressions

    def matches(self, labels: Mapping[str, str]) -> bool:
        requirements = [Requirement(key, "In", (value,)) for key, value in self.match_labels.items()]
        requirements += [Requirement(term.key, term.operator, term.values) for term in self.match_expressions]
        return all(requirement.is_met(labels) for requirement in requirements)


def flattened(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Return each scalar as Go prints it, under a key such as `hosts.0.name`."""
    leaves = ((path, value) for path, value in walk(dict(parameters)) if not isinstance(value, dict | list))
    return {".".join(map(str, path)): _printed(value) for path, value in leaves}


def normalized(name: str) -> str:
    """Make a name that Kubernetes accepts, as Argo CD does."""
    return re.sub(r"[^-a-z0-9.]", "-", name.lower())[:_LONGEST_NAME].strip("-.")


def _printed(value: Any) -> str:
    if value is None:
        return "<nil>"
    if type(value) not in (int, float) or not math.isfinite(value):
        return as_text(value)
    if abs(value) >= _LARGE_NUMBER:
        digits, exponent = f"{Decimal(repr(float(value))).normalize():e}".split("e")
        return f"{digits}e+{int(exponent):02}"
    return repr(float(value)).removesuffix(".0")
