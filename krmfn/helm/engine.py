"""The one place that starts helm."""

import os
import select
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from krmfn.helm.unnamed import UnnamedFile
from krmfn.krm import limits
from krmfn.krm.context import Settings
from krmfn.krm.leftovers import CleanedUp
from krmfn.krm.record import Record
from krmfn.krm.results import Failure

_NOWHERE = "/nonexistent"
_ENVIRONMENT = {
    "HOME": _NOWHERE,
    "HELM_CACHE_HOME": _NOWHERE,
    "HELM_CONFIG_HOME": _NOWHERE,
    "HELM_DATA_HOME": _NOWHERE,
    "HELM_NO_PLUGINS": "1",
    "KUBECONFIG": os.devnull,
    # A folder that even root cannot make, so that discovery is never cached.
    "KUBECACHEDIR": os.path.join(os.devnull, "none"),
    "TZ": "UTC",
    # helm lives for a fraction of a second, and spends a quarter of it collecting garbage.
    "GOGC": "off",
    "GOMEMLIMIT": "256MiB",
}
# For a schema's `$ref`, the one thing that helm itself may fetch.
_NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
_SIGKILL = 9


class Call(Record):
    """All that decides what `helm template` prints, apart from the chart."""

    name: str
    namespace: str
    kube_version: str
    values: bytes = b"{}\n"
    api_versions: tuple[str, ...] = ()
    crds: bool = False
    flags: tuple[str, ...] = ()

    def arguments(self, chart: str) -> list[str]:
        """Values come on stdin, where no other process can read them."""
        return [
            "template",
            *([] if any(flag.startswith("--name-template") for flag in self.flags) else [self.name]),
            chart,
            f"--namespace={self.namespace}",
            f"--kube-version={self.kube_version}",
            *(f"--api-versions={version}" for version in self.api_versions),
            *(["--include-crds"] if self.crds else []),
            *self.flags,
            "--values=-",
        ]


class Printed(Record):
    out: bytes
    err: str


class HelmFailure(Failure):
    """helm said no. `err` is its stderr, which may quote values."""

    def __init__(self, err: str) -> None:
        self.err = err
        super().__init__("helm failed")


class Helm:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def path(self) -> str:
        chosen = self.settings.helm
        name = chosen or "helm"
        places = [name] if os.sep in name else [os.path.join(folder, name) for folder in os.get_exec_path()]
        for place in places:
            if os.path.isfile(place) and os.access(place, os.X_OK):
                return os.path.abspath(place)
        if chosen:
            raise Failure(f"there is no program {chosen}; give --helm or KRMFN_HELM the path of helm, or neither")
        from krmfn.helm.install import installed_helm

        return installed_helm(self.settings)

    @property
    def is_shim(self) -> bool:
        """A version manager's stand-in needs the real home, and may start another helm tomorrow."""
        return os.path.basename(os.path.dirname(self.path)) == "shims"

    @property
    def build(self) -> str:
        """Changes when the binary does. Asking helm for its version would take as long as a small render."""
        status = os.stat(self.path)
        return f"{os.path.realpath(self.path)} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def template(
        self, archive: bytes, call: Call, meanwhile: Callable[[], object] | None = None, kubeconfig: bytes = b""
    ) -> Printed:
        """`meanwhile` runs while helm does. With `kubeconfig`, `lookup` asks the server that it names."""
        with UnnamedFile(archive) as chart, UnnamedFile(kubeconfig) as config:
            if not kubeconfig:
                return self.run(call.arguments(chart.path), call.values, meanwhile)
            flags = ["--dry-run=server", "--disable-openapi-validation", "--take-ownership"]
            return self.run([*call.arguments(chart.path), *flags], call.values, meanwhile, {"KUBECONFIG": config.path})

    def run(
        self,
        arguments: Sequence[str],
        stdin: bytes = b"",
        meanwhile: Callable[[], object] | None = None,
        environment: Mapping[str, str] = {},
    ) -> Printed:
        started = time.monotonic()
        with UnnamedFile(stdin) as given, UnnamedFile(b"") as out:
            process = _Process([self.path, *arguments], self._environment() | dict(environment), given, out)
            with CleanedUp(process.stop):
                if meanwhile:
                    meanwhile()
                code, err = process.wait(out)
            self.settings.log(f"helm {' '.join(arguments[:2])} took {time.monotonic() - started:.3f}s")
            if code < 0:
                raise Failure(f"helm was killed by signal {-code}; if memory ran out, give it more")
            if code:
                raise HelmFailure(err or f"Error: helm ended with code {code} and no message; check that it is helm")
            return Printed(out=out.read(), err=err)

    def _environment(self) -> dict[str, str]:
        names = ["PATH", *(["HOME"] if self.is_shim else [])]
        if not self.settings.offline:
            names += [*_NETWORK, *map(str.lower, _NETWORK[:3])]
        return _ENVIRONMENT | {name: os.environ[name] for name in names if name in os.environ}


class _Process:
    """`subprocess` would take 7 ms to import."""

    def __init__(
        self, command: list[str], environment: dict[str, str], stdin: UnnamedFile, stdout: UnnamedFile
    ) -> None:
        stdin.unlink()
        stdout.unlink()
        self.err, err_end = os.pipe()
        streams = [
            (os.POSIX_SPAWN_DUP2, file, at) for at, file in enumerate((stdin.descriptor, stdout.descriptor, err_end))
        ]
        try:
            # In a group of its own, so that stopping a wrapper script stops helm too.
            self.pid = os.posix_spawn(command[0], command, environment, file_actions=streams, setpgroup=0)
        except (OSError, ValueError) as error:
            os.close(self.err)
            cause = getattr(error, "strerror", None) or "an argument holds a NUL character"
            raise Failure(f"cannot start {command[0]}: {cause}; give --helm the path of a working helm") from None
        finally:
            os.close(err_end)

    def wait(self, out: UnnamedFile) -> tuple[int, str]:
        deadline = time.monotonic() + limits.HELM_SECONDS
        poll = select.poll()
        poll.register(self.err, select.POLLIN)
        err, is_open = b"", True
        while True:
            if not is_open:
                pid, status = os.waitpid(self.pid, os.WNOHANG)
                if pid:
                    self.pid = 0
                    break
                time.sleep(0.0005)
            elif poll.poll(100):
                chunk = os.read(self.err, 65536)
                err, is_open = (err + chunk)[-limits.MIB :], bool(chunk)
            if time.monotonic() > deadline:
                raise Failure(
                    f"helm did not finish within {limits.HELM_SECONDS} s; look for an endless loop in the chart"
                )
            _check_size(out)
        _check_size(out)
        return os.waitstatus_to_exitcode(status), err.decode(errors="replace")

    def stop(self) -> None:
        pid, err, self.pid, self.err = self.pid, self.err, 0, -1
        if err >= 0:
            os.close(err)
        if pid:
            os.killpg(pid, _SIGKILL)
            os.waitpid(pid, 0)


def _check_size(out: UnnamedFile) -> None:
    if out.size() > limits.HELM_OUTPUT_BYTES:
        raise Failure(
            f"helm printed more than the limit of {limits.HELM_OUTPUT_BYTES // limits.MIB} MiB; split the chart"
        )
