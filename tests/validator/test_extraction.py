import pytest

from cudaidxlint.validator.compile.products import BuildError
from cudaidxlint.validator.extract.macros import ExtractionError, define, holds
from cudaidxlint.validator.extract.preprocess import Files
from cudaidxlint.validator.extract.slicing import Slicer
from cudaidxlint.validator.extract.standalone import standalone
from cudaidxlint.validator.extract.surroundings import Surroundings
from cudaidxlint.validator.extract.tokens import words

HEADER = b"""#pragma once
#include <framework/tensor.h>
#define BOTH __host__ __device__
#define UNUSED_MACRO 1
#define EACH(i, n) for (int i = threadIdx.x; i < (n); i += kStep)
#define MAKE_TWICE(T) __device__ T twice(T x) { return 2 * x; }
#define BEGIN_TABLE(name) const int name[] = {
#define END_TABLE };
BEGIN_TABLE(UNUSED_TABLE) 1, 2 END_TABLE
namespace lib::detail {
constexpr int kStep = 32, kOther{4};
enum class Mode { kPlain, kScaled = 2 };
typedef struct { float scale; } Params;
struct Unrelated { int x; };
BOTH Unrelated operator+(Unrelated a, Unrelated b) { return a; }
class Divider {
  unsigned magic;
 public:
  explicit Divider(const Tensor& t) : magic{t.size(0)} { throw_if_large(t); }
  BOTH unsigned operator()(unsigned n) const { return n / magic; }
};
MAKE_TWICE(float)
#if __CUDA_ARCH__ >= 800
__device__ float pick(float x) { return new_way(x);
#else
__device__ float pick(float x) { return old_way(x);
#endif
}
__device__ float pick(Unrelated u) { return 0; }
inline float pick(const Tensor& t) { return host_way(t); }
}
"""
SOURCE = b"""#include "lib/common.cuh"
using namespace lib::detail;
REGISTER_OP(scale)
__global__ void other(float* p) { p[0] = UNUSED_MACRO; }
template <Mode M>
__global__ void __launch_bounds__(32) scale(at::Half* p, Params params, Divider by, int n) {
#pragma unroll
  EACH(i, n) p[by(i)] = twice(pick(params.scale));  // a brace: }
}
template __global__ void scale<Mode::kPlain>(at::Half*, Params, Divider, int);
void launch(Tensor t) { scale<Mode::kPlain><<<1, 32>>>(t.data(), {}, Divider(t), 1); }
"""


NAME = "bad.cu"
PLAIN = Surroundings(has_nvcc=False)


def slicer(source=SOURCE, header=HEADER, surroundings=PLAIN):
    files = {"/p/k.cu": source, "/p/include/lib/common.cuh": header}
    read = surroundings.preprocess(Files(files.__getitem__, list(files)), {"__CUDA_ARCH__": "900"}, "", ["/p/k.cu"])
    return Slicer(read, surroundings, {}), [("/p/k.cu", source.index(b"EACH(i"))]


def cut(*given, **options):
    cutter, places = slicer(*given, **options)
    return cutter.cut(places, "").text


@pytest.mark.parametrize(
    "text",
    [
        "#include <cuda_fp16.h>",
        "using Half = __half;",
        "#define EACH(i, n)",
        "namespace lib::detail {",
        "constexpr int kStep = 32, kOther{4};",
        "enum class Mode",
        "} Params;",
        "class Divider { public:",
        "BOTH unsigned operator()",
        "MAKE_TWICE(float)",
        "new_way",
        "using namespace lib::detail;",
        "\n#pragma unroll\n  EACH(i, n) p[by(i)] = twice(pick(params.scale));\n}",
    ],
)
def test_what_the_kernel_needs_is_kept_as_written(text):
    assert text in cut()


@pytest.mark.parametrize(
    "text", ["Tensor", "framework", "UNUSED", "Unrelated", "old_way", "other", "REGISTER", "template __"]
)
def test_the_rest_is_left_out(text):
    assert text not in cut()


def test_the_way_a_file_is_saved_changes_nothing():
    def saved(content):
        return b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n").replace(b"a brace", "注释".encode("gbk"))

    assert cut(saved(SOURCE), saved(HEADER)) == cut()


def test_a_kernel_for_another_target_is_refused():
    with pytest.raises(ExtractionError, match="branch of #if"):
        cut(b"#ifdef __HIPCC__\n__global__ void k() { EACH(i, 1); }\n#endif\n")


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("defined(A) && !defined B", True),
        ("A >= 0x10 || UNKNOWN(1, 2)", False),
        ("TIMES(A, 3) == 21UL", True),
        ("A > 1 ? 010 >> 1 == 4 : 0", True),
        ("__has_include(<cub/cub.cuh>)", False),
    ],
)
def test_conditions(condition, value):
    macros = {"A": define(words("# 7")), "TIMES": define(words("#(a, b) ((a) * (b))"))}
    assert holds(words(f"#{condition}"), macros) is value


def rejecting(word):
    def compile_text(text):
        for number, line in enumerate(text.splitlines(), 1):
            if word in line:
                raise BuildError(f'{NAME}({number}): error: identifier "{word}" is undefined')
        return text

    return compile_text


def test_a_helper_that_does_not_compile_stays_declared_so_that_no_other_overload_takes_its_place():
    text = standalone(*slicer(), "", NAME, rejecting("new_way"))
    assert "__device__ float pick(float x) ;" in text


def test_an_error_in_the_kernel_is_the_reason():
    with pytest.raises(BuildError, match='identifier "twice\\(pick" is undefined'):
        standalone(*slicer(), "", NAME, rejecting("twice(pick"))


def test_a_helper_that_is_needed_after_all_gives_its_own_error():
    def compile_text(text):
        rejecting("new_way")(text)
        for number, line in enumerate(text.splitlines(), 1):
            if "pick(float x)" in line:
                raise BuildError(f'{NAME}({number}): error: function "pick(float)" was referenced but not defined')

    with pytest.raises(BuildError, match="new_way"):
        standalone(*slicer(), "", NAME, compile_text)


def test_specialisations_function_types_and_macros_that_come_later():
    text = cut(b"""#define SPACE tools
void check(int status) {}
#define check(status) { check(status, __LINE__); }
namespace SPACE {
typedef float (*Step)(float);
template <typename T> __global__ void k(T* p, Step step);
template <> __global__ void k<float>(float* p, Step step) { EACH(i, 1); }
}""")
    assert all(part in text for part in ("#define SPACE", "(*Step)", "k(T* p, Step step);", "k<float>"))
    assert "check" not in text


def test_real_headers_take_the_place_of_the_stand_ins():
    text = cut(surroundings=Surroundings(has_nvcc=True, frameworks=["torch"]))
    assert "#include <c10/util/Half.h>" in text
    assert "using Half" not in text


def test_a_specialisation_with_deduced_arguments_becomes_a_plain_kernel():
    text = cut(b"template <class T> __global__ void k(T* p) {}\ntemplate <> __global__ void k(int* p) { EACH(i, 1); }")
    assert "__global__ void k(int* p)" in text
    assert "template" not in text
