// LLVM's APInt, up to 512 bits. It also computes what the real one leaves to libLLVM.
#include "math.h"

namespace standins {
class APInt {
  using Wide = unsigned __int128;
  static constexpr unsigned most_words = 8;
  unsigned bits;
  uint64_t word[most_words]; // only the words that hold bits are set; those above `bits` in the last are zero

  APInt &trim() {
    if (bits % 64 || !bits) word[bits / 64] &= (uint64_t(1) << bits % 64) - 1;
    return *this;
  }
  uint64_t word_or_zero(unsigned index) const { return index < getNumWords() ? word[index] : 0; }
  // The 64 bits from bit `low` upwards.
  uint64_t window(unsigned low) const {
    if (bits <= 64) return low < 64 ? word[0] >> low : 0;
    return word_or_zero(low / 64) >> low % 64 | (low % 64 ? word_or_zero(low / 64 + 1) << (64 - low % 64) : 0);
  }
  APInt field(unsigned length, unsigned low) const {
    APInt part(length, 0);
    for (unsigned i = 0; i < part.getNumWords(); ++i) part.word[i] = window(low + 64 * i);
    return part.trim();
  }
  // The bits of word `index` that lie below bit `end`.
  static uint64_t below(unsigned end, unsigned index) {
    return end <= 64 * index ? 0 : end - 64 * index >= 64 ? UINT64_MAX : (uint64_t(1) << (end - 64 * index)) - 1;
  }
  unsigned words_shared_with(const APInt &other) const {
    LANEPROOF_REQUIRE(bits == other.bits, "an operation on APInts of different widths");
    return getNumWords();
  }
  Wide wide() const {
    LANEPROOF_MODELLED(bits <= 128, "multiplying or dividing an APInt of more than 128 bits");
    return Wide(word[1]) << 64 | word[0];
  }
  APInt with(Wide value) const {
    APInt made(bits, uint64_t(value));
    made.word[1] = uint64_t(value >> 64);
    return made.trim();
  }
  void require_divisor(const APInt &other) const {
    words_shared_with(other);
    LANEPROOF_REQUIRE(!other.isZero(), "division of an APInt by zero");
  }
  APInt negated_if(bool wanted) const { return wanted ? -*this : *this; }
  APInt limit(bool lowest) const { return lowest ? getSignedMinValue(bits) : getSignedMaxValue(bits); }
  unsigned rotation(const APInt &by) const { return bits ? by.urem(uint64_t(bits)) : 0; }

public:
  using WordType = uint64_t;
  APInt() : APInt(1, 0) {}
  APInt(unsigned bits, uint64_t value, bool isSigned = false, bool implicitTrunc = false) : bits(bits) {
    LANEPROOF_MODELLED(bits <= 64 * most_words, "an APInt of more than 512 bits");
    if (!implicitTrunc && bits < 64)
      LANEPROOF_REQUIRE(isSigned ? standins::isIntN(bits, value) : !(value >> bits),
                        "a value that does not fit in its APInt");
    word[0] = value;
    for (unsigned i = 1; i < getNumWords(); ++i) word[i] = isSigned && int64_t(value) < 0 ? UINT64_MAX : 0;
    trim();
  }
  APInt(const APInt &) = default;
  APInt &operator=(const APInt &) = default;
  // What is moved from has no bits.
  APInt(APInt &&other) : APInt(other) { other.bits = 0; }
  APInt &operator=(APInt &&other) {
    LANEPROOF_REQUIRE(this != &other, "an APInt is moved into itself");
    return *this = other, other.bits = 0, *this;
  }
  APInt &operator=(uint64_t value) { return *this = APInt(bits, value, false, true); }
  static APInt getZero(unsigned bits) { return APInt(bits, 0); }
  static APInt getMinValue(unsigned bits) { return APInt(bits, 0); }
  static APInt getAllOnes(unsigned bits) { return ~APInt(bits, 0); }
  static APInt getMaxValue(unsigned bits) { return getAllOnes(bits); }
  static APInt getBitsSet(unsigned bits, unsigned low, unsigned high) {
    LANEPROOF_REQUIRE((low <= high) & (high <= bits), "a range of bits outside an APInt");
    APInt made(bits, 0);
    for (unsigned i = 0; i < made.getNumWords(); ++i) made.word[i] = below(high, i) & ~below(low, i);
    return made;
  }
  static APInt getBitsSetFrom(unsigned bits, unsigned low) { return getBitsSet(bits, low, bits); }
  static APInt getLowBitsSet(unsigned bits, unsigned n) { return getBitsSet(bits, 0, n); }
  static APInt getHighBitsSet(unsigned bits, unsigned n) { return getBitsSet(bits, bits - n, bits); }
  static APInt getOneBitSet(unsigned bits, unsigned bit) { return getBitsSet(bits, bit, bit + 1); }
  static APInt getSignMask(unsigned bits) { return getOneBitSet(bits, bits - 1); }
  static APInt getSignedMinValue(unsigned bits) { return getSignMask(bits); }
  static APInt getSignedMaxValue(unsigned bits) { return ~getSignMask(bits); }
  static APInt getSplat(unsigned bits, const APInt &part) {
    LANEPROOF_MODELLED(part.bits, "a splat of no bits");
    APInt all = part.zext(bits);
    for (unsigned filled = part.bits; filled < bits; filled *= 2) all |= all.shl(filled);
    return all;
  }
  static bool isSameValue(const APInt &a, const APInt &b) {
    return a.bits < b.bits ? a.zext(b.bits) == b : a == b.zext(a.bits);
  }

