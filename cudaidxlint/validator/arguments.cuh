// Lets the compiler convert a case's arguments to the parameter types of each version, just as a call would.
namespace cudaidxlint {

struct Address {
  long long value;
  template <typename T> __host__ __device__ operator T*() const { return reinterpret_cast<T*>(value); }
};

// For a parameter that takes no plain integer, such as an enum.
struct Number {
  long long value;
  template <typename T> __host__ __device__ operator T() const { return static_cast<T>(value); }
};

template <int N, typename First, typename... Rest> struct Nth : Nth<N - 1, Rest...> {};
template <typename First, typename... Rest> struct Nth<0, First, Rest...> { using Type = First; };

template <typename... Parameter> struct Signature {
  static constexpr int count = sizeof...(Parameter);
  template <int N> using At = typename Nth<N, Parameter...>::Type;
};

template <typename... Parameter> __host__ __device__ Signature<Parameter...> signature(void (*)(Parameter...));

template <typename T> __host__ __device__ void store(char* slot, T value) { memcpy(slot, &value, sizeof(T)); }

}  // namespace cudaidxlint
