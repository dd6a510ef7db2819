"""What a release's generated values depend on, as the lock records it. A value that has no part in them is left out.

All of it follows from the present inputs alone, and never from the earlier output. So the cache may remember it.
"""

from collections.abc import Iterable

from krmfn.base.lazy import cached
from krmfn.base.results import Failure
from krmfn.helm.gotemplate import lex
from krmfn.helm.gotemplate.functions import AGES, CLOCK, GENERATORS, SMALL_CHANCE
from krmfn.helm.output import HelmOutput, by_id
from krmfn.helm.template import RunOptions, Templater
from krmfn.krm.fields.address import differing_fields
from krmfn.krm.resource import Resource, content
from krmfn.package.lock import Generated, GeneratedIn, LookedUp
from krmfn.render.generated.carry.checksums import is_checksum, is_on_pod_template
from krmfn.render.generated.compare import Fields, differences, variation
from krmfn.render.generated.fingerprint import check_sum, slow_sum
from krmfn.render.generated.lock_entry import rest_of
from krmfn.render.generated.lookup import Lookups
from krmfn.render.generated.probe import MUCH_LATER, PROBES_FOR_SMALL_CHANCES, run_probes
from krmfn.render.generated.recipe import Recipe
from krmfn.render.generated.stable import Keeps
from krmfn.render.rendered import Templated


