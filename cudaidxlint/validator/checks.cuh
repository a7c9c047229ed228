// Fills buffers and compares them. It needs no header, and shares no code with the program under test.
namespace cudaidxlint {

using Count = unsigned long long;

struct Half {
  unsigned short bits;
  Half(double value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(static_cast<float>(value))); }
  operator double() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
};

struct BrainFloat {
  unsigned short bits;
  BrainFloat(double value) {
    const unsigned wide = __float_as_uint(static_cast<float>(value));
    bits = (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  operator double() const { return __uint_as_float(static_cast<unsigned>(bits) << 16); }
};

template <typename T> constexpr bool is_real = false;
template <> constexpr bool is_real<Half> = true;
template <> constexpr bool is_real<BrainFloat> = true;
template <> constexpr bool is_real<float> = true;
template <> constexpr bool is_real<double> = true;

// Depends on all 64 bits of a position, so that an index which is off by 2^32 reads another value.
inline long long noise(long long position) {
  Count x = (static_cast<Count>(position) + 1) * 0x9e3779b97f4a7c15ull;
  x = (x ^ x >> 32) * 0xd6e8feb86659fd93ull;
  return static_cast<long long>(x >> 33);
}

// Never zero, except as a bool, and exact in every floating-point type.
template <typename T> T sample(long long random) {
  if constexpr (is_real<T>) return T((random % 256 * 2 - 255) / 256.0f);
  else return T(random % 127 + 1);
}
template <> bool sample<bool>(long long random) { return random % 2; }

template <typename T> bool same(T a, T b, double tolerance) {
  if constexpr (is_real<T>) {
    const double x = a, y = b;
    return x == y || (x != x && y != y) || (isfinite(x - y) && fabs(x - y) <= tolerance * fmax(1.0, fabs(y)));
  } else if constexpr (sizeof(T) == 1) {
    return reinterpret_cast<unsigned char&>(a) == reinterpret_cast<unsigned char&>(b);
  } else {
    return a == b;
  }
}

struct Region {
  void* data;
  const void* reference;  // What the reference left in the buffer, or null.
  long long length, before, after;
  long long pattern;  // Each byte of the guard bands.
};

struct Tally {
  Count missed, wrong, before, after;
};

template <typename Body> void each(long long count, Body body) {
  const long long step = static_cast<long long>(gridDim.x) * blockDim.x;
  for (long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

template <typename T> Count strays(const T* band, long long count, unsigned char pattern) {
  Count found = 0;
  each(count, [&](long long i) {
    bool intact = true;
    for (unsigned k = 0; k < sizeof(T); ++k) intact &= reinterpret_cast<const unsigned char*>(band + i)[k] == pattern;
    found += !intact;
  });
  return found;
}

template <typename T, typename Initial> void fill(Region region, Initial initial) {
  each(region.length, [&](long long i) { static_cast<T*>(region.data)[i] = initial(i); });
}

template <typename T, typename Initial, typename Expected>
void check(Region region, Initial initial, Expected expected, double tolerance, Tally* tally) {
  const T* data = static_cast<const T*>(region.data);
  const T* reference = static_cast<const T*>(region.reference);
  Count missed = 0, wrong = 0;
  each(region.length, [&](long long i) {
    if (same<T>(data[i], reference ? reference[i] : expected(i), tolerance)) return;
    if (same<T>(data[i], initial(i), 0)) ++missed;
    else ++wrong;
  });
  const Count before = strays(data - region.before, region.before, region.pattern);
  const Count after = strays(data + region.length, region.after, region.pattern);
  if (missed) atomicAdd(&tally->missed, missed);
  if (wrong) atomicAdd(&tally->wrong, wrong);
  if (before) atomicAdd(&tally->before, before);
  if (after) atomicAdd(&tally->after, after);
}

}  // namespace cudaidxlint
