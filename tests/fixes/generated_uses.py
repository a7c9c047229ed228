"""Kernels whose index also feeds code that depends on its type, and a way to run them on the CPU."""

import re
import shutil
import subprocess

COMPILER = shutil.which("g++") or shutil.which("clang++")
INDEX = "blockIdx.x * blockDim.x + threadIdx.x"
PARAMETERS = "float* p, int64_t* q, double* d, unsigned* u, {} n, int w, int minus, unsigned seed, int64_t below"
HELPERS = r"""#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <type_traits>
#define SQUARE(x) ((x) * (x))
#define BYTES(x) sizeof(x)
#define SPELLING(x) (sizeof(#x) + (x))
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MIXED ((i * 2654435761u) >> 20)
#define BOTH(x) p[x] = 2, q[x] = ((x) * seed) >> 9
#define TWO_TERMS w + 3
__device__ int pick(int) { return 1; }
__device__ int pick(unsigned) { return 2; }
__device__ int pick(int64_t) { return 3; }
__device__ int pick(uint64_t) { return 4; }
__device__ int rank(int a) { return a % 7; }
__device__ int rank(unsigned a) { return a % 5; }
__device__ int rank(float) { return -1; }
__device__ unsigned mix(unsigned h) { return (h ^ (h >> 15)) * 0x2c1b3c6du; }
__device__ int64_t same(int64_t a) { return a; }
__device__ void bump(int& a) { a += 1; }
__device__ void bump(unsigned& a) { a += 2; }
__device__ int64_t seen(const int& a) { return a; }
template <class T> __device__ int width(T) { return sizeof(T); }
template <class T> __device__ T larger(T a, T b) { return a < b ? b : a; }
template <class T> __device__ T rotated(T a) { return (a << 27) | (a >> 5); }
template <class T> __device__ T scaled(T a, unsigned by) { return a * by; }
template <class T> __device__ void twice(T& a) { a += sizeof a; }
template <class T> __device__ void store(float* p, T at) { p[at] = 3; }
template <class... T> __device__ int widths(T... a) { return (sizeof(a) + ...); }
template <class T> struct Box { T held; __device__ Box(T a) : held(a) {} };
struct Pair { int64_t wide; float part; };
struct Cell {
  int kind;
  __device__ Cell(int) : kind(1) {}
  __device__ Cell(unsigned) : kind(2) {}
  __device__ Cell(float) : kind(3) {}
  __device__ int operator[](int) const { return 1; }
  __device__ int operator[](unsigned) const { return 2; }
  __device__ int operator+(int) const { return 1; }
  __device__ int operator+(unsigned) const { return 2; }
  __device__ int operator+(int64_t) const { return 3; }
};
"""
VALUES = r"""
(i * 2654435761u) >> 24
(i * seed) >> 24
i * seed
i * 40503u * 40503u
(i * 1664525u + 1013904223u) % 1000
(i + seed) % 1000
(i + seed) / 3
(i ^ seed) * 31
(i ^ minus) >> 3
i | minus
i & minus
(i << 28) >> 28
(i << 13) | (i >> 19)
(i & 255) << 24
(i % 256) * 0x01010101u
i - 1
i - 1u
i + minus
i * minus
-i
~i
~i >> 4
(i - 1) / 2
(i - 5) % 7
(i - 5u) % w
(i + minus) % 7u
(i - 1) >> 1
i / minus
i % minus
i - 1 == 0xffffffffu
i - 1 == -1
i - 3 != ~0u
i - 1 < blockDim.x
i - 1 < n
i - 9 < w
i - 9 > 0x80000000u
i - 9 < seed
i - 4 < threadIdx.x - 5
i > minus
i + minus < 4u
i < below
i >= below
i - 7 < below
below / (i + 1)
(below + i) >> 1
below - i < 0
i + 0xfffffff0u < 8
i + (threadIdx.x - 9)
i + threadIdx.x * minus
i * 0.5f
(i - 2) * 0.5
i % 2 ? i : -1
i % 2 ? i : ~0u
i % 2 ? i - 9 : below
i % 2 ? minus : i - 9u
(unsigned)i * seed
(int)(i * seed) >> 4
(unsigned)(i - 8) < 4u
(unsigned)(i - 8) / 3
(short)i
(unsigned char)(i * 7)
float(i - 3)
int64_t(i - 3)
uint64_t(i) * seed
int64_t{i}
sizeof(i)
sizeof i + 1
BYTES(i + 1)
SPELLING(i * seed)
SQUARE(i + seed)
LEAST(i - 3, seed)
MIXED
i * TWO_TERMS
std::is_signed<decltype(i)>::value
pick(i)
pick(i % 4)
pick(i + below)
pick(i * sizeof(int))
rank(i)
rank(i / 2)
mix(i)
same(i - 1)
seen(i)
width(i)
width(i / w)
widths(i, w)
larger(i, i + 1)
larger(i / 2, i % 9)
rotated(i)
scaled(i, seed)
Box(i).held * seed
sizeof(Box(i))
Cell(i).kind
Cell(0)[i]
Cell(0) + i
(Pair{i, 0}).wide
min(i, w)
min(i - 9, w)
max(i - 9, minus)
max(i, minus)
min(i, seed) * seed
std::min(i, i / 2 + 7)
std::max<int>(i - 9, 0)
std::min({i, i / 2, i + 1})
std::clamp(i, i / 2, i / 2 + 9)
[&] { return i; }() * seed
[=](auto a) { return sizeof a; }(i)
[i](unsigned a) { return a * i; }(seed)
[j = i] { return j * 2654435761u; }()
(0, i) * seed
""".strip().splitlines()
STATEMENTS = r"""
auto h = i; h ^= h << 13; h ^= h >> 17; h ^= h << 5; q[i] = h;
unsigned h = i; for (int k = 0; k < 9; ++k) h = h * 31 + k; q[i] = h;
unsigned h = i; h *= seed; h += i; h ^= i; h /= i + 1; q[i] = h;
auto a = i, b = a; q[i] = a * seed + b;
auto j = i + 1; q[i] = sizeof(j);
decltype(i) j = 3; q[i] = sizeof(j);
const auto& j = i; q[i] = j * seed;
auto&& j = i; q[i] = pick(j);
const int& j = i; q[i] = j;
auto at = &i; q[i] = sizeof(*at);
auto j = i; bump(j); q[i] = j;
auto j = i; twice(j); q[i] = j;
auto j = i; j -= 9; q[i] = j;
auto j = i; j = seed; q[i] = j + i;
auto j = i; if (i % 2) j = -1; q[i] = j == -1; p[j + 1] = 1;
auto j = i; if (i % 2) j = below * seed * seed; q[i] = j;
auto j = i; j /= w; j %= w + 1; q[i] = j;
int j = i - 1; if (j < blockDim.x) p[j] = 2;
int j = i + minus; if (j < 200u) q[j] = 2;
unsigned j = i - 1; if (j < n) q[j] = j % 7;
unsigned j = i + minus; if (j < n) q[j] = 2;
int64_t j = i - 1u; if (j < n) q[j + 9] = 2;
unsigned back = threadIdx.x - 3; if (i > 3) q[i + back] = 2;
int j = i * 2, h = seed; p[j] = 1; q[i] = h;
unsigned j = i * 2, h = seed * seed; p[j] = 1; q[i] = h * h;
for (unsigned k = i % 4; k < n; --k) q[i] += k;
for (unsigned k = i; k != -1 && k + 4 > i; k--) q[k] += 1;
for (auto k = i; k + 3 > i && k-- > 0;) q[k] += 1;
q[(i * 2654435761u) >> 24] += 1;
q[(i * seed) % 200] += i;
unsigned j = i * 2654435761u; if (j < 0x1000000) q[j >> 16] = 1;
q[i] = 7; q[i] += i - 9; q[i] *= i - 2u;
q[i] = -700; q[i] /= i + 1;
d[i] = 1; d[i] += i - 9;
u[i] = 99; u[i] %= i - 3 | 1;
switch (i - 1) { case 0: q[i] = 1; break; case ~0u >> 1: q[i] = 2; break; default: q[i] = 3; }
char text[64]; q[i] = snprintf(text, 64, "%d %u %x", i, i - 9, i - 9);
char text[64]; q[i] = snprintf(text, 64, "%d %s", i - 9, "end");
Cell cell = i; q[i] = cell.kind;
Cell cell(0); cell = i; q[i] = cell.kind;
decltype(+i) list[] = {i, i + 1}; q[i] = list[1];
int64_t list[] = {i, i - 9}; q[i] = list[1];
int64_t j{i}; q[i] = j;
auto get = [&] { return i - 1; }; q[i] = get();
auto get = [&](bool b) { if (b) return i; return i + 1; }; q[i] = get(w);
auto get = [&] { return i + 1; }; p[get()] = 1; q[i] = pick(get());
try { throw i; } catch (int) { q[i] = 1; } catch (unsigned) { q[i] = 2; } catch (...) { q[i] = 3; }
static_assert(sizeof(i) == 4, "");
BOTH(i);
store(p, i);
store(p, i + 1); q[i] = larger(i, i - 9);
""".strip().splitlines()
HEADS = (
    f"int i = {INDEX}; if (i < n)",
    f"const int i = {INDEX}; if (i >= n) return;",
    f"unsigned i = {INDEX}; if (i < n)",
    f"const auto i = {INDEX}; if (i >= n) return;",
    f"for (int i = {INDEX}; i < n; i += blockDim.x * gridDim.x)",
    f"for (uint32_t i = {INDEX}; i < n; i += blockDim.x * gridDim.x)",
    "const int row = blockIdx.x; const int i = row * (w + 249) + int(threadIdx.x); if (i < n)",
)
DEVICE = r"""#include <cstdint>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#define __global__
#define __device__
struct { unsigned x; } blockIdx, threadIdx, blockDim{256}, gridDim{4096};
#define EXTREMES(R, A, B) R min(A a, B b) { return a < b ? a : b; } R max(A a, B b) { return a > b ? a : b; }
#define WIDTH(T, U) EXTREMES(T, T, T) EXTREMES(U, U, T) EXTREMES(U, T, U) EXTREMES(U, U, U)
WIDTH(int, unsigned) WIDTH(long, unsigned long) WIDTH(long long, unsigned long long)
const int FAR = 3000 * 256, SIZE = 2 * FAR + 4096;
float p[SIZE]; int64_t q[SIZE]; double d[SIZE]; unsigned u[SIZE];
template <class T> uint64_t drain(T* all, uint64_t sum) {
  for (int start : {0, FAR - 512, 2 * FAR})
    for (int at = start; at < start + 2048; ++at) {
      uint64_t bits = 0;
      memcpy(&bits, all + at, sizeof(T));
      sum = (sum ^ bits ^ sum >> 29) * 0x100000001b3, all[at] = 0;
    }
  return sum;
}
template <class Kernel> void run(Kernel kernel) {
  for (unsigned block : {0, 1, 3000})
    for (blockIdx.x = block, threadIdx.x = 0; threadIdx.x < 256; ++threadIdx.x)
      kernel(p + 16, q + 16, d + 16, u + 16, FAR + 200, 7, -3, 0x9e3779b9, -5);
  printf("%llx\n", (unsigned long long)drain(p, drain(q, drain(d, drain(u, 1)))));
  fflush(stdout);
}
"""


