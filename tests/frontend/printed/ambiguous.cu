#include <vector>
#define NS_BEGIN namespace foo {
#define NS_END }
#define KERNEL(name, T) template <typename U> __global__ void name##_kernel(T* p, U n) { p[blockIdx.x * n] = 0; }
#define CALL(fn, x) fn(x)
#define GET(t, f) t.f()
#define IDX(a, b) a * b
#define KERNEL_ARGS2(grid, block) <<< grid, block >>>
#define DEREF(x) *x
NS_BEGIN
KERNEL(add, float)
KERNEL(sub, at::Half)
template <typename Device, typename T> struct Functor;
template <typename T>
struct Functor<GPUDevice, T> {
  void operator()(const GPUDevice& d, typename TTypes<T, 3>::ConstTensor in, T* const out) {
    const int size = in.size();
    GpuLaunchConfig config = GetGpuLaunchConfig(size, d);
    TF_CHECK_OK(GpuLaunchKernel(K<T>, config.block_count, config.thread_per_block, 0, d.stream(), size));
    for (int i : GpuGridRangeX<int>(size)) out[i] = T(0);
    for (auto i : {1, 2, 3}) {}
    LOG(FATAL) << "x" << size;
    CHECK_LE(size, 4) << "too big";
  }
};
#define DEFINE(T) template struct Functor<GPUDevice, T>;
TF_CALL_GPU_NUMBER_TYPES(DEFINE);
DEFINE(float)
NS_END
template <class scalar_t, int n, std::enable_if_t<std::is_same_v<scalar_t, float> && (n > 1), int> = 0, template <typename> class Op, bool b = n < 2>
C10_LAUNCH_BOUNDS_1(num_threads())
__global__ void vectorized(int N, func_t f, at::detail::Array<char*, n> data, const TensorInfo<const scalar_t, unsigned int> a) {
  using traits = function_traits<func_t>;
  int remaining = N - block_work_size() * blockIdx.x;
  unsigned long long int q = a.sizes[0]; unsigned u;
  auto x = Op<scalar_t>()(1, 2);
  auto y = CALL(f, N) + GET(a, size) + IDX(a, f) + DEREF(a);
  scalar_t v1, *v2 = nullptr, v3[2] = {0}, v4(3);
  if (N < remaining && q > (u)) { N = 1; }
  bool c = N < remaining, d = q > u;
  int z = min(N < 3, remaining > (4));
  typename traits::template arg<0>::type w = IndexToOffset<scalar_t, int, -1>::get(N, a);
  volatile scalar_t* sm = (volatile scalar_t*)data[0];
  const scalar_t* const& r = (const scalar_t*) v2 + (size_t) N * (N) - (N) * 2 + (index_t)(N);
  (void)u;
  index_t * p2 = 0;
  N * 2;
  #pragma unroll
  for (int i = 0; i < n; i++) v3[i] = ::max(v3[i], static_cast<scalar_t>(0));
  static_assert(n > 0, "x");
  struct Local { int a; __device__ int g() { return a; } } loc{1};
}
void launch(TensorIteratorBase& iter) {
  gpu_kernel(iter, [=] GPU_LAMBDA (int64_t a) -> scalar_t { return a * 2; });
  gpu_kernel(iter, []GPU_LAMBDA(int a) { return a; });
  auto k = &vectorized<float, 2>;
  k<<<1, 2>>>(1);
  k KERNEL_ARGS2(3, 4) (5);
  (*k)<<<1, 2>>>();
  vectorized<float, A<B<int>>><<<dim3(1, 2), {3, 4}>>>(1);
  vectorized<float> << <1, 2 >> > (1);
  std::unique_ptr<int[]> buf(new int[4]);
  std::function<void(int)> fn = [&](int) {};
  const auto& [a, b] = iter.shape();
  ORT_RETURN_IF_ERROR(Impl<T>(Stream(ctx), n));
  if (!iter.can_use_32bit_indexing()) { for (auto& sub : iter.with_32bit_indexing()) launch(sub); return; }
  at::cuda::CUDAGuard guard(iter.device());
  c10::SmallVector<int64_t, 4> s = {1, 2};
  Tensor out = at::empty({a, b}, iter.options()), o2;
  delete[] buf;
  int64_t m = iter.template get<int>()->x->y[2].z;
}
class CUDA_API Foo final : public ::ns::Bar<int>, private Baz { public: Foo() = default; virtual ~Foo() {} Foo(int a) noexcept : Foo(a, 1) {}
 friend __device__ int operator/(int a, const Foo& f) { return a / f.d; } static int sq(int a) { return a * a; } int g() const override { return sq(d); }
 private: int d{1}, e : 3; };
auto trailing(int a) -> decltype(a * 2) { return a * 2; }
int main(int argc, char** argv) { return 0; }
__constant__ int table[16];
static const int kA = 3, kB = kA * 2;
template <> __global__ void ns::spec<int>(int* p) { p[kB] = threadIdx.x; }
