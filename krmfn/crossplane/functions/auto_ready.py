"""Mark the desired resources whose observed state is ready, unless an earlier step has decided."""

from krmfn.crossplane.call import NOT_READY, READY, Call
from krmfn.crossplane.readiness import is_ready


def run(call: Call) -> None:
    for key, entry in call.desired.items():
        observed = call.observed_resource(key)
        if observed and entry.get("ready") not in (READY, NOT_READY) and is_ready(observed):
            entry["ready"] = READY
