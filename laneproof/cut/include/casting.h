// LLVM's isa, cast and dyn_cast, over each class's own `classof`.
namespace standins {
namespace detail {
template <class T> T *pointer(T *p) { return p; }
template <class T> auto pointer(T &use) -> decltype(+use) { return +use; }
template <class To, class From> struct like { using type = To; };
template <class To, class From> struct like<To, const From> { using type = const To; };
template <class To, class From> bool is(const From *p) {
  if constexpr (__is_base_of(To, From)) return true;
  else return To::classof(p);
}
template <class To, class From> auto down(From *p) { return (typename like<To, From>::type *)p; }
template <class T, class = int> constexpr bool points = false;
template <class T> constexpr bool points<T, decltype(int(!pointer(some<T &>())))> = true;
} // namespace detail

template <class... To, class From> bool isa(const From &from) {
  if constexpr (detail::points<const From>) {
    detail::require(detail::pointer(from), "isa, cast or dyn_cast of a null pointer");
    return (detail::is<To>(detail::pointer(from)) || ...);
  } else return (detail::is<To>(&from) || ...);
}
template <class... To, class From> bool isa_and_present(const From &from) { return from && standins::isa<To...>(from); }
template <class... To, class From> bool isa_and_nonnull(const From &from) { return from && standins::isa<To...>(from); }
template <class... To> constexpr auto IsaPred = [](const auto &from) { return standins::isa<To...>(from); };

template <class To, class From> decltype(auto) cast(From &&from) {
  detail::require(standins::isa<To>(from), "cast to a class that the object does not have");
  if constexpr (detail::points<From>) return detail::down<To>(detail::pointer(from));
  else return *detail::down<To>(&from);
}
template <class To, class From> auto dyn_cast(const From &from) {
  return standins::isa<To>(from) ? detail::down<To>(detail::pointer(from)) : nullptr;
}
template <class To, class From> auto cast_or_null(const From &from) { return from ? standins::cast<To>(from) : nullptr; }
template <class To, class From> auto cast_if_present(const From &from) { return standins::cast_or_null<To>(from); }
template <class To, class From> auto dyn_cast_or_null(const From &from) {
  return from ? standins::dyn_cast<To>(from) : nullptr;
}
template <class To, class From> auto dyn_cast_if_present(const From &from) { return standins::dyn_cast_or_null<To>(from); }
} // namespace standins
