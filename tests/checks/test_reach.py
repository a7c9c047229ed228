"""What a finding takes, and the level and the grouping that follow from it."""

import pytest

from cudaidxlint import lint_paths, lint_source
from cudaidxlint.findings.nearness import nearest_first

ROWS = """
__global__ void rows(%s, int cols) {
  for (int col = threadIdx.x; col < cols; col += blockDim.x) %s;
}
void run(%s, int count, int cols) { rows<<<count, 256>>>(%s, cols); }
"""


def rows(parameters, statement):
    names = ", ".join(each.split()[-1] for each in parameters.split(","))
    return ROWS % (parameters, statement.replace("@", "(int)blockIdx.x * cols + col"), parameters, names)


def blocking(text, **options):
    return [finding for finding in lint_source(text, **options).findings if finding.level != "note"]


@pytest.mark.parametrize(
    ("parameters", "statement", "width"),
    [
        ("float* out", "out[@] = 0", 4),
        ("double* out, const char* mask", "out[@] = mask[@]", 9),
        ("float* out, const float* bias", "out[@] = bias[col]", 4),
        ("float* out", "*reinterpret_cast<char*>(out + (@)) = 0", 4),
    ],
)
def test_the_memory_is_that_of_all_the_buffers(parameters, statement, width):
    [finding] = blocking(rows(parameters, statement))
    assert finding.needs.elements == pytest.approx(2**31, rel=0.01)
    assert finding.needs.bytes == pytest.approx(2**31 * width, rel=0.01)
    assert max(dict(finding.witness.sizes).values()) < 2**23


SIBLING = """
__global__ void totals(float* total, const float* in, long long rows, long long cols) {
  const long long row = (int)(blockIdx.x * blockDim.x + threadIdx.x);
  if (row < rows) for (long long col = 0; col < cols; ++col) total[row] += in[row * cols + col];
}
"""


def test_a_sibling_with_whole_rows_makes_a_note():
    [finding] = lint_source(SIBLING).findings
    assert (finding.level, finding.needs.assumed) == ("note", (("cols", 64),))
    assert finding.needs.bytes == pytest.approx(2**31 * 4 * 65, rel=0.01)
    assert finding.unusual == "it takes more than 192 GB"


@pytest.mark.parametrize(("memory", "level"), [("8GB", "note"), ("9GB", "warning")])
def test_the_setting_decides_what_is_too_much(tmp_path, memory, level):
    (tmp_path / "a.cu").write_text(rows("float* out", "out[@] = 0"))
    (tmp_path / "cudaidxlint.toml").write_text(f'device-memory = "{memory}"')
    findings = lint_paths([tmp_path / "a.cu"], jobs=1).findings
    assert [finding.level for finding in findings if finding.rule == "offset-overflow"] == [level]


GRID = """
__global__ void fill(float* out, long long heads, long long cols) {
  const long long row = (long long)blockIdx.%s * heads + blockIdx.%s;
  const long long col = (long long)blockIdx.%s * 256 + threadIdx.x;
  if (col < cols) out[row * cols + col] = 0;
}
void run(float* out, int batch, int heads, int cols) { %s }
"""


def launches(axes, *grids):
    return GRID % (*axes, "\n".join(f"fill<<<dim3({grid}), 256>>>(out, heads, cols);" for grid in grids))


def test_a_limit_is_near_for_a_batch_and_remote_for_a_row():
    [batch] = blocking(launches("yzx", "cols / 256, batch, 1").replace(" * heads + blockIdx.z", ""))
    assert (batch.rule, batch.unusual, dict(batch.witness.sizes)) == ("launch-limit", "", {"batch": 65536})
    [images] = blocking(launches("yzx", "cols / 256, batch, heads"))
    assert (images.level, images.unusual != "") == ("warning", True)
    [heads] = blocking(launches("zyx", "cols / 256, heads, 4"))
    assert heads.unusual == "it takes an inner size of 65,536 (`heads`)"
    assert nearest_first([heads._replace(needs=batch.needs._replace(bytes=1)), batch])[0] == batch
    [row] = lint_source(launches("xzy", "batch, cols / 256, 1")).findings
    assert (row.level, row.unusual) == ("note", "it takes an inner size of 16,777,216 (`cols`)")


def test_the_limits_of_one_launch_make_one_finding_and_the_batch_leads():
    [finding] = blocking(launches("zyx", "cols / 256, heads, batch"))
    assert finding.message.startswith("grid.z")


def test_the_branches_that_one_size_is_too_much_for_make_one_finding():
    text = launches("yzx", "cols / 256, batch, 1", "cols / 256, batch, 2")
    [finding] = blocking(text.replace("{ fill", "{ if (cols > 512) fill").replace("\nfill", "\nelse fill"))
    assert [label.location.line for label in finding.related] == [finding.location.line + 1]


def test_a_product_on_an_axis_is_no_larger_than_the_limit_needs():
    [finding] = [each for each in blocking(launches("yzx", "1, (long long)batch * heads")) if "grid.y" in each.message]
    sizes = dict(finding.witness.sizes)
    assert 65535 < sizes["batch"] * sizes["heads"] <= 4 * 65536


@pytest.mark.parametrize(("cap", "level"), [("65535", "error"), ("2147483647", "note")])
def test_a_grid_capped_at_the_hardwares_limit_is_a_note(cap, level):
    [finding] = lint_source(f"""
        __global__ void one(char* out) {{ out[blockIdx.x] = 0; }}
        void run(char* out, long long n) {{ one<<<n < {cap} ? n : {cap}, 1>>>(out); }}
    """).findings
    assert (finding.rule, finding.level) == ("capped-grid", level)


CHAIN = """
__global__ void spread(float* out, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;%s
  if (i < n) out[i * 512] = in[i];
}
"""


