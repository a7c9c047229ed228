"""What a case is made of needs no CuPy. Cutting the kernel out and compiling it is in test_validate_command.py."""

import pytest

from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.generate.casetext import as_toml, kernel_case
from cudaidxlint.validator.generate.scenario import make_scenario
from cudaidxlint.validator.generate.spelling import Guess

SCATTER = """
template <typename T, int Threads>
__global__ void put(T* out, const T* in, const long* rows, long width, long count, float scale) {
  int i = blockIdx.x * Threads + threadIdx.x;
  if (i < count) out[rows[i / width] * width + i % width] = in[i] * scale;
}
void run(double* out, const double* in, const long* rows, long width, long count) {
  if (count < 1 || width < 1 || count > (1L << 35)) return;
  put<double, 128><<<(count + 127) / 128, 128>>>(out, in, rows, width, count, 2.f);
}
"""
PAGES = """
struct Pool { const float* base; const int* table; int stride; float* unused; };
__global__ void heads(Pool pool, float* out) {
  const float4* page = reinterpret_cast<const float4*>(pool.base + pool.table[blockIdx.x] * pool.stride);
  out[blockIdx.x * 8L + threadIdx.x] = page[threadIdx.x].x;
}
void run(const float* base, const int* table, float* out) { heads<<<4, 8>>>(Pool{base, table, 4096, nullptr}, out); }
"""


@pytest.fixture
def scenario_of(handed):
    def of(source):
        subjects, project = handed(source)
        return make_scenario(subjects[0].sites[0], project)

    return of


def test_the_launch_and_the_buffers_follow_from_the_witness(scenario_of):
    scenario = scenario_of(SCATTER)
    assert scenario.kernel(Guess()) == "put<double, 128>"
    assert scenario.arguments == ["out", "in", "rows", "width", "count", "cudaidxlint::Any{}"]
    assert [keys["type"] for keys in scenario.buffers.values()] == ["float64", "float64", "int64"]
    counts = {size: values["count"] for size, values in scenario.sizes.items()}
    assert counts["below"] <= 2**28 < 2**31 < counts["above"] < 2**31 * 1.01 < 2**32 < counts["beyond"]
    for values in scenario.sizes.values():
        count, width = values["count"], values["width"]
        assert (values["grid_x"], values["block_x"]) == (-(-count // 128), 128)
        assert count <= values["in_length"] < count + 1024
        assert values["rows_period"] >= -(-count // width), "two threads would write the same element"
        assert values["out_length"] >= (values["rows_least"] + values["rows_period"]) * width


def test_the_witness_that_needs_less_memory_is_preferred(scenario_of):
    assert scenario_of(SCATTER).bytes < 2 * 8 * 2**31 * 1.02


def test_structs_index_arrays_and_casts(scenario_of):
    scenario = scenario_of(PAGES)
    fields = {"base": "pool_base", "table": "pool_table", "stride": "pool_stride", "unused": "nullptr"}
    assert scenario.arguments == [fields, "out"]
    above = scenario.sizes["above"]
    last_page = above["pool_table_least"] + above["pool_table_period"] - 1
    assert 4 * 8 <= above["out_length"] < 1024
    assert above["pool_table_least"] * 4096 >= 2**31
    assert 0 <= above["pool_base_length"] - (last_page * 4096 + 8 * 4) < 1024


def test_the_text_is_an_ordinary_case(scenario_of, tmp_path):
    scenario = scenario_of(PAGES)
    (tmp_path / "bad.cu").write_text("")
    about = {"title": 'a "títle"\\', "rule": "offset-overflow"}
    text = as_toml(kernel_case(scenario, "heads", about, "", None, has_fix=False))
    (tmp_path / "case.toml").write_text(text, encoding="utf-8")
    case = load_case(tmp_path)
    assert (case.title, case.sizes, list(case.entry.arguments)) == ('a "títle"\\', scenario.sizes, scenario.arguments)
    assert case.entry.loop_limit
