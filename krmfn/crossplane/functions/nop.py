"""Pass the desired state and the context on as they are."""

from krmfn.crossplane.call import Call


def run(call: Call) -> None:
    pass
