// Parameters that a macro's arguments supply, and template arguments that hold operators.
#define KERNEL(name, ...) template <typename K, __VA_ARGS__> __global__ void name(const Params params)
#define HOST(name, extra, ...) template <extra> void name(int n, __VA_ARGS__)

KERNEL(attend, bool Causal, typename Index, int64_t Width) { Index i = blockIdx.x * Causal * Width; }
HOST(fill, class T, const ns::Tensor& out, int64_t* sizes, T value) { use(out, sizes[n], value); }

template <typename K>
void launch(Params& p, int i, int n, int j) {
    auto kernel = &attend<K, true && !false, K::d <= 128>;
    auto other = attend<half, even || odd ? 1 : 2>, third = attend < K, 2 >;
    configure(attend<K, a && b>, 4);
    run<scalar_t, a && b>(p);
    run<
        K, a || b
    >(p);
    int last = width<K> - 1;
    if (i<n && j>(n - 1)) return;
    if (i<n && j>-1) return;
    kernel<<<1, 2>>>(p);
}

#define APPLY(a, op, b) ((a) op (b))
#define SWITCH(x) switch (x) { using namespace kinds; case 1: break; }
int operators(int a, int b) { SWITCH(a) return APPLY(a, *, b) + APPLY(a, <, b); }

void formatted(const Context& context UNUSED, int64_t n UNUSED, void* p UNUSED, const Index SIZE, int m UNUSED = 1) {
    mask(n, flag < Causal && !Local > {});
    run < Even && Causal, 2 > (n, m);
    if (n < m && m > (limit<int, 2>(n))) return;
    for (int i = 0; i < n && m > 0; ++i) use(i < n, m > (n));
}
