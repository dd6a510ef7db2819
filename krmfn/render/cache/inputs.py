"""All that decides a release's output, as a key for the cache."""

import marshal

from krmfn.base.own_build import own_build
from krmfn.helm.template import Templater


def inputs_of(templater: Templater) -> str:
    """A text that changes with any input of helm's. It holds the values, and so may hold secrets."""
    helm, chart, call = templater.helm, templater.chart, templater.call
    return f"{own_build()} {marshal.version} {helm.build} {chart.digest} {sorted(vars(call).items())}"
