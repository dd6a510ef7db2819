"""Carry out a step's moves, and point every reference at where its target is now."""

import re
from collections.abc import Iterator

from krmfn.base.results import Failure, Result, listed
from krmfn.base.text import from_base64, to_base64
from krmfn.base.tree import Path, dotted
from krmfn.krm.context import Context
from krmfn.krm.fields.field_spec import FieldChanges, set_located
from krmfn.krm.kube.operators import SEALED_SECRET, full_kind, is_custom
from krmfn.krm.kube.secrets import ENCODED, is_secret
from krmfn.krm.references.earlier_runs import note_move
from krmfn.krm.references.find_names import Name, Text, names_in, plurals_of
from krmfn.krm.references.follow_selectors import follow_selectors
from krmfn.krm.references.mentions import followed_text
from krmfn.krm.references.moves import Moves, Target, Wanted
from krmfn.krm.references.name_table import DEFAULTED_FIELDS, ISSUER_ANNOTATIONS, NEEDS_GRANT
from krmfn.krm.references.places import DEPENDS_ON, Place
from krmfn.krm.resource import Resource, document, is_encrypted
from krmfn.krm.resource_list import ResourceList, each

_CERTIFICATE = "-----BEGIN CERTIFICATE-----"


def follow(resources: ResourceList, context: Context, moves: Moves) -> None:
    """Give the items that the step sees their new places, and change or warn of each field that depends on one."""
    seen, places = set(resources), moves.places
    plurals = plurals_of({item.kind for item in places})
    # What a Render reads says how to make the output as it is before this step.
    inputs = {item for item, place in places.items() if (item.kind, place.name) in context.read_by_renders}
    inputs |= context.configs
    referrers = [item for item in places if item not in inputs and not _is_tool_config(item, moves)]
    _add_targets_made_at_runtime(moves, plurals)
    changes, warnings = follow_selectors(moves)
    for item in referrers:
        follower = _NameFollower(moves, item, item in seen)
        if followed := follower.changes(plurals):
            changes.setdefault(item, {}).update(followed)
        warnings += follower.warnings
    for item, written in places.depends_on.items():
        if item in moves.changed or item not in places.local_config:
            changes.setdefault(item, {}).update(_depends_on_changes(moves, item, written))
    warnings += [_unseen_warning(item, changes[item]) for item in places if item not in seen and changes.get(item)]
    resources.results += [*warnings, *_sealed_warnings(moves)]
    for item in each(resources):
        set_located(item, changes.get(item, {}))
        if item in moves.changed:
            _move(item, moves.places[item], moves.changed[item])
            if moves.needs_note(item):
                note_move(places, item, moves.changed[item])


def _is_tool_config(item: Resource, moves: Moves) -> bool:
    """Whether it is local config, other than a resource of Kubernetes' own that the step renames with the rest."""
    if item not in moves.places.local_config:
        return False
    kind = moves.places.kinds[item]
    return item not in moves.changed or is_custom(kind) or kind in ("ConfigMap", "Secret")


def _move(resource: Resource, before: Place, after: Place) -> None:
    if after.name != before.name:
        resource.ensure("metadata")["name"] = after.name
    if after.namespace != before.namespace:
        resource.ensure("metadata")["namespace"] = after.namespace


def _add_targets_made_at_runtime(moves: Moves, plurals: dict[str, str]) -> None:
    """Add to the targets what a moving Role names and no item is, such as a Secret.

    The application makes that when it runs, and so it will be in the new place.
    """
    for role in moves.places.of_kind("Role"):
        for before, after in (move for move in moves.all_of(role) if move.before.namespace != move.after.namespace):
            for name in (one.wanted for one in names_in(role, plurals) if isinstance(one, Name)):
                for kind in name.kinds:
                    places = Place(before.namespace, name.name), Place(after.namespace, name.name)
                    moves.add_unless_known(Target(role, kind, None, *places))


