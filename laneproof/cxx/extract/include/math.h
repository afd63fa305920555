// The integer helpers of LLVM's MathExtras.h, bit.h and Alignment.h, with their types and preconditions.
namespace standins {
namespace detail {
template <class T> using unsigned_of = typename choose<
    sizeof(T) == 1, uint8_t,
    typename choose<sizeof(T) == 2, uint16_t, typename choose<sizeof(T) == 4, uint32_t, uint64_t>::type>::type>::type;
template <class T> using signed_of = typename choose<
    sizeof(T) == 1, int8_t,
    typename choose<sizeof(T) == 2, int16_t, typename choose<sizeof(T) == 4, int32_t, int64_t>::type>::type>::type;
template <class U, class V> using common = typename bare<decltype(true ? U() : V())>::type;
template <class U, class V> using common_unsigned = common<unsigned_of<U>, unsigned_of<V>>;
template <class U, class V> using common_signed = common<signed_of<U>, signed_of<V>>;
template <class T, class = int> constexpr bool is_integer = false;
template <class T> constexpr bool is_integer<T, decltype(int(T() % 1))> = !__is_enum(T) && !__is_class(T);
template <class... T> using if_integer = typename only_if<(is_integer<T> && ...)>::type;
template <class... T> using if_unsigned = typename only_if<(!is_signed<T> && ...)>::type;
template <class... T> using if_signed = typename only_if<(is_signed<T> && ...)>::type;
template <class T> constexpr T most = T(unsigned_of<T>(-1) >> is_signed<T>);
} // namespace detail

template <class T, detail::if_unsigned<T> = 0> constexpr int popcount(T x) { return __builtin_popcountll(x); }
template <class T, detail::if_unsigned<T> = 0> constexpr int countr_zero(T x) {
  return x ? __builtin_ctzll(x) : detail::width<T>;
}
template <class T, detail::if_unsigned<T> = 0> constexpr int countl_zero(T x) {
  return x ? __builtin_clzll(x) - (64 - detail::width<T>) : detail::width<T>;
}
template <class T> constexpr int countr_one(T x) { return standins::countr_zero<T>(~x); }
template <class T> constexpr int countl_one(T x) { return standins::countl_zero<T>(~x); }
template <class T> constexpr unsigned countPopulation(T x) { return standins::popcount(x); }
template <class T> constexpr unsigned countTrailingZeros(T x) { return standins::countr_zero(x); }
template <class T> constexpr unsigned countLeadingZeros(T x) { return standins::countl_zero(x); }
template <class T> constexpr unsigned countTrailingOnes(T x) { return standins::countr_one(x); }
template <class T> constexpr unsigned countLeadingOnes(T x) { return standins::countl_one(x); }
template <class T> constexpr int bit_width(T x) { return detail::width<T> - standins::countl_zero(x); }
template <class T, detail::if_unsigned<T> = 0> constexpr bool has_single_bit(T x) { return x && !(x & (x - 1)); }
template <class T> constexpr T bit_floor(T x) { return x ? T(1) << (standins::bit_width(x) - 1) : 0; }
template <class T> constexpr T bit_ceil(T x) { return x <= 1 ? 1 : T(1) << standins::bit_width<T>(x - 1); }
template <class T, detail::if_unsigned<T> = 0> constexpr T rotl(T x, int by) {
  const unsigned n = unsigned(by) % detail::width<T>;
  return n ? T(uint64_t(x) << n | x >> (detail::width<T> - n)) : x;
}
template <class T> constexpr T rotr(T x, int by) { return standins::rotl(x, int((0u - by) % detail::width<T>)); }
template <class T> constexpr T byteswap(T x) { return T(__builtin_bswap64(x) >> (64 - detail::width<T>)); }
template <class T> constexpr T reverseBits(T x) {
  uint64_t reversed = 0;
  for (unsigned bit = 0; bit < detail::width<T>; ++bit) reversed = reversed << 1 | (uint64_t(x) >> bit & 1);
  return T(reversed);
}

template <class T, detail::if_unsigned<T> = 0> constexpr T maskTrailingOnes(unsigned n) {
  LANEPROOF_REQUIRE(n <= detail::width<T>, "a mask has more bits than its type");
  return n ? detail::most<T> >> (detail::width<T> - n) : 0;
}
template <class T> constexpr T maskTrailingZeros(unsigned n) { return T(~maskTrailingOnes<T>(n)); }
template <class T> constexpr T maskLeadingZeros(unsigned n) { return maskTrailingOnes<T>(detail::width<T> - n); }
template <class T> constexpr T maskLeadingOnes(unsigned n) { return T(~maskLeadingZeros<T>(n)); }
constexpr bool isMask_32(uint32_t x) { return x && !(x & (x + 1)); }
constexpr bool isMask_64(uint64_t x) { return x && !(x & (x + 1)); }
constexpr bool isShiftedMask_32(uint32_t x) { return x && isMask_32(x | (x - 1)); }
constexpr bool isShiftedMask_64(uint64_t x) { return x && isMask_64(x | (x - 1)); }
constexpr bool isShiftedMask_64(uint64_t x, unsigned &first, unsigned &length) {
  if (isShiftedMask_64(x)) first = countr_zero(x), length = popcount(x);
  return isShiftedMask_64(x);
}
constexpr bool isShiftedMask_32(uint32_t x, unsigned &first, unsigned &length) {
  return isShiftedMask_64(x, first, length);
}
constexpr uint32_t Hi_32(uint64_t x) { return uint32_t(x >> 32); }
constexpr uint32_t Lo_32(uint64_t x) { return uint32_t(x); }
constexpr uint64_t Make_64(uint32_t high, uint32_t low) { return uint64_t(high) << 32 | low; }

constexpr bool isPowerOf2_32(uint32_t x) { return x && !(x & (x - 1)); }
constexpr bool isPowerOf2_64(uint64_t x) { return x && !(x & (x - 1)); }
constexpr unsigned Log2_32(uint32_t x) { return bit_width(x) - 1; }
constexpr unsigned Log2_64(uint64_t x) { return bit_width(x) - 1; }
constexpr unsigned Log2_32_Ceil(uint32_t x) { return bit_width(x - 1); }
constexpr unsigned Log2_64_Ceil(uint64_t x) { return bit_width(x - 1); }
constexpr uint64_t NextPowerOf2(uint64_t x) { return x >> 63 ? 0 : uint64_t(1) << bit_width(x); }
constexpr uint64_t PowerOf2Ceil(uint64_t x) { return x == 0 || x >> 63 ? 0 : NextPowerOf2(x - 1); }
constexpr uint64_t PowerOf2Floor(uint64_t x) { return bit_floor(x); }

constexpr uint64_t maxUIntN(uint64_t n) {
  LANEPROOF_REQUIRE(n <= 64, "an integer of more than 64 bits");
  return maskTrailingOnes<uint64_t>(unsigned(n));
}
constexpr int64_t maxIntN(int64_t n) { return int64_t(maxUIntN(n) >> 1); }
constexpr int64_t minIntN(int64_t n) { return n ? ~maxIntN(n) : 0; }
constexpr bool isUIntN(unsigned n, uint64_t x) { return n >= 64 || !(x >> n); }
constexpr bool isIntN(unsigned n, int64_t x) { return n >= 64 || (minIntN(n) <= x && x <= maxIntN(n)); }
template <unsigned N> constexpr bool isUInt(uint64_t x) { return isUIntN(N, x); }
template <unsigned N> constexpr bool isInt(int64_t x) { return isIntN(N, x); }
template <unsigned N, unsigned S> constexpr bool isShiftedUInt(uint64_t x) {
  return isUIntN(N + S, x) && !(x & maxUIntN(S));
}
template <unsigned N, unsigned S> constexpr bool isShiftedInt(int64_t x) {
  return isIntN(N + S, x) && !(x & maxUIntN(S));
}
constexpr int64_t SignExtend64(uint64_t x, unsigned bits) {
  LANEPROOF_REQUIRE(bits <= 64, "SignExtend64 from more than 64 bits");
  return bits ? int64_t(x << (64 - bits)) >> (64 - bits) : 0;
}
constexpr int32_t SignExtend32(uint32_t x, unsigned bits) {
  LANEPROOF_REQUIRE(bits <= 32, "SignExtend32 from more than 32 bits");
  return bits ? int32_t(x << (32 - bits)) >> (32 - bits) : 0;
}
template <unsigned B> constexpr int64_t SignExtend64(uint64_t x) { return SignExtend64(x, B); }
template <unsigned B> constexpr int32_t SignExtend32(uint32_t x) { return SignExtend32(x, B); }

// As in LLVM, two integers give the unsigned type of the wider, and anything else is converted to uint64_t.
#define LANEPROOF_ON_INTEGERS(result)                                                                                  \
  template <class U, class V, detail::if_integer<U, V> = 0, class T = detail::result<U, V>> constexpr T
LANEPROOF_ON_INTEGERS(common_unsigned) divideCeil(U n, V d) {
  LANEPROOF_REQUIRE(d != 0, "divideCeil or alignTo by zero");
  return n ? (n - T(1)) / d + T(1) : 0;
}
constexpr uint64_t divideCeil(uint64_t n, uint64_t d) { return divideCeil<uint64_t, uint64_t>(n, d); }
LANEPROOF_ON_INTEGERS(common_unsigned) divideNearest(U n, V d) {
  LANEPROOF_REQUIRE(d != 0, "divideNearest by zero");
  const T rest = n % d;
  return n / d + (rest >= T(T(d) - rest));
}
LANEPROOF_ON_INTEGERS(common_signed) divideCeilSigned(U n, V d) { return n / d + (n % d != 0 && (n < 0) == (d < 0)); }
LANEPROOF_ON_INTEGERS(common_signed) divideFloorSigned(U n, V d) { return n / d - (n % d != 0 && (n < 0) != (d < 0)); }
LANEPROOF_ON_INTEGERS(common_signed) mod(U n, V d) {
  LANEPROOF_REQUIRE(d >= 1, "mod by a number that is not positive");
  const T rest = n % d;
  return rest < 0 ? rest + d : rest;
}
LANEPROOF_ON_INTEGERS(common_unsigned) alignTo(U n, V a) { return standins::divideCeil(n, a) * a; }
constexpr uint64_t alignTo(uint64_t n, uint64_t a) { return divideCeil(n, a) * a; }
template <class U, class V, class W, detail::if_integer<U, V, W> = 0>
constexpr detail::common_unsigned<detail::common_unsigned<U, V>, W> alignTo(U n, V a, W skew) {
  LANEPROOF_REQUIRE(a != 0, "alignTo by zero");
  const W rest = skew % a;
  return standins::alignTo(n - rest, a) + rest;
}
template <auto A, class V> constexpr auto alignTo(V n) { return standins::alignTo(n, A); }
template <class U, class V, class W = uint8_t, detail::if_integer<U, V, W> = 0>
constexpr detail::common_unsigned<detail::common_unsigned<U, V>, W> alignDown(U n, V a, W skew = 0) {
  LANEPROOF_REQUIRE(a != 0, "alignDown by zero");
  const W rest = skew % a;
  return rest + a * ((n - rest) / a);
}
LANEPROOF_ON_INTEGERS(common_unsigned) alignToPowerOf2(U n, V a) {
  LANEPROOF_REQUIRE(a != 0 && !(a & (a - 1)), "alignToPowerOf2 by a number that is not a power of two");
  return (n + (a - 1)) & T(T(0) - a);
}
constexpr uint64_t alignToPowerOf2(uint64_t n, uint64_t a) { return alignToPowerOf2<uint64_t, uint64_t>(n, a); }
LANEPROOF_ON_INTEGERS(common_unsigned) MinAlign(U a, V b) { return (a | b) & -(a | b); }
constexpr uint64_t MinAlign(uint64_t a, uint64_t b) { return MinAlign<uint64_t, uint64_t>(a, b); }
LANEPROOF_ON_INTEGERS(common_unsigned) AbsoluteDifference(U a, V b) { return b < a ? a - b : b - a; }
#undef LANEPROOF_ON_INTEGERS

template <class T, detail::if_signed<T> = 0> constexpr T AddOverflow(T a, T b, T &sum) {
  return __builtin_add_overflow(a, b, &sum);
}
template <class T, detail::if_signed<T> = 0> constexpr T SubOverflow(T a, T b, T &rest) {
  return __builtin_sub_overflow(a, b, &rest);
}
template <class T, detail::if_signed<T> = 0> constexpr T MulOverflow(T a, T b, T &product) {
  return __builtin_mul_overflow(a, b, &product);
}
template <class T, detail::if_unsigned<T> = 0> constexpr T SaturatingAdd(T a, T b, bool *overflowed = nullptr) {
  T sum = 0;
  const bool over = __builtin_add_overflow(a, b, &sum);
  if (overflowed) *overflowed = over;
  return over ? detail::most<T> : sum;
}
template <class T, detail::if_unsigned<T> = 0> constexpr T SaturatingMultiply(T a, T b, bool *overflowed = nullptr) {
  T product = 0;
  const bool over = __builtin_mul_overflow(a, b, &product);
  if (overflowed) *overflowed = over;
  return over ? detail::most<T> : product;
}

struct Align {
  uint8_t shift = 0;
  constexpr Align() = default;
  constexpr explicit Align(uint64_t bytes) : shift(uint8_t(countr_zero(bytes))) {
    LANEPROOF_REQUIRE(isPowerOf2_64(bytes), "an Align that is not a power of two");
  }
  constexpr uint64_t value() const { return uint64_t(1) << shift; }
  friend constexpr bool operator==(Align a, Align b) { return a.shift == b.shift; }
  friend constexpr bool operator!=(Align a, Align b) { return a.shift != b.shift; }
  friend constexpr bool operator<(Align a, Align b) { return a.shift < b.shift; }
  friend constexpr bool operator>(Align a, Align b) { return a.shift > b.shift; }
  friend constexpr bool operator<=(Align a, Align b) { return a.shift <= b.shift; }
  friend constexpr bool operator>=(Align a, Align b) { return a.shift >= b.shift; }
  friend constexpr bool operator==(Align a, uint64_t b) { return a.value() == b; }
  friend constexpr bool operator!=(Align a, uint64_t b) { return a.value() != b; }
  friend constexpr bool operator<(Align a, uint64_t b) { return a.value() < b; }
  friend constexpr bool operator>(Align a, uint64_t b) { return a.value() > b; }
  friend constexpr bool operator<=(Align a, uint64_t b) { return a.value() <= b; }
  friend constexpr bool operator>=(Align a, uint64_t b) { return a.value() >= b; }
};
constexpr unsigned Log2(Align a) { return a.shift; }
constexpr uint64_t alignTo(uint64_t n, Align a) { return (n + a.value() - 1) & (0 - a.value()); }
constexpr bool isAligned(Align a, uint64_t n) { return !(n & (a.value() - 1)); }
constexpr uint64_t offsetToAlignment(uint64_t n, Align a) { return alignTo(n, a) - n; }
constexpr Align commonAlignment(Align a, uint64_t offset) { return Align(MinAlign(a.value(), offset)); }
} // namespace standins
