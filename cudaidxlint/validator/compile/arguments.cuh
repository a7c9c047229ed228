// Lets the compiler convert a case's arguments to the parameter types of each version, just as a call would.
extern "C" {
__device__ unsigned long long cudaidxlint_deadline;
__device__ int cudaidxlint_stopped;
}

namespace cudaidxlint {

__device__ inline unsigned long long now() {
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

struct Address {
  long long value;
  template <typename T> __host__ __device__ operator T*() const { return reinterpret_cast<T*>(value); }
};

// For a parameter that takes no plain integer, such as an enum.
struct Number {
  long long value;
  template <typename T> __host__ __device__ constexpr operator T() const {
    if constexpr (requires { static_cast<T>(value); }) return static_cast<T>(value);
    else return T{};
  }
};

using Null = decltype(nullptr);

// For a value that does not matter to an index. It is 0.75 if its type can be, and else all zero bits.
struct Any {
  template <typename T> __host__ __device__ operator T() const {
    if constexpr (!__is_enum(T) && requires(T value) { T(0.75f); float(value); }) return T(0.75f);
    else return T{};
  }
};

// For a tensor accessor or descriptor: a contiguous tensor of these sizes.
template <int Rank> struct Tensor {
  Address data;
  long long sizes[Rank];
};

template <typename... Size> __device__ Tensor<sizeof...(Size)> tensor(Address data, Size... sizes) {
  return {data, {sizes...}};
}

template <int Rank, typename Sizes, typename Strides>
__device__ void describe(const Tensor<Rank>& from, Sizes& sizes, Strides& strides) {
  long long stride = 1;
  for (int axis = Rank - 1; axis >= 0; stride *= from.sizes[axis--]) {
    sizes[axis] = from.sizes[axis];
    strides[axis] = stride;
  }
}

// An accessor's fields are protected, and its constructor runs only on the host.
template <typename Base> struct Accessor : Base {
  template <int Rank> __device__ void point_at(const Tensor<Rank>& from) {
    static_assert(sizeof(this->sizes_) == Rank * sizeof(this->sizes_[0]), "the accessor has another rank");
    this->data_ = from.data;
    describe(from, this->sizes_, this->strides_);
  }
};

template <int N, typename First, typename... Rest> struct Nth : Nth<N - 1, Rest...> {};
template <typename First, typename... Rest> struct Nth<0, First, Rest...> { using Type = First; };

template <typename... Parameter> struct Signature {
  static constexpr int count = sizeof...(Parameter);
  template <int N> using At = typename Nth<N, Parameter...>::Type;
};

template <typename... Parameter> __host__ __device__ Signature<Parameter...> signature(void (*)(Parameter...));

// Each writes a value into a place that holds zeros, which may be const or of a type that cannot be assigned.
template <typename T> __device__ void store(const T* place, typename Nth<0, T>::Type value) {
  memcpy(const_cast<T*>(place), &value, sizeof(T));
}

// A pointer may be qualified in any way, so only its size counts.
template <typename T> __device__ void store(const T* place, Address value) {
  static_assert(sizeof(T) == sizeof value, "a buffer is passed for what is no pointer");
  memcpy((void*)place, &value, sizeof value);
}

template <typename T> __device__ void store(const T* place, Number number) {
  store(place, number.operator T());
}

__device__ inline void store(const Number* place, Number number) { *const_cast<Number*>(place) = number; }
__device__ inline void store(const Any*, Any) {}

template <typename T> __device__ void store(const T* place, Any) {
  if constexpr (!__is_enum(T) && requires(T value) { T(0.75f); float(value); }) store(place, T(0.75f));
}

template <typename T, int Rank> __device__ void store(const T* place, const Tensor<Rank>& from) {
  T* tensor = const_cast<T*>(place);
  if constexpr (requires { tensor->dims; }) {
    tensor->data = from.data;
    tensor->dims = Rank;
    describe(from, tensor->sizes, tensor->strides);
  } else {
    static_cast<Accessor<T>*>(tensor)->point_at(from);
  }
}

}  // namespace cudaidxlint

// A bit-field has no address.
#define CUDAIDXLINT_SET(object, field, ...)                                               \
  [&](auto* whole) {                                                                      \
    if constexpr (requires { &whole->field; }) cudaidxlint::store(&whole->field, __VA_ARGS__); \
    else whole->field = __VA_ARGS__;                                                      \
  }(object)
