// Stands in for what kernels take from the C library and from frameworks whose headers are not read.
// An extracted kernel gets only the parts that it names, and a project's own definition wins.

#ifndef CUDAIDXLINT_HAS_nvcc
#define INFINITY __builtin_huge_valf()
#define NAN __builtin_nanf("")
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define M_2_SQRTPI 1.12837916709551257390
#define M_LOG2E 1.44269504088896340736
#define M_LN2 0.69314718055994530942

typedef unsigned int uint;
typedef unsigned short ushort;
typedef long long ssize_t;
#endif

#ifndef CUDAIDXLINT_HAS_torch
#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_ALWAYS_INLINE __forceinline__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index)                                                     \
  int64_t wide_##i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;              \
  for (Index i = wide_##i; wide_##i < (n); wide_##i += blockDim.x * gridDim.x, i = wide_##i)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

namespace c10 {
using Half = __half;
using BFloat16 = __nv_bfloat16;
struct alignas(1) Float8_e4m3fn {
  struct from_bits_t {};
  static constexpr from_bits_t from_bits() { return {}; }
  Float8_e4m3fn() = default;
  constexpr Float8_e4m3fn(unsigned char bits, from_bits_t) : x(bits) {}
  __device__ Float8_e4m3fn(float value) : x(__nv_fp8_e4m3(value).__x) {}
  __device__ operator float() const { return static_cast<float>(reinterpret_cast<const __nv_fp8_e4m3&>(x)); }
  unsigned char x;
};
// Only AMD GPUs compute with it, so code for NVIDIA merely names it.
struct Float8_e4m3fnuz {
  struct from_bits_t {};
  static constexpr from_bits_t from_bits() { return {}; }
  constexpr Float8_e4m3fnuz(unsigned char bits, from_bits_t) : x(bits) {}
  unsigned char x;
};
}  // namespace c10

namespace torch::headeronly {
using c10::BFloat16;
using c10::Float8_e4m3fn;
using c10::Float8_e4m3fnuz;
using c10::Half;
}  // namespace torch::headeronly

namespace at {
using Half = __half;
using BFloat16 = __nv_bfloat16;
template <typename T> using opmath_type = std::conditional_t<(sizeof(T) < 4), float, T>;
template <typename T, bool> using acc_type = std::conditional_t<std::is_integral_v<T>, int64_t, opmath_type<T>>;
}  // namespace at

template <typename T, typename Value> __device__ T gpuAtomicAdd(T* address, Value value) {
  return atomicAdd(address, static_cast<T>(value));
}
#endif

// A case launches one kernel alone, so there is no other grid to wait for or to release.
#define cudaGridDependencySynchronize()
#define cudaTriggerProgrammaticLaunchCompletion()