def expression(random, depth):
    """It has no signed overflow, which would be undefined before any fix."""
    if depth == 0:
        return random.choice(("i", "i", "i", "(i - 9)", "(i + minus)", "(i / w)", "(i % w)", "threadIdx.x"))
    one = expression(random, depth - 1)
    other = random.choice((expression(random, random.randrange(depth)), "seed", "minus", "w", "5u", "0xfffffff0u"))
    forms = (
        *(f"({one} {op} {other})" for op in ("^", "|", "&", "<", ">=", "==")),
        *(f"({one} {op} {random.choice(('3', '10u', 'w', 'minus', 'below'))})" for op in "+-/%"),
        *(f"({one} {op} {random.choice(('seed', '33u', '69069u', 'threadIdx.x'))})" for op in "+-**"),
        f"({one} >> {random.randrange(1, 31)})",
        f"(unsigned({one}) << {random.randrange(1, 31)})",
        f"(i % 3 ? {one} : {other})",
        f"{random.choice(('pick', 'mix', 'width', 'same', '~', 'unsigned', 'int64_t'))}({one})",
    )
    return random.choice(forms)


def neighbour(random, depth):
    """An offset near the index, which may lie below zero."""
    if depth == 0:
        return random.choice(("i", "i", "int(i)", "threadIdx.x", "w"))
    one, other = neighbour(random, depth - 1), neighbour(random, random.randrange(depth))
    forms = (
        *(f"({one} {op} {random.choice((other, '3', '10u', 'w', 'minus'))})" for op in "++--"),
        *(f"({one} {op} {random.choice(('2', '3u', 'w'))})" for op in "*/%"),
        f"(i % 3 ? {one} : {other})",
        f"{random.choice(('min', 'max'))}({one}, {other})",
        f"{random.choice(('int', 'unsigned'))}({one})",
    )
    return random.choice(forms)