  unsigned getBitWidth() const { return bits; }
  unsigned getNumWords() const { return (bits + 63) / 64; }
  bool isSingleWord() const { return bits <= 64; }
  const uint64_t *getRawData() const { return word; }
  uint64_t getZExtValue() const {
    for (unsigned i = 1; i < getNumWords(); ++i) LANEPROOF_REQUIRE(!word[i], "getZExtValue of more than 64 bits");
    return word[0];
  }
  int64_t getSExtValue() const {
    if (bits > 64) LANEPROOF_REQUIRE(trunc(64).sext(bits) == *this, "getSExtValue of more than 64 bits");
    return SignExtend64(word[0], bits < 64 ? bits : 64);
  }
  uint64_t getLimitedValue(uint64_t limit = UINT64_MAX) const { return ugt(limit) ? limit : word[0]; }
  bool operator[](unsigned bit) const { return extractBitsAsZExtValue(1, bit); }
  bool isZero() const { return *this == APInt(bits, 0); }
  bool isMinValue() const { return isZero(); }
  bool isOne() const { return *this == 1; }
  bool isAllOnes() const { return (~*this).isZero(); }
  bool isMaxValue() const { return isAllOnes(); }
  bool isSignMask() const { return *this == getSignMask(bits); }
  bool isMinSignedValue() const { return isSignMask(); }
  bool isMaxSignedValue() const { return (~*this).isSignMask(); }
  bool getBoolValue() const { return !isZero(); }
  bool operator!() const { return isZero(); }
  bool isNegative() const { return (*this)[bits - 1]; }
  bool isSignBitSet() const { return isNegative(); }
  bool isNonNegative() const { return !isNegative(); }
  bool isSignBitClear() const { return !isNegative(); }
  bool isStrictlyPositive() const { return !isNegative() && !isZero(); }
  bool isNonPositive() const { return !isStrictlyPositive(); }
  bool isPowerOf2() const { return !isZero() && !intersects(*this - 1); }
  bool isNegatedPowerOf2() const { return isNegative() && (-*this).isPowerOf2(); }
  bool isOneBitSet(unsigned bit) const { return *this == getOneBitSet(bits, bit); }
  bool isMask() const { return !isZero() && !intersects(*this + 1); }
  bool isMask(unsigned n) const {
    LANEPROOF_REQUIRE(n, "a mask of no bits");
    return *this == getLowBitsSet(bits, n);
  }
  bool isShiftedMask() const { return !isZero() && (*this | (*this - 1)).isMask(); }
  bool isShiftedMask(unsigned &first, unsigned &length) const {
    if (isShiftedMask()) first = countr_zero(), length = popcount();
    return isShiftedMask();
  }
  bool isSplat(unsigned size) const {
    LANEPROOF_REQUIRE(size && bits % size == 0, "a splat whose parts do not fill an APInt");
    return *this == rotl(size);
  }
  bool isIntN(unsigned n) const { return getActiveBits() <= n; }
  bool isSignedIntN(unsigned n) const { return getSignificantBits() <= n; }
  bool intersects(const APInt &other) const { return !(*this & other).isZero(); }
  bool isSubsetOf(const APInt &other) const { return !intersects(~other); }
  unsigned popcount() const {
    unsigned n = 0;
    for (unsigned i = 0; i < getNumWords(); ++i) n += standins::popcount(word[i]);
    return n;
  }
  unsigned getActiveBits() const {
    unsigned n = 0;
    for (unsigned i = 0; i < getNumWords(); ++i) n = word[i] ? 64 * i + bit_width(word[i]) : n;
    return n;
  }
  unsigned countr_zero() const {
    unsigned n = bits;
    for (unsigned i = getNumWords(); i-- > 0;) n = word[i] ? 64 * i + standins::countr_zero(word[i]) : n;
    return n;
  }
  unsigned countl_zero() const { return bits - getActiveBits(); }
  unsigned countl_one() const { return (~*this).countl_zero(); }
  unsigned countr_one() const { return (~*this).countr_zero(); }
  unsigned countLeadingZeros() const { return countl_zero(); }
  unsigned countLeadingOnes() const { return countl_one(); }
  unsigned countTrailingZeros() const { return countr_zero(); }
  unsigned countTrailingOnes() const { return countr_one(); }
  unsigned getNumSignBits() const { return isNegative() ? countl_one() : countl_zero(); }
  unsigned getSignificantBits() const { return bits + 1 - getNumSignBits(); }
  unsigned logBase2() const { return getActiveBits() - 1; }
  unsigned ceilLogBase2() const { return (*this - 1).getActiveBits(); }
  int32_t exactLogBase2() const { return isPowerOf2() ? logBase2() : -1; }

