"""Plan new labels so that each selector goes on selecting what it did.

A selector follows the labels of what it selects. Where it cannot, those keep the label that it needs.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from krmfn.base.lazy import cached
from krmfn.base.results import Result
from krmfn.base.tree import Path, dotted
from krmfn.krm.fields.field_spec import FieldChanges
from krmfn.krm.kube.operators import full_kind
from krmfn.krm.references.find_selectors import selectors_in, text_selectors_in
from krmfn.krm.references.kinds import OPERATOR_DOMAINS, is_system_namespace
from krmfn.krm.references.places import Places
from krmfn.krm.references.selector_table import ANY_KIND
from krmfn.krm.references.selectors import (
    LabelIndex,
    Query,
    Selector,
    changes_for,
    described,
    followed_query,
    labelled,
    placed_query,
)
from krmfn.krm.resource import Resource
from krmfn.krm.resource_list import ResourceList
from krmfn.krm.select.labels import Requirement

# Why a selector cannot follow, and the cure.
_CURE_IF_OPTED_OUT = "set includeSelectors to change both"
_CURE_IF_HIDDEN = "let the step see both, or neither"
_CURE_IF_RENDERED = "that is made afresh on each render, so change the label in the release's values too"
_CURE_IF_AMBIGUOUS = (
    "with the new value it would select other things, so choose another label, or give the step selectors"
)


# By a thing's position and a label's key: the selector that needs the old value, and the cure.
_Kept = dict[tuple[int, str], tuple[Selector, str]]


class Relabelling(NamedTuple):
    """What must be done besides setting the labels."""

    # By resource, and by the field that holds the `metadata`: the labels that must stay as they are.
    kept: dict[tuple[Resource, Path], set[str]]
    # The new values in selectors.
    changes: dict[Resource, FieldChanges]
    warnings: list[Result]


def relabel(resources: ResourceList, labels: Mapping[str, str], include_selectors: bool) -> Relabelling:
    """Plan for giving `labels` to the resources that the step sees, and to their pod templates."""
    return _Planner(resources, labels, include_selectors).plan()


class _SelectorCase(NamedTuple):
    """All that decides what becomes of a selector. Many selectors share one, which is then worked out once."""

    query: Query
    # The positions of what it selects, in `_Planner.things`.
    matched: frozenset[int]
    # The warning's cure if the step may not change the selector. Empty if it may.
    cure_if_frozen: str
    is_service: bool
    # Whether it is a workload's selector of its own pods.
    is_own: bool
    is_rendered: bool
    # Whether each requirement has room for several values.
    takes_lists: tuple[bool, ...]


class _Planner:
    """Works out one `Relabelling`. A resource or a pod template is known by its position in `things`."""

    def __init__(self, resources: ResourceList, labels: Mapping[str, str], include_selectors: bool) -> None:
        self.labels, self.include_selectors = labels, include_selectors
        self.places = Places(resources)
        self.seen = set(resources) - self.places.local_config
        self.selectors = [
            selector
            for item in self.places
            for selector in selectors_in(item, self.places)
            if _is_service(selector) or any(one.key in labels for one in selector.query.requirements)
        ]
        self.things = labelled(self.places, {selector.query.kind for selector in self.selectors})
        # Of the things with one identity, the first stands for all.
        self.positions = {thing.identity: at for at, thing in reversed(list(enumerate(self.things)))}
        self.firsts = [self.positions[thing.identity] for thing in self.things]
        old_labels = [thing.labels(thing.place.name) for thing in self.things]
        self.before = LabelIndex(self.things, [thing.namespace for thing in self.things], old_labels)

    def plan(self) -> Relabelling:
        cases: dict[_SelectorCase, list[Selector]] = {}
        for selector in self.selectors:
            cases.setdefault(self._case(selector), []).append(selector)
        kept, after = self._kept(cases.items())
        if kept and not self.include_selectors:
            # Where that option would not help, it is no cure.
            free = (case._replace(cure_if_frozen=case.cure_if_frozen.replace(_CURE_IF_OPTED_OUT, "")) for case in cases)
            still_kept, _ = self._kept(list(zip(free, cases.values(), strict=True)))
            kept = {entry: still_kept.get(entry, reason) for entry, reason in kept.items()}
        plan = Relabelling({}, {}, self._kept_warnings(kept))
        for at, key in kept:
            plan.kept.setdefault((self.things[at].resource, self.things[at].path or ()), set()).add(key)
        for case, selectors in cases.items():
            changes, warnings = self._outcome(case, selectors, after)
            plan.warnings.extend(warnings)
            for resource, changed in changes:
                plan.changes.setdefault(resource, {}).update(changed)
        plan.warnings.extend(self._text_selector_warnings(plan))
        return plan

    def _kept(self, cases: Collection[tuple[_SelectorCase, list[Selector]]]) -> tuple[_Kept, LabelIndex]:
        """The labels that must stay, and all labels as they will then be."""
        kept: _Kept = {}
        # To keep one label can stop another selector from following, so this goes on until none needs more.
        while True:
            after = self._index_after(kept)
            needed = {
                entry: (selectors[0], cure)
                for case, selectors in cases
                for entry, cure in self._labels_to_keep(case, after).items()
            }
            if not needed:
                return kept, after
            kept |= needed

    def _text_selector_warnings(self, plan: Relabelling) -> Iterator[Result]:
        """Warn of each selector that is a text, and holds a label's key and a value that the step replaces."""
        found = ((item, *one) for item in self.places for one in text_selectors_in(item, self.places))
        texts = [(item, at, words) for item, at, words in found if not words.isdisjoint(self.labels)]
        if not texts:
            return
        replaced = {
            (key, thing.own_labels[key])
            for thing in labelled(self.places, {ANY_KIND})
            if thing.resource in self.seen and thing.path is not None
            for key, text in self.labels.items()
            if thing.own_labels.get(key, text) != text and key not in plan.kept.get((thing.resource, thing.path), ())
        }
        for item, at, words in texts:
            stale = ((key, word) for key in self.labels if key in words for word in sorted(words))
            if label := next((one for one in stale if one in replaced), None):
                key, old = label
                message = f"this text asks for the label {key}={old}, which changes; write {self.labels[key]} there"
                yield item.result(message, "warning", dotted(at), code="selector-changed")

    def _case(self, selector: Selector) -> _SelectorCase:
        query, resource = placed_query(selector, self.places, self.before), selector.resource
        own = self.positions.get((resource, (*selector.path[:-1], "template")))
        is_own = own is not None and selector.path[-1] == "selector"
        is_rendered = resource in self.places.rendered
        matched = self.before.matches(query)
        if own is not None and is_own:
            matched &= {own}
        elif not matched and not is_rendered and self.places.rendered:
            if resource in self.places.former and query.namespaces:
                # It may be where a later step is yet to move the output.
                query = query._replace(namespaces=query.namespaces | self._former_namespaces)
            matched = self._matched_in_earlier_run(query)
        cure_if_frozen = ""
        if resource not in self.seen:
            cure_if_frozen = _CURE_IF_HIDDEN
        elif not self.include_selectors:
            cure_if_frozen = _CURE_IF_OPTED_OUT
        takes_lists = tuple(isinstance(one.value, list) for one in selector.written)
        return _SelectorCase(query, matched, cure_if_frozen, _is_service(selector), is_own, is_rendered, takes_lists)

    @cached
    def _former_namespaces(self) -> set[str]:
        known = (place for former in self.places.former.values() for place in former)
        return {self.places.home, *(place.namespace for place in known if place.namespace)}

    def _matched_in_earlier_run(self, query: Query) -> frozenset[int]:
        """The fresh output that a selector of the user's means, if an earlier run gave that the new labels."""
        rest = tuple(one for one in query.requirements if one != _asking_for(one.key, self.labels))
        found = self.before.matches(query._replace(requirements=rest))
        return frozenset(at for at in found if self.things[at].resource in self.places.rendered)

    def _index_after(self, kept: _Kept) -> LabelIndex:
        """The labels as they will be after the step, if the `kept` ones stay."""
        new_labels = []
        for at, thing in enumerate(self.things):
            labels = self.before.labels[at]
            if thing.path is not None and thing.resource in self.seen:
                given = {key: text for key, text in self.labels.items() if (self.firsts[at], key) not in kept}
                labels = {**labels, **given, **{key: labels[key] for key in thing.added_labels}}
            new_labels.append(labels)
        return LabelIndex(self.things, self.before.namespaces, new_labels)

    def _followed(self, case: _SelectorCase, after: LabelIndex) -> tuple[Query, str]:
        """What the selector is to ask for; and if that is the old query because it cannot follow, the cure."""
        if case.cure_if_frozen:
            return case.query, case.cure_if_frozen
        if case.is_rendered and any(self.things[at].resource not in self.places.rendered for at in case.matched):
            return case.query, _CURE_IF_RENDERED
        query = followed_query(case.query, self.before, after, case.matched)
        fits = all(room or len(one.values) == 1 for room, one in zip(case.takes_lists, query.requirements, strict=True))
        if case.is_own:
            # A workload knows its own pods from others that its selector matches.
            is_same = all(one.is_met(after.labels[at]) for at in case.matched for one in query.requirements)
        else:
            is_same = after.matches(query) == case.matched
        if fits and is_same:
            return query, ""
        return case.query, _CURE_IF_AMBIGUOUS

    def _labels_to_keep(self, case: _SelectorCase, after: LabelIndex) -> dict[tuple[int, str], str]:
        """The labels that must stay, since the selector cannot follow them, each with the cure.

        To give a thing the very label that a selector asks for or avoids may be the step's purpose, so that is allowed,
        unless it would send a Service's traffic to other pods.
        """
        query, cure = self._followed(case, after)
        if not cure:
            return {}
        to_keep = {}
        for at in case.matched if case.is_own else case.matched ^ after.matches(query):
            old, new = self.before.labels[at], after.labels[at]
            for one in query.requirements:
                # A selector that an earlier run has changed may already ask for a new label.
                if one.is_met(old) == one.is_met(new) or (at in case.matched and one.is_met(new)):
                    continue
                loses_value = old.get(one.key) in one.values
                if loses_value or case.is_own or (case.is_service and case.matched):
                    to_keep[self.firsts[at], one.key] = cure
        return to_keep

    def _kept_warnings(self, kept: _Kept) -> list[Result]:
        warnings = []
        for (at, key), (selector, cure) in sorted(kept.items(), key=lambda entry: entry[0]):
            thing, needing = self.things[at], selector.resource
            subject = "its pods keep their" if thing.path else "it keeps its"
            place = dotted(selector.path) + ("" if needing is thing.resource else f" of {needing.kind} {needing.name}")
            message = f"{subject} label {key}, which {place} needs; {cure}"
            field = dotted((*(thing.path or ()), "metadata", "labels"))
            warnings.append(thing.resource.result(message, "warning", field, code="label-kept"))
        return warnings

    def _outcome(
        self, case: _SelectorCase, selectors: list[Selector], after: LabelIndex
    ) -> tuple[list[tuple[Resource, FieldChanges]], list[Result]]:
        """The changes to the selectors of one case, and the warnings about them."""
        if case.is_service and not case.matched and not case.cure_if_frozen:
            with_unknown_pods = [one for one in selectors if self._has_unknown_pods(one)]
            changes = [(one.resource, _label_changes(one, self.labels)) for one in with_unknown_pods]
            return changes, [self._unknown_pods_warning(one) for one in with_unknown_pods]
        query, _ = self._followed(case, after)
        gained = {}
        if case.is_service and not case.cure_if_frozen:
            gained = {
                key: text
                for key, text in self.labels.items()
                if all(after.labels[at].get(key) == text and self.things[at].path is not None for at in case.matched)
            }
        changes = [(one.resource, (changes_for(one, query) or {}) | _label_changes(one, gained)) for one in selectors]
        return changes, self._drift_warnings(case, selectors, after.matches(query))

    def _drift_warnings(self, case: _SelectorCase, selectors: list[Selector], now: frozenset[int]) -> list[Result]:
        """Warn if the selectors come to select more or less."""
        earlier = self.before.matches(case.query)
        if case.is_own and not case.matched:
            return []
        # Many workloads may come to share all their pods, so the search stops at the first.
        lost = next((at for at in earlier if at not in now and not case.is_own), None)
        found = next((at for at in now if at not in earlier and self.firsts[at] not in case.matched), None)
        if lost is not None:
            drift = f"no longer selects {described(self.things[lost])}"
        elif found is not None:
            drift = f"now also selects {described(self.things[found])}"
        else:
            return []
        message = f"with the new labels, this {drift}; if that is not meant, exclude that from the step"
        return [one.resource.result(message, "warning", dotted(one.path), code="selector-changed") for one in selectors]

    def _has_unknown_pods(self, selector: Selector) -> bool:
        """Whether a Service that selects no item lacks a label, and nothing says who makes its pods."""
        namespace = self.places.namespace_of(self.places[selector.resource]) or ""
        requirements = selector.query.requirements
        if is_system_namespace(namespace) or all(_asking_for(key, self.labels) in requirements for key in self.labels):
            return False
        if selector.resource in self.places.former and self.places.rendered:
            # An earlier run has found its pods, which a later step is yet to rename.
            return False
        names, domains = self._pod_makers
        for key, _, (value,) in requirements:
            domain = key.rpartition("/")[0]
            is_managed = key == "app.kubernetes.io/managed-by" and value.endswith("operator")
            if is_managed or (namespace, value) in names or domain in domains or domain.endswith(OPERATOR_DOMAINS):
                return False
        return True

    @cached
    def _pod_makers(self) -> tuple[Collection[tuple[str, str]], set[str]]:
        """The places and the groups of the resources from which an operator may make pods."""
        makers = self.places.pod_makers
        return makers, {item.group for item in makers.values()}

    def _unknown_pods_warning(self, selector: Selector) -> Result:
        message = (
            "it selects no pods among the items, and now asks for the new labels too; "
            "give them to its pods, or exclude this Service from the step"
        )
        return selector.resource.result(message, "warning", dotted(selector.path), code="unknown-pods")


def _is_service(selector: Selector) -> bool:
    return selector.path == ("spec", "selector") and full_kind(selector.resource) == "Service"


def _asking_for(key: str, labels: Mapping[str, str]) -> Requirement | None:
    """The requirement that asks for the new value of a label. None if the step does not set it."""
    return Requirement(key, "In", (labels[key],)) if key in labels else None


def _label_changes(selector: Selector, labels: Mapping[str, str]) -> FieldChanges:
    """The changes that add labels to a Service's selector."""
    return {(*selector.path, key): text for key, text in labels.items()}
