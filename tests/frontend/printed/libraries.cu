#define TORCH_CHECK(condition, ...) report_somehow(condition)
#define LAUNCH(Type, n) scale<Type><<<(n + 255) / 256, 256>>>(x.data_ptr<Type>(), n)
#define BOTH(...) AT_DISPATCH_CASE(at::kFloat, __VA_ARGS__) AT_DISPATCH_CASE(at::kHalf, __VA_ARGS__)

[[noreturn]] void fail(const char* why);

__global__ void loops(float* out, int64_t n) {
  CUDA_KERNEL_LOOP(i, n) { out[i] = hipThreadIdx_x; }
}

void guards(Tensor x, int64_t n) {
  TORCH_CHECK(n > 0, "n is ", n);
  PADDLE_ENFORCE_LE(n, x.numel(), errors::InvalidArgument("n"));
  PADDLE_ENFORCE_LE_INT_MAX(n, "n");
  OP_REQUIRES(context, n < 9, errors::Internal("n"));
  ORT_RETURN_IF(n == 1, "n");
  assert(std::is_same<int, long>::value);
  if (n == 2) std::abort();
  if (n == 3) fail("n");
}

void launches(Tensor x, int64_t n, dim3 gridDim) {
  hipLaunchKernelGGL(HIP_KERNEL_NAME(scale<float, 2>), gridDim.x, 64, 0, 0, x, n);
  CHECK_STATUS(tensorflow::GpuLaunchKernel((scale<int, 1>), 1, 2, 0, stream, n));
  void* args[] = {&x, (void*)&n};
  cudaLaunchKernel((void*)scale<float>, 3, 4, args, 0, 0);
  cuLaunchKernel(function, 1, 2, 3, 4, 5, 6, 0, 0, elsewhere, 0);
  cudaLaunchKernelEx(&config, &scale<float>, n);
  LAUNCH(at::Half, n);
}

void dispatch(Tensor x, int n) {
  AT_DISPATCH_FLOATING_TYPES_AND(at::kHalf, x.scalar_type(), "a", [&] { LAUNCH(scalar_t, n); });
  AT_DISPATCH_SWITCH(x.scalar_type(), "b", BOTH([&] { once<scalar_t>(); }));
  AT_DISPATCH_INDEX_TYPES(n > 1 ? at::kLong : at::kInt, "c", [&] { twice<index_t>(); });
}
