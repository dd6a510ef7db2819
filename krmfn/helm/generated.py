"""Keep a chart's passwords, certificates and time stamps from one render to the next.

When the inputs are new, helm runs twice, and the lock records which fields differed. While the inputs stay the
same, helm runs once and those fields are taken from the earlier output, which is the only place that holds them.
"""

from collections.abc import Callable, Mapping
from typing import Any

from krmfn.helm import varying
from krmfn.helm.fingerprint import check_sum, fingerprint, new_salt, salt_of
from krmfn.helm.lock import Generated, GeneratedIn
from krmfn.helm.manifests import Manifest
from krmfn.helm.runs import Output, Runs
from krmfn.helm.templates import GENERATORS
from krmfn.krm.resource import Resource, document, is_encrypted
from krmfn.krm.results import listed
from krmfn.krm.yaml.align import same
from krmfn.krm.yaml.document import ABSENT
from krmfn.krm.yaml.nodes import copy

# By a resource's id: the addresses of its generated fields.
Fields = dict[str, list[str]]
SET_THE_VALUE = "set the value in the release's values"


class Keeper:
    def __init__(
        self, runs: Runs, earlier: Mapping[str, Resource], old: Generated | None, is_kept: Callable[[Resource], bool]
    ) -> None:
        """`is_kept` tells which of helm's resources go into the package."""
        self.runs, self.is_kept = runs, is_kept
        self.rotating = bool(old and old.rotate)
        self.earlier = {} if self.rotating else earlier
        self.old = old or Generated()
        self.warnings: list[str] = []
        self.state: Generated | None = None
        # Secrets that hold kept values, and should therefore equal the earlier ones.
        self.restored: set[str] = set()

    def keep(self, plain: Output) -> list[Manifest]:
        manifests = plain.manifests
        salt = salt_of(self.old.inputs)
        if not self.rotating and salt and self.old.inputs == fingerprint(self.runs, salt):
            if self.old.lookup:
                manifests = self._with_those_missing(self._looked_up(plain, self.earlier)[0], plain)
            self.state = self.old.replace(resources=self._restore(manifests, salt))
        else:
            manifests = self._generate(plain)
        assert self.state
        self.warnings += self.state.unstable
        self._warn_of_expiry(manifests, self.state)
        for manifest in manifests:
            document(manifest.resource).settle()
        return manifests

    def _restore(self, manifests: list[Manifest], salt: str) -> tuple[GeneratedIn, ...]:
        fresh = {manifest.id: manifest.resource for manifest in manifests}
        entries = [entry for entry in self.old.resources if entry.id in fresh]
        kept = {entry.id: self._recover(entry, salt) for entry in entries if self.is_kept(fresh[entry.id])}
        lost = {id for id, values in kept.items() if values is None}
        anew = self._linked(lost, fresh, {entry.id: list(entry.fields) for entry in entries}) & kept.keys()
        if anew and self.earlier:
            self._warn_of_loss([entry for entry in entries if entry.id in kept], lost, anew)
        recorded = []
        for entry in entries:
            values = kept.get(entry.id) if entry.id not in anew else None
            if values is None:
                recorded.append(self._record(entry.id, fresh[entry.id], list(entry.fields), salt))
                continue
            for address, value in values.items():
                varying.put(fresh[entry.id], address, copy(value))
            self.restored.add(entry.id)
            recorded.append(entry)
        return tuple(recorded)

    def _recover(self, entry: GeneratedIn, salt: str) -> dict[str, Any] | None:
        """The generated values that the earlier resource holds. None if it has lost any."""
        earlier = self.earlier.get(entry.id)
        if earlier is None or is_encrypted(earlier):
            return None
        values, edited = {}, []
        for address, expected in entry.fields.items():
            found = varying.candidates(earlier, address)
            matching = [value for value in found if check_sum(value, salt) == expected]
            if not matching and (found[0] is ABSENT or varying.has_position(address)):
                return None
            values[address] = (matching or found)[0]
            edited += [] if matching else [varying.shown(address)]
        if edited:
            self.warnings.append(
                f"{entry.resource}: the generated {listed(edited)} was edited, or a later step rewrites it; "
                f"it is kept as it is now, and what the chart derives from it may be stale; {SET_THE_VALUE}"
            )
        return values

    def _linked(self, ids: set[str], resources: Mapping[str, Resource], fields: Fields) -> set[str]:
        if not ids or not self.earlier:
            return ids
        from krmfn.helm.links import linked

        values = {id: [varying.value_at(resources[id], at) for at in fields[id]] for id in fields if id in resources}
        return linked(ids, values)

    def _warn_of_loss(self, entries: list[GeneratedIn], lost: set[str], anew: set[str]) -> None:
        gone = [entry.resource for entry in entries if entry.id in lost]
        partners = [entry.resource for entry in entries if entry.id in anew - lost]
        sums = [
            f"{entry.resource} {varying.shown(address).rpartition('.annotations.')[2]}"
            for entry in entries
            for address in entry.fields
            if entry.id not in anew and "sum" in address.rpartition("/")[2].lower()
        ]
        self.warnings.append(
            f"generated anew, because the earlier output has lost these values: {listed(gone, 20)}"
            + (f"; with them, as they share a value or a CA: {listed(partners, 20)}" if partners else "")
            + (f"; these checksums were kept, so restart their pods: {listed(sums, 20)}" if sums else "")
            + f"; if a later step removes or encrypts them, {SET_THE_VALUE}"
        )

    def _generate(self, plain: Output) -> list[Manifest]:
        can_vary = bool(plain.functions & GENERATORS) and not plain.cached
        if "lookup" in plain.functions and self.earlier:
            final, *again = self._looked_up(plain, self._to_serve(plain), twice=can_vary)
        else:
            final, again = plain, []
            if can_vary:
                self.runs.wait_for_the_clock()
                again.append(self.runs.run(later=True))
        random, unstable = self._compare(final, again[0]) if again else ({}, [])
        fields = _joined(random, self._compare(final, plain)[0]) if final is not plain else random
        manifests = self._with_those_missing(final, plain)
        for manifest in manifests[len(final.manifests) :]:
            fields[manifest.id] = self._carry_over(manifest)
        salt = new_salt(self.runs, random=bool(fields))
        resources = {manifest.id: manifest.resource for manifest in manifests}
        self._warn_of_new_values(resources, random)
        plain_ids = {manifest.id for manifest in plain.manifests}
        self.state = Generated(
            inputs=fingerprint(self.runs, salt),
            resources=tuple(self._record(id, resources[id], fields[id], salt) for id in resources if fields.get(id)),
            lookup=not unstable and any(id not in plain_ids for id in resources),
            unstable=tuple(unstable),
        )
        return manifests

    def _looked_up(self, plain: Output, served: Mapping[str, Resource], twice: bool = False) -> list[Output]:
        from krmfn.helm.lookup import looked_up

        return looked_up(self.runs, plain, served, twice)

    def _to_serve(self, plain: Output) -> dict[str, Resource]:
        """A certificate whose CA was deleted is withheld, so that both are made anew."""
        fresh = {manifest.id: manifest.resource for manifest in plain.manifests}
        recorded = [entry for entry in self.old.resources if any(entry.fields.values()) and entry.id in fresh]
        deleted = {entry.id for entry in recorded if entry.id not in self.earlier and self.is_kept(fresh[entry.id])}
        withheld = self._linked(deleted, fresh, {entry.id: list(entry.fields) for entry in recorded})
        return {id: item for id, item in self.earlier.items() if id not in withheld and not is_encrypted(item)}

    def _with_those_missing(self, final: Output, plain: Output) -> list[Manifest]:
        """A chart may print a Secret only while `lookup` finds none. Pruning it would lose the password."""
        printed = {manifest.id for manifest in final.manifests}
        return final.manifests + [
            manifest
            for manifest in plain.manifests
            if manifest.id not in printed and manifest.id in self.earlier and manifest.resource.kind == "Secret"
        ]

    def _carry_over(self, manifest: Manifest) -> list[str]:
        secret, earlier = manifest.resource, self.earlier[manifest.id]
        addresses = [
            address
            for key in ("data", "stringData")
            for address in varying.differing(secret.peek(key), earlier.peek(key), f"/{key}")
        ]
        for address in addresses:
            varying.put(secret, address, copy(varying.value_at(earlier, address)))
        document(secret).settle()
        return addresses

    def _compare(self, one: Output, other: Output) -> tuple[Fields, list[str]]:
        """The fields that differ, and warnings about differences that cannot be kept."""
        others = {manifest.id: manifest.resource for manifest in other.manifests}
        strays = [manifest for manifest in one.manifests if manifest.id not in others]
        unstable = [
            f"{manifest.source} gives its {manifest.resource.kind} a generated name, which changes on every render; "
            f"{SET_THE_VALUE}, or exclude the resource"
            for manifest in strays
            if self.is_kept(manifest.resource)
        ]
        fields: Fields = {}
        for manifest in one.manifests:
            resource, counterpart = manifest.resource, others.get(manifest.id)
            if counterpart is None or counterpart.text == resource.text:
                continue
            addresses = list(varying.differing(resource.data(), counterpart.data()))
            values = {at: (varying.value_at(resource, at), varying.value_at(counterpart, at)) for at in addresses}
            if (not addresses or any(varying.reordered(*pair) for pair in values.values())) and self.is_kept(resource):
                unstable.append(
                    f"{_named(resource)} has keys or list items in a random order, which may change between renders; "
                    f"{SET_THE_VALUE} as a list, or sort it in {manifest.source}"
                )
            # A reference to a generated name must follow that name.
            fields[manifest.id] = [
                at for at in addresses if not any(stray.resource.name in str(values[at][0]) for stray in strays)
            ]
        return {id: addresses for id, addresses in fields.items() if addresses}, list(dict.fromkeys(unstable))

    def _warn_of_new_values(self, resources: Mapping[str, Resource], random: Fields) -> None:
        had = {entry.id for entry in self.old.resources}
        names = [
            f"{_named(resources[id])} ({listed(map(varying.shown, changed))})"
            for id, addresses in random.items()
            if self.is_kept(resources[id]) and (self.earlier or id in had)
            if (changed := [at for at in addresses if not self._equals_earlier(id, resources[id], at)])
        ]
        if names and self.rotating:
            self.warnings.append(f"rotated: {listed(names, 20)}")
        elif names and self.earlier:
            self.warnings.append(
                "generated anew, because the inputs changed and the chart does not look these up: "
                f"{listed(names, 20)}; to keep one, {SET_THE_VALUE}"
            )

    def _equals_earlier(self, id: str, resource: Resource, address: str) -> bool:
        return id in self.earlier and same(
            varying.value_at(self.earlier[id], address), varying.value_at(resource, address)
        )

    def _record(self, id: str, resource: Resource, addresses: list[str], salt: str) -> GeneratedIn:
        """Nothing is recorded about the values of a resource that stays out of the package."""
        is_kept, sums = self.is_kept(resource), {}
        for address in addresses:
            value = varying.value_at(resource, address)
            value = str(value) if isinstance(value, str) else value
            sums[address] = check_sum(value, salt) if is_kept else ""
            varying.put(resource, address, value)
        return GeneratedIn(id=id, resource=_named(resource), fields=sums)

    def _warn_of_expiry(self, manifests: list[Manifest], state: Generated) -> None:
        if not state.resources:
            return
        from krmfn.helm.links import ends_soon

        resources = {manifest.id: manifest.resource for manifest in manifests if self.is_kept(manifest.resource)}
        for entry in state.resources:
            for address in entry.fields if entry.id in resources else ():
                if day := ends_soon(varying.value_at(resources[entry.id], address)):
                    self.warnings.append(
                        f"{entry.resource}: the generated certificate in {varying.shown(address)} expires on {day}; "
                        f"run `krmfn rotate release={self.runs.call.name}` and render again"
                    )


def _named(resource: Resource) -> str:
    return f"{resource.kind} {resource.name}"


def _joined(one: Fields, other: Fields) -> Fields:
    return {id: list(dict.fromkeys([*one.get(id, ()), *other.get(id, ())])) for id in one | other}