class _NameFollower:
    """Works out the changes to the names and texts of one resource, and collects the warnings."""

    def __init__(self, moves: Moves, resource: Resource, is_seen: bool) -> None:
        self.moves, self.resource, self.is_seen = moves, resource, is_seen
        self.warnings: list[Result] = []

    def changes(self, plurals: dict[str, str]) -> FieldChanges:
        """The new value of each field that must change. `plurals` is as for `names_in`."""
        changes: FieldChanges = {}
        for field in names_in(self.resource, plurals, self.moves.words_for(self.resource)):
            if isinstance(field, Name):
                changes.update(self._name_changes(field))
            elif field.path[0] != "metadata" and is_secret(self.resource):
                changes.update(self._secret_changes(field))
            elif (text := self._followed_text(field)) != field.text:
                changes[field.path] = text
        changes.update(self._defaulted_names())
        return changes

    def _name_changes(self, field: Name) -> Iterator[tuple[Path, str]]:
        """The new name and the new namespace of one reference, each only if it changes."""
        wanted, moves = field.wanted, self.moves
        namespace, name = wanted.namespace, wanted.name
        candidates = moves.candidates(self.resource, wanted)
        if len({target.after.name for target in candidates}) > 1 and not wanted.is_guess:
            cause = f"it refers to {name}, and only some of the resources of that name are renamed"
            message = f"{cause}; let the step see all of them or none"
            if self.is_seen and moves.places[self.resource].namespace != "":
                raise Failure(self.resource.result(message, field=dotted(field.path), code="failed"))
            self._warn(field.path, message)
        elif wanted.namespace:
            namespace, name = moves.stated_place(self.resource, wanted)
        elif target := moves.find(self.resource, wanted):
            name = target.after.name
            is_parted = moves.are_parted(self.resource, target)
            # A cluster-scoped resource has no namespace of its own for the reference to fall back on.
            is_global = moves.places[self.resource].namespace is None
            is_changed = any(one.before != one.after for one in candidates)
            needs_namespace = is_global and is_changed and len({one.after for one in candidates}) == 1
            if field.namespace_path and (is_parted or needs_namespace):
                namespace = target.after.namespace or (moves.places.home if is_parted else "")
            elif is_parted:
                self._warn_of_parting(field.path, target)
        elif field.namespace_path and not self._issues_own_certificates(wanted):
            namespace = moves.kept_namespace(self.resource, wanted)
        if namespace and not wanted.namespace and not NEEDS_GRANT.isdisjoint(field.path):
            cause = f"this names {name}, which is now in another namespace, {namespace}"
            self._warn(field.path, f"{cause}; allow that with a ReferenceGrant there, or let the step move both")
        if name != wanted.name:
            yield field.path, name
        if field.namespace_path and namespace != wanted.namespace:
            yield field.namespace_path, namespace

    def _issues_own_certificates(self, wanted: Wanted) -> bool:
        """Whether cert-manager makes the Secret that a Gateway names, wherever that Gateway is."""
        return "Secret" in wanted.kinds and any(key in self.resource.annotations for key in ISSUER_ANNOTATIONS)

    def _followed_text(self, field: Text) -> str:
        """The new text of a field. What cannot follow gets a warning."""
        followed = followed_text(self.moves, self.resource, field)
        if followed.parted:
            self._warn_of_parting(field.path, followed.parted[0])
        if followed.split:
            cause = f"this names the namespace {followed.split[0]}, which only some of the pods leave"
            self._warn(field.path, f"{cause}; correct it, or let the step move all of them")
        return followed.text

    def _secret_changes(self, field: Text) -> Iterator[tuple[Path, str]]:
        """The change to one value of a Secret.

        A chart's Secret is only warned of, since its generated values are carried from render to render.
        """
        is_encoded = field.path[0] == ENCODED
        plain = (from_base64(field.text) or b"").decode("latin-1") if is_encoded else field.text
        if _CERTIFICATE in plain:
            if self._certifies_old_host(plain):
                cause = "this certificate is for a Service's old host name, so the API server will refuse it"
                self._warn(field.path, f"{cause}; issue it for the new one, as a chart does if the release has that")
        elif (text := self._followed_text(field._replace(text=plain))) != plain:
            if self.resource in self.moves.places.rendered or is_encrypted(self.resource):
                cause = "this spells a name or namespace that the step changes, and it does not edit a chart's Secret"
                self._warn(field.path, f"{cause}; give the release that name or namespace, or set this in its values")
            else:
                yield field.path, to_base64(text.encode("latin-1")) if is_encoded else text

    def _certifies_old_host(self, pem: str) -> bool:
        """Whether a certificate has a host name that changes, of a Service that the API server calls."""
        body = "".join(pem.partition(_CERTIFICATE)[2].partition("-----")[0].split())
        # Each name stands in the DER as plain text, after a tag and its length.
        der = from_base64(body) or b""
        spans = ((found.end(), found[1][0]) for found in re.finditer(rb"\x82([\x01-\x7f])", der))
        hosts = (der[start : start + length].decode("latin-1") for start, length in spans)
        called = (host for host in hosts if ".svc" in host and host.partition(".")[0] in self.moves.called_services)
        return any(followed_text(self.moves, self.resource, Text((), host, None)).text != host for host in called)

    def _defaulted_names(self) -> Iterator[tuple[Path, str]]:
        """The value for a field that was left out, if its default no longer names the target."""
        if full_kind(self.resource) not in DEFAULTED_FIELDS:
            return
        key, kind, pattern = DEFAULTED_FIELDS[full_kind(self.resource)]
        spec = document(self.resource).peek("spec")
        if isinstance(spec, dict) and not spec.get(key):
            target = self.moves.find(self.resource, Wanted((kind,), pattern.format(name=self.resource.name)))
            if target and self.moves.are_parted(self.resource, target):
                self._warn_of_parting(("spec", key), target)
            if target and target.after.name != pattern.format(name=self.moves.after(self.resource).name):
                yield ("spec", key), target.after.name

    def _warn_of_parting(self, at: Path, target: Target) -> None:
        namespace = self.moves.places.namespace_of(target.after)
        cause = f"this names {target.kind} {target.after.name}, which is now in another namespace, {namespace}"
        self._warn(at, f"{cause}; let the step move both, or neither")

    def _warn(self, at: Path, message: str) -> None:
        self.warnings.append(self.resource.result(message, "warning", dotted(at), code="reference-broken"))


