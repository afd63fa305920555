// LLVM's seq and the range helpers of STLExtras.h.
#include "vectors.h"

namespace standins {
namespace detail {
template <class R> auto begin(R &range) -> decltype(range.begin()) { return range.begin(); }
template <class R> auto end(R &range) -> decltype(range.end()) { return range.end(); }
template <class T, size_t N> T *begin(T (&array)[N]) { return array; }
template <class T, size_t N> T *end(T (&array)[N]) { return array + N; }
template <class R> using position = decltype(detail::begin(some<R &>()));
template <class R> using element = decltype(*some<position<R> &>());

template <class T, int Step> struct Counter {
  uint64_t at;
  T operator*() const { return T(at); }
  Counter &operator++() { return at += Step, *this; }
  bool operator==(Counter other) const { return at == other.at; }
  bool operator!=(Counter other) const { return at != other.at; }
};

template <class T> struct Sequence {
  uint64_t first, last;
  Counter<T, 1> begin() const { return {first}; }
  Counter<T, 1> end() const { return {last}; }
  Counter<T, -1> rbegin() const { return {last - 1}; }
  Counter<T, -1> rend() const { return {first - 1}; }
  size_t size() const { return last - first; }
  bool empty() const { return first == last; }
};

template <class A, class B> struct Both {
  A first;
  B second;
  A index() const { return first; }
  B value() const { return second; }
};

// Walks two ranges in step, until the shorter ends. A range that was a temporary is kept.
template <class A, class B> struct Zip {
  A a;
  B b;
  struct Position {
    position<A> i;
    position<B> j;
    Both<element<A>, element<B>> operator*() { return {*i, *j}; }
    Position &operator++() { return ++i, ++j, *this; }
    bool operator!=(const Position &other) const { return i != other.i && j != other.j; }
  };
  Position begin() { return {detail::begin(a), detail::begin(b)}; }
  Position end() { return {detail::end(a), detail::end(b)}; }
};

template <class R> struct Reversed {
  R range;
  auto begin() const { return range.rbegin(); }
  auto end() const { return range.rend(); }
};
} // namespace detail

template <class It> struct iterator_range {
  It from, to;
  It begin() const { return from; }
  It end() const { return to; }
  bool empty() const { return !(from != to); }
};
template <class It> iterator_range<It> make_range(It from, It to) { return {from, to}; }

template <class T> detail::Sequence<T> seq(T first, T last) {
  LANEPROOF_REQUIRE(first <= last, "seq whose start is past its end");
  return {uint64_t(first), uint64_t(last)};
}
template <class T> detail::Sequence<T> seq(T last) {
  LANEPROOF_REQUIRE(T(0) <= last, "seq whose start is past its end");
  return {0, uint64_t(last)};
}
template <class T> detail::Sequence<T> seq_inclusive(T first, T last) {
  LANEPROOF_REQUIRE(first <= last, "seq whose start is past its end");
  return {uint64_t(first), uint64_t(last) + 1};
}

template <class R> size_t range_size(R &&range) {
  size_t n = 0;
  for (auto at = detail::begin(range); at != detail::end(range); ++at) ++n;
  return n;
}
template <class R> detail::Reversed<R> reverse(R &&range) { return {static_cast<R &&>(range)}; }
template <class A, class B> detail::Zip<A, B> zip(A &&a, B &&b) { return {static_cast<A &&>(a), static_cast<B &&>(b)}; }
template <class A, class B> detail::Zip<A, B> zip_equal(A &&a, B &&b) {
  LANEPROOF_REQUIRE(standins::range_size(a) == standins::range_size(b), "zip_equal of ranges whose lengths differ");
  return {static_cast<A &&>(a), static_cast<B &&>(b)};
}
template <class R> auto enumerate(R &&range) { return standins::zip(seq(SIZE_MAX), static_cast<R &&>(range)); }
template <class R> auto drop_begin(R &&range, size_t n = 1) {
  auto from = detail::begin(range);
  for (; n; --n, ++from) LANEPROOF_REQUIRE(from != detail::end(range), "drop_begin past the end of a range");
  return standins::make_range(from, detail::end(range));
}

template <class R, class F> auto find_if(R &&range, F test) {
  auto at = detail::begin(range);
  while (at != detail::end(range) && !test(*at)) ++at;
  return at;
}
template <class R, class F> bool any_of(R &&range, F test) {
  for (auto &&item : range)
    if (test(item)) return true;
  return false;
}
template <class R, class F> bool none_of(R &&range, F test) { return !standins::any_of(range, test); }
template <class R, class F> bool all_of(R &&range, F test) {
  return !standins::any_of(range, [&](auto &&item) { return !test(item); });
}
template <class R, class F> ptrdiff_t count_if(R &&range, F test) {
  ptrdiff_t n = 0;
  for (auto &&item : range) n += bool(test(item));
  return n;
}
template <class R, class T> auto find(R &&range, const T &wanted) {
  return standins::find_if(range, [&](auto &&item) { return item == wanted; });
}
template <class R, class T> ptrdiff_t count(R &&range, const T &wanted) {
  return standins::count_if(range, [&](auto &&item) { return item == wanted; });
}
template <class R, class T> bool is_contained(R &&range, const T &wanted) {
  return standins::any_of(range, [&](auto &&item) { return item == wanted; });
}
template <class E, class T> bool is_contained(std::initializer_list<E> list, const T &wanted) {
  return standins::any_of(list, [&](auto &&item) { return item == wanted; });
}
template <class R> bool all_equal(R &&range) {
  return standins::all_of(range, [&](auto &&item) { return item == *detail::begin(range); });
}
template <class R, class F> F for_each(R &&range, F visit) {
  for (auto &&item : range) visit(item);
  return visit;
}
template <class R, class T> void fill(R &&range, const T &value) {
  for (auto &item : range) item = value;
}
template <class C, class R> void append_range(C &all, R &&range) {
  all.insert(all.end(), detail::begin(range), detail::end(range));
}
template <class R> auto to_vector(R &&range) {
  return SmallVector<typename detail::bare<detail::element<R>>::type>(detail::begin(range), detail::end(range));
}
template <class R, class F> auto map_to_vector(R &&range, F map) {
  SmallVector<typename detail::bare<decltype(map(*detail::begin(range)))>::type> mapped;
  for (auto &&item : range) mapped.push_back(map(item));
  return mapped;
}
} // namespace standins
