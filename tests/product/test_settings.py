import pytest
from samples import bug

ROWS = """
__global__ void copy_row(float* out, int cols) {%s
  out[blockIdx.x * cols + threadIdx.x] = 0;
}
void copy_rows(float* out, int rows, int cols) {%s
  copy_row<<<rows, 128>>>(out, cols);
}
"""


def test_the_nearest_settings_hold(project):
    project.write({"a.cu": bug("a"), "lib/b.cu": bug("b"), "own/c.cu": bug("c"), "own/cudaidxlint.toml": ""})
    project.write({"pyproject.toml": '[tool.cudaidxlint]\nignore = ["late-widening"]', "lib/pyproject.toml": "broken["})
    assert project.found() == [("own/c.cu", 2, "late-widening")]
    assert len(project.found("--select", "late-widening")) == 3
    assert project.found("--config", "pyproject.toml") == []


def test_excludes_and_per_path_ignores(project):
    settings = 'exclude = ["./third_party"]\nper-path-ignores = { "*_test.cu" = ["late-widening"] }'
    project.write(
        {"cudaidxlint.toml": settings, "third_party/a.cu": bug("a"), "x/b_test.cu": bug("b"), "c.cu": bug("c")}
    )
    assert project.found() == [("c.cu", 2, "late-widening")]
    assert project.report("third_party/a.cu", "x")["files"] == ["x/b_test.cu"]


def test_settings_saved_on_windows_are_read(project):
    project.write({"a.cu": bug(), "cudaidxlint.toml": '\ufeff# 设置\r\nignore = ["late-widening"]\r\n'})
    assert project.found() == []


@pytest.mark.parametrize(
    ("settings", "kernel", "host"),
    [
        ('assume = ["rows <= 1000", "cols <= 512"]', "", ""),
        ("", "", " // cudaidxlint: assume rows * cols < 2^30"),
        ("max-elements = 1_000_000", "", ""),
        ('[[guard]]\nnames = ["NEED_BELOW"]\ncompare = "<"', "", " NEED_BELOW(1LL * rows * cols, 1 << 30);"),
    ],
)
def test_what_the_user_knows_reaches_the_analysis(project, settings, kernel, host):
    project.write({"a.cu": ROWS % ("", "")})
    assert project.found() == [("a.cu", 3, "offset-overflow")]
    project.write({"a.cu": ROWS % (kernel, host), "cudaidxlint.toml": settings})
    assert project.found() == []


@pytest.mark.parametrize(
    ("entry", "call", "holds"),
    [
        ('names = ["need"]', "any::need", True),
        ('names = ["mine::need"]', "mine::need", True),
        ('names = ["mine::need"]', "other::need", False),
        ('names = ["need"]\nwithin = ["mine", "other"]', "other::need", True),
        ('names = ["need"]\ntakes = [2]', "need", False),
    ],
)
def test_an_entry_describes_its_own_namespace_and_arguments(project, entry, call, holds):
    check = f" {call}(rows < 1000 && cols < 1000);"
    project.write({"a.cu": ROWS % ("", check), "cudaidxlint.toml": f"[[guard]]\n{entry}"})
    assert (project.found() == []) == holds


def test_a_launch_wrapper_of_the_project_is_followed(project):
    project.write({"a.cu": bug() + "void run(float* out, long long n) { START(8, 256, fill, out, n); }\n"})
    assert project.found() == [("a.cu", 2, "late-widening")]
    project.write({"cudaidxlint.toml": '[[launch]]\nnames = ["START"]\ngrid = 0\nblock = 1\nkernel = 2\narguments = 3'})
    assert project.found() == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("max_elements = 5", "unknown key 'max_elements'; the nearest is 'max-elements'"),
        ('ignore = ["offset-overflo"]', "in `ignore`: unknown rule 'offset-overflo'; the nearest is 'offset-overflow'"),
        ('levels.late-widening = "warn"', "in `levels.late-widening`: unknown level 'warn'; the nearest is 'warning'"),
        ('exclude = "build"', "`exclude` must be an array, not 'build'"),
        ('exclude = ["!"]', "is not a gitignore pattern"),
        ("timeout = true", "`timeout` must be an integer"),
        ("targets = []", "`targets` must not be empty"),
        ('assume = ["n <= 4 * 8"]', "is not a fact"),
        ('[[guard]]\nnames = ["A"]\nargumnt = 1', "in `guard`: unknown key 'argumnt'; the nearest is 'argument'"),
        ('[[bounded]]\nnames = ["A"]\naxes = ["x"]', "`bounded.axes` must be an integer"),
        ("[[size]]\nbits = 32", "each `size` needs `names`"),
        ('[[size]]\nnames = ["ns.rows"]', "is not a name"),
        ("strict = ", "not valid TOML"),
        ("\n# caf\xe9".encode("latin-1"), "line 2 is not UTF-8"),
        ("strict = true".encode("utf-16"), "saved as UTF-16"),
    ],
)
def test_a_mistake_names_its_file_and_its_cause(project, settings, words):
    project.write({"a.cu": "", "cudaidxlint.toml": settings})
    status, _, err = project.run()
    assert (status, err.count("\n")) == (2, 1)
    assert err.startswith("error: cudaidxlint.toml: ")
    assert words in err
