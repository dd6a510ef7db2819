"""helm's stderr as one-line messages that are the same on every run and hold no secret.

helm has no error codes, so this module has to read its English.
"""

import re
from collections.abc import Collection, Mapping

from krmfn.base.record import Record
from krmfn.base.redact import Redactor, Span
from krmfn.base.results import Result, warning
from krmfn.helm.version import NEEDED

_CURES = (
    ("chart requires kubeVersion", "set `kubeVersion` to your cluster's version"),
    ("missing in charts/ directory", "package the chart with its dependencies"),
    ("specifications of the schema", "correct these values"),
    ("unknown flag", f"krmfn needs {NEEDED}"),
    ("YAML parse error", "that line is in the template's output; check the values that it prints"),
)
_TEMPLATE_PATH = r"[\w.-]+/(?:charts/[\w.-]+/)*(templates/[\w./-]+)(?::\d+)*"
_GO_TYPE = r"[\w.*\[\]]+(?: \{\})?"
# What helm and Go's templates write around the text that a chart or a value gives them. A value can get into
# what a group matches, as through `tpl`, so that part must be found in the chart.
_OWN_WORDS = (
    _TEMPLATE_PATH,
    r"/templates/",
    r"Error: (?:template:|(?:execution|parse) error at|YAML parse error on)?",
    r"template: (?=[\w./-]+:\d)",
    r'executing "|" at <',
    r'(?<=executing ")([^"\n]*)',
    r"(?<= at <)([^>\n]*)",
    r'(?<= at <)(?:include|template) ("[^"\n]*")',
    r"error calling \w+:",
    r"error during tpl function execution for",
    r"error converting YAML to JSON: yaml: line \d+:",
    r"nil pointer evaluating interface \{\}",
    r"(?<=interface \{\})(\.\w+)",
    rf"wrong type for value; expected {_GO_TYPE}; got {_GO_TYPE}",
    r"values don't meet the specifications of the schema\(s\) in the following chart\(s\):",
)
_LONGEST_MESSAGE = 2000


def error_message(stderr: str, secrets: Collection[str] = (), templates: Mapping[str, str] = {}) -> str:
    """helm's error, with a cure if one is known. The names and texts of the chart's `templates` are no secrets."""
    text = _redacted(stderr, secrets, templates)
    start = max(text.find("Error: "), 0)
    message = one_line(text[start:]).removeprefix("Error: ")
    message = re.sub(r"""["']?(/proc/\d+/fd/\d+|/\S*/krmfn-\w+)["']?""", "the archive", message)
    cure = next((cure for sign, cure in _CURES if sign in message), "")
    if len(message) >= _LONGEST_MESSAGE:
        message = f"{message[:1000]} ... {message[-900:]}"
    return f"helm: {message}; {cure}" if cure else f"helm: {message}"


class TemplateFault(Record):
    """Where and why a template failed."""

    # Both are empty if helm names none of the templates in question.
    template: str = ""
    line: str = ""
    # The code that was running, if helm quotes it.
    code: str = ""
    cause: str


def template_fault(stderr: str, templates: str) -> TemplateFault:
    """The innermost fault in a template whose path fits the pattern `templates`. A helper's own place is left out."""
    text = one_line(stderr)
    places = list(re.finditer(rf"({templates}):(\d+)(?::\d+)?\)?:? *", text))
    if not places:
        return TemplateFault(cause=re.sub(r"^.*?Error: (execution error at \(.*?\): )?", "", text))
    cause = re.split(r"\w+/templates/_\w+\.tpl:\d+:\d+:? *", text[places[-1].end() :])[-1]
    running = re.match(r'executing ".*?" at <(.*?)>: ', cause)
    code, cause = (running[1], cause[running.end() :]) if running else ("", cause)
    return TemplateFault(template=places[-1][1], line=places[-1][2], code=code, cause=cause)


def one_line(stderr: str) -> str:
    """helm's lines joined, without its advice to use --debug, a flag that krmfn does not have."""
    lines = [line.strip() for line in stderr.splitlines() if not line.startswith("Use --debug")]
    return " ".join(filter(None, lines))


def is_release_missing(stderr: str) -> bool:
    """Whether helm failed because the cluster has no such release."""
    return "release: not found" in stderr


def warnings(stderr: str, secrets: Collection[str]) -> list[Result]:
    """What a run that succeeded had to say."""
    lines = []
    for line in _redacted(stderr, secrets).splitlines():
        # helm 3 starts with a place in its source, and helm 4 with a level; both then dump the offending value.
        line = re.sub(r'\bmsg="(.*?)"?$', r"msg=\1", line.strip())
        line = re.sub(r"^(time=\S+ )?(level=\w+ msg=|\S+\.go:\d+: |[\d/]+ [\d:.]+ )", "", line)
        lines.append(re.sub(r"(?i)^warning: | \(map\[.*|\. Ignoring non-table value.*", "", line))
    return [warning("helm-warning", f"helm: {line}") for line in dict.fromkeys(lines) if line]


def unknown_kinds(stderr: str) -> set[tuple[str, str]]:
    """The API version and kind of each resource that helm rendered and then did not find on the server."""
    found = re.findall(r'no matches for kind "([^"]+)" in version "([^"]+)"', stderr)
    return {(api_version, kind) for kind, api_version in found}


def helms_own_words(text: str, templates: Mapping[str, str] = {}) -> list[Span]:
    """Where a message has helm's fixed phrases, or quotes one of the `templates`. No secret went into those."""
    return [
        match.span()
        for pattern in _OWN_WORDS
        for match in re.finditer(pattern, text)
        if all(_is_in(templates, part) for part in match.groups())
    ]


def _is_in(templates: Mapping[str, str], part: str) -> bool:
    return any(name.endswith(part) or part in text for name, text in templates.items())


def _redacted(text: str, secrets: Collection[str], templates: Mapping[str, str] = {}) -> str:
    if not text or not secrets:
        return text
    from krmfn.helm.gotemplate import lex

    # A parser that chokes on a secret quotes only a line or a word of it.
    pieces = [piece for secret in secrets for piece in (*secret.splitlines(), *re.findall(r"\w{8,}", secret))]
    strings = {string for body in templates.values() for code in lex.codes(body) for string in lex.strings(code)}
    # A `printf` fills the gaps between these. One that is itself a secret may be a default that is in use.
    phrases = {phrase for string in strings for phrase in re.split(r"%\S", string) if " " in phrase.strip()}
    quoted = [phrase for phrase in phrases - set(secrets) if phrase in text]
    public = [match.span() for phrase in quoted for match in re.finditer(re.escape(phrase), text)]
    return Redactor([*secrets, *pieces]).redact(text, public + helms_own_words(text, templates))
