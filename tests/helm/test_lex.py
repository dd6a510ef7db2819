import pytest
from hypothesis import given
from hypothesis import strategies as st

from krmfn.helm.gotemplate import lex


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("a {{ .b }} c {{- now -}}", [".b", "now"]),
        ('{{ print "}}" `}}` }}{{ "a \\" }}" }}', ['print "}}" `}}`', '"a \\" }}"']),
        ("{{/* it's {{ now }} */}}{{- /* x */ -}}{{ .a }}", [".a"]),
        ("{{-3}}{{ if\n  .a }}", ["-3", "if\n  .a"]),
        ("{{ .a }}{{ never closed", [".a"]),
    ],
)
def test_actions_end_where_go_ends_them(text, codes):
    assert lex.codes(text) == codes


def test_only_closed_actions_with_a_wanted_word_get_new_code():
    text = "keys {{- keys .a -}} {{ .b }} {{/* keys */}} {{- keys .a -}} {{ keys"
    changed = "keys {{- KEYS .A -}} {{ .b }} {{/* keys */}} {{- KEYS .A -}} {{ keys"
    assert lex.with_codes(text, {"keys", "now"}, str.upper) == changed


def test_words_are_found_beside_any_other_character():
    assert lex.words_of('é (now|date "\udcff") .a.b') == {"é", "now", "date", "?", "a", "b"}


def test_fields_variables_and_strings_are_no_functions():
    assert lex.functions('date "now" (now.Add $keys.now .Values.lookup) | quote') == {"date", "now", "quote"}


@given(st.text("a.$ \n\"`'\\()|:=,"))
def test_tokens_joined_are_the_code(code):
    assert "".join(lex.tokens(code)) == code


@given(st.text())
def test_a_quoted_text_is_one_token_with_that_text(text):
    assert lex.strings(f"print {lex.quoted(text)}") == [text]