class Basis:
    """What one release's generated values depend on now: the chart, their recipes, and what `lookup` reads back.

    Each run of helm and each slow hash is made once, when it is needed.
    """

    def __init__(self, plain: Templated, templater: Templater, recipe: Recipe, keeps: Keeps) -> None:
        self._templater, self._recipe = templater, recipe
        self._may_vary, self._keeps = plain.may_vary, keeps
        self._functions = frozenset() if plain.is_fixed else plain.functions
        # The later stages edit the plain run's resources.
        self._manifests = [manifest.replace(resource=recipe.plain[manifest.id]) for manifest in plain.manifests]
        self._kept = {manifest.id for manifest in self._manifests if keeps(manifest.resource)}
        self._hashes: dict[tuple[str, str], str] = {}
        # The fields that differ at a much later date. None until such a probe has printed the same resources.
        self._much_later: Fields | None = None

    def recorded_in(self, generated: Generated) -> Generated | None:
        """The entry with the present basis of its fields. None if they are not all that varies, or it is not known."""
        if generated.unstable or generated.lookup or not self._has_recipes_for(generated):
            return None
        looked_up = self._looked_up(generated)
        if looked_up is None:
            return None
        salt = generated.salt
        if not generated.resources and not looked_up:
            return Generated(encrypted=generated.encrypted)
        return generated.replace(
            chart=check_sum(self._templater.chart.digest, salt),
            resources=tuple(entry.replace(recipes=self.recipes_of(entry, salt)) for entry in generated.resources),
            looked_up=tuple(LookedUp(id=id, content=self._hash_of([id], salt)) for id in looked_up),
            configuration=self.configuration(salt) if self._restarts_at_random(generated) else "",
        )

    def matches(self, generated: Generated) -> bool:
        """Whether an entry records just this basis."""
        encrypted = {record.id for record in generated.encrypted}
        return self.recorded_in(generated) == generated and all(
            entry.rest == rest_of(self._recipe.plain[entry.id], entry.fields, generated.salt)
            for entry in generated.resources
            if entry.id in self._kept - encrypted
        )

    def probes_agree_with(self, generated: Generated) -> bool:
        """Whether probes find no further field. Only a coin or a part of a date can equal its recipe by chance."""
        if self.probes_needed <= 1 and not self._printed_functions & CLOCK:
            return True
        probes = run_probes(self.probe, self.probes_needed, self._functions)
        variations = (variation(self._manifests, probe.manifests, self._keeps) for probe in probes)
        return all(not found.unstable and _covers(generated, found.fields) for found in variations)

    def probe(self, clock_shift: int) -> HelmOutput:
        """A probing run. What one at a much later date shows is noted, which spares `is_timeless` its own."""
        output = self._templater.probe(clock_shift)
        if clock_shift == MUCH_LATER and by_id(output.manifests).keys() == self._recipe.plain.keys():
            self._much_later = differences(self._manifests, output.manifests)
        return output

    def is_timeless(self, generated: Generated) -> bool:
        """Whether at a much later date the chart still renders, and changes nothing but the entry's fields."""
        if not self._functions & CLOCK:
            return True
        if self._much_later is None:
            try:
                self.probe(MUCH_LATER)
            except Failure:
                return False
        return self._much_later is not None and _covers(generated, self._much_later)

    def recipes_of(self, entry: GeneratedIn, salt: str) -> dict[str, str]:
        """By address, the hash of each known recipe of an entry's fields. Empty for a resource that is left out."""
        hashes = {at: self._recipe.hash_of(entry.id, at, salt) for at in entry.fields if entry.id in self._kept}
        return {address: its_hash for address, its_hash in hashes.items() if its_hash}

    def configuration(self, salt: str) -> str:
        """A hash of what all Secrets and ConfigMaps hold."""
        marked = self._recipe.resources
        return self._hash_of(sorted(id for id in marked if marked[id].kind in ("Secret", "ConfigMap")), salt)

    @cached
    def probes_needed(self) -> int:
        """How many probes it takes to find the generated fields."""
        if not self._may_vary or not self._functions & GENERATORS:
            return 0
        for functions in self._functions_by_template:
            # A template that also calls `lookup` uses `shuffle` on a password, which one probe shows.
            unreliable = SMALL_CHANCE - {"shuffle"} if "lookup" in functions else SMALL_CHANCE
            if functions & unreliable:
                return PROBES_FOR_SMALL_CHANCES
        return 1

    @cached
    def _functions_by_template(self) -> list[frozenset[str]]:
        sources = {manifest.source for manifest in self._manifests} if self._may_vary else ()
        return [self._templater.copy.scan.functions_of(source) for source in sources]

    @cached
    def _printed_functions(self) -> frozenset[str]:
        """The watched functions of the templates that printed something. Empty for output that cannot vary."""
        return frozenset().union(*self._functions_by_template)

    def _has_recipes_for(self, generated: Generated) -> bool:
        """Whether the recipe run shows each of the entry's fields, and no other."""
        recipe = self._recipe
        if recipe.resources.keys() != recipe.plain.keys() or not _covers(generated, self._varying):
            return False
        if not all(recipe.is_known(entry.id, address) for entry in generated.resources for address in entry.fields):
            return False
        # With no recipe in the lock, only this shows that the user now sets a dropped Secret's value.
        dropped = (entry for entry in generated.resources if entry.id not in self._kept)
        if any(entry.fields.keys() - self._varying.get(entry.id, ()) for entry in dropped):
            return False
        return self._recipe_repeats

    @cached
    def _varying(self) -> Fields:
        """The fields in which the plain run and the recipe run differ, even if one of them lacks the field."""
        plain, marked = self._recipe.plain, self._recipe.resources
        differing = (id for id in plain if plain[id].text != marked[id].text)
        return {id: list(differing_fields(plain[id].data(), marked[id].data())) for id in differing}

    @cached
    def _recipe_repeats(self) -> bool:
        """Whether the recipe run is the same each time."""
        # It can fix no mark for an age, for the order of `values`, or for a call that is made up for `tpl`.
        if self._printed_functions & AGES:
            return False
        if "values" in self._printed_functions:
            count = PROBES_FOR_SMALL_CHANCES
        elif self._printed_functions & GENERATORS:
            scan = self._templater.copy.scan
            calls = (GENERATORS & lex.functions(action.code) for action in scan.tpl.actions(GENERATORS))
            count = int(bool(scan.tpl.named_generators) or any(calls))
        else:
            count = 0
        first = _texts(self._recipe.resources.values())
        again = (self._templater.run(RunOptions(is_recipe=True)) for _ in range(count))
        try:
            return all(_texts(by_id(run.manifests).values()) == first for run in again)
        except Failure:
            return False

    def _looked_up(self, generated: Generated) -> list[str] | None:
        """The ids of what `lookup` reads back. None if finding those changes more than the generated fields."""
        if "lookup" not in self._functions:
            return []
        if self._second_install is None:
            return None
        found, changed = self._second_install
        return found if _covers(generated, changed) else None

    @cached
    def _second_install(self) -> tuple[list[str], Fields] | None:
        """What `lookup` finds when it is shown the plain run's own output, and the fields that then differ.

        None if the chart then fails, warns, or prints further resources.
        """
        lookups = Lookups(self._templater, self._manifests)
        try:
            output = lookups.run({id: item for id, item in self._recipe.plain.items() if id in self._kept})
        except Failure:
            return None
        if output.warnings or by_id(output.manifests).keys() - self._recipe.plain.keys():
            return None
        return sorted(lookups.found), differences(self._manifests, output.manifests)

    def _restarts_at_random(self, generated: Generated) -> bool:
        """Whether a pod template has a generated annotation whose own recipe does not tell when it is to change."""
        return any(
            is_on_pod_template(address) and not is_checksum(address, self._recipe.of(entry.id, address))
            for entry in generated.resources
            for address in entry.fields
        )

    def _hash_of(self, ids: Iterable[str], salt: str) -> str:
        """A slow hash of what these resources hold in the recipe run."""
        contents = [content(self._recipe.resources[id]) for id in ids]
        key = (repr(contents), salt)
        if key not in self._hashes:
            self._hashes[key] = slow_sum(contents, salt)
        return self._hashes[key]


def _covers(generated: Generated, fields: Fields) -> bool:
    """Whether the entry has each of these fields."""
    recorded = {(entry.id, address) for entry in generated.resources for address in entry.fields}
    return all((id, address) in recorded for id, addresses in fields.items() for address in addresses)


def _texts(resources: Iterable[Resource]) -> list[str]:
    return [resource.text for resource in resources]
