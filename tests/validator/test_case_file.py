import re
import shutil

import pytest

from cudaidxlint.errors import LintError
from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.casefile import load_case
from cudaidxlint.workspace.library import data_folder


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(data_folder("fixtures") / "narrowed-thread-index", tmp_path / "my casé")


def edit(folder, old, new):
    path = folder / "case.toml"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("2**31 + (1 << 20)", 2148532224),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("min(n, 5) * max(n, 5, 20)", 100),
        ("10**6 * 2**(32 - ceil_log2(10**6))", 4096000000),
        ("ceil_log2(8)", 3),
        (12, 12),
    ],
)
def test_formulas_use_exact_c_arithmetic(formula, value):
    assert evaluate(formula, {"n": 9}) == value


@pytest.mark.parametrize("formula", ["__import__('os')", "n.real", "1.5", "9**9**9", "1 / 0", "1 +", "m", "[1]"])
def test_anything_else_is_refused(formula):
    with pytest.raises(ValueError, match=r"\w"):
        evaluate(formula, {"n": 9})


def test_a_bom_and_crlf_change_nothing(folder):
    clean = load_case(folder)
    path = folder / "case.toml"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_case(folder) == clean
    assert [values["count"] for values in clean.sizes.values()] == [2**31, 2**31 + 2**20, 2**32 + 2**20]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "version must be 1"),
        ("title =", "titel =", "unknown key 'titel'; the nearest is 'title'"),
        ("length =", "lenght =", "unknown buffers.flags key 'lenght'; the nearest is 'length'"),
        ('rule = "narrowed', 'rule = "narowed', "the nearest is 'narrowed-thread-index'"),
        ('"uint8"', '"uint88"', "the nearest is 'uint8'"),
        ('name = "mark"\n', "", "kernel.name is missing"),
        ("block = [256]", "block = 256", "kernel.block must be an array"),
        ("block = [256]", "block = [true]", "each of kernel.block must be a string or an integer"),
        ("block = [256]", "block = []", "kernel.block must have one to three extents"),
        ('"(count - 1) / 256 + 1"', '"2**32 + 5"', "kernel.grid x at below is 4294967301"),
        ('length = "count"', 'length = "cuont"', "there is no size named cuont"),
        ('length = "count"', 'length = "-1"', "buffers.flags.length at below is -1"),
        ("[sizes.above]", "[sizes.over]", "sizes.above is missing"),
        ("[sizes.beyond]", "[sizes.beyond]\nrows = 1", "sizes.beyond must have the same names"),
        ('count = "2**31"', "count = 1000", "to be just below the threshold"),
        ('count = "2**31 + 2**20"', 'count = "2**32"', "to be just above the threshold"),
        ('expect = "1"', "", "a fix needs something to be compared with"),
        ("[buffers.flags]", "[buffers.count]", "count names both a size and a buffer"),
        ("[buffers.flags]", '[buffers."a b"]', "'a b' cannot name a size or a buffer"),
        ("[kernel]", '[launcher]\nname = "f"\narguments = []\n[kernel]', "either [kernel] or [launcher]"),
        ("[kernel]", 'refuses = ["above"]\n[kernel]', "they need [launcher]"),
        ('"auto.cu"', '"absent.cu"', "the folder has no file absent.cu"),
        ('"auto.cu"', '"fixed.cu"', "each wrong fix needs a file of its own"),
        ("[kernel]", "[kernel", "line 5"),
    ],
)
def test_a_mistake_names_its_file_and_cause(folder, old, new, message):
    edit(folder, old, new)
    with pytest.raises(LintError, match=re.escape(message)) as raised:
        load_case(folder)
    assert str(raised.value).startswith(str(folder / "case.toml"))
    assert "\n" not in str(raised.value)


def test_utf16_is_named(folder):
    path = folder / "case.toml"
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-16")
    with pytest.raises(LintError, match="not UTF-8"):
        load_case(folder)
