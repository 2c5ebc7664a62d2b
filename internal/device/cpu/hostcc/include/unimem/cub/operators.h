// CUB's operators.
#pragma once

namespace cub {

template <class KeyType, class ValueType> struct KeyValuePair {
    using Key = KeyType;
    using Value = ValueType;

    Key key;
    Value value;

    KeyValuePair() = default;
    KeyValuePair(const Key &k, const Value &v) : key(k), value(v) {}
    bool operator!=(const KeyValuePair &other) const { return key != other.key || value != other.value; }
};

#define __UNIMEM_CUB_OPERATOR(name, expression)                                                             \
    struct name {                                                                                           \
        template <class Left, class Right> constexpr auto operator()(const Left &a, const Right &b) const { \
            return expression;                                                                              \
        }                                                                                                   \
    };
__UNIMEM_CUB_OPERATOR(Sum, a + b)
__UNIMEM_CUB_OPERATOR(Difference, a - b)
__UNIMEM_CUB_OPERATOR(Division, a / b)
__UNIMEM_CUB_OPERATOR(Max, b > a ? b : a)
__UNIMEM_CUB_OPERATOR(Min, b < a ? b : a)
__UNIMEM_CUB_OPERATOR(Equality, a == b)
__UNIMEM_CUB_OPERATOR(Inequality, a != b)
// Of equal values, the one with the lower key wins.
__UNIMEM_CUB_OPERATOR(ArgMax, b.value > a.value || (b.value == a.value && b.key < a.key) ? b : a)
__UNIMEM_CUB_OPERATOR(ArgMin, b.value < a.value || (b.value == a.value && b.key < a.key) ? b : a)

template <class Equal> struct InequalityWrapper {
    Equal op;

    InequalityWrapper(Equal equal) : op(equal) {}
    template <class Left, class Right> bool operator()(const Left &a, const Right &b) { return !op(a, b); }
};

template <class To> struct CastOp {
    template <class From> To operator()(const From &value) const { return static_cast<To>(value); }
};

// Combines the values of pairs while their keys are equal.
template <class Operator> struct ReduceByKeyOp {
    Operator op;

    ReduceByKeyOp() = default;
    ReduceByKeyOp(Operator values) : op(values) {}
    template <class Pair> Pair operator()(const Pair &a, Pair b) {
        if (a.key == b.key) b.value = op(a.value, b.value);
        return b;
    }
};

// The keys count the heads of segments, and the values are combined since the last head.
template <class Operator> struct ReduceBySegmentOp {
    Operator op;

    ReduceBySegmentOp() = default;
    ReduceBySegmentOp(Operator values) : op(values) {}
    template <class Pair> Pair operator()(const Pair &a, Pair b) {
        if (!b.key) b.value = op(a.value, b.value);
        b.key += a.key;
        return b;
    }
};

} // namespace cub
