"""What a team runs every day, on a package of the ten charts that kpt has rendered and that is committed.

`python -m bench.daily [CHARTS]` prints these rows alone, with helm and kpt from PATH.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.charts import FEW_PAIRS, SIZES, THREE, Charts, render_config, row
from bench.packages import commit_all, kptfile
from bench.timing import Command, paired, run
from tests.support.public import FETCHED, find

_PEER = "`helm template`, in turn", "all ten, committed"
_KPT_PAIRS = 3
# kpt copies comments and the order of fields onto each resource that comes back with the id that it was given.
# krmfn's output is new and has none, so only a step that drops them leaves kpt the same work.
_IDLE_STEPS = {
    "kpt, with `cat` as its step": "cat",
    "kpt, with a step that only drops its ids": "grep -vE '^ *(config.k8s|internal.config.kubernetes).io/id:'",
}


class Package:
    """A git repository in `top` that is one package. Its Render has a release for each chart, and one mutator."""

    def __init__(self, charts: Path, top: Path, krmfn: str) -> None:
        self.top, self.program, self.cache = top, krmfn, top.with_name(f"{top.name}-cache")
        (top / "charts").mkdir(parents=True)
        self.charts = Charts(charts, top / "charts", krmfn)
        self._replica_counts = itertools.count(2)

    def create(self) -> None:
        """Have kpt render it, commit that, and fill the cache."""
        self._write_render({})
        (self.top / "Kptfile").write_text(kptfile([{"exec": self.program, "configPath": "render.yaml"}]))
        run(self.kpt_render(self.top), self.top, prints_resources=False)
        commit_all(self.top)
        for _ in range(2):
            # Output that is not known to be fixed is trusted once two runs, over a second apart, agree on it.
            time.sleep(1.2)
            run(self.krmfn("render"), self.top, prints_resources=False)

    def krmfn(self, command: str, *options: str) -> Command:
        return [self.program, command, ".", "--cache-dir", self.cache, *options]

    def kpt_render(self, folder: Path) -> Command:
        return ["env", f"KRMFN_CACHE_DIR={self.cache}", "kpt", "fn", "render", folder, "--allow-exec"]

    def change_a_value(self) -> None:
        """Give the small chart a value that it has not had before, so that the cache lacks its output."""
        self._write_render({"controller": {"replicaCount": next(self._replica_counts)}})

    def restore(self) -> None:
        for arguments in (["reset", "-q", "--hard"], ["clean", "-qfd"]):
            subprocess.run(["git", "-C", self.top, *arguments], check=True)

    def _write_render(self, values: dict[str, Any]) -> None:
        releases: list[dict[str, Any]] = []
        for name, archive in self.charts.releases("all ten").items():
            releases.append({"name": name, "namespace": name, "chart": f"charts/{archive.name}"})
            if values and archive == self.charts.archives[SIZES["small"]]:
                releases[-1]["values"] = values
        (self.top / "render.yaml").write_text(render_config(releases, THREE[1:2]))


def rows(charts: Path, folder: Path, krmfn: str) -> Iterator[str]:
    package = Package(charts, folder / "daily", krmfn)
    package.create()
    helm = package.charts.helm("all ten")

    def measured(how: str, target: float, command: Command, is_changed: bool = False) -> str:
        prepare = package.change_a_value if is_changed else package.restore
        times = paired([command], helm, package.top, FEW_PAIRS, prepare, prints_resources=False)
        package.restore()
        return row(how, *_PEER, target, *times)

    yield measured("`check`, warm", 0.3, package.krmfn("check"))
    yield measured("`check`, no cache", 1.2, package.krmfn("check", "--no-cache"))
    yield measured("`render`, nothing changed", 0.3, package.krmfn("render"))
    yield measured("`render`, one value changed", 0.5, package.krmfn("render"), is_changed=True)
    yield measured("`diff`, one value changed", 0.6, package.krmfn("diff", "--against", "main"), is_changed=True)

    copy = Path(shutil.copytree(package.top, folder / "daily-copy", ignore=shutil.ignore_patterns(".git")))
    for peer, step in _IDLE_STEPS.items():
        (copy / "Kptfile").write_text(kptfile([{"exec": step}]))
        ours, theirs = package.kpt_render(package.top), package.kpt_render(copy)
        times = paired([ours], [theirs], folder, _KPT_PAIRS, prints_resources=False)
        yield row("under `kpt fn render`, warm", peer, _PEER[1], None, *times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["HELM_CACHE_HOME"] = os.path.join(temporary, "helm")
        archives = Path(sys.argv[1]) if sys.argv[1:] else find("charts") or FETCHED / "charts"
        for line in rows(archives, Path(temporary), str(Path(sys.executable).with_name("krmfn"))):
            print(line, flush=True)
