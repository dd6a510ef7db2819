"""Run the kustomize program."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence

from krmfn.base import limits, process
from krmfn.base.programs import find_programs
from krmfn.base.results import Failure
from krmfn.base.scratch import fill_folder
from krmfn.base.single_flight import SingleFlight
from krmfn.krm.context import Settings
from krmfn.repository.kustomize.copy import COPY_ROOT, BuildCopy

# Every remote base has been fetched before kustomize starts.
_VARIABLES = {"GIT_ALLOW_PROTOCOL": ""}


class Program:
    """The kustomize of one run: the first on PATH, else krmfn's own. It is looked for only when it is needed."""

    def __init__(self, settings: Settings, scratch: str) -> None:
        self._settings, self._scratch = settings, scratch
        self._environment = {**os.environ, **_VARIABLES}
        self._once = SingleFlight()

    def build(self, copy: BuildCopy) -> process.Finished:
        """Run `kustomize build`, and return how it ends. Equal copies are built once."""
        return self._once(copy.digest, lambda: self._build(copy))

    def is_at_least(self, version: tuple[int, int]) -> bool:
        """Whether kustomize has this version or a later one. One that tells no version is taken for a new one."""
        printed = self._once("version", lambda: self._run(["version"]).stdout)
        found = re.search(rb"v(\d+)\.(\d+)\.", printed)
        return not found or (int(found[1]), int(found[2])) >= version

    def _build(self, copy: BuildCopy) -> process.Finished:
        started = time.monotonic()
        try:
            folder = tempfile.mkdtemp(prefix="kustomize-", dir=self._scratch)
            fill_folder(copy.files, folder)
        except OSError as error:
            raise Failure(f"cannot write to the temporary folder: {error.strerror}; name another in TMPDIR") from None
        try:
            finished = self._run(["build", os.path.join(folder, COPY_ROOT)])
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        self._settings.log(f"kustomize built {copy.originals[COPY_ROOT].title} in {time.monotonic() - started:.3f}s")
        return finished.replace(stderr=finished.stderr.replace(os.path.realpath(folder), "").replace(folder, ""))

    def _path(self) -> str:
        from krmfn.base.install import KUSTOMIZE, installed

        return next(find_programs(KUSTOMIZE.name), None) or installed(KUSTOMIZE, self._settings)

    def _run(self, arguments: Sequence[str]) -> process.Finished:
        path = self._once("path", self._path)
        try:
            return process.run([path, *arguments], environment=self._environment, seconds=limits.KUSTOMIZE_SECONDS)
        except process.CannotStart as cause:
            raise Failure(f"cannot start {path}: {cause}; put a working kustomize on PATH") from None
        except process.TookTooLong:
            raise Failure(
                f"kustomize did not finish within {limits.KUSTOMIZE_SECONDS} s; split the kustomization"
            ) from None
        except process.PrintedTooMuch:
            raise Failure("kustomize printed more than krmfn reads; split the kustomization") from None