  APInt zextOrTrunc(unsigned width) const { return field(width, 0); }
  APInt sextOrTrunc(unsigned width) const { return width > bits ? sext(width) : field(width, 0); }
  APInt trunc(unsigned width) const {
    LANEPROOF_REQUIRE(width <= bits, "trunc to a wider APInt");
    return field(width, 0);
  }
  APInt truncUSat(unsigned width) const { return isIntN(width) ? trunc(width) : trunc(width) | getAllOnes(width); }
  APInt truncSSat(unsigned width) const { return isSignedIntN(width) ? trunc(width) : trunc(width).limit(isNegative()); }
  APInt zext(unsigned width) const {
    LANEPROOF_REQUIRE(width >= bits, "zext or sext to a narrower APInt");
    return field(width, 0);
  }
  APInt sext(unsigned width) const {
    if (width > 64 || width < bits) return isNegative() ? ~(~*this).zext(width) : zext(width);
    return APInt(width, getSExtValue(), true, true);
  }
  APInt extractBits(unsigned length, unsigned low) const {
    LANEPROOF_REQUIRE(low < bits && uint64_t(low) + length <= bits, "taking bits from outside an APInt");
    return field(length, low);
  }
  uint64_t extractBitsAsZExtValue(unsigned length, unsigned low) const {
    LANEPROOF_REQUIRE(length <= 64 && low < bits && uint64_t(low) + length <= bits,
                      "taking bits from outside an APInt");
    return window(low) & below(length, 0);
  }
  void insertBits(const APInt &part, unsigned low) {
    LANEPROOF_REQUIRE(uint64_t(low) + part.bits <= bits, "inserting bits outside an APInt");
    clearBits(low, low + part.bits), *this |= part.zext(bits).shl(low);
  }
  void insertBits(uint64_t part, unsigned low, unsigned length) {
    LANEPROOF_REQUIRE(length <= 64, "inserting more bits than a word has");
    LANEPROOF_MODELLED(uint64_t(low) + length <= bits, "inserting a word's bits outside an APInt");
    clearBits(low, low + length), *this |= APInt(bits, part & below(length, 0)).shl(low);
  }
  void setBits(unsigned low, unsigned high) { *this |= getBitsSet(bits, low, high); }
  void setBitsFrom(unsigned low) { setBits(low, bits); }
  void setLowBits(unsigned n) { setBits(0, n); }
  void setHighBits(unsigned n) { setBits(bits - n, bits); }
  void setAllBits() { setBits(0, bits); }
  void setBit(unsigned bit) { setBits(bit, bit + 1); }
  void setSignBit() { setBit(bits - 1); }
  void setBitVal(unsigned bit, bool value) { value ? setBit(bit) : clearBit(bit); }
  void clearBits(unsigned low, unsigned high) { *this &= ~getBitsSet(bits, low, high); }
  void clearLowBits(unsigned n) { clearBits(0, n); }
  void clearHighBits(unsigned n) { clearBits(bits - n, bits); }
  void clearAllBits() { clearBits(0, bits); }
  void clearBit(unsigned bit) { clearBits(bit, bit + 1); }
  void clearSignBit() { clearBit(bits - 1); }
  void flipBit(unsigned bit) { *this ^= getOneBitSet(bits, bit); }
  void flipAllBits() { *this = ~*this; }
  void negate() { *this = -*this; }
  APInt getLoBits(unsigned n) const { return *this & getLowBitsSet(bits, n); }
  APInt getHiBits(unsigned n) const { return lshr(bits - n); }
  APInt concat(const APInt &low) const { return zext(bits + low.bits).shl(low.bits) | low.zext(bits + low.bits); }
  APInt reverseBits() const {
    APInt reversed(64 * getNumWords(), 0);
    for (unsigned i = 0, n = getNumWords(); i < n; ++i) reversed.word[n - 1 - i] = standins::reverseBits(word[i]);
    return reversed.field(bits, reversed.bits - bits);
  }
  APInt byteSwap() const {
    LANEPROOF_REQUIRE(bits >= 16 && bits % 8 == 0, "byteSwap of an APInt that is not two or more whole bytes");
    APInt reversed(64 * getNumWords(), 0);
    for (unsigned i = 0, n = getNumWords(); i < n; ++i) reversed.word[n - 1 - i] = byteswap(word[i]);
    return reversed.field(bits, reversed.bits - bits);
  }

