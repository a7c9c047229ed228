// Stand-ins for the macros and aliases of frameworks whose headers are missing. A project's own definition wins.

#ifdef __TARGET_HIP
#define USE_ROCM 1
#define TENSORFLOW_USE_ROCM 1
#define PADDLE_WITH_HIP 1
#define GGML_USE_HIP 1
#define MMCV_WITH_HIP 1
#else
#define USE_CUDA 1
#define GOOGLE_CUDA 1
#define PADDLE_WITH_CUDA 1
#endif

// Optional features that a full build has

#define CUTLASS_ARCH_MMA_SM90_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM100_SUPPORTED 1
#define CUTLASS_ARCH_MMA_SM120_SUPPORTED 1
#define MXNET_USE_CUDA 1
#define WITH_CUDA 1
#define MMCV_WITH_CUDA 1

// Attributes

#define C10_HOST_DEVICE __host__ __device__
#define HOSTDEVICE __host__ __device__
#define CUTLASS_HOST_DEVICE __host__ __device__
#define CUTE_HOST_DEVICE __host__ __device__
#define EIGEN_DEVICE_FUNC __host__ __device__
#define ORT_HOST_DEVICE __host__ __device__
#define _CCCL_HOST_DEVICE __host__ __device__
#define _RAFT_HOST_DEVICE __host__ __device__
#define RAFT_INLINE_FUNCTION __host__ __device__
#define HDI __host__ __device__
#define CUDF_HOST_DEVICE __host__ __device__
#define MSHADOW_XINLINE __host__ __device__
#define C10_DEVICE __device__
#define CUTLASS_DEVICE __device__
#define CUTE_DEVICE __device__
#define DEVICE_INLINE __device__
#define _CCCL_DEVICE __device__
#define _RAFT_DEVICE __device__
#define DI __device__
#define CUTLASS_GLOBAL __global__
#define RAFT_KERNEL __global__ void
#define CUDF_KERNEL __global__
#define CUML_KERNEL __global__
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads)
#define C10_LIKELY(...) (__VA_ARGS__)
#define C10_UNLIKELY(...) (__VA_ARGS__)
#define TF_PREDICT_TRUE(...) (__VA_ARGS__)
#define TF_PREDICT_FALSE(...) (__VA_ARGS__)
#define KOKKOS_LAMBDA [=]
#define KOKKOS_CLASS_LAMBDA [=]
#define KOKKOS_FUNCTION __host__ __device__
#define KOKKOS_INLINE_FUNCTION __host__ __device__

// Aliases

typedef int CUDA_LONG, HIP_LONG, int32;
typedef unsigned uint32;
typedef long long overflow_safe_int_t, int64;
typedef unsigned long long uint64, u64;
typedef int i32, s32;
typedef unsigned u32;
typedef long long i64, s64, npy_intp, Py_ssize_t;
namespace cudf { typedef int size_type; typedef long long thread_index_type; }
namespace ck { typedef int index_t; typedef long long long_index_t; }
namespace ck_tile { typedef int index_t; typedef long long long_index_t; }
namespace Eigen { typedef long long Index, DenseIndex; }
namespace faiss { typedef long long idx_t; }

// Dispatch macros that projects build on those of pinned.h

#define FBGEMM_DISPATCH_FLOATING_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_FLOATING_TYPES_AND(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_FLOAT_ONLY(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_FLOAT_AND_HALF(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_FLOAT_AND_DOUBLE(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_FLOAT_HALF_AND_BYTE(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_FLOAT_HALF_AND_BFLOAT16(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_INTEGRAL_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define FBGEMM_DISPATCH_ALL_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define VLLM_DISPATCH_FLOATING_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define VLLM_DISPATCH_HALF_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define VLLM_DISPATCH_QUANT_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define VLLM_DISPATCH_INTEGRAL_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define VLLM_DISPATCH_FP8_TYPES(type, name, ...) __DISPATCH(fp8_t, __VA_ARGS__)
#define DISPATCH_DLPACK_IDTYPE_TO_CTYPE(type, alias, ...) [&] { using alias = int32_t; return __VA_ARGS__(); }()

// Loops and indices

#define CUDA_KERNEL_LOOP_TYPE(i, n, type) \
    for (int64_t __wide_##i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x; __wide_##i < (n); \
         __wide_##i += static_cast<int64_t>(blockDim.x) * gridDim.x) if (type i = __wide_##i; true)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)
#define __STRIDE(type, i, n, axis) \
    for (type i = blockIdx.axis * blockDim.axis + threadIdx.axis; i < (n); i += blockDim.axis * gridDim.axis)
#define CUDA_1D_KERNEL_LOOP(i, n) __STRIDE(int, i, n, x)
#define CUDA_2D_KERNEL_LOOP(i, n, j, m) __STRIDE(size_t, i, n, x) __STRIDE(size_t, j, m, y)
#define GPU_1D_KERNEL_LOOP(i, n) __STRIDE(int, i, static_cast<int>(n), x)
#define __AXIS_X x
#define __AXIS_Y y
#define __AXIS_Z z
#define GPU_AXIS_KERNEL_LOOP(i, n, axis) __STRIDE(int, i, static_cast<int>(n), __AXIS_##axis)
#define CUDA_AXIS_KERNEL_LOOP(i, n, axis) GPU_AXIS_KERNEL_LOOP(i, n, axis)
#define CALCULATE_ELEMENTWISE_INDEX_OR_EXIT(id, n) int id = blockDim.x * blockIdx.x + threadIdx.x; if (id >= n) return;

#define THREAD_ID_X threadIdx.x
#define THREAD_ID_Y threadIdx.y
#define THREAD_ID_Z threadIdx.z
#define BLOCK_ID_X blockIdx.x
#define BLOCK_ID_Y blockIdx.y
#define BLOCK_ID_Z blockIdx.z
#define BLOCK_NUM_X blockDim.x
#define BLOCK_NUM_Y blockDim.y
#define BLOCK_NUM_Z blockDim.z
#define GRID_NUM_X gridDim.x
#define GRID_NUM_Y gridDim.y
#define GRID_NUM_Z gridDim.z

// ggml's local copies of a tensor's extents and strides

#define GGML_TENSOR_LOCALS(type, prefix, tensor, field) \
    const type prefix##0 = (tensor)->field[0], prefix##1 = (tensor)->field[1], \
               prefix##2 = (tensor)->field[2], prefix##3 = (tensor)->field[3];
#define __EXTENTS(n, tensor) GGML_TENSOR_LOCALS(int64_t, ne##n, tensor, ne) GGML_TENSOR_LOCALS(size_t, nb##n, tensor, nb)
#define GGML_TENSOR_UNARY_OP_LOCALS __EXTENTS(0, src0) __EXTENTS(, dst)
#define GGML_TENSOR_BINARY_OP_LOCALS __EXTENTS(0, src0) __EXTENTS(1, src1) __EXTENTS(, dst)
#define GGML_PAD(x, n) (((x) + (n) - 1) & ~((n) - 1))
