"""Keep each selector selecting what it did, when a step changes names or namespaces.

A name matters where a controller makes a label from it.
"""

from collections.abc import Iterator
from typing import Any

from krmfn.base.lazy import cached
from krmfn.base.results import Result
from krmfn.base.tree import Path, dotted
from krmfn.krm.fields.field_spec import FieldChanges
from krmfn.krm.references.find_selectors import selectors_in, text_selectors_in
from krmfn.krm.references.kinds import is_system_namespace
from krmfn.krm.references.moves import Moves
from krmfn.krm.references.selector_table import NAMESPACE_LABELS, POD
from krmfn.krm.references.selectors import (
    LabelIndex,
    OldAndNew,
    Query,
    Selector,
    WrittenRequirement,
    changes_for,
    described,
    followed_query,
    labelled,
    placed_query,
    replaced_values,
)
from krmfn.krm.resource import Resource
from krmfn.krm.yaml.nodes import copy


def follow_selectors(moves: Moves) -> tuple[dict[Resource, FieldChanges], list[Result]]:
    """The changes to each resource's selectors, and a warning for each one that cannot follow."""
    places = moves.places
    if not moves.changed:
        return {}, []
    selectors = [one for item in places for one in selectors_in(item, places)]
    # A webhook is meant for whatever comes to a namespace, and not for certain items.
    selectors = [one for one in selectors if one.path[-1] != "objectSelector"]
    follower = _SelectorFollower(moves, {one.query.kind for one in selectors})
    changes: dict[Resource, FieldChanges] = {}
    warnings = list(_text_selector_warnings(moves))
    # These namespace selectors only say where another selector looks, and so follow what that one selects.
    scopes = {(one.resource, field.path) for one in selectors for field in one.scope}
    for selector in selectors:
        changed = changes.setdefault(selector.resource, {})
        if selector.query.kind == "Namespace":
            for field in selector.written:
                if (selector.resource, field.path) not in scopes:
                    _set_values(changed, selector, field, follower.namespace_names(selector, field))
        else:
            if drift := follower.follow(selector, changed):
                field_name = dotted(selector.path)
                warnings.append(selector.resource.result(drift, "warning", field_name, code="selector-changed"))
    for resource, place in moves.changed.items():
        if resource.kind == "Namespace" and NAMESPACE_LABELS[0] in resource.labels:
            changes.setdefault(resource, {})["metadata", "labels", NAMESPACE_LABELS[0]] = place.name
    # A list of expressions that is written anew comes before the changes within it.
    return {item: dict(sorted(one.items(), key=_is_in_expression)) for item, one in changes.items()}, warnings


def _is_in_expression(change: tuple[Path, Any]) -> bool:
    return "matchExpressions" in change[0][:-1]


def _text_selector_warnings(moves: Moves) -> Iterator[Result]:
    """Warn of each selector that is a text, and names a namespace that the application leaves."""
    for item in moves.places if moves.left_namespaces else ():
        for at, words in text_selectors_in(item, moves.places):
            left = sorted(words.intersection(moves.left_namespaces))
            if left and str(at[-1]).lower().endswith("namespaceselector"):
                message = f"this text names the namespace {left[0]}; write {moves.left_namespaces[left[0]]} there"
                yield item.result(message, "warning", dotted(at), code="selector-changed")


