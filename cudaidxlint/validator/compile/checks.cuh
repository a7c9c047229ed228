// Fills buffers and compares them. It needs no header, and shares no code with the program under test.
namespace cudaidxlint {

using Count = unsigned long long;

struct Half {
  unsigned short bits;
  __device__ Half(double value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(static_cast<float>(value))); }
  __device__ operator double() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
};

struct BrainFloat {
  unsigned short bits;
  __device__ BrainFloat(double value) {
    const unsigned wide = __float_as_uint(static_cast<float>(value));
    bits = (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  __device__ operator double() const { return __uint_as_float(static_cast<unsigned>(bits) << 16); }
};

template <typename T> constexpr bool is_real = false;
template <> constexpr bool is_real<Half> = true;
template <> constexpr bool is_real<BrainFloat> = true;
template <> constexpr bool is_real<float> = true;
template <> constexpr bool is_real<double> = true;

// Depends on all 64 bits of a position, so that an index which is off by 2^32 reads another value.
__device__ inline long long noise(long long position) {
  Count x = (static_cast<Count>(position) + 1) * 0x9e3779b97f4a7c15ull;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93ull;
  return static_cast<long long>(x >> 33);
}

// Never zero, except as a bool, and exact in every floating-point type.
template <typename T> __device__ T sample(long long random) {
  if constexpr (is_real<T>) return T((random % 256 * 2 - 255) / 256.0f);
  else return T(random % 127 + 1);
}
template <> __device__ inline bool sample<bool>(long long random) { return random % 2; }

template <typename T> __device__ bool same(T a, T b, double tolerance) {
  if constexpr (is_real<T>) {
    const double x = a, y = b;
    return x == y || (x != x && y != y) || (isfinite(x - y) && fabs(x - y) <= tolerance * fmax(1.0, fabs(y)));
  } else if constexpr (sizeof(T) == 1) {
    return reinterpret_cast<unsigned char&>(a) == reinterpret_cast<unsigned char&>(b);
  } else {
    return a == b;
  }
}

struct Tally {
  Count missed, wrong;
};

// A stretch of a buffer or of a guard band.
struct Part {
  void* data;
  const void* reference;  // What the reference left there, or null.
  const void* inputs;
  Tally* tally;
  long long first, length;
  long long seed, least, period, step;  // Without a period, the buffer holds noise.
  long long pattern;                    // Each byte of a guard band.
  double tolerance;
};

template <typename T> __device__ T initial(const Part& part, long long i) {
  if (part.period) return T(part.least + i % part.period * part.step);
  return sample<T>(noise(i + (part.seed << 48)));
}

template <typename Body> __device__ void each(long long count, Body body) {
  const long long step = static_cast<long long>(gridDim.x) * blockDim.x;
  for (long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

template <typename T> __device__ void strays(const Part& part) {
  Count found = 0;
  each(part.length, [&](long long i) {
    const unsigned char* bytes = static_cast<const unsigned char*>(part.data) + i * sizeof(T);
    bool intact = true;
    for (unsigned k = 0; k < sizeof(T); ++k) intact &= bytes[k] == part.pattern;
    found += !intact;
  });
  if (found) atomicAdd(&part.tally->wrong, found);
}

template <typename T, typename Initial> __device__ void fill(const Part& part, Initial initial) {
  each(part.length, [&](long long i) { static_cast<T*>(part.data)[i] = initial(part.first + i); });
}

template <typename T, typename Initial, typename Expected>
__device__ void check(const Part& part, Initial initial, Expected expected) {
  const T* data = static_cast<const T*>(part.data);
  const T* reference = static_cast<const T*>(part.reference);
  Count missed = 0, wrong = 0;
  each(part.length, [&](long long i) {
    if (same<T>(data[i], reference ? reference[i] : expected(part.first + i), part.tolerance)) return;
    if (same<T>(data[i], initial(part.first + i), 0)) ++missed;
    else ++wrong;
  });
  if (missed) atomicAdd(&part.tally->missed, missed);
  if (wrong) atomicAdd(&part.tally->wrong, wrong);
}

}  // namespace cudaidxlint

#define CUDAIDXLINT_CHECKER(suffix, T, before, after)                                               \
  extern "C" __global__ void strays_##suffix(cudaidxlint::Part part) { cudaidxlint::strays<T>(part); } \
  extern "C" __global__ void fill_##suffix(cudaidxlint::Part part) {                                \
    cudaidxlint::fill<T>(part, [&](long long i) { return before; });                                \
  }                                                                                                 \
  extern "C" __global__ void check_##suffix(cudaidxlint::Part part) {                               \
    cudaidxlint::check<T>(part, [&](long long i) { return before; }, [&](long long i) { return after; }); \
  }
