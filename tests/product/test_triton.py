"""Triton kernels in a project: what is read, the cache, comments, baselines, `why` and `--fix`."""

import codecs

import pytest

HEAD = "import triton\nimport triton.language as tl\n\n\n"
KERNEL = "@triton.jit\ndef k(x, stride):\n    tl.store(x + tl.program_id(0) * stride, 1)\n"
LAUNCH = "def run(x):\n    k[(len(x),)](x, x.stride(0))\n"
SMALL = "def run(x):\n    k[(8,)](x, 64)\n"
BUG = HEAD + KERNEL + LAUNCH
ACCENTED = BUG.replace("\n\n", "\n", 1).replace("tl.store", '"déjà"; tl.store')
FOUND = [("ops.py", 7, "offset-overflow")]
BY_A_CONSTANT = [("ops.py", 7, "narrowed-thread-index")]


def kernel(body, parameters="x, n, stride", arguments="x, len(x), x.stride(0)"):
    lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
    launch = f"def run(x):\n    assert len(x) < 2**24\n    k[(len(x),)]({arguments})\n"
    return f"{HEAD}@triton.jit\ndef k({parameters}):\n{lines}{launch}"


def test_a_folder_has_both_languages_and_no_code_is_run(project):
    cuda = "__global__ void f(float* p) { int i = blockIdx.x * blockDim.x + threadIdx.x; p[i] = 0; }\n"
    project.write({"a.cu": cuda, "ops.py": BUG + "open('ran', 'w')\n", "setup.py": "not Python at all ("})
    assert sorted(project.found()) == [("a.cu", 1, "narrowed-thread-index"), *FOUND]
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + BUG.encode(),
        BUG.replace("\n", "\r\n"),
        BUG.replace("    ", "\t"),
        *(f"# coding: {name}\n{ACCENTED}".encode(name) for name in ("utf-8", "latin-1", "gbk")),
        f"# coding: shift_jis\n{ACCENTED}".replace("déjà", "表").encode("shift_jis"),
    ],
)
def test_a_file_as_people_save_it_is_found_and_mended_alike(project, saved):
    project.write({"ops.py": saved})
    before = (project.root / "ops.py").read_bytes()
    assert project.found() == FOUND
    assert project.run("--fix").status == 0
    assert (project.root / "ops.py").read_bytes() == before.replace(b"id(0)", b"id(0).to(tl.int64)")


@pytest.mark.parametrize(("saved", "cause"), [(BUG + "def (", "line 10"), (BUG.encode("utf-16"), "UTF-16")])
def test_a_kernel_file_that_cannot_be_read_is_an_error(project, saved, cause):
    project.write({"ops.py": saved})
    done = project.run()
    assert done.status == 2
    assert cause in done.err


def test_a_launch_in_another_file_decides_and_the_cache_follows_it(project):
    project.write({".git/keep": "", "pkg/__init__.py": "", "pkg/ops.py": HEAD + KERNEL})
    for launch, found in ((SMALL, []), (LAUNCH, [("pkg/ops.py", 7, "offset-overflow")]), (SMALL, [])):
        project.write({"pkg/use.py": "from .ops import k\n" + launch})
        assert project.found("pkg/ops.py") == found
        assert project.found("pkg/use.py") == found


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("use.py", "from ops import (\n    _run,\n)\n", FOUND),
        ("use.py", "import ops as o\no._run(x)\n", FOUND),
        ("use.py", "from other import _run\n", []),
        ("tests/test_ops.py", "from ops import _run\n", []),
    ],
)
def test_a_private_launcher_that_another_file_takes_gets_any_arguments(project, name, text, found):
    launcher = LAUNCH.replace("run", "_run") + "import torch\ndef warm():\n    _run(torch.empty(8, 8))\n"
    project.write({".git/keep": "", "ops.py": HEAD + KERNEL + launcher, name: text})
    assert project.found("ops.py") == found


def test_the_cache_follows_a_constant_of_another_module(project):
    project.write(
        {".git/keep": "", "ops.py": f"{HEAD}{KERNEL}import sizes\ndef run(x):\n    k[(4096,)](x, sizes.ROW)\n"}
    )
    for row, found in ((64, []), (2**20, BY_A_CONSTANT)):
        project.write({"sizes.py": f"ROW = {row}\n"})
        assert project.found("ops.py") == found


