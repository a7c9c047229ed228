"""Whatever a reader is given, it answers or raises `LintError`."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from cudaidxlint.errors import LintError
from cudaidxlint.findings.baseline import Entry, read_baseline, write_baseline
from cudaidxlint.findings.suppressions import suppress as apply_comments
from cudaidxlint.source.text import SourceCache
from cudaidxlint.workspace.lexical import scan
from cudaidxlint.workspace.library import ENTRIES
from cudaidxlint.workspace.settings import Settings
from cudaidxlint.workspace.settings_schema import to_settings

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

PIECES = (
    '//|/*|*/|\n|\r|\\|"|\'|R"(|)"|cudaidxlint:|// cudaidxlint: |ignore|-next-line|-file|[|]|[capped-grid]|assume '
    "|n|*|<=|2^|9|0x| |{|}|(|)|;|#include |<|>|struct |\ufeff"
)
sources = st.lists(st.sampled_from(PIECES.split("|")).map(str.encode) | st.binary(max_size=2), max_size=30).map(
    b"".join
)
KEYS = [name.replace("_", "-") for name in (*Settings._fields, *ENTRIES, "models", "names", "bits", "kind", "limit")]
words = st.sampled_from([*KEYS, "note", "hip", "capped-grid", "n < 4", "**/a", "[z-a]", "\\", "\0"]) | st.text(
    max_size=4
)
values = st.recursive(
    words | st.integers() | st.booleans() | st.floats() | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=5,
)


@seeded
@given(sources)
def test_comments(content):
    _, remarks = apply_comments([], ["a.cu"], SourceCache(lambda _: content), lambda *_: True)
    for remark in remarks:
        assert content[remark.location.start_byte :].startswith(b"cudaidxlint")
        assert remark.location.line == remark.location.end_line


@seeded
@given(sources)
def test_the_scan(content):
    found = scan(content)
    assert set(found.exports.split()) <= set(found.defines.split()) <= set(found.words.split())


@seeded
@given(st.dictionaries(st.sampled_from(KEYS), values, max_size=1))
def test_settings(table):
    with suppress(LintError):
        read = to_settings(table, "/project/cudaidxlint.toml")
        assert read.enables("capped-grid", "/project/a.cu") in (True, False)


@seeded
@given(st.fixed_dictionaries(dict.fromkeys(Entry._fields, words)), st.sampled_from([*Entry._fields, "count"]), values)
def test_baselines(tmp_path_factory, row, key, value):
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    path.write_text(json.dumps({"version": 1, "findings": [{**row, "level": "note", key: value}]}))
    with suppress(LintError):
        baseline = read_baseline(str(path))
        write_baseline(str(path), baseline)
        assert read_baseline(str(path)) == baseline