  APInt lshr(unsigned n) const {
    LANEPROOF_REQUIRE(n <= bits, "shift of an APInt by more than its width");
    return field(bits, n);
  }
  APInt ashr(unsigned n) const { return isNegative() ? ~(~*this).lshr(n) : lshr(n); }
  APInt shl(unsigned n) const {
    LANEPROOF_REQUIRE(n <= bits, "shift of an APInt by more than its width");
    APInt moved(bits, 0);
    for (unsigned i = 0, low = 0; i < getNumWords(); ++i, low += 64)
      moved.word[i] = low >= n ? window(low - n) : n - low < 64 ? word[0] << (n - low) : 0;
    return moved.trim();
  }
  APInt rotl(unsigned n) const { return bits ? shl(n % bits) | lshr(bits - n % bits) : *this; }
  APInt rotr(unsigned n) const { return bits ? lshr(n % bits) | shl(bits - n % bits) : *this; }
  APInt lshr(const APInt &n) const { return lshr(n.getLimitedValue(bits)); }
  APInt ashr(const APInt &n) const { return ashr(n.getLimitedValue(bits)); }
  APInt shl(const APInt &n) const { return shl(n.getLimitedValue(bits)); }
  APInt rotl(const APInt &n) const { return rotl(rotation(n)); }
  APInt rotr(const APInt &n) const { return rotr(rotation(n)); }
  template <class T> APInt operator<<(const T &n) const { return shl(n); }
  template <class T> APInt &operator<<=(const T &n) { return *this = shl(n); }
  template <class T> void lshrInPlace(const T &n) { *this = lshr(n); }
  template <class T> void ashrInPlace(const T &n) { *this = ashr(n); }

  APInt operator~() const {
    APInt flipped = *this;
    for (unsigned i = 0; i < getNumWords(); ++i) flipped.word[i] = ~word[i];
    return flipped.trim();
  }
  APInt operator-() const { return APInt(bits, 0) -= *this; }
  APInt abs() const { return negated_if(isNegative()); }
#define LANEPROOF_BITWISE(op)                                                                                          \
  APInt &operator op(const APInt &other) {                                                                             \
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) word[i] op other.word[i];                           \
    return *this;                                                                                                      \
  }
  LANEPROOF_BITWISE(&=) LANEPROOF_BITWISE(|=) LANEPROOF_BITWISE(^=)
#undef LANEPROOF_BITWISE
  APInt &operator+=(const APInt &other) {
    bool carry = false;
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) {
      const uint64_t before = word[i];
      word[i] += other.word[i] + carry;
      carry = (word[i] < before) | (carry & (word[i] == before));
    }
    return trim();
  }
  APInt &operator-=(const APInt &other) {
    bool borrow = false;
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) {
      const uint64_t before = word[i];
      word[i] -= other.word[i] + borrow;
      borrow = (word[i] > before) | (borrow & (word[i] == before));
    }
    return trim();
  }
  APInt &operator*=(const APInt &other) {
    if (words_shared_with(other) > 1) return *this = with(wide() * other.wide());
    word[0] *= other.word[0];
    return trim();
  }