def test_a_comment_suppresses_a_finding_or_states_a_fact(project):
    project.write({"ops.py": BUG.replace("1)\n", "1)  # cudaidxlint: ignore[offset-overflow] small\n", 1)})
    assert project.found() == []
    text = HEAD + "# cudaidxlint: assume stride <= 64\n" + KERNEL + "def run(x):\n    k[(4096,)](x, x.stride(0))\n"
    project.write({"ops.py": text})
    assert project.found() == []


def test_a_baseline_excuses_only_the_old_finding(project):
    project.write({"ops.py": BUG})
    project.run("--write-baseline", "known.json")
    project.write(
        {"ops.py": BUG + (KERNEL + LAUNCH).replace("k(", "other(").replace("k[", "other[").replace("run", "go")}
    )
    assert project.found("--baseline", "known.json") == [("ops.py", 12, "offset-overflow")]


def test_why_tells_what_proves_a_step(project):
    project.write({"ops.py": HEAD + KERNEL + SMALL})
    assert "proved" in project.run("why", "ops.py:7").out


def test_what_is_not_followed_is_named(project):
    lost = "@triton.jit\ndef k(x):\n    tl.store(tl.exp(x) + tl.program_id(0), 1)\n"
    project.write({"ops.py": HEAD + lost + "def run(x, kernel):\n    kernel[lambda meta: (1,)](x)\n"})
    assert [(each["line"], each["kind"]) for each in project.report()["problems"]] == [(7, "code"), (9, "launch")]


def test_a_table_entry_of_the_settings_teaches_a_function(project):
    text = HEAD + KERNEL + "from lib import tiles\ndef run(x):\n    k[(tiles(x.numel(), 64),)](x, 64)\n"
    project.write({".git/keep": "", "ops.py": text})
    assert project.found() == []
    entry = '[[tool.cudaidxlint.python]]\nnames = ["lib.tiles"]\nmeans = "%s"\n'
    project.write({"pyproject.toml": entry % "ceiling"})
    assert project.found() == BY_A_CONSTANT
    project.write({"pyproject.toml": entry % "cieling"})
    assert "ceiling" in project.run().err


@pytest.mark.parametrize(
    ("body", "edits"),
    [
        # A scalar before a block. An argument may be a constant, which has no `to`.
        (
            "rows = tl.program_id(0) + tl.arange(0, 4)\ntl.store(x + rows * stride, 1)",
            {"* stride": "* tl.cast(stride, tl.int64)"},
        ),
        # One cast serves several steps.
        (
            "row = tl.program_id(0)\ntl.store(x + row * stride, 1)\ntl.store(x + row * 4096, 1)",
            {"id(0)": "id(0).to(tl.int64)"},
        ),
        # A variable that a loop carries keeps its first type.
        (
            "at = 0\nfor i in range(n):\n    tl.store(x + at, 1)\n    at += stride",
            {"at = 0": "at = tl.cast(0, tl.int64)"},
        ),
        # The offsets of a block pointer stay as they are.
        (
            "row = tl.program_id(0)\ntl.store(x + row * 4096, 1)\n"
            "tl.store(tl.make_block_ptr(x + row * stride, (n, 8), (8, 1), (row, 0), (8, 8), (1, 0)), 1)",
            {"row * ": "row.to(tl.int64) * "},
        ),
    ],
)
def test_the_fix_casts_the_cheapest_operand_that_compiles(project, body, edits):
    project.write({"ops.py": (text := kernel(body))})
    assert project.run("--fix").status == 0
    for old, new in edits.items():
        text = text.replace(old, new)
    assert (project.root / "ops.py").read_text() == text


