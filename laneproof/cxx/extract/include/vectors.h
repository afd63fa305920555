// LLVM's SmallVector and ArrayRef. A SmallVector moves when it outgrows its capacity, as the real one does.
#include <initializer_list>
#include <new>

// The checker steps in for these. It may give storage that never moves, and then notes when the real one would have.
extern "C" inline void *laneproof_growing(size_t) { return nullptr; }
extern "C" inline void laneproof_resized(const void *, size_t, bool is_larger) {}
extern "C" inline void laneproof_reserved(const void *, size_t) {}
extern "C" inline void laneproof_is_long() {}
extern "C" inline bool laneproof_grows(const void *) { return false; }

namespace standins {
namespace detail {
constexpr size_t most_elements = 1024;
template <class T> using if_iterator = decltype(int(sizeof(*some<T &>())));

// It comes in few sizes, each a constant. The checker keeps paths apart if they computed the size of a block.
template <class T> T *storage(size_t room) {
  if (room <= 8) return static_cast<T *>(::operator new(sizeof(T) * 8));
  if (room <= 64) return static_cast<T *>(::operator new(sizeof(T) * 64));
  return static_cast<T *>(::operator new(sizeof(T) * 2 * most_elements));
}

template <class T> struct Backwards {
  T *after;
  T &operator*() const { return after[-1]; }
  T *operator->() const { return after - 1; }
  Backwards &operator++() { return --after, *this; }
  Backwards operator++(int) { return {after--}; }
  bool operator==(Backwards other) const { return after == other.after; }
  bool operator!=(Backwards other) const { return after != other.after; }
};

template <class T> class Span {
protected:
  T *first = nullptr;
  size_t count = 0;

public:
  using value_type = typename bare<T>::type;
  using size_type = size_t;
  using iterator = T *;
  using const_iterator = const T *;
  using reverse_iterator = Backwards<T>;
  using const_reverse_iterator = Backwards<T>;
  constexpr Span() = default;
  constexpr Span(T *first, size_t count) : first(first), count(count) {}
  constexpr size_t size() const { return count; }
  constexpr bool empty() const { return count == 0; }
  constexpr T *data() const { return first; }
  constexpr T *begin() const { return first; }
  constexpr T *end() const { return first + count; }
  Backwards<T> rbegin() const { return {end()}; }
  Backwards<T> rend() const { return {first}; }
  constexpr T &operator[](size_t index) const {
    if (index >= count) laneproof_fail("index past the end of a SmallVector or ArrayRef");
    return first[index];
  }
  T &front() const { return (*this)[0]; }
  T &back() const { return (*this)[count - 1]; }
};

template <class A, class B> bool operator==(const Span<A> &a, const Span<B> &b) {
  if (a.size() != b.size()) return false;
  for (size_t i = 0; i < a.size(); ++i)
    if (!(a[i] == b[i])) return false;
  return true;
}
template <class A, class B> bool operator!=(const Span<A> &a, const Span<B> &b) { return !(a == b); }

template <class T, class Self> struct View : Span<T> {
  using Span<T>::Span;
  Self slice(size_t start, size_t length) const {
    LANEPROOF_REQUIRE(start + length <= this->count, "slice past the end of an ArrayRef");
    return Self(this->first + start, length);
  }
  Self drop_front(size_t n = 1) const {
    LANEPROOF_REQUIRE(n <= this->count, "dropping more elements than an ArrayRef has");
    return slice(n, this->count - n);
  }
  Self drop_back(size_t n = 1) const { return slice(0, drop_front(n).size()); }
  Self slice(size_t start) const { return drop_front(start); }
  Self take_front(size_t n = 1) const { return slice(0, n < this->count ? n : this->count); }
  Self take_back(size_t n = 1) const { return drop_front(n < this->count ? this->count - n : 0); }
};
} // namespace detail

template <class T> struct ArrayRef : detail::View<const T, ArrayRef<T>> {
  using View = detail::View<const T, ArrayRef<T>>;
  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T &one) : View(&one, 1) {}
  constexpr ArrayRef(const T *first, size_t count) : View(first, count) {}
  constexpr ArrayRef(const T *first, const T *last) : View(first, last - first) {}
  constexpr ArrayRef(std::initializer_list<T> list) : View(list.begin(), list.size()) {}
  template <size_t N> constexpr ArrayRef(const T (&array)[N]) : View(array, N) {}
  template <class C, class = decltype(static_cast<const T *>(detail::some<const C &>().data()))>
  constexpr ArrayRef(const C &all) : View(all.data(), all.size()) {}
  bool equals(ArrayRef other) const { return *this == other; }
};
template <class T> ArrayRef(const T *, size_t) -> ArrayRef<T>;
template <class C, class T = typename C::value_type> ArrayRef(const C &) -> ArrayRef<T>;
template <class... A> auto makeArrayRef(const A &...from) { return ArrayRef(from...); }

