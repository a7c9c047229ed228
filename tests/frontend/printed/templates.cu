template <typename T, int N = 2 * 4, typename Index = int, typename... Rest>
__global__ void __launch_bounds__(N * 32, 2) kernel(T* data, Index n, Rest... rest) {
  using Wide = std::conditional_t<(N > 2), int64_t, unsigned>;
  using Offset = typename Traits<T, N>::index_t;
  decltype(n * 2) twice = Wide(n) + Offset{1} + Traits<T, N>::kSize + sizeof...(Rest);
  if (n < N || twice > (N)) return;
  visit(std::forward<Rest>(rest)...);
  data[fit<int>(twice)] = std::numeric_limits<T>::max();
}

template <typename T> struct Divider;

template <typename T>
struct Divider : public Base<T, 3> {
  using Value = T;
  enum { kShift = 5 };
  static constexpr int kBits = 32;
  Divider(T d, int unused = 1) : Base<T, 3>(d), divisor(d), helper{d, 2} {}
  __device__ T divide(T n) const { return n / this->divisor + shift + kBits + outside(n); }
  __device__ T outside(T n) const;
  T divisor;
  unsigned shift = 0;
  fast::Helper helper;
};

template <typename T>
__device__ T Divider<T>::outside(T n) const { return n % divisor; }

template <>
struct Divider<uint32_t> {
  explicit operator bool() const { return true; }
  uint32_t operator()(uint32_t n) const { return n; }
};

typedef struct { int64_t rows; union { int narrow; long wide; }; } Shape;

template <typename T> using Pair = std::pair<T, int>;
template <typename T, typename I> void run(const T* data, I n, int threads = 128);
template <typename T, typename I> void run(const T* data, I n, int threads) {
  Shape shape{.rows = n};
  dim3 grid(n, 2), block{1};
  kernel<T, 2, int><<<grid, dim3(threads, 1), 0, stream()>>>(data, Divider<I>(n, 2));
}
template <> void run<float, int>(const float* data, int n, int threads) {}
template void run<double>(const double*, int64_t, int);
template struct Divider<int64_t>;

namespace outer::inner { namespace { void hidden() {} } static void local() {} }
extern "C" { __global__ void plain(float (&row)[4], void (*callback)(int)) {} }