@pytest.mark.parametrize(
    "use",
    [
        "tl.store(x, tl.rand(7, at))",
        "tl.store(x, at ^ n)",
        "tl.advance(x, (at,))",
        "tl.store(x, (at * n + 5) % 1000)",
        "tl.store(x, (at * 7919 * 104729).to(tl.float32))",
        "tl.store(x, (at + n) / 2)",
        "tl.store(x, tl.where(at * at < n, 1.0, 0.0))",
        "h = at\nh *= n\nh >>= 8\ntl.store(x, h)",
        "h = at << 9\nh = h >> 24\ntl.store(x, tl.load(x + (h & 7)))",
        "tl.store(x, 1, mask=at - 1 < n.to(tl.uint32))",
    ],
)
def test_no_safe_fix_changes_a_random_number_a_hash_or_a_block_offset(project, use):
    project.write({"ops.py": (text := kernel(f"at = tl.program_id(0) * stride\ntl.store(x + at, 1)\n{use}"))})
    assert project.run("--fix").status == 1
    assert (project.root / "ops.py").read_text() == text


@pytest.mark.parametrize(
    "use",
    [
        "tl.store(x, at % 1000 + 1)",
        "tl.store(x, (at * n).to(tl.int32))",
        "tl.store(x, at * 0.5, mask=at * 2 < n)",
        "twice = at * 2\ntl.store(x + twice, twice % 7)",
    ],
)
def test_a_fix_is_safe_where_the_other_uses_keep_their_results(project, use):
    project.write({"ops.py": kernel(f"at = tl.program_id(0) * stride\ntl.store(x + at, 1)\n{use}")})
    assert project.run("--fix").status == 0


@pytest.mark.parametrize(
    ("body", "launch", "level"),
    [
        ("tl.store(x + pid * stride + lanes, 0.5)", "k[(len(x),)](x, y, x.stride(0))", "warning"),
        ("tl.store(x + pid * stride + lanes, 0.5)", "k[(len(x),)](x, y, x.stride(1))", "note"),
        ("tl.store(y + pid * stride + lanes, 0.5)", "k[(x.shape[1],)](x, y, y.stride(0))", "note"),
        ("tl.store(x + lanes, tl.load(y + pid * stride) * 0.5)", "k[(len(x),)](x, y, y.stride(0))", "note"),
        ("tl.store(x + tl.load(y) * stride + lanes, 0.5)", "k[(1,)](x, y, x.stride(0))", "note"),
        ("tl.store(x + tl.load(y) * stride + lanes, 0.5)", "k[(1,)](x, y.int(), x.stride(0))", "warning"),
        ("tl.store(x + tl.load(y) * stride + lanes, 0.5)", "k[(1,)](x, y.int(), x.stride(1), x.shape[2])", "warning"),
    ],
)
def test_only_a_usual_shape_blocks(project, body, launch, level):
    start = "@triton.jit\ndef k(x, y, stride, n=0):\n    pid, lanes = tl.program_id(0), tl.arange(0, 64)\n"
    project.write({"ops.py": f"{HEAD}{start}    {body}\ndef run(x, y):\n    {launch}\n"})
    assert [finding["level"] for finding in project.report()["findings"]] == [level]


@pytest.mark.parametrize(
    ("choice", "levels"),
    [("x.nbytes >= 2**31", []), ("x.nbytes >= 2**35", ["warning"]), ("is_large(x)", ["note"]), ("wide", ["note"])],
)
def test_a_switch_to_64_bits_is_judged_only_if_it_is_followed(project, choice, levels):
    body = "pid = tl.program_id(0)\nif WIDE:\n    pid = pid.to(tl.int64)\ntl.store(x + pid * 64 + tl.arange(0, 64), 1)"
    text = kernel(body, "x, WIDE: tl.constexpr").partition("def run")[0]
    project.write({"ops.py": f"{text}def run(x, wide):\n    k[(x.numel() // 64,)](x, {choice})\n"})
    assert [finding["level"] for finding in project.report()["findings"]] == levels


@pytest.mark.parametrize(("imports", "level"), [("", "warning"), ("import torch_npu\n", "note")])
def test_the_limits_of_a_grid_are_those_of_a_gpu(project, imports, level):
    launch = "def run(x):\n    rows, cols = x.shape\n    k[(1, rows)](x, 1)\n"
    project.write({"ops.py": imports + HEAD + KERNEL + launch})
    assert [finding["level"] for finding in project.report()["findings"]] == [level]
