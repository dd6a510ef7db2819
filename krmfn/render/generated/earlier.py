"""A release's earlier output, as the keeping of generated values reads it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from krmfn.base.cache import Cache
from krmfn.base.lazy import cached
from krmfn.base.own_build import own_build
from krmfn.helm.template import Templater
from krmfn.krm.kube.secrets import is_in_content, secret_contents
from krmfn.krm.resource import Resource, is_encrypted
from krmfn.package.format import stored_data
from krmfn.package.lock import Generated
from krmfn.package.previous import Previous
from krmfn.render.generated.fingerprint import fingerprint, fixed_salt, has_same_inputs
from krmfn.render.generated.recipe import Recipe
from krmfn.render.generated.stable import Keeps
from krmfn.render.rendered import Templated

if TYPE_CHECKING:
    from krmfn.render.generated.basis import Basis

# The cache's area of the lock entries that were found to hold for some inputs.
_AREA = "generated"
# What such a note says if nothing but the entry's fields can ever differ between two runs.
_ALL_ELSE_IS_FIXED = b"all else is fixed"


class Earlier:
    """Output in plain text. `render/encrypted` has a subclass for Secrets that krmfn has encrypted."""

    def __init__(
        self, previous: Previous, plain: Templated, templater: Templater, recipe: Recipe, keeps: Keeps
    ) -> None:
        self._previous, self._plain, self._templater = previous, plain, templater
        self._recipe, self._keeps = recipe, keeps
        self._cache = Cache(templater.helm.settings.cache_dir)
        self._fingerprints: dict[str, str] = {}
        self.is_never_merged = previous.is_never_merged
        recorded = previous.entry and previous.entry.generated
        self.has_lock = previous.entry is not None
        self.generated: Generated = recorded or Generated()
        # `krmfn rotate` makes a render forget them.
        self.resources: Mapping[str, Resource] = {} if self.generated.rotate else previous.resources
        self.salt = self.generated.own_salt

    @cached
    def basis(self) -> "Basis":
        """What the generated values depend on now. A render that the cache answers never loads its code."""
        from krmfn.render.generated.basis import Basis

        return Basis(self._plain, self._templater, self._recipe, self._keeps)

    @cached
    def has_same_basis(self) -> bool:
        """Whether all that its generated values depend on is as it was. Other values may have changed."""
        old = self.generated
        if self._previous.has_same_inputs:
            return True
        if old.rotate or not self.has_lock:
            return False
        if old.inputs or self.is_never_merged:
            return has_same_inputs(self._templater, old.inputs)
        return self._is_remembered(old) or (self._holds(old) and self.basis.probes_agree_with(old))

    def remember(self, generated: Generated) -> None:
        """Note in the cache that a new entry holds for the present inputs, which spares the next render some runs."""
        if generated.inputs or self._cache.directory is None or self._is_remembered(generated):
            return
        if not self._plain.is_fixed and self._templater.copy.scan.may_decide_by_clock:
            return
        if self._holds(generated):
            is_fixed = self._recipe.differs_only_in(generated) and self.basis.is_timeless(generated)
            self._cache.write(_AREA, self._cache_key(generated), _ALL_ELSE_IS_FIXED if is_fixed else b"")

    def is_all_that_varies(self, generated: Generated) -> bool:
        """Whether `remember` has found that every run of helm gives the same text outside this entry's fields."""
        return not generated.inputs and self._note_on(generated) == _ALL_ELSE_IS_FIXED

    def _holds(self, generated: Generated) -> bool:
        """Whether a lock entry holds for the present inputs. The subclass for encrypted Secrets adds to this."""
        return self.basis.matches(generated)

    def _is_remembered(self, generated: Generated) -> bool:
        return self._note_on(generated) is not None

    def _note_on(self, generated: Generated) -> bytes | None:
        return self._cache.read(_AREA, self._cache_key(generated)) if self._cache.directory else None

    def _cache_key(self, generated: Generated) -> str:
        """All that `_holds` depends on. The values enter it only through their slow fingerprint."""
        salt = generated.salt or fixed_salt(self._templater)
        if salt not in self._fingerprints:
            self._fingerprints[salt] = fingerprint(self._templater, salt)
        # Another helm, or another cluster, matters as far as it makes the chart print something else.
        printed = self._recipe.digest_of_plain(without={entry.id for entry in generated.resources})
        options = sorted(vars(self._templater.call.replace(values=b"", flags=())).items())
        return f"{own_build()} {self._fingerprints[salt]} {options} {printed} {self._kept_ids} {stored_data(generated)}"

    @cached
    def _kept_ids(self) -> list[str]:
        return [manifest.id for manifest in self._plain.manifests if self._keeps(manifest.resource)]

    def readable(self, id: str, why: str = "") -> Resource | None:
        """A resource in plain text. None if there is none, or if a later step has encrypted it.

        `why` says what it is needed for, where that is not plain from the resource itself.
        """
        resource = self.resources.get(id)
        return None if resource is None or is_encrypted(resource) else resource

    def holder_of(self, id: str, address: str) -> Resource | None:
        """The resource from which a field can be read. An encrypted Secret's metadata needs no key."""
        return self.resources[id] if self.is_ours(id) and not is_in_content(address) else self.readable(id)

    def has_content(self, id: str, resource: Resource) -> bool:
        """Whether the earlier Secret or ConfigMap held what this one does."""
        old = self.readable(id)
        if old is None:
            return False
        if resource.kind == "Secret":
            return secret_contents(old) == secret_contents(resource)
        return all(old.peek(section) == resource.peek(section) for section in ("data", "binaryData"))

    def closed(self) -> frozenset[str]:
        """The ids of the encrypted Secrets with generated values that can stay as they are, unread."""
        return frozenset()

    def is_ours(self, id: str) -> bool:
        """Whether it is a Secret that krmfn has encrypted."""
        return False

    def changes_form(self) -> bool:
        """Whether a Secret with generated values is to be encrypted, decrypted, or encrypted anew."""
        return False
