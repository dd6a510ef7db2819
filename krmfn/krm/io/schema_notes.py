"""What earlier runs have found out about the schemas of CRDs, which are most of a package's bytes and seldom change.

A note is the hash of a claim and of the texts that it is about. Only the `spec` of a CRD is ever hashed. A cluster
publishes that to all its users, whereas the hash of another text might let someone guess a secret in it.
"""

from collections.abc import Callable, Sequence

from krmfn.base.cache import Cache
from krmfn.base.hashing import sha256
from krmfn.krm.kube.kinds import CRD
from krmfn.krm.resource import Resource, document

_AREA = "schemas"
# A smaller schema is parsed in the time that it takes to find its note.
_WORTH_A_NOTE = 4_000
# To encode megabytes at once takes fresh memory, which costs more than hashing them.
_PIECE = 16_000


class SchemaNotes:
    """The notes in a cache. `build` gives a text that changes when krmfn does, so that it trusts only its own."""

    def __init__(self, cache: Cache, build: Callable[[], str]) -> None:
        self._cache, self._build = cache, build

    def holds(self, claim: str, schemas: Sequence[str], prove: Callable[[], bool]) -> bool:
        """Whether a claim about some schemas is true. Unless there is a note that it is, `prove` has to tell."""
        if not self._cache.directory:
            return prove()
        key = " ".join([self._build(), claim, *map(_digest, schemas)])
        if self._cache.read(_AREA, key) is not None:
            return True
        if is_true := prove():
            self._cache.write(_AREA, key, b"")
        return is_true


NO_NOTES = SchemaNotes(Cache(None), str)


def _digest(text: str) -> str:
    return sha256(text[at : at + _PIECE].encode(errors="surrogatepass") for at in range(0, len(text), _PIECE))


def schema_span(resource: Resource) -> tuple[int, int] | None:
    """Where the lines of a CRD's base text suggest that its `spec` stands, if that is large. Nothing is parsed."""
    text = document(resource).base_text
    spans = document(resource).outline[0] if len(text) > _WORTH_A_NOTE else None
    if not spans or "kind" not in spans or "spec" not in spans:
        return None
    start, end = spans["spec"]
    is_crd = text[slice(*spans["kind"])].rstrip().endswith(f"kind: {CRD}")
    return (start, end) if is_crd and end - start > _WORTH_A_NOTE else None