def test_the_step_that_breaks_first_leads():
    [finding] = blocking(CHAIN.replace("512", "16") % "")
    assert (finding.rule, finding.location.line) == ("offset-overflow", 4)
    assert [label.location.line for label in finding.related] == [3]


def test_a_comment_holds_though_another_step_leads():
    report = lint_source(CHAIN % " // cudaidxlint: ignore[narrowed-thread-index] small grids")
    assert (report.findings, report.suppressed) == ((), 1)


FLAT = """
__global__ void flat(%s* out, long long n) {
  const long long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 0;
}
"""
PLANE = """
__global__ void plane(float* out, int height, int width) {
  const long long image = (long long)blockIdx.x * (height * width);
  for (long long y = 0; y < height; ++y) for (long long x = 0; x < width; ++x) out[image + y * width + x] = 0;
}
void run(float* out, int height, int width) { plane<<<2, 1>>>(out, height, width); }
"""
PITCH = """
__global__ void first(float* out, int pitch) { out[(long long)blockIdx.x * pitch] = 0; }
void run(float* out, int rows, size_t pitch) { first<<<rows, 1>>>(out, pitch); }
"""


@pytest.mark.parametrize(
    ("text", "level", "unusual"),
    [
        (FLAT % "float", "error", ""),
        (FLAT % "int", "warning", "it takes a table of 4.3 G integers"),
        (PLANE, "warning", "it takes a stride of 2,1"),
        (PITCH, "warning", "it takes a stride of 2,147,483,648 (`pitch`)"),
    ],
)
def test_an_unusual_shape_is_no_error(text, level, unusual):
    [finding] = blocking(text)
    assert (finding.level, finding.unusual[: len(unusual) or None]) == (level, unusual)


def test_an_assumed_row_makes_no_note_of_a_witness_with_rows_of_its_own():
    findings = blocking("""
        __global__ void sums(float* sum, const float* in, int cols, long long depth) {
          for (long long col = 0; col < cols; ++col) {
            const long long at = (int)blockIdx.x * cols + col;
            for (long long d = 0; d < depth; ++d) sum[at] += in[at * depth + d];
          }
        }
    """)
    assert [(each.level, each.unusual, each.needs.assumed) for each in findings] == [
        ("warning", "it takes very short rows in another buffer", (("depth", 16),))
    ]


def test_of_sizes_without_a_buffer_the_one_that_wraps_first_leads():
    [finding] = blocking("""
        void reserve(float** bias, float** weights, int layers, int width) {
          cudaMalloc(bias, layers * width);
          cudaMalloc(weights, layers * width * width);
        }
    """)
    assert (finding.location.line, [label.location.line for label in finding.related]) == (4, [3])


STRIDING = """
__global__ void fill(float* p, %s n) {
  const unsigned threads = gridDim.x * blockDim.x;
  for (auto done = n - n; done < n; done += threads) if (threadIdx.x < n - done) p[threadIdx.x] = 0;
}
void run(float* p, %s n, unsigned blocks) { fill<<<blocks, 256>>>(p, n); }
"""


def level_at(text, line):
    return {finding.level for finding in lint_source(text).findings if finding.location.line == line}


def test_a_grid_that_is_far_wider_than_any_data_makes_a_note():
    assert level_at(STRIDING % ("unsigned", "unsigned"), 3) <= {"note"}
    assert level_at(STRIDING % ("size_t", "size_t"), 3) == {"warning"}


def test_a_block_size_that_overrides_a_default_is_no_size():
    text = """
    __global__ void fill(float* p) { p[threadIdx.x] = 0; }
    void record(unsigned threads, float* p);
    void run(float* p, size_t wanted) {
      const unsigned threads = wanted > 0 ? (unsigned)wanted : 256u;
      record(threads, p);
      fill<<<1, threads>>>(p);
    }
    """
    assert not blocking(text)
    assert blocking(text.replace("wanted > 0 ? (unsigned)wanted", "wanted > 0 ? (unsigned)wanted / 4"))


BEHIND = """
__global__ void fill(char* p, %s n) {
  const unsigned i = blockIdx.x * 256 + threadIdx.x;
  if (i < n) p[(size_t)i] = 0;
}
void run(char* p, size_t count) {
  const unsigned n = count;
  fill<<<((size_t)n + 255) / 256, 256>>>(p, n);
}
"""


@pytest.mark.parametrize(("kind", "lines"), [("unsigned", [7]), ("size_t", [3, 7])])
def test_a_kernel_that_gets_a_narrowed_size_in_32_bits_yields_to_the_narrowing(kind, lines):
    assert [finding.location.line for finding in blocking(BEHIND % kind)] == lines


def test_a_constant_that_an_axis_must_equal_is_a_whole_row():
    text = """
    __global__ void clear(float* p, int rows) { int r = blockIdx.x * 8 + threadIdx.y; if (r < rows) p[r] = 0; }
    template <int N> void run(torch::Tensor x) {
      TORCH_CHECK(x.size(-1) == N);
      const int rows = x.numel() / N;
      clear<<<(rows + 7) / 8, dim3(32, 8)>>>(x.data_ptr<float>(), rows);
    }
    """
    assert level_at(text, 5) == {"note"}
    assert blocking(text.replace("x.size(-1) == N", "x.is_cuda()"))


def test_an_empty_axis_does_not_get_a_grid_past_a_check_of_its_blocks():
    text = """
    __global__ void clear(float* p) { p[blockIdx.y] = 0; }
    void run(float* p, unsigned short cols, int rows) {
      const int tiles = cols / 128;
      if ((long long)tiles * rows <= 4096) clear<<<dim3(tiles, rows), 128>>>(p);
    }
    """
    assert not blocking(text)
    assert blocking(text.replace("4096", "409600"))
