import json
import shutil
import sys

import pytest

from cudaidxlint.cli import validate as command
from cudaidxlint.cli.arguments import validate_arguments
from cudaidxlint.errors import LintError
from cudaidxlint.validator.toolkit import find_toolkit
from cudaidxlint.workspace.library import data_folder

KERNEL, LAUNCHER = data_folder("fixtures") / "late-widening", data_folder("fixtures") / "launch-limit"


def validate(*paths, compile_only=True, keep=None):
    flags = ["--format=json", "--jobs=1", *["--compile-only"] * compile_only, *(["--keep", keep] if keep else [])]
    return command.run(validate_arguments([*flags, *map(str, paths)]))


def verdicts(capsys):
    return [(case["verdict"], case["reason"]) for case in json.loads(capsys.readouterr().out)["cases"]]


def toolkit_or_skip(need_gpu):
    try:
        return find_toolkit(need_gpu=need_gpu)
    except LintError as error:
        pytest.skip(str(error))


@pytest.fixture
def toolkit():
    return toolkit_or_skip(need_gpu=False)


@pytest.fixture
def gpu():
    return toolkit_or_skip(need_gpu=True)


def test_without_cupy_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(LintError, match=r"^validate needs CuPy: install .*\[gpu\].*$"):
        validate()


def test_without_a_gpu_one_line_says_so(toolkit, monkeypatch):
    def no_device(_):
        raise RuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")

    monkeypatch.setattr("cupy.cuda.runtime.getDeviceProperties", no_device)
    with pytest.raises(LintError, match=r"needs an NVIDIA GPU and its driver \(cudaErrorNoDevice\)"):
        validate(compile_only=False)


def test_paths_are_checked_first(tmp_path):
    with pytest.raises(LintError, match="no such file or folder"):
        validate(tmp_path / "absent")
    with pytest.raises(LintError, match=r"no case\.toml here"):
        validate(tmp_path)
    with pytest.raises(LintError, match="--keep needs a source file"):
        validate(KERNEL, keep=str(tmp_path))


def test_a_kernel_needs_no_nvcc_and_a_launcher_without_it_is_no_pass(toolkit, monkeypatch, capsys):
    monkeypatch.setattr(command, "find_toolkit", lambda need_gpu: toolkit._replace(nvcc=None))
    assert validate(KERNEL / "case.toml", LAUNCHER) == 2
    assert verdicts(capsys) == [
        ("compiled", ""),
        ("skipped", "needs nvcc, from the CUDA toolkit, to compile its launcher"),
    ]


def test_a_launcher_compiles_in_a_folder_with_any_name(toolkit, tmp_path, capsys):
    if not toolkit.nvcc:
        pytest.skip("needs nvcc")
    assert validate(shutil.copytree(LAUNCHER, tmp_path / 'a "casé" $(false)')) == 0
    assert verdicts(capsys) == [("compiled", "")]


def test_a_compiler_error_names_its_file_and_line(toolkit, tmp_path, capsys):
    folder = shutil.copytree(KERNEL, tmp_path / "case")
    (folder / "fixed.cu").write_text("\n\n__global__ void brighten(char* image, int cols) { typo; }\n")
    assert validate(folder) == 2
    assert verdicts(capsys) == [("skipped", 'does not compile: fixed.cu(3): error: identifier "typo" is undefined')]


@pytest.mark.parametrize("case", [KERNEL, LAUNCHER], ids=lambda case: case.name)
def test_on_a_gpu_a_case_passes_until_its_fix_is_swapped_for_the_bug(gpu, case, tmp_path, capsys):
    folder = shutil.copytree(case, tmp_path / "case")
    assert validate(folder, compile_only=False) == 0
    assert verdicts(capsys) == [("confirmed", "")]
    shutil.copy(folder / "bad.cu", folder / "fixed.cu")
    assert validate(folder, compile_only=False) == 1
    [(verdict, reason)] = verdicts(capsys)
    assert verdict == "not confirmed"
    assert reason.startswith("fixed.cu is wrong at the size `above`")


OWN = b"""#include <torch/extension.h>
#include "scale.cuh"
template <typename scalar_t>
__global__ void scale(scalar_t* data, int64_t count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] = twice(data[i]);
}
void scale_all(at::Tensor t) {
  const int64_t count = t.numel();
  TORCH_CHECK(count > 0 && count < (1L << 36));
  scale<float><<<(count + THREADS - 1) / THREADS, THREADS>>>(t.data_ptr<float>(), count);
}
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "scale.cuh").write_text(
        "#define THREADS 256\ninline __device__ float twice(float x) { return 2 * x; }\n"
    )
    (tmp_path / "scale.cu").write_bytes(OWN)
    return tmp_path / "scale.cu"


def test_a_finding_becomes_a_case_that_can_be_kept_and_is_never_overwritten(toolkit, own, tmp_path, capsys):
    kept = tmp_path / "kept" / "scale-5-narrowed-thread-index"
    kept.mkdir(parents=True)
    assert validate(own, keep=str(kept.parent)) == 0
    assert verdicts(capsys) == [("compiled", "")]
    assert own.read_bytes() == OWN
    assert not list(kept.iterdir())
    folder = kept.with_name(f"{kept.name}-2")
    assert "const int i = blockIdx.x * blockDim.x" in (folder / "bad.cu").read_text()
    assert "const int64_t i = " in (folder / "fixed.cu").read_text()
    assert validate(folder) == 0


def test_on_a_gpu_a_finding_is_reproduced_and_a_widened_variable_is_no_fix(gpu, own, tmp_path, capsys):
    assert validate(own, compile_only=False, keep=str(tmp_path / "kept")) == 0
    assert verdicts(capsys) == [("reproduced and fixed", "")]
    [folder] = (tmp_path / "kept").iterdir()
    (folder / "fixed.cu").write_text((folder / "bad.cu").read_text().replace("const int i", "const int64_t i"))
    assert validate(folder, compile_only=False) == 1
    [(verdict, reason)] = verdicts(capsys)
    assert verdict == "not confirmed"
    assert reason.startswith("fixed.cu is wrong at the size `beyond`")
