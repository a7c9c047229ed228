"""What a proof or a witness may rest on: a launcher's callers, the host's changes in place, and guards."""

import pytest

from cudaidxlint import lint_source

HEAD = """import math, torch, triton, triton.language as tl
@triton.jit
def k(x, n, B: tl.constexpr = 1024):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + at, 0.5, mask=at < n)
def _go(x, n):
    k[(triton.cdiv(n, 1024),)](x, n)
"""


def verdict(text):
    report = lint_source(text, filename="ops.py")
    assert not report.problems
    return "reported" if report.findings else "undecided" if report.undecided else "proved"


def launcher(body, before=""):
    return HEAD + before + "\ndef run(x, c):\n" + "".join(f"    {line}\n" for line in body.splitlines())


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("def _go", "@torch.no_grad()\ndef _go", "proved"),
        ("def _go", "@torch.library.custom_op('a::b')\ndef _go", "reported"),
        ("def run", "TABLE = {'triton': _go}\ndef run", "reported"),
        ("def run", "register('op')(_go)\ndef run", "reported"),
        ("def run", "_go(torch.empty(2**32), 2**32)\ndef run", "reported"),
    ],
)
def test_a_private_launcher_is_proved_by_its_callers_only_if_it_has_no_others(old, new, expected):
    assert verdict(launcher("_go(x, 64)").replace(old, new)) == expected


FILL = "def _fill(o, x):\n    o['n'] = x.numel()\n"


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("o = {'n': 1}\n_fill(o, x)\n_go(x, o['n'])", FILL),
        ("o = {'n': 1}\n_outer(o, x)\n_go(x, o['n'])", FILL + "def _outer(o, x):\n    _fill(o, x)\n    return 1"),
        ("o = {'n': 1}\n_outer(x, p=o)\n_go(x, o['n'])", FILL + "def _outer(x, p):\n    _fill(p, x)"),
        ("o = {'n': 1}\nfor _ in c:\n    _go(x, o['n'])\n    _fill(o, x)", FILL),
        ("o = {'n': 1}\nsame = o\nsame['n'] = x.numel()\n_go(x, o['n'])", ""),
        ("o = {'a': {'n': 1}}\no['a']['n'] = x.numel()\n_go(x, o['a']['n'])", ""),
        ("o = [1]\n_add(o, x)\n_go(x, o[-1])", "def _add(o, x):\n    o.append(x.numel())"),
        ("c.n = 1\n_set(c, x)\n_go(x, c.n)", "def _set(c, x):\n    c.n = x.numel()"),
        ("c.n = 1\nfor _ in c:\n    c.n = x.numel()\n_go(x, c.n)", ""),
        ("_go(x, SIZES['n'])", "SIZES = {'n': 1}\ndef configure(n):\n    SIZES['n'] = n"),
        ("y = torch.empty(16)\ny.resize_(c)\n_go(y, y.numel())", ""),
        ("n = 1\ndef grow():\n    nonlocal n\n    n = x.numel()\ngrow()\n_go(x, n)", ""),
    ],
)
def test_no_proof_rests_on_a_value_that_was_changed_in_place(body, before):
    assert verdict(launcher(body, before)) != "proved"


@pytest.mark.parametrize(
    "body",
    [
        "o = {'n': 1}\nc.log(o)\n_go(x, o['n'])",
        "o = {'n': 1}\nown = o.copy()\nown['n'] = x.numel()\n_go(x, o['n'])",
        "o = {'n': 1}\nif c:\n    o['n'] = 2\nelse:\n    o['n'] = 3\n_go(x, o['n'])",
    ],
)
def test_a_change_that_is_followed_keeps_its_proof(body):
    assert verdict(launcher(body)) == "proved"


@pytest.mark.parametrize(
    ("guard", "expected"),
    [
        ("torch._check(x.numel() <= torch.iinfo(torch.int32).max)", "proved"),
        ("assert x.nbytes < 2**31", "proved"),
        ("assert x.numel().bit_length() <= 30", "undecided"),
        ("assert x.numel() in range(1, 2**20)", "proved"),
        ("assert x.numel() in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)", "proved"),
        ("assert x.untyped_storage().size() < 2**31", "undecided"),
        ("assert x.untyped_storage().nbytes() < 2**31", "undecided"),
        ("bits = math.log2(x.numel())\nif bits > 30:\n    raise ValueError", "undecided"),
        ("assert math.log2(x.numel()) > 20", "reported"),
        ("assert c.untyped_storage().size() < 2**31", "reported"),
    ],
)
def test_no_witness_breaks_a_guard(guard, expected):
    assert verdict(launcher(f"{guard}\n_go(x, x.numel())")) == expected


@pytest.mark.parametrize(
    ("check", "expected"), [("tl.assume", "proved"), ("tl.device_assert", "undecided"), ("assert ", "undecided")]
)
def test_no_proof_rests_on_an_assertion_of_debug_mode(check, expected):
    text = launcher("_go(x, x.numel())").replace("    at =", f"    {check}(tl.program_id(0) < 1024)\n    at =")
    assert verdict(text) == expected


@pytest.mark.parametrize(
    ("value", "table", "is_reported"),
    [
        ("row * stride", "t.long()", True),
        ("(row * stride).to(tl.int64)", "t", True),
        ("x + row * stride", "t", True),
        ("(x + row * stride).to(tl.int64)", "t", True),
        ("row.to(tl.int64) * stride", "t.long()", False),
        ("row * stride", "t.int()", False),
        ("(row * stride + 1) % 1000 * 2", "t.long()", False),
        ("row * 1664525 + 1013904223", "t.long()", False),
        ("tl.load(t) * stride", "t.long()", False),
    ],
)
def test_a_stored_product_or_address_is_used(value, table, is_reported):
    kernel = f"@triton.jit\ndef f(x, t, stride):\n    row = tl.program_id(0)\n    tl.store(t + row, {value})\n"
    launch = f"def run(x, t):\n    assert len(x) < 2**30\n    f[(len(x),)](x, {table}, x.stride(0))\n"
    assert (verdict(HEAD.partition("@")[0] + kernel + launch) == "reported") == is_reported