#define LANEPROOF_OPERATOR(op)                                                                                         \
  APInt &operator op##=(uint64_t other) { return *this op##= APInt(bits, other, false, true); }                        \
  APInt operator op(const APInt &other) const { return APInt(*this) op##= other; }                                     \
  APInt operator op(uint64_t other) const { return APInt(*this) op##= other; }                                         \
  friend APInt operator op(uint64_t a, const APInt &b) { return APInt(b.bits, a, false, true) op##= b; }
  LANEPROOF_OPERATOR(&) LANEPROOF_OPERATOR(|) LANEPROOF_OPERATOR(^)
  LANEPROOF_OPERATOR(+) LANEPROOF_OPERATOR(-) LANEPROOF_OPERATOR(*)
#undef LANEPROOF_OPERATOR
  APInt &operator++() { return *this += 1; }
  APInt &operator--() { return *this -= 1; }
  APInt operator++(int) { return ++*this - 1; }
  APInt operator--(int) { return --*this + 1; }

  APInt udiv(const APInt &other) const {
    require_divisor(other);
    return bits > 64 ? with(wide() / other.wide()) : APInt(bits, word[0] / other.word[0], false, true);
  }
  APInt urem(const APInt &other) const {
    require_divisor(other);
    return bits > 64 ? with(wide() % other.wide()) : APInt(bits, word[0] % other.word[0], false, true);
  }
  APInt sdiv(const APInt &other) const { return abs().udiv(other.abs()).negated_if(isNegative() != other.isNegative()); }
  APInt srem(const APInt &other) const { return abs().urem(other.abs()).negated_if(isNegative()); }
  APInt udiv(uint64_t other) const { return bits < 64 ? zext(64).udiv(other).trunc(bits) : udiv(APInt(bits, other)); }
  uint64_t urem(uint64_t other) const { return bits < 64 ? zext(64).urem(other) : urem(APInt(bits, other)).word[0]; }
  APInt sdiv(int64_t other) const {
    return abs().udiv(other < 0 ? -uint64_t(other) : other).negated_if(isNegative() != (other < 0));
  }
  int64_t srem(int64_t other) const {
    const uint64_t rest = abs().urem(other < 0 ? -uint64_t(other) : other);
    return isNegative() ? -rest : rest;
  }
  static void udivrem(APInt a, APInt b, APInt &quotient, APInt &rest) { quotient = a.udiv(b), rest = a.urem(b); }
  static void sdivrem(APInt a, APInt b, APInt &quotient, APInt &rest) { quotient = a.sdiv(b), rest = a.srem(b); }

  APInt uadd_ov(const APInt &other, bool &over) const { return over = (*this + other).ult(other), *this + other; }
  APInt usub_ov(const APInt &other, bool &over) const { return over = ult(other), *this - other; }
  APInt sadd_ov(const APInt &other, bool &over) const {
    const APInt sum = *this + other;
    return over = ((sum ^ *this) & (sum ^ other)).isNegative(), sum;
  }
  APInt ssub_ov(const APInt &other, bool &over) const {
    const APInt rest = *this - other;
    return over = ((rest ^ *this) & (other ^ *this)).isNegative(), rest;
  }
  APInt umul_ov(const APInt &other, bool &over) const {
    return over = !(zext(2 * bits) * other.zext(2 * bits)).lshr(bits).isZero(), *this * other;
  }
  APInt smul_ov(const APInt &other, bool &over) const {
    return over = sext(2 * bits) * other.sext(2 * bits) != (*this * other).sext(2 * bits), *this * other;
  }
  APInt sdiv_ov(const APInt &other, bool &over) const { return over = isSignMask() && other.isAllOnes(), sdiv(other); }
  APInt ushl_ov(unsigned n, bool &over) const { return over = n >= bits || n > countl_zero(), shl(n < bits ? n : bits); }
  APInt sshl_ov(unsigned n, bool &over) const { return over = n >= getNumSignBits(), shl(n < bits ? n : bits); }
  APInt ushl_ov(const APInt &n, bool &over) const { return ushl_ov(n.getLimitedValue(bits), over); }
  APInt sshl_ov(const APInt &n, bool &over) const { return sshl_ov(n.getLimitedValue(bits), over); }
#define LANEPROOF_SATURATING(name, bound)                                                                              \
  APInt name##_sat(const APInt &other) const {                                                                         \
    bool over;                                                                                                         \
    const APInt exact = name##_ov(other, over);                                                                        \
    return over ? bound : exact;                                                                                       \
  }
  LANEPROOF_SATURATING(uadd, getAllOnes(bits)) LANEPROOF_SATURATING(sadd, limit(isNegative()))
  LANEPROOF_SATURATING(usub, getZero(bits)) LANEPROOF_SATURATING(ssub, limit(isNegative()))
  LANEPROOF_SATURATING(umul, getAllOnes(bits)) LANEPROOF_SATURATING(smul, limit(isNegative() != other.isNegative()))
  LANEPROOF_SATURATING(ushl, getAllOnes(bits)) LANEPROOF_SATURATING(sshl, limit(isNegative()))
#undef LANEPROOF_SATURATING

  bool ult(const APInt &other) const {
    bool less = false;
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i)
      less = (word[i] < other.word[i]) | (less & (word[i] == other.word[i]));
    return less;
  }
  bool operator==(const APInt &other) const {
    uint64_t difference = 0;
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) difference |= word[i] ^ other.word[i];
    return !difference;
  }
  bool operator==(uint64_t other) const { return (bits <= 64 || isIntN(64)) && word[0] == other; }
  friend bool operator==(uint64_t a, const APInt &b) { return b == a; }
  friend bool operator!=(uint64_t a, const APInt &b) { return !(b == a); }
  bool ult(uint64_t other) const { return (bits <= 64 || isIntN(64)) && word[0] < other; }
  bool ugt(uint64_t other) const { return (bits > 64 && !isIntN(64)) || word[0] > other; }
  bool ugt(const APInt &other) const { return other.ult(*this); }
  bool slt(const APInt &other) const { return (*this ^ getSignMask(bits)).ult(other ^ getSignMask(other.bits)); }
  bool sgt(const APInt &other) const { return other.slt(*this); }
  bool slt(int64_t other) const { return bits > 64 ? slt(APInt(bits, other, true)) : getSExtValue() < other; }
  bool sgt(int64_t other) const { return bits > 64 ? sgt(APInt(bits, other, true)) : getSExtValue() > other; }
  bool eq(const APInt &other) const { return *this == other; }
  bool ne(const APInt &other) const { return !(*this == other); }
  template <class T> bool operator!=(const T &other) const { return !(*this == other); }
  template <class T> bool ule(const T &other) const { return !ugt(other); }
  template <class T> bool uge(const T &other) const { return !ult(other); }
  template <class T> bool sle(const T &other) const { return !sgt(other); }
  template <class T> bool sge(const T &other) const { return !slt(other); }
};

