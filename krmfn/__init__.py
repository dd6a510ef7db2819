"""Turn Helm charts into plain, stable, reviewable YAML. These names are for writing steps in Python."""

# Every start of the command passes here, so nothing is imported until it is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from krmfn.cli.script import Outcome, run, try_step
    from krmfn.krm.functions import mutator, validator
    from krmfn.krm.record import Record
    from krmfn.krm.resource import Resource
    from krmfn.krm.resource_list import ResourceList
    from krmfn.krm.results import Failure, Result

__all__ = [
    "Failure",
    "Outcome",
    "Record",
    "Resource",
    "ResourceList",
    "Result",
    "mutator",
    "run",
    "try_step",
    "validator",
]
_MODULES = {
    "Failure": "krm.results",
    "Outcome": "cli.script",
    "Record": "krm.record",
    "Resource": "krm.resource",
    "ResourceList": "krm.resource_list",
    "Result": "krm.results",
    "mutator": "krm.functions",
    "run": "cli.script",
    "try_step": "cli.script",
    "validator": "krm.functions",
}

# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'krmfn' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"krmfn.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__]
