// <type_traits>
#pragma once

#include <stddef.h>
#if STD_IS_CUDA
#include <STD_FOLDER/c_names.h>
#endif

namespace STD {

template <class _T, _T __v> struct integral_constant {
    static constexpr _T value = __v;
    using value_type = _T;
    using type = integral_constant;
    constexpr operator _T() const noexcept { return __v; }
    constexpr _T operator()() const noexcept { return __v; }
};
template <bool __v> using bool_constant = integral_constant<bool, __v>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class...> using void_t = void;
template <class _T> struct type_identity { using type = _T; };
template <class _T> using type_identity_t = typename type_identity<_T>::type;
template <class _T> _T &&declval() noexcept;

template <bool, class = void> struct enable_if {};
template <class _T> struct enable_if<true, _T> : type_identity<_T> {};
template <bool __v, class _T = void> using enable_if_t = typename enable_if<__v, _T>::type;

template <bool, class _T, class> struct conditional : type_identity<_T> {};
template <class _T, class _U> struct conditional<false, _T, _U> : type_identity<_U> {};
template <bool __v, class _T, class _U> using conditional_t = typename conditional<__v, _T, _U>::type;

template <class...> struct conjunction : true_type {};
template <class _T> struct conjunction<_T> : _T {};
template <class _T, class... _R>
struct conjunction<_T, _R...> : conditional_t<bool(_T::value), conjunction<_R...>, _T> {};
template <class... _T> constexpr bool conjunction_v = conjunction<_T...>::value;

template <class...> struct disjunction : false_type {};
template <class _T> struct disjunction<_T> : _T {};
template <class _T, class... _R>
struct disjunction<_T, _R...> : conditional_t<bool(_T::value), _T, disjunction<_R...>> {};
template <class... _T> constexpr bool disjunction_v = disjunction<_T...>::value;

template <class, class> struct is_same : false_type {};
template <class _T> struct is_same<_T, _T> : true_type {};
template <class _T, class _U> constexpr bool is_same_v = is_same<_T, _U>::value;

// __valid tells whether an alias can be formed from some types, and __if_valid is that alias, or else the fallback.
template <class _Fallback, class, template <class...> class, class...> struct __detect : false_type {
    using __result = _Fallback;
};
template <class _Fallback, template <class...> class _Alias, class... _T>
struct __detect<_Fallback, void_t<_Alias<_T...>>, _Alias, _T...> : true_type {
    using __result = _Alias<_T...>;
};
template <template <class...> class _Alias, class... _T>
constexpr bool __valid = __detect<void, void, _Alias, _T...>::value;
template <class _Fallback, template <class...> class _Alias, class... _T>
using __if_valid = typename __detect<_Fallback, void, _Alias, _T...>::__result;

// These define a trait of _T together with its short form, which ends in _t or _v.
#define __UNIMEM_TYPE(name, ...)                                     \
    template <class _T> struct name : type_identity<__VA_ARGS__> {}; \
    template <class _T> using name##_t = typename name<_T>::type;
#define __UNIMEM_TEST(name, ...)                                       \
    template <class _T> struct name : bool_constant<(__VA_ARGS__)> {}; \
    template <class _T> constexpr bool name##_v = name<_T>::value;

// Changes to a type.

__UNIMEM_TYPE(remove_const, _T)
__UNIMEM_TYPE(remove_volatile, _T)
__UNIMEM_TYPE(remove_reference, _T)
__UNIMEM_TYPE(remove_extent, _T)
__UNIMEM_TYPE(remove_all_extents, _T)
template <class _T> struct remove_const<const _T> : type_identity<_T> {};
template <class _T> struct remove_volatile<volatile _T> : type_identity<_T> {};
template <class _T> struct remove_reference<_T &> : type_identity<_T> {};
template <class _T> struct remove_reference<_T &&> : type_identity<_T> {};
template <class _T> struct remove_extent<_T[]> : type_identity<_T> {};
template <class _T, size_t __n> struct remove_extent<_T[__n]> : type_identity<_T> {};
template <class _T> struct remove_all_extents<_T[]> : remove_all_extents<_T> {};
template <class _T, size_t __n> struct remove_all_extents<_T[__n]> : remove_all_extents<_T> {};
__UNIMEM_TYPE(remove_cv, remove_const_t<remove_volatile_t<_T>>)
__UNIMEM_TYPE(remove_cvref, remove_cv_t<remove_reference_t<_T>>)

template <class _T, class> struct __pointee : type_identity<_T> {};
template <class _T, class _U> struct __pointee<_T, _U *> : type_identity<_U> {};
__UNIMEM_TYPE(remove_pointer, typename __pointee<_T, remove_cv_t<_T>>::type)

template <class _T> using __lvalue_of = _T &;
template <class _T> using __rvalue_of = _T &&;
template <class _T> using __pointer_to = remove_reference_t<_T> *;
__UNIMEM_TYPE(add_const, const _T)
__UNIMEM_TYPE(add_volatile, volatile _T)
__UNIMEM_TYPE(add_cv, const volatile _T)
__UNIMEM_TYPE(add_lvalue_reference, __if_valid<_T, __lvalue_of, _T>)
__UNIMEM_TYPE(add_rvalue_reference, __if_valid<_T, __rvalue_of, _T>)
__UNIMEM_TYPE(add_pointer, __if_valid<_T, __pointer_to, _T>)

// Kinds of type.

template <class _T, class... _U> constexpr bool __among = (is_same_v<remove_cv_t<_T>, _U> || ...);
template <class> struct __points_to_member : false_type {};
template <class _T, class _C> struct __points_to_member<_T _C::*> : true_type {};

__UNIMEM_TEST(is_void, __among<_T, void>)
__UNIMEM_TEST(is_null_pointer, __among<_T, decltype(nullptr)>)
__UNIMEM_TEST(is_integral, __among<_T, bool, char, signed char, unsigned char, wchar_t, char16_t, char32_t, short,
                                   unsigned short, int, unsigned, long, unsigned long, long long, unsigned long long>)
__UNIMEM_TEST(is_floating_point, __among<_T, float, double, long double>)
__UNIMEM_TEST(is_const, !is_same_v<_T, remove_const_t<_T>>)
__UNIMEM_TEST(is_volatile, !is_same_v<_T, remove_volatile_t<_T>>)
__UNIMEM_TEST(is_array, !is_same_v<_T, remove_extent_t<_T>>)
__UNIMEM_TEST(is_pointer, !is_same_v<_T, remove_pointer_t<_T>>)
__UNIMEM_TEST(is_reference, !is_same_v<_T, remove_reference_t<_T>>)
__UNIMEM_TEST(is_lvalue_reference, is_reference_v<_T> &&is_same_v<_T, add_lvalue_reference_t<_T>>)
__UNIMEM_TEST(is_rvalue_reference, is_reference_v<_T> && !is_lvalue_reference_v<_T>)
__UNIMEM_TEST(is_function, !is_const_v<const _T> && !is_reference_v<_T>)
__UNIMEM_TEST(is_member_pointer, __points_to_member<remove_cv_t<_T>>::value)
__UNIMEM_TEST(is_enum, __is_enum(_T))
__UNIMEM_TEST(is_union, __is_union(_T))
__UNIMEM_TEST(is_class, __is_class(_T))
__UNIMEM_TEST(is_arithmetic, is_integral_v<_T> || is_floating_point_v<_T>)
__UNIMEM_TEST(is_fundamental, is_arithmetic_v<_T> || is_void_v<_T> || is_null_pointer_v<_T>)
__UNIMEM_TEST(is_compound, !is_fundamental_v<_T>)
__UNIMEM_TEST(is_object, !is_function_v<_T> && !is_reference_v<_T> && !is_void_v<_T>)
__UNIMEM_TEST(is_scalar, is_object_v<_T> && !is_array_v<_T> && !is_class_v<_T> && !is_union_v<_T>)

template <class _T, bool = is_arithmetic_v<_T>> struct __has_sign : false_type {};
template <class _T> struct __has_sign<_T, true> : bool_constant<(_T(-1) < _T(0))> {};
__UNIMEM_TEST(is_signed, __has_sign<_T>::value)
__UNIMEM_TEST(is_unsigned, is_arithmetic_v<_T> && !is_signed_v<_T>)

// Properties of a type.

__UNIMEM_TEST(is_trivial, __is_trivial(_T))
__UNIMEM_TEST(is_trivially_copyable, __is_trivially_copyable(_T))
__UNIMEM_TEST(is_standard_layout, __is_standard_layout(_T))
__UNIMEM_TEST(is_pod, __is_pod(_T))
__UNIMEM_TEST(is_empty, __is_empty(_T))
__UNIMEM_TEST(is_polymorphic, __is_polymorphic(_T))
__UNIMEM_TEST(is_abstract, __is_abstract(_T))
__UNIMEM_TEST(is_final, __is_final(_T))
__UNIMEM_TEST(is_aggregate, __is_aggregate(_T))

template <class _T> struct alignment_of : integral_constant<size_t, alignof(_T)> {};
template <class _T> constexpr size_t alignment_of_v = alignof(_T);

template <class> struct rank : integral_constant<size_t, 0> {};
template <class _T> struct rank<_T[]> : integral_constant<size_t, rank<_T>::value + 1> {};
template <class _T, size_t __n> struct rank<_T[__n]> : rank<_T[]> {};
template <class _T> constexpr size_t rank_v = rank<_T>::value;

template <class, unsigned = 0> struct extent : integral_constant<size_t, 0> {};
template <class _T, unsigned __i>
struct extent<_T[], __i> : conditional_t<__i == 0, integral_constant<size_t, 0>, extent<_T, __i - 1>> {};
template <class _T, size_t __n, unsigned __i>
struct extent<_T[__n], __i> : conditional_t<__i == 0, integral_constant<size_t, __n>, extent<_T, __i - 1>> {};
template <class _T, unsigned __i = 0> constexpr size_t extent_v = extent<_T, __i>::value;

// What can be done with a type.

template <class _T, class... _A> using __constructs_quietly = enable_if_t<noexcept(_T(STD::declval<_A>()...))>;
template <class _T, class _U> using __assigns_quietly = enable_if_t<noexcept(STD::declval<_T>() = STD::declval<_U>())>;

#define __UNIMEM_OPERATIONS(is, constructs, assigns)                                                             \
    template <class _T, class... _A> struct is##_constructible : bool_constant<(constructs)> {};                 \
    template <class _T, class... _A> constexpr bool is##_constructible_v = is##_constructible<_T, _A...>::value; \
    template <class _T, class _U> struct is##_assignable : bool_constant<(assigns)> {};                          \
    template <class _T, class _U> constexpr bool is##_assignable_v = is##_assignable<_T, _U>::value;             \
    __UNIMEM_TEST(is##_default_constructible, is##_constructible_v<_T>)                                          \
    __UNIMEM_TEST(is##_copy_constructible, is##_constructible_v<_T, add_lvalue_reference_t<const _T>>)           \
    __UNIMEM_TEST(is##_move_constructible, is##_constructible_v<_T, add_rvalue_reference_t<_T>>)                 \
    __UNIMEM_TEST(is##_copy_assignable,                                                                          \
                  is##_assignable_v<add_lvalue_reference_t<_T>, add_lvalue_reference_t<const _T>>)               \
    __UNIMEM_TEST(is##_move_assignable, is##_assignable_v<add_lvalue_reference_t<_T>, add_rvalue_reference_t<_T>>)

__UNIMEM_OPERATIONS(is, __is_constructible(_T, _A...), __is_assignable(_T, _U))
__UNIMEM_OPERATIONS(is_trivially, __is_trivially_constructible(_T, _A...), __is_trivially_assignable(_T, _U))
__UNIMEM_OPERATIONS(is_nothrow, (is_constructible_v<_T, _A...> && __valid<__constructs_quietly, _T, _A...>),
                    (__valid<__assigns_quietly, _T, _U>))

template <class _T> using __destroys = decltype(STD::declval<_T &>().~_T());
__UNIMEM_TEST(is_destructible, is_reference_v<_T> || __valid<__destroys, remove_all_extents_t<_T>>)
__UNIMEM_TEST(is_trivially_destructible, is_destructible_v<_T> &&__has_trivial_destructor(_T))

template <class _Base, class _T> struct is_base_of : bool_constant<__is_base_of(_Base, _T)> {};
template <class _Base, class _T> constexpr bool is_base_of_v = is_base_of<_Base, _T>::value;

template <class _T> void __accept(_T);
template <class _From, class _To> using __converts = decltype(STD::__accept<_To>(STD::declval<_From>()));
template <class _From, class _To>
struct is_convertible
    : bool_constant<is_void_v<_To> ? is_void_v<_From>
                                   : !is_array_v<_To> && !is_function_v<_To> && __valid<__converts, _From, _To>> {};
template <class _From, class _To> constexpr bool is_convertible_v = is_convertible<_From, _To>::value;

template <class _F, class... _A> using invoke_result_t = decltype(STD::declval<_F>()(STD::declval<_A>()...));
template <class _F, class... _A> struct is_invocable : bool_constant<__valid<invoke_result_t, _F, _A...>> {};
template <class _F, class... _A> constexpr bool is_invocable_v = is_invocable<_F, _A...>::value;
template <class _F, class... _A>
struct invoke_result : enable_if<is_invocable_v<_F, _A...>, __if_valid<void, invoke_result_t, _F, _A...>> {};

// Types that derive from others.

template <class _T, class _U = remove_reference_t<_T>>
using __decayed = conditional_t<is_array_v<_U>, add_pointer_t<remove_extent_t<_U>>,
                                conditional_t<is_function_v<_U>, add_pointer_t<_U>, remove_cv_t<_U>>>;
__UNIMEM_TYPE(decay, __decayed<_T>)

template <class _T, bool = is_enum_v<_T>> struct __underlying {};
template <class _T> struct __underlying<_T, true> { using type = __underlying_type(_T); };
template <class _T> struct underlying_type : __underlying<_T> {};
template <class _T> using underlying_type_t = typename underlying_type<_T>::type;

// __like picks the integer of _T's size, and gives it _T's qualifiers.
template <class _T, class _I1, class _I2, class _I4, class _Long, class _LongLong> struct __like {
    static_assert(is_integral_v<_T> || is_enum_v<_T>, "only an integer or an enum has a signed and an unsigned form");
    using __wide = conditional_t<__among<_T, long long, unsigned long long>, _LongLong, _Long>;
    using __bare = conditional_t<sizeof(_T) == 1, _I1,
                                 conditional_t<sizeof(_T) == 2, _I2, conditional_t<sizeof(_T) == 4, _I4, __wide>>>;
    using __qualified = conditional_t<is_const_v<_T>, const __bare, __bare>;
    using type = conditional_t<is_volatile_v<_T>, volatile __qualified, __qualified>;
};
__UNIMEM_TYPE(make_signed, typename __like<_T, signed char, short, int, long, long long>::type)
__UNIMEM_TYPE(make_unsigned,
              typename __like<_T, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long>::type)

template <class _T, class _U>
using __either = decay_t<decltype(false ? STD::declval<decay_t<_T>>() : STD::declval<decay_t<_U>>())>;
template <class...> struct common_type {};
template <class... _T> using common_type_t = typename common_type<_T...>::type;
template <class _T> struct common_type<_T> : decay<_T> {};
template <class _T, class _U>
struct common_type<_T, _U> : enable_if<__valid<__either, _T, _U>, __if_valid<void, __either, _T, _U>> {};
template <class _T, class _U, class _V, class... _R>
struct common_type<_T, _U, _V, _R...> : common_type<common_type_t<_T, _U>, _V, _R...> {};

template <size_t __size, size_t __alignment = 16> struct aligned_storage {
    struct type {
        alignas(__alignment) unsigned char __bytes[__size];
    };
};
template <size_t __size, size_t __alignment = 16>
using aligned_storage_t = typename aligned_storage<__size, __alignment>::type;

#undef __UNIMEM_TYPE
#undef __UNIMEM_TEST
#undef __UNIMEM_OPERATIONS

} // namespace STD
