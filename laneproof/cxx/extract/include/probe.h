// Gives a value of any plain type symbolic contents, and shows the checker what one holds.
// A place is a number that stands for a path such as `layout.sizes[2]`; place 0 is the root.
#include <new>

extern "C" {
int laneproof_field(int place, const char *name);
int laneproof_item(int place, uint64_t index);
// The low or the high half of an input of `bits` bits. A bool has 0 bits.
uint64_t laneproof_input(int place, unsigned bits, bool is_signed, bool high);
// A float's bits. Its format is told by its size and the length of its fraction.
uint64_t laneproof_float_input(int place, unsigned bits, unsigned fraction_bits);
void laneproof_float_output(int place, unsigned bits, unsigned fraction_bits, uint64_t value);
uint64_t laneproof_length(int place, uint64_t most, bool is_view);
// Whether a sequence is one array, of any length. If not, it is made element by element, and is short.
bool laneproof_is_array(int place);
uint64_t laneproof_any_length(int place, uint64_t size, uint64_t most);
// For a buffer that --var gives: the most elements that are tried.
uint64_t laneproof_most(int place, uint64_t size);
// Zeroed elements. They belong to the sequence at `owner`, if there is one.
void *laneproof_elements(int place, uint64_t length, uint64_t size, uint64_t align, int holder, const void *owner, int release);
// In a replay: the first element from this one on that is given a value. Otherwise there is none.
uint64_t laneproof_next_given(int place, uint64_t index);
// Whether one element stands for all of a sequence's, and the arbitrary position of that one.
bool laneproof_samples(int place, uint64_t length, bool is_input);
uint64_t laneproof_position(int place);
// Gives every element what that one has. It reads the debug information of its caller's first template argument.
void laneproof_repeat(int place, void *elements, const void *one);
void laneproof_label(int place, uint64_t value, const char *name);
// These two read the debug information of their caller's first template argument.
void laneproof_enumeration(int place, bool is_combined);
void laneproof_listed(int place, const void *address, const char *fields, unsigned bases, bool is_output);
// An object for an input. `holder` is a `laneproof::Holder`.
void *laneproof_allocate(int place, const char *type, uint64_t size, uint64_t align, int holder);
// What a pointer or reference to that object leads to: the object itself, or a part of another input.
void *laneproof_target(void *object);
// Says where a part of an input lies, and asks whether to give it a value. `part` is a `laneproof::Part`.
bool laneproof_enter(int place, const char *type, const void *address, uint64_t size, int part);
// Whether this part was given a value.
bool laneproof_was_made(int place);
bool laneproof_is_not_null(int place);
// Whether a global is an input. If not, it keeps its initial value.
bool laneproof_varies(int place, const volatile void *address, bool always);
// A part that can be given no value. True if it should be constructed instead.
bool laneproof_opaque(int place, const void *address, uint64_t size);
void laneproof_show_opaque(int place, const void *address, uint64_t size);
// Whether to show what the pointer at this address leads to. A pointer that `may_change` must not have.
bool laneproof_follows(int place, const void *address, bool may_change);
[[noreturn]] void laneproof_postcondition_fails(const char *why);
void laneproof_output(int place, unsigned bits, bool is_signed, uint64_t low, uint64_t high);
// The inputs are made, and the assumptions hold.
void laneproof_unset(const volatile void *variable);
void laneproof_outlives(const volatile void *result);
void laneproof_begin();
void laneproof_returned();
void laneproof_end();
// For an opaque object: the numbers that the code reads in it may be any.
void laneproof_unbuilt(const void *address, uint64_t size);
// Only a constructor gives an object its virtual functions. Without one, or without their table, they are unknown ones.
void laneproof_virtuals(void *address, bool is_constructed);
}

