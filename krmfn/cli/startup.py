"""Import PyYAML in half the time."""

import re
from typing import Any

_compile = re.compile


class _CompiledOnUse:
    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __getattr__(self, name: str) -> Any:
        return getattr(_compile(*self._arguments), name)


def import_yaml() -> None:
    """Its pure-Python reader and resolver, which krmfn never runs, compile patterns for 11 ms: a sixth of a warm run.

    Call this only while the process has one thread.
    """
    re.compile = _CompiledOnUse  # type: ignore[assignment]
    try:
        import yaml  # noqa: F401
    finally:
        re.compile = _compile
