// LLVM's isa, cast and dyn_cast, over each class's own `classof`.
namespace standins {
namespace detail {
template <class To, class From> struct as_const_as { using type = To; };
template <class To, class From> struct as_const_as<To, const From &> { using type = const To; };
template <class To, class From> using like = typename as_const_as<To, From>::type;
template <class To, class From> bool is(const From *p) {
  if constexpr (__is_base_of(To, From)) return true;
  else return To::classof(p);
}
// Unary plus gives the pointer that a `Use` stands for.
template <class T, class = int> constexpr bool points = false;
template <class T> constexpr bool points<T, decltype(int(sizeof(*+some<T &>())))> = true;
} // namespace detail

template <class... To, class From> bool isa(const From &from) {
  if constexpr (detail::points<const From>) {
    const auto *pointer = +from;
    LANEPROOF_REQUIRE(pointer, "isa, cast or dyn_cast of a null pointer");
    return (detail::is<To>(pointer) || ...);
  } else return (detail::is<To>(&from) || ...);
}
template <class... To, class From> bool isa_and_present(const From &from) { return from && standins::isa<To...>(from); }
template <class... To, class From> bool isa_and_nonnull(const From &from) { return from && standins::isa<To...>(from); }
template <class... To> constexpr auto IsaPred = [](const auto &from) { return standins::isa<To...>(from); };

template <class To, class From> decltype(auto) cast(From &&from) {
  LANEPROOF_REQUIRE(standins::isa<To>(from), "cast to a class that the object does not have");
  if constexpr (detail::points<From>) return (detail::like<To, decltype(*+from)> *)+from;
  else return *(detail::like<To, From &> *)&from;
}
template <class To, class From> auto dyn_cast(const From &from) {
  return standins::isa<To>(from) ? (detail::like<To, decltype(*+from)> *)+from : nullptr;
}
template <class To, class From> auto cast_or_null(const From &from) {
  return from ? standins::cast<To>(from) : nullptr;
}
template <class To, class From> auto cast_if_present(const From &from) { return standins::cast_or_null<To>(from); }
template <class To, class From> auto dyn_cast_or_null(const From &from) {
  return from && detail::is<To>(+from) ? (detail::like<To, decltype(*+from)> *)+from : nullptr;
}
template <class To, class From> auto dyn_cast_if_present(const From &from) {
  return standins::dyn_cast_or_null<To>(from);
}
} // namespace standins
