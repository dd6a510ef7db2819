"""Label selectors, the things that have labels, and which selects which."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from krmfn.base.tree import Path, dig
from krmfn.krm.fields.field_spec import FieldChanges, located
from krmfn.krm.references.kinds import POD_LABELS, POD_NAME, SOME_PODS_LABELS, is_system_namespace
from krmfn.krm.references.places import Place, Places
from krmfn.krm.references.selector_table import (
    ANY_KIND,
    NAMESPACE_LABELS,
    POD,
)
from krmfn.krm.resource import Resource, document
from krmfn.krm.select.labels import Requirement
from krmfn.krm.yaml.scalars import as_text

# A label's value or a namespace, before and after a step. None: there is none.
OldAndNew = tuple[str | None, str | None]


class WrittenRequirement(NamedTuple):
    """A requirement with the field that holds its value, or its list of values."""

    requirement: Requirement
    path: Path
    value: Any

    def value_for(self, values: Sequence[str]) -> Any:
        """What the field must be for the requirement to have these values. None if it cannot hold them."""
        if self.requirement.key == POD_NAME:
            old = self.value if isinstance(self.value, list) else [self.value]
            numbers = dict.fromkeys(as_text(name).rpartition("-")[2] for name in old)
            values = [f"{value}-{number}" for value in values for number in numbers]
        if isinstance(self.value, list):
            return list(values)
        return values[0] if len(values) == 1 else None


class Query(NamedTuple):
    """What a selector asks for. Many selectors share one."""

    kind: str
    # None: any namespace.
    namespaces: frozenset[str] | None
    requirements: tuple[Requirement, ...]


class Selector(NamedTuple):
    """A label selector in a resource."""

    resource: Resource
    path: Path
    query: Query
    written: tuple[WrittenRequirement, ...]
    # The fields that name the namespaces in which it looks.
    scope: tuple[WrittenRequirement, ...] = ()
    # Whether it looks only in the namespace of its resource.
    is_local: bool = False


class Labelled(NamedTuple):
    """A resource, or the pods of one template. There is one for each place and each set of labels that they have."""

    resource: Resource
    place: Place
    kind: str
    namespace: str | None
    # The field that holds `metadata`; None if no step reaches these labels.
    path: Path | None
    own_labels: Mapping[str, str]
    # What a controller adds. `{name}` stands for the resource's name.
    added_labels: Mapping[str, str]

    @property
    def identity(self) -> tuple[Resource, Path | None]:
        """What is the same at each place and with each set of labels."""
        return self.resource, self.path

    def labels(self, name: str) -> Mapping[str, str]:
        """Its own labels and those that a controller adds, if its resource has this name."""
        if not self.added_labels:
            return self.own_labels
        return {**self.own_labels, **{key: text.replace("{name}", name) for key, text in self.added_labels.items()}}


def labelled(places: Places, kinds: set[str]) -> list[Labelled]:
    """Everything of these kinds that a selector can select, also where an earlier run had it."""
    return [
        thing
        for resource in places
        for place in places.known_at(resource)
        for thing in _labelled_at(places, resource, place, kinds)
    ]


def _labelled_at(places: Places, resource: Resource, place: Place, kinds: set[str]) -> Iterator[Labelled]:
    kind, namespace = places.kinds[resource], places.namespace_of(place)
    if kind != POD and (resource.kind in kinds or ANY_KIND in kinds):
        labels = _texts(document(resource).peek("metadata", "labels"))
        added = {NAMESPACE_LABELS[0]: "{name}"} if kind == "Namespace" else {}
        # Knative's Service is no Service.
        selected_as = kind if resource.kind == "Service" else resource.kind
        yield Labelled(resource, place, selected_as, namespace, (), labels, added)
    if POD in kinds or ANY_KIND in kinds:
        for pods in places.pods.get(resource, ()):
            labels = _texts(dig(pods.metadata, "labels"))
            for_some = (_texts(one) for path in SOME_PODS_LABELS.get(kind, ()) for _, one in located(resource, path))
            for added in (POD_LABELS.get(kind, {}), *for_some):
                yield Labelled(resource, place, POD, namespace or places.home, pods.template, labels, added)


def _texts(labels: Any) -> dict[str, str]:
    return {key: as_text(value) for key, value in labels.items()} if isinstance(labels, dict) else {}


class LabelIndex:
    """Answers queries with positions in a list of things, given the namespace and the labels of each."""

    def __init__(
        self, things: Sequence[Labelled], namespaces: Sequence[str | None], labels: Sequence[Mapping[str, str]]
    ) -> None:
        self.things, self.namespaces, self.labels = things, namespaces, labels
        self._answers: dict[Query, frozenset[int]] = {}
        self._namespaces: dict[tuple[Query, bool], frozenset[str]] = {}
        # By kind and namespace, and by kind, key and value.
        self._lists: dict[tuple[str | None, ...], list[int]] = defaultdict(list)
        for at, thing in enumerate(things):
            for kind in (thing.kind, ANY_KIND):
                self._lists[kind,].append(at)
                self._lists[kind, namespaces[at]].append(at)
                for key, value in labels[at].items():
                    self._lists[kind, key, value].append(at)

    def matches(self, query: Query) -> frozenset[int]:
        """The positions of the things that a query selects."""
        if query not in self._answers:
            self._answers[query] = frozenset(
                at
                for candidates in self._fewest_candidates(query)
                for at in candidates
                if query.namespaces is None or self.namespaces[at] is None or self.namespaces[at] in query.namespaces
                if all(requirement.is_met(self.labels[at]) for requirement in query.requirements)
            )
        return self._answers[query]

    def namespaces_with_matches(self, query: Query, if_left_out: bool) -> frozenset[str]:
        """The ordinary namespaces in which a query would match; with `if_left_out`, things that state none."""
        anywhere = query._replace(namespaces=None)
        if (anywhere, if_left_out) not in self._namespaces:
            things = (self.things[at] for at in self.matches(anywhere))
            found = {one.namespace for one in things if not (if_left_out and one.place.namespace)}
            ordinary = frozenset(one for one in found if one and not is_system_namespace(one))
            self._namespaces[anywhere, if_left_out] = ordinary
        return self._namespaces[anywhere, if_left_out]

    def _fewest_candidates(self, query: Query) -> list[list[int]]:
        """The shortest lists of the index that together hold all that a query can match."""
        kind = query.kind
        choices = [[self._lists[kind,]]]
        if query.namespaces is not None:
            choices.append([self._lists[kind, namespace] for namespace in (None, *query.namespaces)])
        for key, operator, values in query.requirements:
            if operator == "In":
                choices.append([self._lists[kind, key, value] for value in values])
        return min(choices, key=lambda lists: sum(map(len, lists)))


def placed_query(selector: Selector, places: Places, index: LabelIndex) -> Query:
    """A selector's query. If it finds nothing because it or its match leaves its namespace out, it looks there."""
    query, own = selector.query, places[selector.resource].namespace
    if not selector.is_local or not query.requirements or is_system_namespace(own or "") or index.matches(query):
        return query
    namespaces = index.namespaces_with_matches(query, if_left_out=bool(own))
    return query._replace(namespaces=namespaces) if namespaces else query


