"""The stage that asks the cache for a release's output."""

from collections.abc import Callable, Sequence

from krmfn.helm.output import Manifest
from krmfn.helm.template import Templater
from krmfn.package.previous import Previous
from krmfn.release.model import Release
from krmfn.render.cache.output import OutputCache
from krmfn.render.filter import Filter
from krmfn.render.generated.stable import Stable
from krmfn.render.rendered import Templated


def cached_output(
    cache: OutputCache,
    templater: Templater,
    release: Release,
    previous: Previous,
    filter_for: Callable[[Sequence[Manifest]], Filter],
) -> tuple[Templated | None, Stable | None]:
    """What the stages `template` and `with_stable_secrets` would give. None for each that has to run."""
    output = cache.read()
    if output is not None or not cache.sealed.has_entries or previous.entry is None or previous.is_never_merged:
        return output, None
    from krmfn.render.cache.with_holes import read_with_holes
    from krmfn.render.generated.keep import with_lasting_warnings

    found = read_with_holes(cache.sealed, templater, previous, filter_for)
    if found is None:
        return None, None
    output, stable = found
    stable = with_lasting_warnings(stable, filter_for(output.manifests).keeps, release.id)
    return output, stable.replace(generated=previous.entry.generated)
