#include <climits>
#include <cstdint>

enum { kFirst = 4, kSecond };
enum class Mode : uint8_t { Plain, Wide = 7 };
enum Open { kUnknown = MISSING_CONSTANT, kAfterUnknown };
namespace tuning { constexpr std::size_t kTile = 64 * kSecond; }
constexpr int kOfUnknownSize = 16 / sizeof(Missing);
int mutable_count = 3;
using offset_t = unsigned long long;
int64_t total_of(const Missing& shape);

__global__ void operators(float* __restrict__ out, const int* in, offset_t n, unsigned char c) {
  const auto id = (blockIdx.x * blockDim.x) + threadIdx.x;
  long a = 1u + 2l + 0x80000000 + 3'000'000'000 + 'a' + true, *b = &a;
  a <<= -c >> ~in[id] % 3;
  out[a++] = --a < n && !c ? 0.5f : 1e3;
  a = static_cast<int64_t>(id) + (size_t)id + int64_t(id) + int64_t{id} + unsigned(id) + long();
  a = INT_MAX + sizeof(int) + sizeof(half) + sizeof(Missing) + sizeof(out[0]);
  a = kSecond + Mode::Wide + tuning::kTile + kOfUnknownSize + kAfterUnknown + mutable_count;
  b = nullptr;
  uint3 whole = threadIdx;
  asm volatile("mov.u32 %0, %1;" : "=r"(a) : "r"(blockIdx.y) : "memory");
  reinterpret_cast<float4*>(out)[total_of(n)].x = 0;
}
