// Found before libstdc++'s <debug/debug.h>, whose hooks in the algorithms are empty outside its debug mode.
// That mode changes the containers' layout, and tests a comparator only on one element.
#pragma GCC system_header
#include_next <debug/debug.h>

#if !defined LANEPROOF_DEBUG_H && !defined _GLIBCXX_DEBUG && __cplusplus >= 201402L
#define LANEPROOF_DEBUG_H

namespace std _GLIBCXX_VISIBILITY(default) {
_GLIBCXX_BEGIN_NAMESPACE_VERSION
template <class> struct less;
template <class> struct greater;
_GLIBCXX_END_NAMESPACE_VERSION
} // namespace std

#ifdef LANEPROOF_NATIVE
#define __laneproof_require(_Holds, _Text) ((_Holds) ? void() : __builtin_trap())
#else
extern "C" [[noreturn]] void __laneproof_precondition_failed(const char *);
#define __laneproof_require(_Holds, _Text) ((_Holds) ? void() : __laneproof_precondition_failed(_Text))
#endif

// The executor steps in for these: to raise the limit, which is at most 64, and to note that a range went beyond it.
extern "C" constexpr int __laneproof_compared_elements(int __usual) { return __usual; }
extern "C" constexpr int __laneproof_order_unchecked() { return 0; }

namespace __gnu_cxx {
template <class, class> class __normal_iterator;
namespace __laneproof {
struct __less {
  template <class _Ta, class _Tb> constexpr bool operator()(_Ta &&__a, _Tb &&__b) const { return bool(__a < __b); }
};

// The built-in order of numbers and pointers needs no check.
template <class _Tp> constexpr bool __is_built_in(const _Tp *, const void *) { return false; }
template <class _Tp> constexpr bool __is_built_in(const _Tp *, const __less *) { return !__is_class(_Tp); }
template <class _Tp, class _Up> constexpr bool __is_built_in(const _Tp *, const std::less<_Up> *) { return !__is_class(_Tp); }
template <class _Tp, class _Up> constexpr bool __is_built_in(const _Tp *, const std::greater<_Up> *) { return !__is_class(_Tp); }
template <class _Tp> constexpr const _Tp *__type_of(const _Tp &) { return nullptr; }
template <class _Rp, class... _Ts> constexpr const void *__type_of(_Rp (&)(_Ts...)) { return nullptr; }

// An order is a strict weak one if it is asymmetric, and an a that is not before b is before nothing that b is not.
template <class _It, class _Comp> constexpr void __require_order(int __max_elements, _It __first, _It __last, _Comp &&__comp) {
  if (__builtin_is_constant_evaluated() || __first == __last) return;
  auto &&__sample = *__first;
  if (__laneproof::__is_built_in(__laneproof::__type_of(__sample), __laneproof::__type_of(__comp))) return;
  __max_elements = __laneproof_compared_elements(__max_elements);
  unsigned long __before[64];
  _It __row = __first;
  for (int __i = 0; __i < __max_elements && __row != __last; ++__i, (void)++__row) {
    _It __column = __first;
    __before[__i] = 0;
    for (int __j = 0; __j < __max_elements && __column != __last; ++__j, (void)++__column) {
      auto &&__a = *__row;
      auto &&__b = *__column;
      __before[__i] |= (unsigned long)bool(__comp(__a, __b)) << __j;
    }
  }
  if (__row != __last) __laneproof_order_unchecked();
  __row = __first;
  for (int __i = 0; __i < __max_elements && __row != __last; ++__i, (void)++__row) {
    _It __column = __first;
    for (int __j = 0; __j < __max_elements && __column != __last; ++__j, (void)++__column) {
      const bool __holds = __before[__i] >> __j & 1 ? !(__before[__j] >> __i & 1) : !(__before[__i] & ~__before[__j]);
      __laneproof_require(__holds, "the comparator is a strict weak order");
    }
  }
}

template <bool _Upper> struct __side {
  template <class _Comp, class _Ta, class _Tb> static constexpr bool __is_left(_Comp &__comp, _Ta &__element, _Tb &__value) {
    return bool(__comp(__element, __value));
  }
};
template <> struct __side<true> {
  template <class _Comp, class _Ta, class _Tb> static constexpr bool __is_left(_Comp &__comp, _Ta &__element, _Tb &__value) {
    return !__comp(__value, __element);
  }
};

template <bool _Upper, class _It, class _Tp, class _Comp>
constexpr void __require_partitioned(_It __first, _It __last, const _Tp &__value, _Comp &&__comp) {
  if (__builtin_is_constant_evaluated()) return;
  for (bool __was_left = true; __first != __last; ++__first) {
    auto &&__element = *__first;
    const bool __is_left = __side<_Upper>::__is_left(__comp, __element, __value);
    __laneproof_require(__was_left >= __is_left, "the range of a binary search is in order");
    __was_left = __is_left;
  }
}

template <class _It, class _Comp> constexpr void __require_sorted(_It __first, _It __last, _Comp &&__comp) {
  if (__builtin_is_constant_evaluated() || __first == __last) return;
  for (_It __next = __first; ++__next != __last; __first = __next) {
    auto &&__a = *__first;
    auto &&__b = *__next;
    __laneproof_require(!__comp(__b, __a), "the range is sorted");
  }
}

// The comparator of a merge may suit no two elements of one range, and an input iterator can be read only once.
template <class _It, class _Comp>
constexpr auto __require_sorted_set(_It __first, _It __last, const _It *, _Comp &&__comp) -> decltype(void(__last - __first)) {
  __laneproof::__require_sorted(__first, __last, __comp);
}
template <class _It, class _Comp> constexpr void __require_sorted_set(_It, _It, const void *, _Comp &&) {}

// Only for pointers, and for the iterators of vector, string and span, which wrap one.
template <class _It> constexpr void __require_range(const _It &, const _It &) {}
template <class _Tp> constexpr void __require_range(_Tp *const &__first, _Tp *const &__last) {
  __laneproof_require(__first == __last || __first < __last, "a range ends no earlier than it starts");
}
template <class _Tp, class _Owner>
constexpr void __require_range(const __normal_iterator<_Tp *, _Owner> &__first, const __normal_iterator<_Tp *, _Owner> &__last) {
  __laneproof::__require_range(__first.base(), __last.base());
}
} // namespace __laneproof
} // namespace __gnu_cxx

