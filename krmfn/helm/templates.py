"""What a chart's templates can do, read from their text; and copies of them that differ in one function."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property

from krmfn.charts.archive import is_subchart_archive, pack, unpack
from krmfn.charts.source import Chart

CLOCK = frozenset(("now", "ago"))
# Two runs agree on these too often for that to prove anything.
SMALL_CHANCE = frozenset(("randInt", "shuffle", "values"))
RANDOM = SMALL_CHANCE | frozenset(
    "randAlphaNum randAlpha randNumeric randAscii randBytes uuidv4 bcrypt htpasswd encryptAES genPrivateKey genCA "  # noqa: SIM905
    "genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey".split()
)
GENERATORS = CLOCK | RANDOM
# Stands for a template that is included by a computed name.
_ANY = "*"
_LARGE = 400_000
_WATCHED = GENERATORS | {"lookup"}
# A file that holds none of these neither defines a template nor calls a watched function.
_SIGNS = b"define,rand,now,ago,genC,genP,genS,lookup,uuid,crypt,htpasswd,shuffle,values ,values)".split(b",")
_STRING = r'"(?>(?:[^"\\\n]|\\.)*)"' r"|`[^`]*+`" r"|'(?>(?:[^'\\\n]|\\.)*)'"


@cache
def _action() -> re.Pattern[str]:
    return re.compile(rf"\{{\{{(?:-?\s*/\*.*?\*/|((?>(?:[^\"'`}}]++|{_STRING}|\}}(?!\}}))*))\}}\}})", re.DOTALL)


def actions(text: str) -> list[str]:
    """What stands within each `{{ }}`; nothing, for a comment."""
    return _action().findall(text)


def _code(action: str) -> str:
    """An action with its strings blanked, so that places stay the same."""
    return re.sub(_STRING, lambda string: "_" * len(string[0]), action)


def _functions(action: str) -> list[str]:
    return re.findall(r"(?<![\w.$])[a-z]\w+", re.sub(_STRING, " ", action))


class Templates:
    def __init__(self, chart: Chart, values: bytes) -> None:
        self.chart = chart
        self.values = values

    @cached_property
    def files(self) -> dict[str, bytes]:
        """The chart's files, with those of subcharts that are archives."""
        return dict(_flattened(self.chart.files))

    def _templates(self) -> Iterator[tuple[str, bytes]]:
        return ((name, content) for name, content in self.files.items() if _is_template(name))

    @cached_property
    def _calls(self) -> dict[str, set[str]]:
        """For each file and each `define`: the watched functions that it calls, and the defines that it includes."""
        calls: dict[str, set[str]] = {}
        for name, content in self._templates():
            file = calls.setdefault(_short(name), set())
            if not any(sign in content for sign in _SIGNS):
                file.update(_included(content.decode("latin-1")))
                continue
            blocks = [file]
            for action in _action().findall(content.decode("latin-1")):
                words = action.lstrip("- \t\r\n").split(None, 2)
                if words[:1] == ["define"] and len(words) > 1:
                    blocks.append(calls.setdefault(words[1].strip('"`'), set()))
                elif words[:1] in (["if"], ["range"], ["with"], ["block"]):
                    blocks.append(blocks[-1])
                elif words and words[0].rstrip("-") == "end" and len(blocks) > 1:
                    blocks.pop()
                blocks[-1] |= _noted(action)
        return calls

    @cached_property
    def through_tpl(self) -> frozenset[str]:
        """What is called by templates within values and other files, which `tpl` may run from anywhere."""
        others = (content for name, content in self.files.items() if not _is_template(name) and _may_be_run(name))
        called: set[str] = set()
        for content in (self.values.replace(b'\\"', b'"'), *others):
            if b"{{" in content:
                text = re.sub(r"\n[ \t]*#[^\n]*", "", "\n" + content.decode("latin-1"))
                called.update(*map(_noted, _action().findall(text)))
        return self._closure(called)

    def _closure(self, start: set[str]) -> frozenset[str]:
        seen, pending = set(start), list(start)
        while pending:
            found = self._calls.get(pending.pop(), set()) - seen
            seen |= found
            pending += found
        return _WATCHED & frozenset().union(*self._calls.values()) if _ANY in seen else frozenset(seen & _WATCHED)

    def reached_from(self, source: str) -> frozenset[str]:
        """The watched functions that the template named in a `# Source:` comment can call."""
        if "/templates/" not in source:
            return frozenset()
        return self._closure({_short(source)}) | self.through_tpl

    @cached_property
    def reached(self) -> frozenset[str]:
        """Those that the chart may call. Missing one would rotate a password, so even unused templates count."""
        return _WATCHED & frozenset().union(*self._calls.values()) | self.through_tpl

    @cached_property
    def ordered(self) -> dict[str, bytes]:
        """The templates that use `keys`, with its result sorted. Go gives it in a random order, so any is right."""
        return self._rewritten(dict(self._templates()), "keys", _sorted_keys)

    @property
    def is_large(self) -> bool:
        return len(self.chart.archive) > _LARGE

    def archive(self, later: bool, schemas: bool) -> bytes:
        """What helm is to render. With `later`, `now` is off by more than a year, in every unit."""
        changed = self.ordered
        if later:
            changed = changed | self._rewritten(dict(self._templates()) | changed, "now", _later)
        if not schemas:
            changed = changed | {name: b"{}" for name in self.files if _own_path(name) == "values.schema.json"}
        if not changed:
            # The chart is unpacked already, and helm takes twice as long to inflate it.
            return pack(self.chart.files, level=0) if self.is_large else self.chart.archive
        return pack(self.files | changed, level=0)

    @staticmethod
    def _rewritten(files: Mapping[str, bytes], function: str, rewrite: Callable[[str], str]) -> dict[str, bytes]:
        def action(match: re.Match[str]) -> str:
            return "{{" + rewrite(match[1]) + "}}" if match[1] and function in match[1] else match[0]

        changed = {}
        for name, content in files.items():
            if function.encode() in content and re.search(rb"[\s(|{=]" + function.encode() + rb"[\s)|}]", content):
                new = _action().sub(action, content.decode("latin-1")).encode("latin-1")
                if new != content:
                    changed[name] = new
        return changed