namespace laneproof {
using namespace standins::detail;
// A function of the user's may have one of these names.
using standins::detail::bare, standins::detail::choose, standins::detail::is_signed, standins::detail::only_if;
using standins::detail::same, standins::detail::some, standins::detail::width;
constexpr uint64_t longest = 8;

// `layout.py` has the same numbers.
enum Holder { by_value, by_copy, by_reference, by_pointer, by_view, as_array, as_global, by_owner, as_buffer };
// `storage.h` has the same numbers.
enum Release { never, by_delete, by_free };
enum Part { data_part, pointer_part, reference_part, untyped_part, virtuals_part };

struct Fill;
struct Show;

// Specialised for each class of the file.
template <class T, class = void> struct Parts;
// Specialised for a library's types whose fields cannot be set one by one. It has `fill` and `show`.
template <class T, class = void> struct Library;
template <bool Holds> using If = decltype(void(some<typename only_if<Holds>::type>()));
// Specialised where a new version's enumerators have other numbers, or its fields other names, than the old one's.
template <class T> struct Renumbered;
template <class T> struct Relabelled {
  static constexpr bool is_needed = false;
  static const char *label(const char *name);
};
inline bool is_named(const char *name, const char *other) {
  while (*name && *name == *other) ++name, ++other;
  return *name == *other;
}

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
LANEPROOF_TRAIT(is_library, sizeof(Library<T>))
LANEPROOF_TRAIT(is_renumbered, sizeof(Renumbered<T>))
LANEPROOF_TRAIT(is_combined, (some<typename only_if<same<decltype(some<T>() | some<T>()), T>>::type>()))
LANEPROOF_TRAIT(has_remainder, some<T>() % 1)
LANEPROOF_TRAIT(is_optional, some<T &>().emplace(some<T &>().value_or(*some<T &>())))
LANEPROOF_TRAIT(is_pair, some<typename T::first_type>())
LANEPROOF_TRAIT(is_array, some<T &>().fill(some<T &>()[0]))
LANEPROOF_TRAIT(grows, some<T &>().push_back(some<const T &>()[0]))
LANEPROOF_TRAIT(grows_twice, some<T &>()[0].push_back(some<const T &>()[0][0]))
LANEPROOF_TRAIT(is_array_ref, some<T &>().drop_front().data())
LANEPROOF_TRAIT(is_span, some<T &>().subspan(0).data() + some<typename only_if<T::extent == size_t(-1)>::type>())
template <class T> constexpr bool is_view = is_array_ref<T> || is_span<T>;
LANEPROOF_TRAIT(is_writable_view, some<const T &>()[some<typename only_if<is_view<T>>::type>()] = some<T &>()[0])
LANEPROOF_TRAIT(adopts, &T::laneproof_adopt)
LANEPROOF_TRAIT(has_target, sizeof(*some<T>()) + sizeof(static_cast<const volatile void *>(some<T>())) +
                                sizeof(some<T &>() = nullptr))
LANEPROOF_TRAIT(is_bitset, some<T &>().to_ullong() + some<typename only_if<T().size() <= 64>::type>())
LANEPROOF_TRAIT(is_alignment, Log2(T(some<T>().value())))
LANEPROOF_TRAIT(is_vector, __builtin_convertvector(some<T>(), T))
template <class T> constexpr bool is_number = has_remainder<T> && !__is_class(T) && !__is_enum(T) && !is_vector<T>;
template <class T, class = void> constexpr bool is_float = false;
template <class T>
constexpr bool is_float<T, decltype(void(some<typename only_if<__is_floating_point(T)>::type>()))> = sizeof(T) <= 8;
template <class T>
using FloatBits = typename choose<sizeof(T) == 2, uint16_t, typename choose<sizeof(T) == 4, uint32_t, uint64_t>::type>::type;
// The exponent of 1 is all ones but for its top bit, so the zeros below it are the fraction.
template <class T> constexpr unsigned fraction_bits = __builtin_ctzll(__builtin_bit_cast(FloatBits<T>, T(1)));
template <class T> constexpr bool is_scalar = is_number<T> || __is_enum(T) || is_float<T>;
template <class T> struct unrestricted { using type = T; };
template <class T> struct unrestricted<T *__restrict> { using type = T *; };
template <class T> struct unrestricted<T *const __restrict> { using type = T *; };
template <class T> using Bare = typename bare<T>::type;
template <class T> constexpr bool is_pointer = has_target<T> && !__is_class(T);
// No reference can be bound to such a number, since it need not be aligned.
template <class Whole, class T, class = void> constexpr bool is_packed = false;
template <class Whole, class T>
constexpr bool is_packed<Whole, T, decltype(void(some<typename only_if<is_scalar<T>>::type>()))> =
    alignof(Whole) < alignof(T) && same<T, Bare<T>>;
template <class T> constexpr bool is_c_array = false;
template <class T, size_t N> constexpr bool is_c_array<T[N]> = true;
// A vector is visited as an array, unless it is of bools, which are packed.
template <class T> constexpr size_t extended_lanes = 0;
template <class T, int N> constexpr size_t extended_lanes<T __attribute__((ext_vector_type(N)))> = N;
template <class T> using LaneOf = Bare<decltype(some<T>()[0])>;
template <class T> constexpr size_t count_lanes() {
  if constexpr (!is_vector<T>) return 0;
  else if constexpr (same<LaneOf<T>, bool>) return 0;
  else return extended_lanes<T> ? extended_lanes<T> : sizeof(T) / sizeof(LaneOf<T>);
}
template <class T> constexpr size_t lanes = count_lanes<T>();

// Objects may overlap if they have the same name here, and the same size.
template <class T> constexpr const char *spelling() { return __PRETTY_FUNCTION__; }
template <class T> constexpr const char *type_name = is_number<T> && !same<T, bool> ? "integer" : spelling<T>();
constexpr bool mentions(const char *text, const char *part) {
  for (; *text; ++text) {
    size_t n = 0;
    while (part[n] && part[n] == text[n]) ++n;
    if (!part[n]) return true;
  }
  return false;
}
// The sequences whose fields are known, so that they can be given their elements all at once.
template <class T, class = void> constexpr bool is_std_vector = false;
template <class T>
constexpr bool is_std_vector<T, decltype(void(some<T &>().data()), void(some<T &>().get_allocator()))> =
    mentions(spelling<T>(), "= std::vector<") && mentions(spelling<typename T::allocator_type>(), "= std::allocator<") &&
    sizeof(T) == 3 * sizeof(void *);
template <class T> constexpr bool is_small_vector = !adopts<T> && mentions(spelling<T>(), "= llvm::SmallVector<");
template <class T> constexpr bool is_plain = __is_trivially_copyable(T) && !has_target<T> && alignof(T) <= 16;
constexpr bool starts_with_std(const char *name) {
  while (*name++ != '=') {}
  return name[1] == 's' && name[2] == 't' && name[3] == 'd' && name[4] == ':';
}
template <class T> constexpr bool is_standard = starts_with_std(spelling<T>());
template <class T> constexpr unsigned bits_of = same<T, bool> ? 0 : width<T>;

// Calls `visit` only if it compiles: the preprocessor, or the cut, may have taken a field away.
template <class T, class F> auto if_there(T &x, F visit, int) -> decltype(visit(x)) { visit(x); }
template <class T, class F> void if_there(T &, F, long) {}
#define LANEPROOF_LABEL(name) (Relabelled<Bare<Whole>>::is_needed ? Relabelled<Bare<Whole>>::label(#name) : #name)
#define LANEPROOF_PART(name, action)                                                                                   \
  if (const int part = laneproof_field(place, LANEPROOF_LABEL(name)); same<V, Fill> || laneproof_was_made(part))       \
    if_there(whole, [=](auto &x) -> decltype(void(x.name)) { action; }, 0);
#define LANEPROOF_FIELD(name)                                                                                          \
  LANEPROOF_PART(name, if constexpr (same<decltype(x.name), decltype(x.name) &>)                                       \
    V::template referent<decltype(x.name)>(part, (char *)&x + __builtin_offsetof(Bare<decltype(x)>, name));            \
  else if constexpr (is_packed<Bare<decltype(x)>, decltype(x.name)>) {                                                 \
    using Number = Bare<decltype(x.name)>;                                                                             \
    if constexpr (same<V, Fill>) x.name = V::template number<Number>(part, bits_of<Number>);                           \
    else V::visit(part, Number(x.name));                                                                               \
  } else V::visit(part, x.name))
#define LANEPROOF_OPAQUE(name)                                                                                         \
  if_there(whole, [=](auto &x) -> decltype(void(&x.name)) { V::opaque(laneproof_field(place, #name), x.name); }, 0);
#define LANEPROOF_BITS(name, bits, shared)                                                                             \
  LANEPROOF_PART(name, LANEPROOF_MODELLED(!shared || !__is_enum(decltype(x.name)), "an enumeration in a union");       \
                 if constexpr (same<V, Fill>) x.name = V::template number<decltype(x.name)>(part, bits);               \
                 else V::visit(part, decltype(x.name)(x.name)))
#define LANEPROOF_BUFFER(name, ...)                                                                                    \
  LANEPROOF_PART(name, if constexpr (same<V, Fill>) x.name = *V::template make<__VA_ARGS__>(part, by_value);           \
                 else V::template referent<__VA_ARGS__>(part, (char *)&x.name))
#define LANEPROOF_SHARED(name) LANEPROOF_PART(name, visit_bits<V>(part, x.name))

// What shares its memory may hold any bits: one number if they fit one, or else bytes.
template <class V, class T> void visit_bits(int place, T &x) {
  constexpr size_t size = sizeof(T);
  using Word = typename choose<size == 2, uint16_t, typename choose<size == 4, uint32_t, uint64_t>::type>::type;
  using Bits = typename choose<sizeof(Word) == size && alignof(Word) <= alignof(T), Word, uint8_t[size]>::type;
  if constexpr (same<V, Fill>) laneproof_enter(place, "", &x, size, untyped_part);
  if constexpr (is_number<T> && !same<T, bool>) V::visit(place, x);
  else if constexpr (__is_trivially_copyable(T) && !has_target<T>) V::visit(place, *(Bits *)&x);
  else laneproof_unsupported("a union of more than plain data");
}

template <class V, size_t I = 0, class Tuple> void visit_tuple(int place, Tuple &tuple) {
  if constexpr (I < tuple_length<Bare<Tuple>>)
    V::visit(laneproof_item(place, I), get<I>(tuple)), visit_tuple<V, I + 1>(place, tuple);
}

template <class V, class Base> void visit_base(int place, Base &base) {
  if constexpr (has_parts<Base>) {
    if constexpr (same<V, Fill>) {
      laneproof_enter(place, type_name<Base>, &base, sizeof(Base), data_part);
      if constexpr (__is_polymorphic(Base)) laneproof_enter(place, "", &base, sizeof(void *), virtuals_part);
    }
    Parts<Base>::template each<V>(place, base);
  } else if constexpr (!__is_empty(Base)) V::visit(place, base);
}

template <class T> T in_range(const T &enumerator);

template <class T> void label(int place) { laneproof_enumeration(place, is_combined<T>); }

// A field that `Parts` does not list, such as one that a macro declares, must not go unseen.
template <class T> void listed(int place, const T &whole, const char *fields, unsigned bases, bool is_output) {
  laneproof_listed(place, (const void *)__builtin_addressof(whole), fields, bases, is_output);
}

// Its debug information may show that the class is plain. The harness is then compiled again, with its `Parts`.
template <class T> void unlisted() {}

// Writes to memory that holds no object yet.
struct Fill {
  template <class T> static T *allocate(int place, int holder) {
    return static_cast<T *>(laneproof_allocate(place, type_name<T>, sizeof(T), alignof(T), holder));
  }
  template <class T> static T *make(int place, int holder = by_copy) {
    T *object = allocate<T>(place, holder);
    visit(place, *object);
    return static_cast<T *>(laneproof_target((void *)object));
  }
  // A field that is a reference is laid out as a pointer.
  template <class T> static void referent(int place, char *field) {
    if constexpr (!is_complete<Bare<T>>) laneproof_opaque(place, field, sizeof(void *));
    else if (laneproof_enter(place, "&", field, sizeof(void *), reference_part))
      *(Bare<T> **)field = make<Bare<T>>(place, by_reference);
  }
  template <class T> static void opaque(int place, T &x) { laneproof_opaque(place, (const void *)&x, sizeof(T)); }
  template <class T> static T number(int place, unsigned bits) {
    if constexpr (is_renumbered<T>) return in_range(T(Renumbered<T>::inward(number<__int128>(place, 128))));
    else if constexpr (__is_enum(T)) {
      const T value = T(number<__underlying_type(T)>(place, bits));
      label<T>(place);
      return in_range(value);
    } else if constexpr (is_float<T>)
      return __builtin_bit_cast(T, FloatBits<T>(laneproof_float_input(place, 8 * sizeof(T), fraction_bits<T>)));
    else if constexpr (sizeof(T) > 8)
      return T((unsigned __int128)laneproof_input(place, bits, is_signed<T>, true) << 64 |
               laneproof_input(place, bits, is_signed<T>, false));
    else return T(laneproof_input(place, bits, is_signed<T>, false));
  }
  template <class T, size_t N> static void visit(int place, T (&array)[N]) {
    if (laneproof_enter(place, type_name<Bare<T>[N]>, (const void *)array, sizeof array, data_part))
      for (size_t i = 0; i < N; ++i) visit(laneproof_item(place, i), array[i]);
  }
  template <class T> static void visit(int place, T &target) {
    using Plain = typename unrestricted<Bare<T>>::type;
    Plain &x = (Plain &)target;
    constexpr int part = is_pointer<Plain> ? pointer_part : data_part;
    if (!laneproof_enter(place, type_name<Plain>, __builtin_addressof(x), sizeof(T), part)) return;
    if constexpr (is_scalar<Plain>) x = number<Plain>(place, bits_of<Plain>);
    else if constexpr (is_library<Plain>) Library<Plain>::fill(place, x);
    else if constexpr (lanes<Plain> > 0) {
      for (size_t i = 0; i < lanes<Plain>; ++i) visit(laneproof_item(place, i), ((LaneOf<Plain> *)&x)[i]);
    } else if constexpr (has_parts<Plain>) {
      if constexpr (LANEPROOF_CALLS_VIRTUALS && __is_polymorphic(Plain) && __is_constructible(Plain))
        laneproof_virtuals(new (&x) Plain(), true);
      else if constexpr (__is_polymorphic(Plain)) laneproof_virtuals(&x, false);
      if constexpr (__is_polymorphic(Plain))
        laneproof_enter(place, Parts<Plain>::is_final ? "final" : "", &x, sizeof(void *), virtuals_part);
      Parts<Plain>::template each<Fill>(place, x);
    } else library(place, x, 0);
  }
  template <class T, class = decltype(sizeof(T))> static void library(int place, T *&pointer, int) {
    pointer = laneproof_is_not_null(place) ? make<Bare<T>>(place, by_pointer) : nullptr;
  }
  template <class T> static T *elements(int place, uint64_t length, int holder, const void *owner, int release) {
    T *items = static_cast<T *>(laneproof_elements(place, length, sizeof(T), alignof(T), holder, owner, release));
    if (laneproof_samples(place, length, true)) {
      const int each = laneproof_item(place, laneproof_position(place));
      T *one = allocate<T>(each, by_copy);
      visit(each, *one);
      laneproof_repeat(place, items, one);
    } else
      for (uint64_t i = laneproof_next_given(place, 0); i != ~uint64_t(0); i = laneproof_next_given(place, i + 1))
        visit(laneproof_item(place, i), items[i]);
    return items;
  }
  template <class T> static void any_length(int place, T &x) {
    using Item = Bare<decltype(*x.data())>;
    using Count = typename choose<is_small_vector<T> && sizeof(Item) >= 4, uint32_t, uint64_t>::type;
    const uint64_t length = laneproof_any_length(place, sizeof(Item), Count(-1));
    if constexpr (is_view<T>) new (&x) T(elements<Item>(place, length, by_view, nullptr, never), length);
    else if constexpr (adopts<T>) (new (&x) T())->laneproof_adopt(elements<Item>(place, length, by_owner, &x, by_delete), length);
    else if constexpr (is_small_vector<T>) {
      const struct { Item *items; Count size, capacity; } fields{elements<Item>(place, length, by_owner, &x, by_free), Count(length), Count(length)};
      __builtin_memcpy((void *)&x, &fields, sizeof fields);
    } else {
      Item *const items = elements<Item>(place, length, by_owner, &x, by_delete), *const fields[]{items, items + length, items + length};
      __builtin_memcpy((void *)&x, fields, sizeof fields);
    }
  }
  template <class T> static void library(int place, T &x, long) {
    if constexpr (is_view<T> || (grows<T> && (is_std_vector<T> || is_small_vector<T> || adopts<T>)))
      if constexpr (is_plain<Bare<decltype(*x.data())>>)
        if (laneproof_is_array(place)) return any_length(place, x);
    if constexpr (is_optional<T>) {
      new (&x) T();
      if (number<bool>(laneproof_field(place, "has_value()"), 0)) {
        x.emplace(*make<typename T::value_type>(place));
        laneproof_enter(place, "", __builtin_addressof(*x), sizeof(*x), untyped_part);
      }
    } else if constexpr (is_pair<T>) {
      visit(laneproof_field(place, "first"), x.first), visit(laneproof_field(place, "second"), x.second);
    } else if constexpr (is_array<T>) {
      for (size_t i = 0; i < x.size(); ++i) visit(laneproof_item(place, i), x[i]);
    } else if constexpr (grows<T> && !grows_twice<T>) { // each mix of lengths would be a path of its own
      new (&x) T();
      const uint64_t length = laneproof_length(laneproof_field(place, "size()"), longest, false);
      for (uint64_t i = 0; i < longest && i < length; ++i)
        x.push_back(*make<typename T::value_type>(laneproof_item(place, i)));
    } else if constexpr (is_view<T>) {
      const uint64_t length = laneproof_length(laneproof_field(place, "size()"), longest, true);
      auto *items = *allocate<Bare<decltype(*x.data())>[longest]>(place, by_view);
      for (uint64_t i = 0; i < longest && i < length; ++i) visit(laneproof_item(place, i), items[i]);
      new (&x) T(items, length);
    } else if constexpr (tuple_length<T> > 0) {
      visit_tuple<Fill>(place, x);
    } else if constexpr (is_bitset<T>) {
      new (&x) T(number<uint64_t>(place, T().size()));
    } else if constexpr (is_alignment<T>) {
      new (&x) T(uint64_t(1) << number<unsigned>(laneproof_field(place, "log2"), 6));
    } else if (unlisted<T>(), laneproof_opaque(place, __builtin_addressof(x), sizeof(T))) {
      if constexpr (__is_constructible(T)) new (&x) T();
    } else if constexpr (__is_class(T) && !is_standard<T>) laneproof_unbuilt(__builtin_addressof(x), sizeof(T));
  }
};

struct Show {
  template <class T> static void referent(int place, char *field) {
    if constexpr (is_complete<Bare<T>>)
      if (laneproof_follows(place, field, false)) visit(place, **(Bare<T> **)field);
  }
  template <class T> static void opaque(int place, const T &x) {
    laneproof_show_opaque(place, (const void *)__builtin_addressof(x), sizeof(T));
  }
  template <class V, class T> static void sequence(int place, const T &items, uint64_t length) {
    const bool is_sampled = laneproof_samples(place, length, false);
    number(laneproof_field(place, "size()"), length);
    if (!is_sampled)
      for (size_t i = 0; i < length; ++i) V::visit(laneproof_item(place, i), items[i]);
    else if (const uint64_t i = laneproof_position(place); i < length) V::visit(laneproof_item(place, i), items[i]);
  }
  template <class T> static void follow(int place, const T &pointer, bool may_change) {
    if (laneproof_follows(place, (const void *)&pointer, may_change) && pointer) visit(place, *pointer);
  }
  template <class T> static void number(int place, T x) {
    if constexpr (is_renumbered<T>) {
      number(place, Renumbered<T>::outward(static_cast<__underlying_type(T)>(x)));
      Renumbered<T>::label(place);
    } else if constexpr (__is_enum(T)) {
      number(place, static_cast<__underlying_type(T)>(x));
      label<T>(place);
    } else if constexpr (is_float<T>)
      laneproof_float_output(place, 8 * sizeof(T), fraction_bits<T>, __builtin_bit_cast(FloatBits<T>, x));
    else if constexpr (sizeof(T) > 8) laneproof_output(place, 128, is_signed<T>, uint64_t(x), uint64_t(x >> 64));
    else laneproof_output(place, bits_of<T>, is_signed<T>, uint64_t(x), 0);
  }
  template <class T, size_t N> static void visit(int place, const T (&array)[N]) {
    for (size_t i = 0; i < N; ++i) visit(laneproof_item(place, i), array[i]);
  }
  template <class T> static void visit(int place, const T &x) {
    if constexpr (is_scalar<T>) number(place, x);
    else if constexpr (is_library<T>) Library<T>::show(place, x);
    else if constexpr (lanes<T> > 0) {
      for (size_t i = 0; i < lanes<T>; ++i) visit(laneproof_item(place, i), LaneOf<T>(x[i]));
    } else if constexpr (is_pointer<T>) follow(place, x, true);
    else if constexpr (has_parts<T>) Parts<T>::template each<Show>(place, const_cast<T &>(x));
    else if constexpr (is_optional<T>) {
      number(laneproof_field(place, "has_value()"), x.has_value());
      if (x) visit(place, *x);
    } else if constexpr (is_pair<T>) {
      visit(laneproof_field(place, "first"), x.first), visit(laneproof_field(place, "second"), x.second);
    } else if constexpr (is_array<T> || grows<T> || is_view<T>) {
      if constexpr (!is_array<T>) return sequence<Show>(place, x, x.size());
      for (size_t i = 0; i < x.size(); ++i) visit(laneproof_item(place, i), x[i]);
    } else if constexpr (tuple_length<T> > 0) visit_tuple<Show>(place, x);
    else if constexpr (is_bitset<T>) number(place, uint64_t(x.to_ullong()));
    else if constexpr (is_alignment<T>) number(place, x.value());
    else unlisted<T>(), opaque(place, x);
  }
};

// Shows what the pointers in a value lead to. With `Own`, its numbers too: a const object may have mutable ones.
template <bool Own> struct Reach : Show {
  template <class T, size_t N> static void visit(int place, const T (&array)[N]) {
    for (size_t i = 0; i < N; ++i) visit(laneproof_item(place, i), array[i]);
  }
  template <class T> static void visit(int place, const T &x) {
    if constexpr (is_scalar<T> || is_vector<T> || is_library<T>) {
      if constexpr (Own) Show::visit(place, x);
    } else if constexpr (is_pointer<T>) follow(place, x, Own);
    else if constexpr (has_parts<T>) Parts<T>::template each<Reach>(place, const_cast<T &>(x));
    else if constexpr (is_optional<T>) {
      if (x) visit(place, *x);
    } else if constexpr (is_pair<T>) {
      visit(laneproof_field(place, "first"), x.first), visit(laneproof_field(place, "second"), x.second);
    } else if constexpr (is_array<T> || grows<T> || is_view<T>) {
      if constexpr (!is_array<T> && !Own && is_scalar<Bare<decltype(x[0])>>) return;
      else if constexpr (!is_array<T>) sequence<Reach>(place, x, x.size());
      else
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

// An APInt or KnownBits whose width --var gives.
template <class T, unsigned> using Wide = T;

template <class T> Bare<T> &any(const char *name) {
  constexpr bool is_reference = same<T, T &> || same<T, T &&>;
  return *Fill::make<Bare<T>>(laneproof_field(0, name), is_reference ? by_reference : is_c_array<T> ? as_array : by_value);
}
// The length of a buffer whose size is not given.
template <class T> constexpr uint64_t large_enough = (uint64_t(1) << 44) / sizeof(T);
template <class T> struct Element { using type = T; };
template <> struct Element<void> { using type = uint8_t; };
template <class P> struct Pointee;
template <class T> struct Pointee<T *> : Element<Bare<T>> {};
template <class P> using ElementOf = typename Pointee<typename unrestricted<Bare<P>>::type>::type;
// What --var gives a pointer. A length that is negative, or too large for any machine, is outside the domain.
template <class T> using PointerTo = T *;
template <class T> struct Buffer {
  T *items = nullptr;
  uint64_t length;
  template <class P, class N> bool give(const char *name, P &pointer, N wanted) {
    static_assert(is_number<N> || __is_enum(N), "the size in --var must be an integer");
    const int place = laneproof_field(0, name);
    if constexpr (sizeof(N) > 8)
      if (wanted >> 64) return false;
    if ((length = uint64_t(wanted)) > laneproof_most(place, sizeof(T))) return false;
    items = Fill::elements<T>(place, length, as_buffer, nullptr, never);
    return const_cast<Bare<P> &>(pointer) = (Bare<P>)items, true;
  }
  void show(const char *name) { Show::sequence<Show>(laneproof_field(0, name), items, length); }
};
template <class T> void vary(const char *name, T &global, bool always) {
  if (laneproof_varies(laneproof_field(0, name), __builtin_addressof(global), always))
    Fill::visit(laneproof_field(0, name), global);
}
// For a variable that only lends its type to another.
template <class T> Bare<T> &unused() { return *static_cast<Bare<T> *>(::operator new(sizeof(T))); }
template <class T> void show(const char *name, const T &x) { Show::visit(laneproof_field(0, name), x); }
template <class T> void show_if_varied(const char *name, const T &global, bool always) {
  if (laneproof_varies(laneproof_field(0, name), __builtin_addressof(global), always)) show(name, global);
}
template <class T> void show_if_number(const char *name, const T &x) {
  if constexpr (is_number<T> || is_float<T> || (is_library<T> && !is_pointer<T>)) show(name, x);
}

#define LANEPROOF_CONSTANT(name)                                                                                       \
  if constexpr (!__builtin_constant_p(name)) laneproof_unsupported("a list that holds an earlier value of " #name);

// What is done in this file is not counted as the checked code's doing, and what follows does run that code.
#line 1 "<laneproof>/harness"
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
