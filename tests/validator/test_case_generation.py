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


def test_a_dividers_constants_belong_to_its_divisor(scenario_of):
    scenario = scenario_of("""
struct Divider { unsigned times, shift; };
__global__ void k(float* p, Divider by, long n) {
  const long i = blockIdx.x * 256L + threadIdx.x;
  if (i < n) p[(__umulhi(unsigned(i), by.times) + unsigned(i)) >> by.shift] = 0;
}
void run(float* p, unsigned width, long n) {
  unsigned shift = 0;
  while (shift < 32 && (1u << shift) < width) ++shift;
  const unsigned times = (1ull << 32) * ((1ull << shift) - width) / width + 1;
  k<<<(n + 255) / 256, 256>>>(p, Divider{times, shift}, n);
}""")
    assert not scenario.missing
    times, shift = (scenario.sizes["above"][name] for name in ("by_times", "by_shift"))
    width = next(value for symbol, value in scenario.values.items() if symbol.name == "width")
    assert all(((i * times >> 32) + i) >> shift == i // width for i in (0, width - 1, width, 2**30 + 12345))


def test_the_items_of_a_pack_are_passed_one_by_one(scenario_of):
    scenario = scenario_of("""
__device__ void put(float* p, int n, float x) { const int row = blockIdx.x; p[row * n] = x; }
template <typename... Rest> __global__ void k(Rest... rest) { put(rest...); }
void run(float* p, int rows, int n) { k<<<rows, 1>>>(p, n, 2.f); }""")
    assert scenario.kernel(Guess()) == "k<cudaidxlint::Address, cudaidxlint::Number, cudaidxlint::Any>"
    assert scenario.arguments == ["rest", "cudaidxlint::Number{rest_}", "cudaidxlint::Any{}"]


def test_a_launch_fits_the_shared_memory_and_keeps_the_card_busy(scenario_of):
    scenario = scenario_of("""
__global__ void k(float* p, int rows, int n) {
  for (int row = blockIdx.x; row < rows; row += gridDim.x) p[row * n + int(threadIdx.x)] = 0;
}
void run(float* p, int rows, int n, int blocks) { k<<<blocks, 256, n * sizeof(float)>>>(p, rows, n); }""")
    above = scenario.sizes["above"]
    assert above["shared_bytes"] == 4 * above["n"] <= 96 * 1024
    assert above["grid_x"] >= 256
    assert scenario.retry(was_slow=True).sizes["above"]["grid_x"] <= 64
