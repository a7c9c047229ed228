// Macros whose real definitions, in a framework's core headers, expand a body for a dozen types through machinery
// that hides those types. Ours say the same more briefly, and win over the definitions in any header.

// Dispatch on the element type: the body runs once, for an unknown type.

#define __DISPATCH(alias, ...) [&] { typedef __unknown alias; return __VA_ARGS__(); }()
#define __CASE(alias, ...) { typedef __unknown __case, alias; __VA_ARGS__(); }
#define __SWITCH(...) [&] { switch (__opaque()) { default:; __VA_ARGS__ } }()

#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(a, b, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND3(a, b, c, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND4(a, b, c, d, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(a, b, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(a, b, c, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND2(a, b, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND3(a, b, c, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND4(a, b, c, d, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND_COMPLEX_AND5(a, b, c, d, e, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_COMPLEX_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_COMPLEX_TYPES_AND(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND2(a, b, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND3(a, b, c, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND4(a, b, c, d, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_QINT_TYPES(type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_AND_COMPLEX_TYPES_AND1(a, type, name, ...) __DISPATCH(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_V2(type, name, body, ...) __DISPATCH(scalar_t, body)
#define THO_DISPATCH_V2(type, name, body, ...) __DISPATCH(scalar_t, body)
#define AT_WRAP(...) (__VA_ARGS__)
#define PD_VISIT_FLOATING_TYPES(type, name, ...) __DISPATCH(data_t, __VA_ARGS__)
#define PD_VISIT_FLOATING_AND_HALF_TYPES(type, name, ...) __DISPATCH(data_t, __VA_ARGS__)
#define PD_VISIT_INTEGRAL_TYPES(type, name, ...) __DISPATCH(data_t, __VA_ARGS__)
#define PD_VISIT_ALL_TYPES(type, name, ...) __DISPATCH(data_t, __VA_ARGS__)
#define PD_DISPATCH_FLOATING_TYPES(type, name, ...) __DISPATCH(data_t, __VA_ARGS__)
#define PD_DISPATCH_FLOATING_AND_HALF_TYPES(type, name, ...) __DISPATCH(data_t, __VA_ARGS__)
#define PD_DISPATCH_INTEGRAL_TYPES(type, name, ...) __DISPATCH(data_t, __VA_ARGS__)

#define AT_DISPATCH_SWITCH(type, name, ...) __SWITCH(__VA_ARGS__)
#define THO_DISPATCH_SWITCH(type, name, ...) __SWITCH(__VA_ARGS__)
#define AT_DISPATCH_CASE(type, ...) __CASE(scalar_t, __VA_ARGS__)
#define THO_DISPATCH_CASE(type, ...) __CASE(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_TYPES(...) __CASE(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) __CASE(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...) __CASE(scalar_t, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) __CASE(scalar_t, __VA_ARGS__)
#define AT_PRIVATE_CASE_TYPE_USING_HINT(type, alias, ...) __CASE(alias, __VA_ARGS__)
#define THO_PRIVATE_CASE_TYPE_USING_HINT(type, alias, ...) __CASE(alias, __VA_ARGS__)

// Dispatch on the index type: the body runs for both.

namespace at { enum class ScalarType { Int = 3, Long = 4 }; constexpr int kInt = 3, kLong = 4; }
namespace c10 { enum class ScalarType { Int = 3, Long = 4 }; constexpr int kInt = 3, kLong = 4; }
namespace torch { enum class ScalarType { Int = 3, Long = 4 }; constexpr int kInt = 3, kInt32 = 3, kLong = 4, kInt64 = 4; }
namespace torch::headeronly { enum class ScalarType { Int = 3, Long = 4 }; }

#define AT_DISPATCH_INDEX_TYPES(type, name, ...) [&] { \
    if ((type) == at::kInt) { using index_t = int32_t; return __VA_ARGS__(); } \
    else { using index_t = int64_t; return __VA_ARGS__(); } }()

// Accessors

#define PTA_B(tensor, type, rank, bits) (tensor).packed_accessor##bits<type, rank>()
#define TA_B(tensor, type, rank, bits) (tensor).packed_accessor##bits<type, rank>()
#define MAKE_PTA_WITH_NAME(name, tensor, type, rank, bits) (tensor).packed_accessor##bits<type, rank>()

// Registration, which a block follows

#define TORCH_LIBRARY(...) static void __registration()
#define TORCH_LIBRARY_IMPL(...) static void __registration()
#define TORCH_LIBRARY_FRAGMENT(...) static void __registration()
#define STABLE_TORCH_LIBRARY(...) static void __registration()
#define STABLE_TORCH_LIBRARY_IMPL(...) static void __registration()
#define STABLE_TORCH_LIBRARY_FRAGMENT(...) static void __registration()
#define PYBIND11_MODULE(...) static void __registration()
#define NB_MODULE(...) static void __registration()
#define PD_REGISTER_KERNEL(...) static void __registration()
