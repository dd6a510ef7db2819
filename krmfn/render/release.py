"""Render one release. This module is the straight line; each stage that it calls has a module of its own."""

from collections.abc import Iterator, Sequence
from functools import partial

from krmfn.base.results import Failure, Result
from krmfn.charts.chart import Chart
from krmfn.helm.output import Manifest
from krmfn.helm.template import Templater
from krmfn.krm.io.read import read_stream
from krmfn.krm.kube.kinds import CRD
from krmfn.krm.resource import Resource
from krmfn.package.lock import entry_for, require_unchanged
from krmfn.package.owner import owner_of
from krmfn.package.package import CrdSet, Package
from krmfn.package.previous import Previous
from krmfn.release.model import Release
from krmfn.release.values import Values
from krmfn.render.cache.output import OutputCache
from krmfn.render.cache.read import cached_output
from krmfn.render.filter import Filter
from krmfn.render.inputs import load_chart, load_values, with_defaults
from krmfn.render.rendered import Rendered
from krmfn.render.secrets import with_stable_secrets
from krmfn.render.template import helm_call, template
from krmfn.render.tools import Tools


def render_release(
    release: Release, previous: Previous, needed: Sequence[Rendered], package: Package, tools: Tools
) -> Rendered:
    """Render a release, given what its last render left and the releases that it needs. It changes no argument."""
    pin = previous.entry.pin_for(release.chart.source) if previous.entry else None
    loaded_chart = load_chart(release.chart, pin, package, tools)
    chart = loaded_chart.chart
    if tools.settings.locked:
        require_unchanged(previous.entry, tools.fetcher.with_pin(chart).pin)
    loaded_values = load_values(release.values, chart, package, tools)
    values = loaded_values.values

    known_crds = (package.crds, *(other.crds for other in needed))
    call = helm_call(release, values, known_crds)
    templater = Templater(tools.helm, with_defaults(chart, loaded_values.defaults), call, values)
    archive = None if release.template.crds else chart.archive

    def crds_among(manifests: Sequence[Manifest]) -> CrdSet:
        # It holds on to the archive alone, so that the chart's unpacked files can be freed.
        return CrdSet(partial(_own_crds, manifests, archive))

    def filter_for(manifests: Sequence[Manifest]) -> Filter:
        return Filter(release, (*known_crds, crds_among(manifests)))

    cache = OutputCache(tools.cache, templater)
    output, stable = cached_output(cache, templater, release, previous, filter_for)
    if output is None:
        may_cache_secrets = release.filter.secrets != "sops"
        output = template(templater, cache, may_cache_secrets, was_fixed=previous.generated_nothing)

    if tools.settings.on_decrypted and release.filter.secrets != "keep":
        from krmfn.package.masking import long_values

        # Once its Secrets are encrypted or dropped, nothing tells that a copy of their values is secret.
        tools.settings.on_decrypted(long_values(manifest.resource for manifest in output.manifests))

    own_crds = crds_among(output.manifests)
    release_filter = Filter(release, (*known_crds, own_crds))
    stable = stable or with_stable_secrets(
        output, templater, release, release_filter, previous, package, tools.sops, cache.sealed
    )
    filtered = release_filter.apply(stable.manifests, output.repeats)
    exposed = _exposed(values, filtered.manifests)
    missing = _missing_hooks(release, stable.manifests, filtered.manifests, package)

    files = (*loaded_chart.files, *loaded_values.files)
    return Rendered(
        release=release,
        manifests=filtered.manifests,
        entry=entry_for(release, tools.fetcher.with_pin(chart), stable.generated) if package.holds_state else None,
        crds=own_crds,
        known_crds=known_crds,
        files=frozenset(file.name for file in files),
        restored=stable.restored,
        awaiting_namespace=filtered.awaiting_namespace,
        withheld=output.withheld,
        warnings=tuple(result for file in files for result in file.warnings),
    ).with_warnings(
        *loaded_chart.warnings,
        *values.warnings,
        *output.warnings,
        *stable.warnings,
        *filtered.warnings,
        *missing,
        *exposed,
    )


def _exposed(values: Values, manifests: Sequence[Manifest]) -> list[Result]:
    if not values.decrypted:
        return []
    from krmfn.render.plain_text import plain_text_warnings

    return plain_text_warnings(values, manifests)


def _missing_hooks(
    release: Release, printed: Sequence[Manifest], staying: Sequence[Manifest], package: Package
) -> list[Result]:
    if release.filter.hooks != "none":
        return []
    from krmfn.render.hooks import missing_hook_warnings

    users_items = (item for item in package.items if not item.is_local_config and not owner_of(item))
    return missing_hook_warnings([one.resource for one in printed], [one.resource for one in staying], users_items)


def _own_crds(manifests: Sequence[Manifest], archive: bytes | None) -> Iterator[Resource]:
    """The CRDs among `manifests`, and those in the crds/ folders of `archive`, if helm did not print them."""
    yield from (manifest.resource for manifest in manifests if manifest.resource.kind == CRD)
    if archive is None:
        return
    from krmfn.helm.gotemplate.chart_files import crd_files

    for content in crd_files(Chart(archive=archive).files):
        try:
            yield from (item for item in read_stream(content).items if item.kind == CRD)
        except Failure:
            continue