#undef __glibcxx_requires_irreflexive
#undef __glibcxx_requires_irreflexive_pred
#undef __glibcxx_requires_partitioned_lower
#undef __glibcxx_requires_partitioned_lower_pred
#undef __glibcxx_requires_partitioned_upper
#undef __glibcxx_requires_partitioned_upper_pred
#undef __glibcxx_requires_sorted
#undef __glibcxx_requires_sorted_pred
#undef __glibcxx_requires_sorted_set
#undef __glibcxx_requires_sorted_set_pred
#undef __glibcxx_requires_valid_range
#define __glibcxx_requires_valid_range(...) __gnu_cxx::__laneproof::__require_range(__VA_ARGS__)
#define __LANEPROOF_LESS __gnu_cxx::__laneproof::__less()
// A queue calls push_heap and pop_heap for each element, so they look at fewer.
#define __LANEPROOF_IS_QUEUE (!__builtin_strcmp(__func__, "push_heap") || !__builtin_strcmp(__func__, "pop_heap"))
#define __glibcxx_requires_irreflexive_pred(...) \
  __gnu_cxx::__laneproof::__require_order(__LANEPROOF_IS_QUEUE ? 3 : 16, __VA_ARGS__)
#define __glibcxx_requires_partitioned_lower_pred(...) __gnu_cxx::__laneproof::__require_partitioned<false>(__VA_ARGS__)
#define __glibcxx_requires_partitioned_upper_pred(...) __gnu_cxx::__laneproof::__require_partitioned<true>(__VA_ARGS__)
#define __glibcxx_requires_sorted_pred(...) __gnu_cxx::__laneproof::__require_sorted(__VA_ARGS__)
#define __glibcxx_requires_sorted_set_pred(_First, _Last, _Other, _Comp) \
  __gnu_cxx::__laneproof::__require_sorted_set(_First, _Last, __builtin_addressof(_Other), _Comp)
#define __glibcxx_requires_irreflexive(...) __glibcxx_requires_irreflexive_pred(__VA_ARGS__, __LANEPROOF_LESS)
#define __glibcxx_requires_partitioned_lower(...) __glibcxx_requires_partitioned_lower_pred(__VA_ARGS__, __LANEPROOF_LESS)
#define __glibcxx_requires_partitioned_upper(...) __glibcxx_requires_partitioned_upper_pred(__VA_ARGS__, __LANEPROOF_LESS)
#define __glibcxx_requires_sorted(...) __glibcxx_requires_sorted_pred(__VA_ARGS__, __LANEPROOF_LESS)
#define __glibcxx_requires_sorted_set(_First, _Last, _Other) \
  __glibcxx_requires_sorted_set_pred(_First, _Last, _Other, __LANEPROOF_LESS)
#endif
