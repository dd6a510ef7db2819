"""kustomize's stderr as one-line messages that have the repository's paths and hold no secret.

kustomize has no error codes, so this module has to read its English.
"""

import re

from krmfn.base.redact import Redactor
from krmfn.base.results import Result, warning
from krmfn.repository.kustomize.copy import COPY_NAME, COPY_ROOT, BuildCopy
from krmfn.repository.kustomize.secrets import secrets_in

# Any path in the copy.
_PATH = rf"(?:[^\s'\"]*/)?({COPY_NAME.pattern})(/[Kk]ustomization(?:\.ya?ml)?)?"
_ENTERED = rf"(?:recursed accumulation of path|couldn't make target for path) '{_PATH}'"
# What kustomize says on its way to a cause, and of trying a file as a folder.
_DETOURS = (
    r"accumulating resources from '[^']*': '[^']*' must resolve to a file'",
    r"accumulating (?:resources|components): ",
    r"accumulation err='",
    r'accumulateDirectory: \\*"',
    r"'?: must build at directory: .*",
    r"MalformedYAMLError: | in File: \S+",
    r"; failed to find unique target for patch \S+",
    r"map\[string\]interface \{\}\(nil\): ",
)
# What stands for a quote of the input, which may be a secret that cannot be parsed, and for Go's dumps of its objects.
_SHORTER = {
    r" with config: `.*`(?=: )": "",
    r": node contents:.*": "",
    r'\[patch: ".*"\]': "an inline patch",
    r"\[\d+(?: \d+){3,}\] has invalid utf8 bytes.*": "is not UTF-8",
    r"merging from generator &\{.*?\}: id": "a generator's",
    r'resid\.ResId\{.*?Kind:"([^"]*)".*?Name:"([^"]*)", Namespace:"[^"]*"\}': r"\1 \2",
}
_LONGEST_MESSAGE = 1000


def error_message(stderr: str, copy: BuildCopy) -> str:
    """Word kustomize's error, after the kustomization that it is about."""
    error = stderr[max(stderr.find("Error: "), 0) :]
    text = " ".join(_redacted(error, _redactor(copy)).split()).removeprefix("Error: ")
    folder, is_quoted = COPY_ROOT, "accumulateDirectory: " in text
    text = re.sub(r"recursed merging from path '([^']*)'", r"merging \1", text)
    if entered := list(re.finditer(_ENTERED, text)):
        folder, text = entered[-1][1], text[entered[-1].end() :]
    if is_quoted:
        # Each component on the way quotes the error once more.
        text = re.sub(r'\\+"', '"', re.sub(r"\\+n", " ", text)).removesuffix('"')
    for detour in _DETOURS:
        text = re.sub(detour, "", text)
    for pattern, shorter in _SHORTER.items():
        text = re.sub(pattern, shorter, text)
    text = re.sub(r"accumulating resources from '([^']*)'", r"\1", text)
    text = _with_titles(text.strip(": "), copy)
    if len(text) > _LONGEST_MESSAGE:
        text = f"{text[: _LONGEST_MESSAGE // 2]} ... {text[-_LONGEST_MESSAGE // 2 :]}"
    return f"kustomize cannot build {copy.originals[folder].title}: {text or 'it gave no reason'}"


def named(stderr: str, copy: BuildCopy) -> frozenset[str]:
    """Find the titles of the files and folders that kustomize names."""
    return frozenset(copy.originals[name].title for name in COPY_NAME.findall(stderr) if name in copy.originals)


def warnings(stderr: str, copy: BuildCopy) -> tuple[Result, ...]:
    """Word what a build that succeeded had to say. That a field is deprecated changes nothing in what is applied."""
    lines = [re.sub(r"^(# |[\d/]+ [\d:]+ )?(Warning: )?", "", line) for line in stderr.splitlines()]
    lines = [line for line in dict.fromkeys(lines) if line.strip() and " is deprecated" not in line]
    if not lines:
        return ()
    redactor = _redactor(copy)
    messages = (_with_titles(_redacted(line, redactor), copy) for line in lines)
    return tuple(warning("kustomize-warning", f"kustomize: {message}") for message in messages)


def _with_titles(text: str, copy: BuildCopy) -> str:
    def title(match: re.Match[str]) -> str:
        original = copy.originals.get(match[1])
        return original.title + (match[2] or "") if original else match[0]

    return re.sub(_PATH, title, text)


def _redactor(copy: BuildCopy) -> Redactor:
    secrets = secrets_in(copy)
    # kustomize prints a resource as YAML, in which a long value is broken into lines.
    pieces = [piece for secret in secrets for piece in (*secret.splitlines(), *re.findall(r"\w{8,}", secret))]
    return Redactor([*secrets, *pieces])


def _redacted(text: str, redactor: Redactor) -> str:
    return redactor.redact(text, [match.span() for match in COPY_NAME.finditer(text)])
