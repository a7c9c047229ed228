// What C, CUDA and HIP predefine. Like any header, it is cut down to its macros, aliases and constants.

#ifdef __TARGET_HIP
#define __HIPCC__ 1
#define __HIP__ 1
#define __HIP_PLATFORM_AMD__ 1
#define __HIP_PLATFORM_HCC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __gfx942__ 1
#define HIP_VERSION 60400000
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 4
#define ROCM_VERSION 60400
#else
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDA_ARCH__ 900
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 8
#define CUDA_VERSION 12080
#define CUDART_VERSION 12080
#endif
#define __GNUC__ 12
#define __x86_64__ 1
#if __SIZEOF_LONG__ == 4
#define _WIN32 1
#define _WIN64 1
#define LONG_MAX 2147483647l
#define ULONG_MAX 4294967295ul
#else
#define __linux__ 1
#define __LP64__ 1
#define LONG_MAX 9223372036854775807l
#define ULONG_MAX 18446744073709551615ul
#endif
#define LONG_MIN (-LONG_MAX - 1)
#define __int64 long long

typedef signed char int8_t;
typedef unsigned char uint8_t, uchar, u_char;
typedef short int16_t;
typedef unsigned short uint16_t, ushort;
typedef int int32_t;
typedef unsigned uint32_t, uint, cuuint32_t;
typedef long off_t;
typedef unsigned long ulong;
typedef long long int64_t, ptrdiff_t, ssize_t, intptr_t, intmax_t, int_fast32_t, int_fast64_t;
typedef unsigned long long uint64_t, size_t, uintptr_t, uintmax_t, uint_fast32_t, uint_fast64_t, cuuint64_t;
typedef _Float16 half, __half, nv_half, nv_bfloat16, __nv_bfloat16, __hip_bfloat16, hip_bfloat16;

struct dim3 {};
struct uint3 {};

#define NULL nullptr
#define CHAR_BIT 8
#define CHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 4294967295u
#define INT32_MAX 2147483647
#define INT32_MIN (-2147483647 - 1)
#define UINT32_MAX 4294967295u
#define LLONG_MAX 9223372036854775807ll
#define LLONG_MIN (-9223372036854775807ll - 1)
#define ULLONG_MAX 18446744073709551615ull
#define INT64_MAX 9223372036854775807ll
#define INT64_MIN (-9223372036854775807ll - 1)
#define UINT64_MAX 18446744073709551615ull
#define PTRDIFF_MAX 9223372036854775807ll
#define SIZE_MAX 18446744073709551615ull
#define INT32_C(value) value
#define UINT32_C(value) value##u
#define INT64_C(value) value##ll
#define UINT64_C(value) value##ull
#define PRId32 ""
#define PRIu32 ""
#define PRIx32 ""
#define PRId64 ""
#define PRIi64 ""
#define PRIu64 ""
#define PRIx64 ""

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) __shared__ type name[];
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
