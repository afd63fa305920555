// Gives a value of any plain type symbolic contents, and shows the checker what one holds.
// A place is a number that stands for a path such as `layout.sizes[2]`; place 0 is the root.
#include <new>

extern "C" {
int laneproof_field(int place, const char *name);
int laneproof_item(int place, uint64_t index);
// The low or the high half of an input of `bits` bits. A bool has 0 bits.
uint64_t laneproof_input(int place, unsigned bits, bool is_signed, bool high);
uint64_t laneproof_length(int place, uint64_t most);
void laneproof_label(int place, uint64_t value, const char *name);
void laneproof_flags(int place, uint64_t all);
// Whether the code treats this pointer as the address of one object.
bool laneproof_points_to_one(int place, bool to_class);
// Whether any code can read this field, and whether any names this reference.
bool laneproof_matters(int place);
bool laneproof_refers(int place);
void laneproof_opaque(int place, bool is_output);
void laneproof_output(int place, unsigned bits, bool is_signed, uint64_t low, uint64_t high);
// The inputs are made, and the assumptions hold.
void laneproof_begin();
void laneproof_end();
// Only a constructor gives an object its virtual functions. These are defined nowhere, so a call is not modelled.
extern const void *const virtuals_of_a_class_with_no_default_constructor[] __attribute__((weak));
}

