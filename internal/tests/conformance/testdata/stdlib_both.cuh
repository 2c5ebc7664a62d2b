// The checks of stdlib.cu that hold for both spellings. lib is the library's namespace.

enum class Small : short {};
struct Base {};
struct Derived : Base {
    __device__ explicit Derived(int) {}
};
static_assert(lib::is_same_v<lib::decay_t<const int (&)[3]>, const int *> && lib::is_same_v<lib::decay_t<int(int)>, int (*)(int)>);
static_assert(lib::is_same_v<lib::make_unsigned_t<const long>, const unsigned long> && lib::is_same_v<lib::make_signed_t<Small>, short>);
static_assert(lib::is_same_v<lib::common_type_t<char, unsigned, float>, float> && lib::is_same_v<lib::underlying_type_t<Small>, short>);
static_assert(lib::is_same_v<lib::remove_pointer_t<int *const>, int> && lib::is_same_v<lib::add_lvalue_reference_t<void>, void>);
static_assert(lib::is_integral<const bool>::value && !lib::is_integral_v<Small> && lib::is_floating_point_v<volatile float>);
static_assert(lib::is_signed_v<float> && lib::is_unsigned_v<bool> && !lib::is_signed_v<Base> && !lib::is_unsigned_v<int *>);
static_assert(lib::is_scalar_v<Small> && !lib::is_scalar_v<int[2]> && lib::is_function_v<void()> && lib::is_rvalue_reference_v<int &&>);
static_assert(lib::is_convertible_v<Derived *, Base *> && !lib::is_convertible_v<int, Derived> && lib::is_constructible_v<Derived, int>);
static_assert(lib::is_trivially_copyable_v<float4> && !lib::is_default_constructible_v<Derived> && lib::is_trivially_destructible_v<Base>);
static_assert(lib::extent_v<int[2][3], 1> == 3 && lib::rank_v<int[][3]> == 2 && !lib::conjunction_v<lib::false_type, void>);
static_assert(lib::is_same_v<lib::make_index_sequence<5>, lib::index_sequence<0, 1, 2, 3, 4>>);
static_assert(lib::is_same_v<lib::invoke_result_t<lib::plus<>, int, float>, float> && !lib::is_invocable_v<Base, int>);

template <class T> using limits = lib::numeric_limits<T>;
static_assert(limits<int>::min() == INT_MIN && limits<unsigned long>::max() == ULONG_MAX && limits<signed char>::lowest() == -128);
static_assert(limits<bool>::max() && limits<int>::digits10 == 9 && limits<unsigned long long>::digits10 == 19);
static_assert(limits<float>::max() == FLT_MAX && limits<float>::min() == FLT_MIN && limits<float>::epsilon() == FLT_EPSILON);
static_assert(limits<double>::lowest() == -DBL_MAX && limits<double>::min() == DBL_MIN && limits<double>::denorm_min() == 0x1p-1074);
static_assert(limits<float>::max_digits10 == 9 && limits<double>::digits10 == 15 && limits<float>::min_exponent == -125);
static_assert(limits<float>::min_exponent10 == -37 && limits<double>::max_exponent10 == 308 && !limits<Base>::is_specialized);

__device__ lib::tuple<int, float> divide(int a, int b) { return {a / b, float(a % b)}; }

__device__ bool near(lib::complex<double> a, double real, double imag) {
    return lib::abs(a - lib::complex<double>(real, imag)) < 1e-12;
}

// one is 1, which the compiler cannot know.
__global__ void values(int *failed, int one) {
    CHECK(isinf(limits<float>::infinity() * one) && isnan(limits<double>::quiet_NaN() * one));

    lib::array<int, 3> a{one, 2, 3}, b = a;
    b.back()++;
    const auto [first, second, third] = b;
    CHECK(first == 1 && second == 2 && third == 4 && a < b && a != b && lib::get<1>(a) == 2 && a.size() == 3);
    lib::swap(a, b);
    CHECK(a[2] == 4 && lib::exchange(b[2], 9) == 3 && b.at(2) == 9);

    auto [quotient, rest] = divide(7 * one, 2);
    CHECK(quotient == 3 && rest == 1);
    lib::tie(quotient, lib::ignore) = divide(9, one);
    lib::tie(a[0], a[1]) = lib::make_pair(5, 6);
    lib::tie(b[0], b[1]) = lib::tie(a[0], a[1]);
    CHECK(quotient == 9 && b[0] == 5 && b[1] == 6);
    auto joined = lib::tuple_cat(lib::make_tuple(one, 'x'), lib::make_pair(2.5, 4u));
    static_assert(lib::is_same_v<decltype(joined), lib::tuple<int, char, double, unsigned>>);
    CHECK(lib::get<double>(joined) == 2.5 && lib::apply(lib::multiplies<>(), lib::make_tuple(3, 4 * one)) == 12);
    CHECK(lib::make_tuple(one, 2) < lib::make_tuple(1, 3) && !(lib::make_tuple(2, 0) <= lib::make_tuple(one, 3)));
    auto &[key, value] = *new (&joined) lib::pair<int, float>(one, 0.5f);
    CHECK(key == 1 && value == 0.5f && lib::less<int>()(key, 2));

    lib::complex<double> z(3 * one, -4), i(0, one);
    CHECK(lib::abs(z) == 5 && lib::norm(z) == 25 && z * lib::conj(z) == 25.0 && near(1.0 / z, 0.12, 0.16) && near(z / i, -4, -3));
    CHECK(near(lib::sqrt(z), 2, -1) && near(lib::sqrt(-z), 1, 2) && near(lib::exp(i * M_PI), -1, 0) && near(lib::pow(z, 2), -7, -24));
    CHECK(near(lib::sin(i), 0, sinh(1.0)) && near(lib::tan(z) * lib::cos(z) - lib::sin(z), 0, 0) && near(lib::log(i), 0, M_PI_2));
    z *= i;
    z -= 1.0;
    CHECK(z.real() == 3 && z.imag() == 3);
}

__global__ void elements(lib::complex<float> *z, lib::tuple<char, double> t, lib::array<short, 2> a) {
    z[0] *= lib::complex<float>(lib::get<1>(t), lib::get<0>(t) + a[1]);
}

struct Counters {
    lib::atomic<unsigned long long> sum;
    lib::atomic<int> swaps, locked;
    lib::atomic<unsigned> bits, down;
};

__global__ void atomics(Counters *c) {
    c->sum += threadIdx.x;
    int seen = c->swaps.load(lib::memory_order_relaxed);
    while (!c->swaps.compare_exchange_weak(seen, seen + 2, lib::memory_order_acq_rel, lib::memory_order_relaxed)) {}
    c->bits.fetch_or(1u << threadIdx.x % 16);
    c->down--;
    if (threadIdx.x == 0) c->locked.exchange(5);
}
