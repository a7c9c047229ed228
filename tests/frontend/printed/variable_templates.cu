template <typename T> constexpr int kWidth = 16 / sizeof(T);
template <> inline constexpr int kWidth<double> = 1;
template <int N> static constexpr auto kTwice = N * 2;
template <typename T> constexpr bool is_pair = false;
template <typename T> constexpr bool is_pair<Pair<T>> = true;
struct Traits {
    template <typename T> static constexpr int64_t kLimit = kWidth<T> * 4;
};

template <typename T> void launch(int n) {
    if (is_pair<T>) n = Traits::kLimit<T>;
    k<T, kWidth<T>><<<n / kWidth<T>, kTwice<64>>>>(n);
}

#define CASE(n) { constexpr int kCase = n; use(kCase); }
void constants() {
    constexpr int a = Tile::size, b = 2;
    static constexpr auto c = a * 2;
    constexpr const ns::Index d{c};
    constexpr static Shape e(1, 2);
    const int f = 3;
    CASE(4)
}
