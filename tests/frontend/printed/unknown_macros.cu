// Macros whose headers are missing, and macros that take or hold fragments of code.
#define PARAMS const float* in, int64_t n, const ns::Tensor& t
#define TYPES typename T, int N
#define NO_COPY(name) name(const name&) = delete; name& operator=(const name&) = delete
#define WRAPPER(op, T) __device__ T atomic##op(T* address, const T value)
#define WITH_FLOAT(...) { using element = float; __VA_ARGS__; }

template <TYPES> __global__ void listed(T* p, PARAMS, int z) { p[n * z] = N; }
template <typename T, ENABLE_IF(is_fixed<T>())> __global__ void constrained(T* p) { p[threadIdx.x] = 0; }
WRAPPER(Add, int) { return *address + value; }
inline bool(isnan)(const Half& a) { return a.x > 1; }

class Op {
    NO_COPY(Op);
    int size_ GUARDED_BY(mutex_) = 0;
    void Compute(Context* context) override LOCKS_EXCLUDED(mutex_) {
        int n UNUSED = size_;
        ASSIGN_OR_RETURN(int64_t m, context->Get<int, 2>(n));
        apply([width = context->shape.width(), n] __device__(int i) { return i * width + m; });
        int* values = new int[n]{1, 2};
    }
};

void statements(int a, int b) {
    WITH_FLOAT(k<element, 2><<<a, b, 0, stream>>>(a, b));
    TYPE_SWITCH(kind, T, k<T, 2><<<a, b>>>(a, b););
    TYPE_SWITCH(kind, T, using U = T; U c = a, d = b;);
    TYPE_SWITCH(kind, T, const int e = a, f = b; use(e, f););
    FLAG_SWITCH(a, kFlag, if (kFlag) { a = 1; } else { a = 2; });
    ON_TARGET(IS_HOST, (int g = a * 2; use(g);), (use(b);));
    IF_CONSTEXPR (a > b) { a = 3; } else { a = 4; }
    LIB_TRY { a = 5; } LIB_CATCH(const std::exception& error) { a = 6; }
    unroll_all for (int i = 0; i < a; ++i) use(i);
}

#define CHECKED(n) if (n) { TORCH_CHECK(n < 4, "no semicolon follows") }
void checked(int n) { CHECKED(n) }
void products(int b_t, int n) { CHECK_GT(b_t * n, 0); RECORD(b_t * n, 1); RECORD(b_t*n, 2); }
