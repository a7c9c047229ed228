"""Whole commands on code as people write it. Without a GPU, each case is compiled and nothing more."""

import json
import shlex
import subprocess

import pytest

from cudaidxlint.cli.main import main
from cudaidxlint.errors import LintError
from cudaidxlint.validator.toolkit import find_toolkit

STRUCTS = """#include <algorithm>
#include <cmath>
#include <cuda_fp16.h>
#include <tiles/shape.cuh>
namespace app { namespace {
enum class Mode { kPlain, kClamped };
struct Job { const __half* __restrict__ in[4]; __half* out; Shape shape; Mode mode; unsigned on : 1; float floor; };
template <int Threads>
__global__ void lift(const Job job) {
  extern __shared__ float staged[];
  const int row = blockIdx.x;
  for (int col = threadIdx.x; col < job.shape.cols; col += Threads) {
    staged[threadIdx.x] = job.mode == Mode::kPlain ? -INFINITY : job.floor;
    job.out[row * job.shape.cols + col] = std::max(__half2float(job.in[row % 4][col]), staged[threadIdx.x]);
  }
}
}
void run(Job job, int rows) { lift<THREADS><<<rows, THREADS, THREADS * sizeof(float)>>>(job); }
}
"""
TABLE = """__global__ void pick(float* const* outs, const float4* __restrict__ in, int width) {
  const int row = blockIdx.x;
  outs[blockIdx.y][row * width + threadIdx.x] = in[row].x;
}
void run(float* const* outs, const float4* in, int rows) { pick<<<rows, 256>>>(outs, in, 256); }
"""
HUGE = """struct Wide { double x, rest[15]; };
__global__ void far(Wide* out, int pitch) { const int row = blockIdx.x; out[row * pitch].x = row + 2; }
void run(Wide* out, int rows) { far<<<rows, 1>>>(out, 4096); }
"""
EXTENSION = """#include <torch/extension.h>
template <typename scalar_t>
__global__ void add(const scalar_t* in, at::Half* out, torch::PackedTensorAccessor32<scalar_t, 2> bias, int64_t count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = at::opmath_type<scalar_t>(in[i]) + bias[0][threadIdx.x];
}
void run(at::Tensor in, at::Tensor out, at::Tensor bias) {
  const int64_t count = in.numel();
  TORCH_CHECK(count < (1L << 36));
  AT_DISPATCH_FLOATING_TYPES(in.scalar_type(), "add", [&] {
    add<scalar_t><<<(count + 255) / 256, 256>>>(
        in.data_ptr<scalar_t>(), out.data_ptr<at::Half>(), bias.packed_accessor32<scalar_t, 2>(), count);
  });
}
"""


@pytest.fixture(scope="module")
def toolkit():
    try:
        found = find_toolkit(need_gpu=False)
    except LintError as error:
        pytest.skip(str(error))
    if not found.nvcc:
        pytest.skip("needs nvcc")
    return found


@pytest.fixture
def validate(toolkit, tmp_path, capsys):
    def run(source, *flags):
        (tmp_path / "k.cu").write_text(source)
        only = [] if toolkit.gpu else ["--compile-only"]
        main(
            [
                "validate",
                "--format=json",
                "--jobs=1",
                "--min-level=warning",
                *only,
                *map(str, flags),
                str(tmp_path / "k.cu"),
            ]
        )
        return json.loads(capsys.readouterr().out)["cases"]

    return run


def verdicts(cases):
    return {(case["verdict"], case["reason"]) for case in cases}


@pytest.fixture
def passed(toolkit):
    return {("reproduced and fixed" if toolkit.gpu else "compiled", "")}


@pytest.mark.parametrize("form", [[], ["--whole-files"]], ids=["cut", "whole"])
def test_structs_halves_and_the_users_flags(validate, passed, tmp_path, form):
    include = tmp_path / "my $(headers)"
    (include / "tiles").mkdir(parents=True)
    (include / "tiles" / "shape.cuh").write_text("#pragma once\nstruct Shape { int rows, cols; };\n")
    [case] = validate(STRUCTS, "-I", include, "-D", "THREADS=128", "--keep", tmp_path / "kept", *form)
    assert verdicts([case]) == passed
    assert case["sizes"]["above"]["shared_bytes"] == 512
    [folder] = (tmp_path / "kept").iterdir()
    assert (folder / "bad" / "k.cu").exists() == bool(form)
    assert main(["validate", "--compile-only", str(folder)]) == 0


def test_a_buffer_of_pointers(validate, passed):
    assert verdicts(validate(TABLE)) == passed


def test_a_buffer_beyond_the_card_is_mapped_and_the_verdict_says_so(validate, passed, toolkit):
    [case] = validate(HUGE, "--min-level=note")
    assert verdicts([case]) == passed
    assert case["sizes"]["above"]["out_length"] * 8 > 2**38
    assert any("too large for the card" in note for note in case["method"]) == bool(toolkit.gpu)