def _depends_on_changes(moves: Moves, resource: Resource, written: str) -> FieldChanges:
    """The change to a resource's `depends-on` annotation, whose text is `written`."""
    parts = (
        part.replace(part.strip(), _followed_dependency(moves, resource, part.strip())) for part in written.split(",")
    )
    followed = ",".join(parts)
    return {("metadata", "annotations", DEPENDS_ON): followed} if followed != written else {}


def _followed_dependency(moves: Moves, resource: Resource, written: str) -> str:
    match written.split("/"):
        case [group, kind, name] if target := moves.find(resource, Wanted((kind,), name, group=group)):
            return f"{group}/{kind}/{target.after.name}"
        case [group, "namespaces", namespace, kind, name]:
            wanted = Wanted((kind,), name, namespace, group)
            if moves.find(resource, wanted):
                namespace, name = moves.stated_place(resource, wanted)
                return f"{group}/namespaces/{namespace}/{kind}/{name}"
    return written


def _unseen_warning(resource: Resource, changes: FieldChanges) -> Result:
    """The warning for a resource that needs `changes`, and that the step may not change."""
    first, *others = map(dotted, changes)
    subject = f"this and {listed(others, 2)} name" if others else "this names"
    cure = "correct it with sops" if is_encrypted(resource) else "let the step see it too, or correct it"
    message = f"{subject} what the step renames or moves, but the step may not change this resource; {cure}"
    return resource.result(message, "warning", first, code="reference-broken")


def _sealed_warnings(moves: Moves) -> Iterator[Result]:
    """Warn of each SealedSecret that will not open in its new place.

    It is encrypted for one name in one namespace, unless an annotation widens that.
    """
    for item, after in moves.changed.items():
        if full_kind(item) != SEALED_SECRET:
            continue
        scopes = {key.rpartition("/")[2] for key, text in item.annotations.items() if text == "true"}
        if "cluster-wide" in scopes or ("namespace-wide" in scopes and after.namespace == moves.places[item].namespace):
            continue
        message = "it was sealed for its old name and namespace, and will not open; seal it again with kubeseal"
        yield item.result(message, "warning", "spec.encryptedData", code="reference-broken")


def warn_of_collisions(resources: ResourceList, moves: Moves, cure: str) -> None:
    """Warn where a moved resource has come to share its identity with another."""
    arrivals = {(item.group, item.kind, place) for item, place in moves.changed.items()}
    seen = set()
    for item in moves.places:
        if (now := (item.group, item.kind, moves.after(item))) in arrivals and item not in moves.places.local_config:
            if now in seen:
                resources.warn(
                    f"another resource has this kind, namespace and name too; {cure}", item, code="duplicate"
                )
            seen.add(now)