def followed_query(query: Query, before: LabelIndex, after: LabelIndex, matched: frozenset[int]) -> Query:
    """The query with the new values of the labels by which it found what it matched."""
    requirements = []
    for key, operator, values in query.requirements:
        if operator == "In":
            values = replaced_values(
                values, {(before.labels[at].get(key), after.labels[at].get(key)) for at in matched}
            )
        elif operator == "NotIn":
            listed = before.matches(query._replace(requirements=(Requirement(key, "In", values),)))
            # What is not among the items may still have the old values.
            values += tuple(sorted({after.labels[at][key] for at in listed} - set(values)))
        requirements.append(Requirement(key, operator, values))
    return query._replace(requirements=tuple(requirements))


def replaced_values(values: tuple[str, ...], changes: set[OldAndNew]) -> tuple[str, ...]:
    """The values, each replaced with all that it has become."""
    new_values = defaultdict(list)
    for old, new in changes:
        if new is not None:
            new_values[old].append(new)
    return tuple(dict.fromkeys(new for old in values for new in sorted(new_values.get(old, [old]))))


def changes_for(selector: Selector, query: Query) -> FieldChanges | None:
    """The changes that make a selector ask for `query`. None if a field that holds one value would need two."""
    changes = {
        one.path: one.value_for(new.values)
        for one, new in zip(selector.written, query.requirements, strict=True)
        if new != one.requirement
    }
    return None if None in changes.values() else changes


def described(thing: Labelled) -> str:
    """What a message calls a resource, or its pods."""
    name = f"{thing.resource.kind} {thing.resource.name}"
    return f"the pods of {name}" if thing.kind == POD and thing.path != () else name
