"""The mutators, by name. Each is imported only when it is used."""

from krmfn.krm.steps import StepEntry

STEPS: dict[str, StepEntry] = {}