def guarded_offset(random):
    first, second = (random.choice(("int", "unsigned", "auto")) for _ in range(2))
    step = random.choice(("a", "a + w", "a - 2", "a + i", "a / 2", "a + threadIdx.x", "a - minus"))
    guard = random.choice(("j >= 0 && j < n", "j < unsigned(n)", "unsigned(j) < n", "j < blockDim.x"))
    return f"{first} a = {neighbour(random, 2)}; {second} j = {step}; if ({guard}) q[j] += 1;"


def kernel_body(random, use=None):
    use = use or random.choice(
        (random.choice(VALUES), random.choice(STATEMENTS), expression(random, 3), guarded_offset(random))
    )
    if use not in STATEMENTS and not use.endswith(";"):
        use = random.choice(("q[i] = {};", "d[i] = {};", "auto v = {}; q[i] = v;", "u[i] = {};")).format(use)
    return f"{random.choice(HEADS)} {{ p[i] = 1; {use} }}"


def program(random, bodies):
    """One kernel a line."""
    counts = (random.choice(("int64_t", "int64_t", "int", "unsigned", "size_t")) for _ in bodies)
    lines = (
        f"__global__ void k{at}({PARAMETERS.format(count)}) {{ {body} }}\n"
        for at, (body, count) in enumerate(zip(bodies, counts, strict=True))
    )
    return HELPERS + "".join(lines)


def kernels_of(source):
    return re.findall(r"^__global__ void k\d+.*", source, re.MULTILINE)


def results(source, folder):
    """A checksum of what each kernel writes."""
    calls = "".join(f"run(k{at});" for at in range(len(kernels_of(source))))
    (folder / "program.cpp").write_text(f"{DEVICE}{source}int main() {{ {calls} }}\n")
    command = [COMPILER, "-std=c++17", "-fwrapv", "-Werror=narrowing", "program.cpp", "-o", "program"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, "\n".join(line for line in built.stderr.splitlines() if "error" in line)
    return subprocess.run([folder / "program"], capture_output=True, text=True, timeout=60).stdout.split()