def test_an_extension_gets_the_installed_headers(validate, passed, toolkit):
    if not toolkit.installed:
        pytest.skip("needs PyTorch's headers")
    assert verdicts(validate(EXTENSION)) == passed


def test_a_kernel_that_does_not_compile_leaves_the_others_their_verdicts(validate, passed):
    broken = "__global__ void bad(float* p, int n) { const int row = blockIdx.x; p[row * n] = absent(); }\n"
    first, second = validate(broken + TABLE)
    assert first["verdict"] == "cannot run"
    assert '"absent" is undefined' in first["reason"]
    assert verdicts([second]) == passed


def test_what_cannot_be_made_is_named_and_left_to_finish(validate, tmp_path):
    source = """template <typename F> __global__ void each(float* p, int n, F f) { int r = blockIdx.x; p[r * n] = f(); }
void run(float* p, int rows, int n) { each<<<rows, 1>>>(p, n, [] __device__() { return 1.f; }); }
"""
    [case] = validate(source, "--keep", tmp_path / "kept")
    assert case["verdict"] == "cannot run"
    assert "cannot make" in case["reason"]
    assert "TODO" in (tmp_path / "kept" / "each-1-offset-overflow" / "case.toml").read_text()


def test_the_reproducer_builds_by_the_commands_at_its_top(validate, toolkit, tmp_path):
    validate(TABLE, "--keep", tmp_path / "kept")
    [folder] = (tmp_path / "kept").iterdir()
    outputs = []
    for line in (folder / "repro.cu").read_text().splitlines()[1 : 3 if toolkit.gpu else 2]:
        build, run = line.removeprefix("// nvcc").split(" && ")
        words = shlex.split(build if toolkit.gpu else build.replace("-arch=native", "-c"))
        subprocess.run([*shlex.split(toolkit.nvcc), *words], cwd=folder, check=True)
        if toolkit.gpu:
            outputs.append(subprocess.run([run], cwd=folder, capture_output=True, text=True).stdout)
    if toolkit.gpu:
        bad, fixed = outputs
        assert bad.partition("above")[0] == fixed.partition("above")[0] != ""
        assert bad != fixed
        assert "above: outs_target has the checksum" in fixed


def test_a_compilation_database_gives_the_flags(validate, passed, tmp_path):
    outside = tmp_path / "env" / "site-packages" / "tiles"
    outside.mkdir(parents=True)
    (outside / "sum.cuh").write_text("namespace tiles { __device__ inline float sum(float x) { return x + 1; } }\n")
    command = ["nvcc", "-DWIDTH=256", f"-I{outside.parent}", "k.cu"]
    (tmp_path / "compile_commands.json").write_text(
        json.dumps([{"directory": ".", "file": "k.cu", "arguments": command}])
    )
    source = "#include <tiles/sum.cuh>\n" + TABLE.replace("in[row].x", "tiles::sum(WIDTH)")
    assert verdicts(validate(source, "-p", tmp_path)) == passed


@pytest.mark.parametrize("name", ["sarif", "html", "markdown"])
def test_a_report_shows_the_verdict_beside_the_finding(toolkit, tmp_path, capsys, name):
    (tmp_path / "k.cu").write_text("void f(float* p, int rows, int cols) { cudaMalloc(&p, size_t(rows * cols)); }\n")
    assert main(["validate", f"--format={name}", "--jobs=1", str(tmp_path / "k.cu")]) == 0
    assert "reproduced and fixed" in capsys.readouterr().out


def test_without_a_gpu_a_kernel_is_listed_with_that_reason(toolkit, tmp_path, capsys, monkeypatch):
    def no_device(_):
        raise RuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")

    monkeypatch.setattr("cupy.cuda.runtime.getDeviceProperties", no_device)
    (tmp_path / "k.cu").write_text(TABLE)
    assert main(["validate", "--jobs=1", f"{tmp_path / 'k.cu'}:3"]) == 2
    assert "k.cu:3 [narrowed-thread-index]: cannot run: needs an NVIDIA GPU" in capsys.readouterr().out


def test_one_line_is_tried_with_the_fixes_of_its_kernels_helpers(toolkit, tmp_path):
    (tmp_path / "at.cuh").write_text("inline __device__ float& at(float* p, int row, int n) { return p[row * n]; }\n")
    (tmp_path / "k.cu").write_text("""#include "at.cuh"
__global__ void k(float* p, float* q, int n) {
  const int row = blockIdx.x;
  at(p, row, n) = q[row * n];
}
void run(float* p, float* q, int rows, int n) { k<<<rows, 1>>>(p, q, n); }
""")
    flags = ["--compile-only", "--jobs=1", "--keep", str(tmp_path / "kept")]
    assert main(["validate", *flags, f"{tmp_path / 'k.cu'}:4"]) == 0
    [fixed] = (tmp_path / "kept").glob("*/fixed.cu")
    assert "[row * n]" not in fixed.read_text()