// LLVM has a namespace of this name.
struct APIntOps {
  static const APInt &umin(const APInt &a, const APInt &b) { return a.ult(b) ? a : b; }
  static const APInt &umax(const APInt &a, const APInt &b) { return a.ugt(b) ? a : b; }
  static const APInt &smin(const APInt &a, const APInt &b) { return a.slt(b) ? a : b; }
  static const APInt &smax(const APInt &a, const APInt &b) { return a.sgt(b) ? a : b; }
  static APInt mulhu(const APInt &a, const APInt &b) {
    const unsigned bits = a.getBitWidth();
    return (a.zext(2 * bits) * b.zext(2 * b.getBitWidth())).extractBits(bits, bits);
  }
  static APInt mulhs(const APInt &a, const APInt &b) {
    const unsigned bits = a.getBitWidth();
    return (a.sext(2 * bits) * b.sext(2 * b.getBitWidth())).extractBits(bits, bits);
  }
  static APInt ScaleBitMask(const APInt &mask, unsigned width, bool needsAll = false) {
    const unsigned old = mask.getBitWidth();
    LANEPROOF_REQUIRE(width % old == 0 || old % width == 0, "scaling a mask between widths of which neither divides the other");
    APInt scaled(width, 0);
    for (unsigned bit = 0; bit < width; ++bit) {
      const APInt part = mask.extractBits(old > width ? old / width : 1, bit * old / width);
      scaled.insertBits(needsAll ? part.isAllOnes() : !part.isZero(), bit, 1);
    }
    return scaled;
  }
};
} // namespace standins
