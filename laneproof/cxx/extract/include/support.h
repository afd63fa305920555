// What every stand-in needs. No heavy standard header: compile time is most of a small check.
#include <assert.h>
#include <cstddef>
#include <cstdint>
#include <limits.h>

extern "C" {
// Ends the run with the verdict `unknown`: what follows is not modelled.
[[noreturn]] void laneproof_unsupported(const char *what);
// Ends the run with the verdict `refuted`.
[[noreturn]] void laneproof_fail(const char *why);
// The same, where the program ends on purpose.
[[noreturn]] void laneproof_stop(const char *why);
#ifdef LANEPROOF_NATIVE
inline void laneproof_narrow(const char *) {}
#else
// A pass rests on this statement, so it is `bounded`.
void laneproof_narrow(const char *statement);
// Declares that equal values are one object. The checker then compares such pointers by the function of this name.
void laneproof_uniqued(const void *object, const char *same);
#endif
}

// Macros, since every call costs the executor more than the test does.
#define LANEPROOF_REQUIRE(holds, why) ((holds) ? void() : laneproof_fail(why))
#define LANEPROOF_MODELLED(holds, what) ((holds) ? void() : laneproof_unsupported(what))

namespace standins {
namespace detail {
template <class T> constexpr unsigned width = sizeof(T) * 8;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <bool First, class A, class B> struct choose { using type = A; };
template <class A, class B> struct choose<false, A, B> { using type = B; };
template <bool> struct only_if {};
template <> struct only_if<true> { using type = int; };
template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> struct bare { using type = T; };
template <class T> struct bare<const T> : bare<T> {};
template <class T> struct bare<volatile T> : bare<T> {};
template <class T> struct bare<const volatile T> : bare<T> {};
template <class T> struct bare<T &> : bare<T> {};
template <class T> struct bare<T &&> : bare<T> {};
template <class T> T &&some();

template <class T, bool (*Same)(const T *, const T *)> T *unique(T *made, const char *same) {
#ifdef LANEPROOF_NATIVE
  struct Known { T *object; Known *next; };
  static Known *all = nullptr;
  for (Known *known = all; known; known = known->next)
    if (Same(known->object, made)) return known->object;
  all = new Known{made, all};
#else
  laneproof_uniqued(made, same);
#endif
  return made;
}
} // namespace detail
} // namespace standins
