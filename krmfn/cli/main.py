"""The `krmfn` command: choose what runs, and turn every ending into an exit code."""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from krmfn.cli.startup import import_yaml


def main() -> NoReturn:
    if sys.getfilesystemencoding() == "ascii" and not sys.flags.utf8_mode:
        # In a C locale, arguments and paths are still UTF-8.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    gc.disable()
    import_yaml()
    finish(lambda: dispatch(sys.argv[1:]))


def dispatch(argv: Sequence[str]) -> int:
    from importlib import import_module

    from krmfn.cli import step
    from krmfn.cli.table import COMMANDS, STEPS

    if argv and argv[0] in COMMANDS:
        gc.enable()
        code: int = import_module(f"krmfn.cli.{argv[0]}").main(argv[1:])
        return code
    return step.main(argv, STEPS)


def finish(work: Callable[[], int]) -> NoReturn:
    """Do `work` and exit with its code. No ending shows a traceback unless -v asks for it."""
    # Nothing here makes cycles worth collecting, and tearing the interpreter down would only cost time.
    gc.disable()
    import _signal  # type: ignore[import-not-found]

    # `signal` itself builds enums for 2 ms.
    for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP):
        _signal.signal(number, _interrupt)
    try:
        code = _guarded(work)
        sys.stdout.flush()
    except Interrupted as interrupted:
        code = 128 + interrupted.number
    except BrokenPipeError:
        code = 1
    from krmfn.krm import leftovers

    leftovers.clean_up()
    os._exit(code)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


def _interrupt(number: int, frame: object) -> None:
    raise Interrupted(number)


def _guarded(work: Callable[[], int]) -> int:
    from krmfn.cli.arguments import UsageError
    from krmfn.cli.console import as_failure, report

    try:
        return work()
    except UsageError as error:
        print(f"error: {error}\nSee `krmfn --help`.", file=sys.stderr, flush=True)
        return 2
    except BrokenPipeError:
        raise
    except Exception as error:
        report(as_failure(error, verbose=bool({"-v", "--verbose"} & set(sys.argv))).results)
        return 1
