namespace lib {
inline namespace v2 {
enum class Count : int64_t {};
enum class Bytes : std::size_t;
enum Limit : unsigned long long { kMost = 1ull << 40 };
enum class Mode : int { kFast };
struct Plan {
  enum class Rows : long { kNone };
  Rows rows;
};
}
namespace a::inline b {
int sizes(Count c, Bytes b, Limit l, Mode m) { return int(c) + int(b) + kMost + (m == Mode::kFast); }
}
}
inline namespace [[deprecated]] LIB_ABI(x) {
int versioned() { return 1; }
}
template <typename T> concept Index = std::is_integral_v<T> && requires(T t) { { t + 1 } -> std::same_as<T>; };
template <typename T> concept Wide = requires { typename T::type; } && sizeof(T) == 8;
template <Index I> I constrained(I n) { return n * 2; }
template <std::integral I, std::convertible_to<int> J = int, Index... K> I standard(I n, J j) { return I(n) * j; }
template <typename I> requires Index<I> && (sizeof(I) > 2) I leading(I n) { return n * 3; }
template <typename I> requires(!Wide<I>) I negated(I n) { return n * 4; }
template <typename I> requires requires(I i) { i * i; } I twice(I n) { return n * 5; }
template <typename I> I trailing(I n) requires Index<I> { return n * 6; }
template <typename I> I trailing_twice(I n) requires requires(I i) { i * i; } { return n * 7; }
template <typename I> auto arrow(I n) -> I requires(sizeof(I) == 4) { return n * 8; }
template <typename I> auto sfinae(I n) noexcept(noexcept(n * n)) -> decltype(I{} * n) { return n * 9; }
Index auto abbreviated(Index auto n, const std::integral auto& m) {
  const Index auto product = n * m;
  if constexpr (requires { n.size(); }) return n.size();
  constexpr bool sized = requires(int k) { n[k]; };
  auto f = [&]<Index T>(T t) requires(sizeof(T) > 1) { return t * n; };
  auto g = [&]<typename T> requires Index<T>(T t) -> T { return t * m; };
  if (n > 0) [[likely]] { return f(product); }
  switch (n) { case 1: g(n); [[fallthrough]]; [[unlikely]] default: break; }
  using enum lib::Mode;
  if consteval { return 0; }
  for (int k = 0; auto x : m) g(k + x);
  return sized;
}
template <typename T> requires Index<T> struct View {
  T n;
  explicit(sizeof(T) > 4) View(T k) requires Wide<T> : n(k * 2) {}
  T at(T i) const requires(!Wide<T>) { return i * n; }
  auto operator<=>(const View&) const = default;
  T operator[](T i, T j) const { return i * n + j; }
};
template <typename T> View(T) -> View<T>;
int deduced(View<int> v, int n) { View w{n}; return v[n, 2] + w.at(1); }