def _included(text: str) -> list[str]:
    names = [name for word in ("include", "template") for name in re.findall(rf'{word}\s+"([^"]+)"', text)]
    # A file is included by a computed name too, but only for its checksum.
    return names + [_ANY] * bool(re.search(r"include\s+[$.(](?![^}]*BasePath)", text))


def _noted(action: str) -> set[str]:
    noted = set(_included(action)) if "include" in action or "template" in action else set()
    words = action.replace("(", " ").replace(")", " ").replace("|", " ").replace("=", " ")
    if not _WATCHED.isdisjoint(words.replace("{", " ").replace("}", " ").split()):
        noted.update(_WATCHED.intersection(_functions(action)))
        # `tpl` may run a string. `now` cannot be shifted there, any more than `ago` can.
        in_strings = set().union(*map(_noted, actions(action.replace('\\"', '"'))))
        noted |= in_strings | ({"ago"} if "now" in in_strings else set())
    return noted


def _sorted_keys(action: str) -> str:
    code = _code(action)
    if re.search(r"(?<![\w.$])fail\b", code):
        return action
    for match in reversed(list(re.finditer(r"(?<![\w.$])keys\b", code))):
        end = _end_of_command(code, match.end())
        if not re.match(r"[\s)]*\|\s*(sortAlpha|len)\b", code[end:]):
            action = f"{action[:end]} | sortAlpha{action[end:]}"
            code = _code(action)
    return action


def _end_of_command(code: str, start: int) -> int:
    depth = 0
    for at in range(start, len(code)):
        depth += (code[at] == "(") - (code[at] == ")")
        if depth < 0 or (depth == 0 and code[at] == "|"):
            return len(code[:at].rstrip())
    return len(code.removesuffix("-").rstrip())


def _later(action: str) -> str:
    for match in reversed(list(re.finditer(r"(?<![\w.$])now\b", _code(action)))):
        action = f'{action[: match.start()]}(dateModify "9997h31m17s" now){action[match.end() :]}'
    return action


def crd_files(files: Mapping[str, bytes]) -> list[bytes]:
    return [content for name, content in _flattened(files) if _own_path(name).startswith("crds/")]


def _flattened(files: Mapping[str, bytes], prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for name, content in files.items():
        if is_subchart_archive(name):
            yield from _flattened(unpack(content), f"{prefix}{name.removesuffix('.tgz')}/")
        else:
            yield prefix + name, content


def _own_path(name: str) -> str:
    """A file's path within the chart or subchart that it belongs to."""
    while name.startswith("charts/") and name.count("/") > 1:
        name = name.split("/", 2)[2]
    return name


def _is_template(name: str) -> bool:
    return _own_path(name).startswith("templates/") and not name.endswith("/NOTES.txt")


def _may_be_run(name: str) -> bool:
    return not _own_path(name).startswith(("crds/", "ci/", "tests/", "templates/")) and not name.endswith(".md")


def _short(name: str) -> str:
    """helm names a subchart by its alias, so a template is known here only by its path below `templates`."""
    return "/" + name.partition("templates/")[2]