template <class T> struct MutableArrayRef : detail::View<T, MutableArrayRef<T>> {
  using View = detail::View<T, MutableArrayRef<T>>;
  MutableArrayRef() = default;
  MutableArrayRef(T &one) : View(&one, 1) {}
  MutableArrayRef(T *first, size_t count) : View(first, count) {}
  template <size_t N> MutableArrayRef(T (&array)[N]) : View(array, N) {}
  template <class C, class = decltype(static_cast<T *>(detail::some<C &>().data()))>
  MutableArrayRef(C &all) : View(all.data(), all.size()) {}
};

template <class T> class SmallVectorImpl : public detail::Span<T> {
  using detail::Span<T>::first;
  using detail::Span<T>::count;
  size_t room;
  bool grows = laneproof_grows(first);
  static T *start(size_t room) {
    void *growing = __is_arithmetic(T) || __is_enum(T) ? laneproof_growing(room * sizeof(T)) : nullptr;
    return laneproof_grows(growing) ? static_cast<T *>(growing) : allocate(room);
  }
  void set_size(size_t length, bool is_larger = false) {
    count = length;
    if (grows) laneproof_resized(first, length * sizeof(T), is_larger);
  }
  static T *allocate(size_t room) {
    LANEPROOF_MODELLED(room <= detail::most_elements, "a SmallVector of more than 1024 elements");
    return detail::storage<T>(room);
  }

protected:
  explicit SmallVectorImpl(size_t room) : detail::Span<T>(start(room), 0), room(room) { set_size(0); }
  ~SmallVectorImpl() {
    if constexpr (!__is_trivially_copyable(T)) clear();
    ::operator delete(first);
  }

public:
  SmallVectorImpl(const SmallVectorImpl &) = delete;
  SmallVectorImpl &operator=(const SmallVectorImpl &other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  SmallVectorImpl &operator=(SmallVectorImpl &&other) {
    if (this != &other) assign(other.begin(), other.end()), other.clear();
    return *this;
  }
  // For a harness: it takes these elements over.
  void laneproof_adopt(T *items, size_t length) {
    ::operator delete(first);
    first = items, count = room = length, grows = laneproof_grows(items);
  }
  size_t capacity() const { return LANEPROOF_MODELLED(!grows, "the capacity of a SmallVector of any length"), room; }
  void reserve(size_t wanted) {
    if (grows) return laneproof_reserved(first, wanted * sizeof(T));
    if (wanted <= room) return;
    if (count >= 64 && (__is_arithmetic(T) || __is_enum(T))) laneproof_is_long();
    const size_t doubled = 2 * room + 1 < detail::most_elements ? 2 * room + 1 : detail::most_elements;
    T *moved = allocate(room = doubled < wanted ? wanted : doubled);
    for (size_t i = 0; i < count; ++i) new (moved + i) T(static_cast<T &&>(first[i])), first[i].~T();
    ::operator delete(first);
    first = moved;
  }
  void push_back(T value) {
    if (!grows && count == room) reserve(count + 1);
    set_size(count + 1, true);
    new (first + (count - 1)) T(static_cast<T &&>(value));
  }
  template <class... A> T &emplace_back(A &&...parts) {
    push_back(T(static_cast<A &&>(parts)...));
    return this->back();
  }
  void truncate(size_t length) {
    LANEPROOF_REQUIRE(length <= count, "removing more elements than a SmallVector has");
    if constexpr (!__is_trivially_copyable(T))
      for (size_t i = length; i < count; ++i) first[i].~T();
    set_size(length);
  }
  void clear() { truncate(0); }
  void pop_back() { truncate(count - 1); }
  void pop_back_n(size_t n) { truncate(count - n); }
  T pop_back_val() {
    T last = this->back();
    return pop_back(), last;
  }
  void resize(size_t length, T value = T()) { length < count ? truncate(length) : append(length - count, value); }
  void append(size_t n, T value) {
    reserve(count + n);
    for (size_t i = 0; i < n; ++i) push_back(value);
  }
  template <class It, detail::if_iterator<It> = 0> void append(It from, It to) {
    size_t n = 0;
    for (It at = from; at != to; ++at) ++n;
    reserve(count + n);
    for (; from != to; ++from) push_back(T(*from));
  }
  void append(std::initializer_list<T> list) { append(list.begin(), list.end()); }
  void append(const SmallVectorImpl &other) { append(other.begin(), other.end()); }
  void assign(size_t n, T value) { clear(), append(n, value); }
  void assign(std::initializer_list<T> list) { clear(), append(list); }
  template <class It, detail::if_iterator<It> = 0> void assign(It from, It to) { clear(), append(from, to); }
  T *insert(T *at, size_t n, T value) {
    const size_t index = at - first;
    LANEPROOF_REQUIRE(index <= count, "insert outside a SmallVector");
    append(n, value);
    for (size_t i = count; i > index + n; --i) first[i - 1] = first[i - 1 - n];
    for (size_t i = 0; i < n; ++i) first[index + i] = value;
    return first + index;
  }
  T *insert(T *at, T value) { return insert(at, 1, value); }
  template <class It, detail::if_iterator<It> = 0> T *insert(T *at, It from, It to) {
    const size_t index = at - first;
    for (size_t i = index; from != to; ++from) insert(first + i++, T(*from));
    return first + index;
  }
  T *erase(const T *from, const T *to) {
    const size_t index = from - first, n = to - from;
    LANEPROOF_REQUIRE(index <= count && n <= count - index, "erase outside a SmallVector");
    for (size_t i = index; i + n < count; ++i) first[i] = first[i + n];
    return pop_back_n(n), first + index;
  }
  T *erase(const T *at) { return erase(at, at + 1); }
};

// By default LLVM fits the elements and a header of 16 bytes into 64.
template <class T, unsigned N = (48 / sizeof(T) ? 48 / sizeof(T) : 1)> struct SmallVector : SmallVectorImpl<T> {
  SmallVector() : SmallVectorImpl<T>(N) {}
  explicit SmallVector(size_t n) : SmallVector() { this->resize(n); }
  SmallVector(size_t n, const T &value) : SmallVector() { this->append(n, value); }
  SmallVector(std::initializer_list<T> list) : SmallVector() { this->append(list); }
  SmallVector(const SmallVector &other) : SmallVector() { this->append(other); }
  SmallVector(SmallVector &&other) : SmallVector() {
    SmallVectorImpl<T>::operator=(static_cast<SmallVector &&>(other));
  }
  template <class It, detail::if_iterator<It> = 0> SmallVector(It from, It to) : SmallVector() {
    this->append(from, to);
  }
  template <class R, class = decltype(detail::some<const R &>().begin())>
  explicit SmallVector(const R &range) : SmallVector(range.begin(), range.end()) {}
  SmallVector &operator=(const SmallVector &other) { return SmallVectorImpl<T>::operator=(other), *this; }
  SmallVector &operator=(SmallVector &&other) {
    return SmallVectorImpl<T>::operator=(static_cast<SmallVector &&>(other)), *this;
  }
};
} // namespace standins
