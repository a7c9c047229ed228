"""What a case is made of needs no CuPy. Cutting the kernel out and compiling it is in test_validate_command.py."""

from contextlib import closing

import pytest

from cudaidxlint.driver.pool import Pool
from cudaidxlint.driver.run import lint, machine_for
from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.generate.scenario import case_text, make_scenario
from cudaidxlint.validator.generate.sites import find_sites
from cudaidxlint.validator.generate.spelling import Unmakeable
from cudaidxlint.workspace.settings_file import SettingsFinder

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


@pytest.fixture(scope="module")
def machine():
    with closing(Pool(1)) as pool, machine_for(pool, cache=False) as machine:
        yield machine


@pytest.fixture
def sites(machine, tmp_path):
    def of(source):
        (tmp_path / "k.cu").write_text(source)
        [(session, report)] = lint([str(tmp_path / "k.cu")], SettingsFinder(None, {}), machine, None)
        assert report.findings
        return find_sites(session, report.findings)[report.findings[0].location]

    return of


def test_the_launch_and_the_buffers_follow_from_the_witness(sites):
    scenario = make_scenario(sites(SCATTER)[0])
    assert scenario.kernel == "put<double, 128>"
    assert scenario.arguments == ["out", "in", "rows", "width", "count", "0.75"]
    assert [keys["type"] for keys in scenario.buffers.values()] == ["float64", "float64", "int64"]
    counts = {size: values["count"] for size, values in scenario.sizes.items()}
    assert counts["below"] <= 2**28 < 2**31 < counts["above"] < 2**31 * 1.01 < 2**32 < counts["beyond"]
    for values in scenario.sizes.values():
        count, width = values["count"], values["width"]
        assert (values["grid_x"], values["block_x"]) == (-(-count // 128), 128)
        assert count <= values["in_length"] < count + 1024
        assert values["rows_period"] >= -(-count // width), "two threads would write the same element"
        assert values["out_length"] >= (values["rows_least"] + values["rows_period"]) * width


def test_the_witness_that_needs_less_memory_is_preferred(sites):
    assert make_scenario(sites(SCATTER)[0]).bytes < 2 * 8 * 2**31 * 1.02


def test_structs_index_arrays_and_casts(sites):
    scenario = make_scenario(sites(PAGES)[0])
    fields = {"base": "pool_base", "table": "pool_table", "stride": "pool_stride", "unused": "nullptr"}
    assert scenario.arguments == [fields, "out"]
    above = scenario.sizes["above"]
    last_page = above["pool_table_least"] + above["pool_table_period"] - 1
    assert 4 * 8 <= above["out_length"] < 1024
    assert above["pool_table_least"] * 4096 >= 2**31
    assert 0 <= above["pool_base_length"] - (last_page * 4096 + 8 * 4) < 1024


def test_the_text_is_an_ordinary_case(sites, tmp_path):
    scenario = make_scenario(sites(PAGES)[0])
    (tmp_path / "bad.cu").write_text("")
    text = case_text(scenario, 'a "títle"\\', "offset-overflow", "", has_fix=False)
    (tmp_path / "case.toml").write_text(text, encoding="utf-8")
    case = load_case(tmp_path)
    assert (case.title, case.sizes, list(case.entry.arguments)) == ('a "títle"\\', scenario.sizes, scenario.arguments)
    assert case.entry.loop_limit


def test_a_finding_in_host_code_has_no_site(sites):
    assert (
        sites(
            "__global__ void k(float* p) { p[blockIdx.y] = 0; }\nvoid f(float* p, int n) { k<<<dim3(1, n), 1>>>(p); }"
        )
        == []
    )


def test_an_argument_that_cannot_be_made_is_named(sites):
    with pytest.raises(Unmakeable, match="a buffer of pointers"):
        make_scenario(sites("__global__ void k(float** p, int n) { int row = blockIdx.x; p[0][row * n] = 0; }")[0])
