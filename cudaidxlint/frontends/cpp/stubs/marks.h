// The marks that the repair writes. Unlike the other stubs, clang reads this file as it stands.

// Stands in for every class and unknown type. It is arithmetic, so that clang accepts most operations on it,
// and no real code has this width, so that it is never taken for an int.
typedef _BitInt(77) __unknown;
typedef __unknown __auto, __unpack;

// Any use of an invalid variable is a dependent expression, which clang keeps without checking it.
decltype(__undeclared()) __dep;
auto __none = __dep, __opaque = __dep, __this = __dep, __return = __dep;
auto __launch = __dep, __range = __dep, __construct = __dep, __expand = __dep, __no_address = __dep;
#define nullptr __no_address

__unknown __type(const char*);
constexpr unsigned long long __bound(const char*) { return 256; }

#define __QUOTE(...) #__VA_ARGS__
#define __PASTE(a, b) a##b
#define __NUMBERED(a, b) __PASTE(a, b)
#define __NOTE(...) __attribute((annotate(__VA_ARGS__)))

#define __AS_NAME(...) __dep[__QUOTE(__VA_ARGS__)]
#define __AS_TYPE(...) decltype(__type(__QUOTE(__VA_ARGS__)))
#define __AS_BOUND(...) __bound(__QUOTE(__VA_ARGS__))
#define __AS_FUNCTION(...) __NUMBERED(__f, __COUNTER__) [[clang::annotate("name:" __QUOTE(__VA_ARGS__))]]
#define __AS_CLASS(...) __NOTE("name:" __QUOTE(__VA_ARGS__)) __NUMBERED(__c, __COUNTER__)
#define __AS_INSTANCE(...) __NOTE("instance:" __QUOTE(__VA_ARGS__)) int __NUMBERED(__i, __COUNTER__)
#define __AS_NAMESPACE(name) __NUMBERED(__space_, name)
#define __CONSTEXPR __NOTE("constexpr")

// CUDA's attributes. The code is parsed as plain C++, so clang rejects no call between host and device.
#define __global__ __NOTE("global")
#define __device__ __NOTE("device")
#define __host__ __NOTE("host")
#define __shared__ __NOTE("shared")
#define __launch_bounds__(...) __NOTE("bounds:" __QUOTE(__VA_ARGS__))
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__
#define __noinline__
#define __align__(...)
#define __cluster_dims__(...)
#define __maxnreg__(...)
#define __attribute__(...)
#define __declspec(...)
#define __pragma(...)
#define _Pragma(...)
#define alignas(...)
#define __restrict__
#define __restrict