class _SelectorFollower:
    """Works out the changes to selectors of these `kinds`, from the labels before and after the moves."""

    def __init__(self, moves: Moves, kinds: set[str]) -> None:
        self.moves, places = moves, moves.places
        self.things = things = labelled(places, kinds)
        old, new = [one.place for one in things], [dict(moves.all_of(one.resource))[one.place] for one in things]
        old_labels = [thing.labels(place.name) for thing, place in zip(things, old, strict=True)]
        new_labels = [thing.labels(place.name) for thing, place in zip(things, new, strict=True)]
        new_namespaces = [places.namespace_of(place) or one.namespace for one, place in zip(things, new, strict=True)]
        self.before = LabelIndex(things, [thing.namespace for thing in things], old_labels)
        self.after = LabelIndex(things, new_namespaces, new_labels)
        # A Namespace keeps its own label `name`.
        self.kept_names = {one.own_labels.get("name") for one in things if one.kind == "Namespace"}
        # By old query: the new one, and the old and new namespaces of what it matches.
        self._followed: dict[Query, tuple[Query, set[OldAndNew]]] = {}
        # By old query: those of its matches that are the user's, and whether any is a chart's.
        self._owners: dict[Query, tuple[set[Resource], bool]] = {}
        self._drifts: dict[tuple[Query, Query], str] = {}

    def namespace_names(self, selector: Selector, field: WrittenRequirement) -> tuple[str, ...]:
        """The new values of a requirement that names namespaces, and nothing in them."""
        key, _, names = field.requirement
        if key not in NAMESPACE_LABELS or (key == "name" and self.kept_names.intersection(names)):
            return names
        for name in names:
            self.moves.note_namespace(selector.resource, name)
        left = self.moves.left_namespaces
        pairs: set[OldAndNew] = {(name, left[name]) for name in names if name in left}
        pairs.update((name, name) for name in names if name in self.moves.split_namespaces or is_system_namespace(name))
        return replaced_values(names, pairs)

    def follow(self, selector: Selector, changed: FieldChanges) -> str:
        """Add the changes to a selector and to the namespaces that it looks in. Return a warning's text, if any."""
        places = self.moves.places
        old = placed_query(selector, places, self.before)
        self._note_owners(selector.resource, old)
        if old not in self._followed:
            matched = self.before.matches(old)
            pairs = {(self.before.namespaces[at], self.after.namespaces[at]) for at in matched}
            self._followed[old] = followed_query(old, self.before, self.after, matched), pairs
        new, pairs = self._followed[old]
        if not pairs and (message := self._renamed_maker_message(old)):
            return message
        changes = changes_for(selector, new)
        if changes is None:
            new = old
        else:
            changed |= changes
        own = places.namespace_of(places[selector.resource]), places.namespace_of(self.moves.after(selector.resource))
        if selector.is_local:
            new = new._replace(namespaces=self._local_namespaces(selector, old))
        elif selector.scope:
            names: list[str] = []
            for field in selector.scope:
                values = replaced_values(field.requirement.values, self._scope_pairs(old, field, pairs, own))
                _set_values(changed, selector, field, values)
                names += values
            new = new._replace(namespaces=frozenset(names))
        return self._drift_message(old, new)

    def _local_namespaces(self, selector: Selector, old: Query) -> frozenset[str]:
        """Where a selector of its own namespace looks after the step."""
        before, after = self.moves.places[selector.resource], self.moves.after(selector.resource)
        own = frozenset([self.moves.places.namespace_of(after) or ""])
        return own.union(old.namespaces or ()) if before.namespace == after.namespace else own

    def _note_owners(self, resource: Resource, query: Query) -> None:
        """Note the user's side of a selector that joins a chart's output and the user's items."""
        rendered = self.moves.places.rendered
        if not rendered:
            return
        if query not in self._owners:
            matched = {self.things[at].resource for at in self.before.matches(query)}
            self._owners[query] = matched - rendered, not matched.isdisjoint(rendered)
        users, has_rendered = self._owners[query]
        if resource in rendered:
            self.moves.known_to_charts |= users
            # Many selectors share a query.
            users.clear()
        elif has_rendered:
            self.moves.known_to_charts.add(resource)

    def _renamed_maker_message(self, query: Query) -> str:
        """A warning's text, if a selector that finds no item holds the old name of what an operator makes pods from."""
        if query.kind != POD or not self._renamed_makers:
            return ""
        wanted = (
            (at, name) for at in sorted(query.namespaces or ()) for one in query.requirements for name in one.values
        )
        maker = next((self._renamed_makers[place] for place in wanted if place in self._renamed_makers), None)
        if maker is None:
            return ""
        cause = f"this may select the pods of {maker.kind} {maker.name} by that name, which changes"
        return f"{cause}; if so, write the new name here, or exclude that resource from the step"

    @cached
    def _renamed_makers(self) -> dict[tuple[str, str], Resource]:
        """Those of `Places.pod_makers` that the step renames."""
        renamed = {item for item, place in self.moves.changed.items() if place.name != self.moves.places[item].name}
        makers = self.moves.places.pod_makers if renamed else {}
        return {place: item for place, item in makers.items() if item in renamed}

    def _scope_pairs(
        self,
        query: Query,
        field: WrittenRequirement,
        pairs: set[OldAndNew],
        own: OldAndNew,
    ) -> set[OldAndNew]:
        """What becomes of each namespace that a selector looks in. One where it finds no item is left alone."""
        names, found_in = field.requirement.values, {old for old, _ in pairs}
        if field.requirement.key == "name" and self.kept_names.intersection(names):
            return set()
        extra: set[OldAndNew] = set()
        for name in names:
            if is_system_namespace(name) and not query.requirements:
                extra.add((name, name))
            elif name not in found_in and name in self.moves.renamed_namespaces:
                extra.add((name, self.moves.renamed_namespaces[name]))
            elif name not in found_in and name == own[0] and name != "default" and not is_system_namespace(name):
                extra.add(own)
        return pairs | extra

    def _drift_message(self, old: Query, new: Query) -> str:
        """A warning's text, if the new query selects less or more than the old one did. Else empty."""
        if (old, new) not in self._drifts:
            before, after = self.before.matches(old), self.after.matches(new)
            message = ""
            if lost := self._first_deployed(before, after):
                message = f"this no longer selects {lost}; let the step change both, or neither"
            elif before and (found := self._first_deployed(after, before)):
                message = f"this now also selects {found}; tell them apart by a label, or move only one namespace"
            self._drifts[old, new] = message
        return self._drifts[old, new]

    def _first_deployed(self, positions: frozenset[int], others: frozenset[int]) -> str:
        """The name, for a message, of the first of these things that is none of the others and no local config."""
        if positions <= others:
            return ""
        known = {self.things[at].identity for at in others}
        things = (self.things[at] for at in sorted(positions - others) if self.things[at].identity not in known)
        return next((described(thing) for thing in things if thing.resource not in self.moves.places.local_config), "")


def _set_values(changed: FieldChanges, selector: Selector, field: WrittenRequirement, values: tuple[str, ...]) -> None:
    """Add the changes that give a requirement these values. A label that needs two becomes an expression."""
    if values == field.requirement.values:
        return
    changed[field.path] = field.value_for(values)
    if changed[field.path] is not None:
        return
    at = field.path[:-2]
    holder: Any = selector.resource.peek(str(at[0]))
    for step in at[1:]:
        holder = holder[step]
    earlier = changed.get((*at, "matchExpressions")) or copy(holder.get("matchExpressions") or [])
    expression = {"key": field.requirement.key, "operator": "In", "values": list(values)}
    changed[*at, "matchExpressions"] = [*earlier, expression]