namespace laneproof {
using namespace standins::detail;
constexpr uint64_t longest = 8;

// Specialised for each class and enumeration of the file.
template <class T> struct Parts;

template <class R> auto begin_of(R &&range) -> decltype(range.begin());
template <class T, size_t N> T *begin_of(T (&array)[N]);
template <size_t> void get(); // so that `get<I>(x)` finds a tuple's
template <class T, class = void> constexpr size_t tuple_length = 0;
template <template <class...> class Tuple, class First, class... Rest>
constexpr size_t tuple_length<Tuple<First, Rest...>, decltype(void(tuple_cat(some<Tuple<First, Rest...>>())))> =
    1 + sizeof...(Rest);

#define LANEPROOF_TRAIT(name, expression)                                                                              \
  template <class T, class = void> constexpr bool name = false;                                                        \
  template <class T> constexpr bool name<T, decltype(void(expression))> = true;
LANEPROOF_TRAIT(is_complete, sizeof(T))
LANEPROOF_TRAIT(has_parts, sizeof(Parts<T>))
LANEPROOF_TRAIT(has_remainder, some<T>() % 1)
LANEPROOF_TRAIT(is_optional, some<T &>().emplace(some<T &>().value_or(*some<T &>())))
LANEPROOF_TRAIT(is_pair, some<typename T::first_type>())
LANEPROOF_TRAIT(is_array, some<T &>().fill(some<T &>()[0]))
LANEPROOF_TRAIT(grows, some<T &>().push_back(some<const T &>()[0]))
LANEPROOF_TRAIT(grows_twice, some<T &>()[0].push_back(some<const T &>()[0][0]))
LANEPROOF_TRAIT(is_view, some<T &>().drop_front().data())
LANEPROOF_TRAIT(is_writable_view, some<T &>().drop_front()[0] = some<T &>()[0])
LANEPROOF_TRAIT(has_target, sizeof(*some<T>()) + sizeof(static_cast<const volatile void *>(some<T>())) +
                                sizeof(some<T &>() = nullptr))
LANEPROOF_TRAIT(is_bitset, some<T &>().to_ullong() + some<typename only_if<T().size() <= 64>::type>())
LANEPROOF_TRAIT(is_alignment, Log2(T(some<T>().value())))
template <class T> constexpr bool is_number = has_remainder<T> && !__is_class(T) && !__is_enum(T);
template <class T> using Bare = typename bare<T>::type;
template <class T> constexpr unsigned bits_of = same<T, bool> ? 0 : width<T>;

// Calls `visit` only if it compiles: the preprocessor, or the cut, may have taken a field away.
template <class T, class F> auto if_there(T &x, F visit, int) -> decltype(visit(x)) { visit(x); }
template <class T, class F> void if_there(T &, F, long) {}
#define LANEPROOF_PART(name, action)                                                                                   \
  if (const int part = laneproof_field(place, #name); laneproof_matters(part))                                         \
    if_there(whole, [=](auto &x) -> decltype(void(x.name)) { action; }, 0);
#define LANEPROOF_FIELD(name)                                                                                          \
  LANEPROOF_PART(name, if constexpr (same<decltype(x.name), decltype(x.name) &>) {                                     \
    if (laneproof_refers(part))                                                                                        \
      V::template referent<decltype(x.name)>(part, (char *)&x + __builtin_offsetof(Bare<decltype(x)>, name));          \
  } else V::visit(part, x.name))
#define LANEPROOF_BITS(name, bits, shared)                                                                             \
  LANEPROOF_PART(name, LANEPROOF_MODELLED(!shared || !__is_enum(decltype(x.name)), "an enumeration in a union");       \
                 if constexpr (same<V, Fill>) x.name = V::template number<decltype(x.name)>(part, bits);               \
                 else V::visit(part, decltype(x.name)(x.name)))
#define LANEPROOF_BUFFER(name, ...)                                                                                    \
  LANEPROOF_PART(name, if constexpr (same<V, Fill>) x.name = *V::template make<__VA_ARGS__>(part);                     \
                 else V::template referent<__VA_ARGS__>(part, (char *)&x.name))
#define LANEPROOF_SHARED(name) LANEPROOF_PART(name, visit_bits<V>(part, x.name))

// What shares its memory may hold any bits: one number if they fit one, or else bytes.
template <class V, class T> void visit_bits(int place, T &x) {
  constexpr size_t size = sizeof(T);
  using Word = typename choose<size == 2, uint16_t, typename choose<size == 4, uint32_t, uint64_t>::type>::type;
  using Bits = typename choose<sizeof(Word) == size && alignof(Word) <= alignof(T), Word, uint8_t[size]>::type;
  if constexpr (is_number<T> && !same<T, bool>) V::visit(place, x);
  else if constexpr (__is_trivially_copyable(T) && !has_target<T>) V::visit(place, *(Bits *)&x);
  else laneproof_unsupported("a union of more than plain data");
}

template <class V, size_t I = 0, class Tuple> void visit_tuple(int place, Tuple &tuple) {
  if constexpr (I < tuple_length<Bare<Tuple>>)
    V::visit(laneproof_item(place, I), get<I>(tuple)), visit_tuple<V, I + 1>(place, tuple);
}

template <class V, class Base> void visit_base(int place, Base &base) {
  if constexpr (has_parts<Base>) Parts<Base>::template each<V>(place, base);
  else if constexpr (!__is_empty(Base)) V::visit(place, base);
}

template <class T> T in_range(const T &enumerator);

// Writes to memory that holds no object yet.
struct Fill {
  template <class T> static T *make(int place, size_t count = 1) {
    T *all = static_cast<T *>(::operator new(sizeof(T) * count));
    if (count == 1) visit(place, *all);
    return all;
  }
  // A field that is a reference is laid out as a pointer.
  template <class T> static void referent(int place, char *field) {
    if constexpr (is_complete<Bare<T>>) *(Bare<T> **)field = make<Bare<T>>(place);
    else laneproof_opaque(place, false);
  }
  template <class T> static T number(int place, unsigned bits) {
    if constexpr (__is_enum(T)) {
      const T value = T(number<__underlying_type(T)>(place, bits));
      if constexpr (has_parts<T>) Parts<T>::label(place);
      return in_range(value);
    } else if constexpr (sizeof(T) > 8)
      return T((unsigned __int128)laneproof_input(place, bits, is_signed<T>, true) << 64 |
               laneproof_input(place, bits, is_signed<T>, false));
    else return T(laneproof_input(place, bits, is_signed<T>, false));
  }
  template <class T, size_t N> static void visit(int place, T (&array)[N]) {
    for (size_t i = 0; i < N; ++i) visit(laneproof_item(place, i), array[i]);
  }
  template <class T> static void visit(int place, T &target) {
    using Plain = Bare<T>;
    Plain &x = const_cast<Plain &>(target);
    if constexpr (is_number<Plain> || __is_enum(Plain)) x = number<Plain>(place, bits_of<Plain>);
    else if constexpr (has_parts<Plain>) {
      if constexpr (LANEPROOF_CALLS_VIRTUALS && __is_polymorphic(Plain) && __is_constructible(Plain)) new (&x) Plain();
      else if constexpr (__is_polymorphic(Plain)) *(const void **)&x = virtuals_of_a_class_with_no_default_constructor;
      Parts<Plain>::template each<Fill>(place, x);
    } else library(place, x, 0);
  }
  template <class T, class = decltype(sizeof(T))> static void library(int place, T *&pointer, int) {
    pointer = laneproof_points_to_one(place, __is_class(T)) ? make<Bare<T>>(place) : nullptr;
  }
  template <class T> static void library(int place, T &x, long) {
    if constexpr (is_optional<T>) {
      new (&x) T();
      if (number<bool>(laneproof_field(place, "has_value()"), 0)) x.emplace(*make<typename T::value_type>(place));
    } else if constexpr (is_pair<T>) {
      visit(laneproof_field(place, "first"), x.first), visit(laneproof_field(place, "second"), x.second);
    } else if constexpr (is_array<T>) {
      for (size_t i = 0; i < x.size(); ++i) visit(laneproof_item(place, i), x[i]);
    } else if constexpr (grows<T> && !grows_twice<T>) { // each mix of lengths would be a path of its own
      new (&x) T();
      const uint64_t length = laneproof_length(laneproof_field(place, "size()"), longest);
      for (uint64_t i = 0; i < longest && i < length; ++i)
        x.push_back(*make<typename T::value_type>(laneproof_item(place, i)));
    } else if constexpr (is_view<T>) {
      const uint64_t length = laneproof_length(laneproof_field(place, "size()"), longest);
      auto *items = make<Bare<decltype(*x.data())>>(place, longest);
      for (uint64_t i = 0; i < longest && i < length; ++i) visit(laneproof_item(place, i), items[i]);
      new (&x) T(items, length);
    } else if constexpr (tuple_length<T> > 0) {
      visit_tuple<Fill>(place, x);
    } else if constexpr (is_bitset<T>) {
      new (&x) T(number<uint64_t>(place, T().size()));
    } else if constexpr (is_alignment<T>) {
      new (&x) T(uint64_t(1) << number<unsigned>(laneproof_field(place, "log2"), 6));
    } else {
      laneproof_opaque(place, false);
      if constexpr (__is_constructible(T)) new (&x) T();
    }
  }
};

struct Show {
  template <class T> static void referent(int place, char *field) {
    if constexpr (is_complete<Bare<T>>) visit(place, **(Bare<T> **)field);
  }
  template <class T> static void number(int place, T x) {
    if constexpr (__is_enum(T)) {
      number(place, static_cast<__underlying_type(T)>(x));
      if constexpr (has_parts<T>) Parts<T>::label(place);
    } else if constexpr (sizeof(T) > 8) laneproof_output(place, 128, is_signed<T>, uint64_t(x), uint64_t(x >> 64));
    else laneproof_output(place, bits_of<T>, is_signed<T>, uint64_t(x), 0);
  }
  template <class T, size_t N> static void visit(int place, const T (&array)[N]) {
    for (size_t i = 0; i < N; ++i) visit(laneproof_item(place, i), array[i]);
  }
  template <class T> static void visit(int place, const T &x) {
    if constexpr (is_number<T> || __is_enum(T)) number(place, x);
    else if constexpr (has_parts<T>) Parts<T>::template each<Show>(place, const_cast<T &>(x));
    else if constexpr (is_optional<T>) {
      number(laneproof_field(place, "has_value()"), x.has_value());
      if (x) visit(place, *x);
    } else if constexpr (is_pair<T>) {
      visit(laneproof_field(place, "first"), x.first), visit(laneproof_field(place, "second"), x.second);
    } else if constexpr (is_array<T> || grows<T> || is_view<T>) {
      if constexpr (!is_array<T>) number(laneproof_field(place, "size()"), uint64_t(x.size()));
      for (size_t i = 0; i < x.size(); ++i) visit(laneproof_item(place, i), x[i]);
    } else if constexpr (tuple_length<T> > 0) visit_tuple<Show>(place, x);
    else if constexpr (is_bitset<T>) number(place, uint64_t(x.to_ullong()));
    else if constexpr (is_alignment<T>) number(place, x.value());
    else laneproof_opaque(place, true);
  }
};

// Shows what the pointers in a value lead to. With `Own`, its numbers too: a const object may have mutable ones.
template <bool Own> struct Reach : Show {
  template <class T, size_t N> static void visit(int place, const T (&array)[N]) {
    for (size_t i = 0; i < N; ++i) visit(laneproof_item(place, i), array[i]);
  }
  template <class T> static void visit(int place, const T &x) {
    if constexpr (is_number<T> || __is_enum(T)) {
      if constexpr (Own) Show::number(place, x);
    } else if constexpr (has_target<T>) {
      if (x) Show::visit(place, *x);
    } else if constexpr (has_parts<T>) Parts<T>::template each<Reach>(place, const_cast<T &>(x));
    else if constexpr (is_optional<T>) {
      if (x) visit(place, *x);
    } else if constexpr (is_pair<T>) {
      visit(laneproof_field(place, "first"), x.first), visit(laneproof_field(place, "second"), x.second);
    } else if constexpr (is_array<T> || grows<T> || is_view<T>) {
      if constexpr (Own && grows<T>) Show::number(laneproof_field(place, "size()"), uint64_t(x.size()));
      for (size_t i = 0; i < x.size(); ++i) visit(laneproof_item(place, i), x[i]);
    } else if constexpr (tuple_length<T> > 0) visit_tuple<Reach>(place, x);
  }
};

// What a callee may have written through a parameter of type P.
template <class P, class T> void show_written(const char *name, T &x) {
  if constexpr (same<P, T &> || same<P, T &&> || is_writable_view<T>) Show::visit(laneproof_field(0, name), x);
  else Reach<same<P, const T &>>::visit(laneproof_field(0, name), x);
}
template <class P, class T, size_t N> void show_written(const char *name, T (&array)[N]) {
  Show::visit(laneproof_field(0, name), array);
}

template <class T> Bare<T> &any(const char *name) { return *Fill::make<Bare<T>>(laneproof_field(0, name)); }
// For a variable that only lends its type to another.
template <class T> Bare<T> &unused() { return *static_cast<Bare<T> *>(::operator new(sizeof(T))); }
template <class T> void show(const char *name, const T &x) { Show::visit(laneproof_field(0, name), x); }
template <class T> void show_if_number(const char *name, const T &x) {
  if constexpr (is_number<T>) show(name, x);
}

#define LANEPROOF_CONSTANT(name)                                                                                       \
  if constexpr (!__builtin_constant_p(name)) laneproof_unsupported("a list that holds an earlier value of " #name);

template <class T> T kept(const T &x) {
  static_assert(!has_target<T> && !is_view<T>, "old() would keep only an address: name the value, as in old(p[0])");
  return x;
}
template <class T, size_t N> T *kept(T (&array)[N]) { return kept(+array); }

struct Nothing {};
template <> struct Parts<Nothing> {
  template <class V> static void each(int, Nothing &) {}
};
template <class F> decltype(auto) call(F function) {
  if constexpr (same<decltype(function()), void>) return function(), Nothing();
  else return function();
}

// To read a value that an enumeration cannot hold is a failure. Under this name, it puts the input outside the domain.
#line 1 "--assume"
template <class T> T in_range(const T &enumerator) { return enumerator; }
} // namespace laneproof
