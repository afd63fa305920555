// LLVM's APInt, up to 512 bits.
#include "math.h"

namespace standins {
class APInt {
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
  unsigned words_shared_with(const APInt &other) const {
    LANEPROOF_REQUIRE(bits == other.bits, "an operation on APInts of different widths");
    return getNumWords();
  }
  uint64_t narrow() const {
    LANEPROOF_MODELLED(bits <= 64, "multiplying or dividing an APInt of more than 64 bits");
    return word[0];
  }

public:
  APInt() : APInt(1, 0) {}
  APInt(unsigned bits, uint64_t value, bool isSigned = false, bool implicitTrunc = false) : bits(bits) {
    LANEPROOF_MODELLED(bits <= 64 * most_words, "an APInt of more than 512 bits");
    if (!implicitTrunc && bits < 64)
      LANEPROOF_REQUIRE(isSigned ? standins::isIntN(bits, value) : !(value >> bits),
                        "a value that does not fit in its APInt");
    word[0] = value;
    for (unsigned i = 1; i < getNumWords(); ++i) word[i] = isSigned && int64_t(value) < 0 ? ~uint64_t(0) : 0;
    trim();
  }
  static APInt getZero(unsigned bits) { return APInt(bits, 0); }
  static APInt getAllOnes(unsigned bits) { return ~APInt(bits, 0); }
  static APInt getMaxValue(unsigned bits) { return getAllOnes(bits); }
  static APInt getLowBitsSet(unsigned bits, unsigned n) { return getAllOnes(n).zext(bits); }
  static APInt getHighBitsSet(unsigned bits, unsigned n) { return getLowBitsSet(bits, n).shl(bits - n); }
  static APInt getBitsSet(unsigned bits, unsigned low, unsigned high) {
    return getLowBitsSet(high, high - low).shl(low).zext(bits);
  }
  static APInt getOneBitSet(unsigned bits, unsigned bit) { return getBitsSet(bits, bit, bit + 1); }
  static APInt getSignMask(unsigned bits) { return getOneBitSet(bits, bits - 1); }

  unsigned getBitWidth() const { return bits; }
  unsigned getNumWords() const { return (bits + 63) / 64; }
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
  bool isOne() const { return *this == 1; }
  bool isAllOnes() const { return (~*this).isZero(); }
  bool getBoolValue() const { return !isZero(); }
  bool operator!() const { return isZero(); }
  bool isNegative() const { return (*this)[bits - 1]; }
  bool isPowerOf2() const { return popcount() == 1; }
  bool isIntN(unsigned n) const { return getActiveBits() <= n; }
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
  unsigned logBase2() const { return getActiveBits() - 1; }
  unsigned countl_zero() const { return bits - getActiveBits(); }
  unsigned countr_zero() const { return (~*this & (*this - APInt(bits, bits > 0))).popcount(); }

  APInt zextOrTrunc(unsigned width) const { return field(width, 0); }
  APInt sextOrTrunc(unsigned width) const { return width > bits ? sext(width) : field(width, 0); }
  APInt trunc(unsigned width) const { return extractBits(width, 0); }
  APInt zext(unsigned width) const {
    LANEPROOF_REQUIRE(width >= bits, "zext or sext to a narrower APInt");
    return field(width, 0);
  }
  APInt sext(unsigned width) const { return isNegative() ? ~(~*this).zext(width) : zext(width); }
  APInt extractBits(unsigned length, unsigned low) const {
    LANEPROOF_REQUIRE(low < bits && uint64_t(low) + length <= bits, "taking bits from outside an APInt");
    return field(length, low);
  }
  uint64_t extractBitsAsZExtValue(unsigned length, unsigned low) const {
    LANEPROOF_REQUIRE(length <= 64 && low < bits && uint64_t(low) + length <= bits,
                      "taking bits from outside an APInt");
    return length < 64 ? window(low) & ((uint64_t(1) << length) - 1) : window(low);
  }
  void insertBits(const APInt &part, unsigned low) {
    LANEPROOF_REQUIRE(uint64_t(low) + part.bits <= bits, "inserting bits outside an APInt");
    *this = (*this & ~getAllOnes(part.bits).zext(bits).shl(low)) | part.zext(bits).shl(low);
  }
  void insertBits(uint64_t part, unsigned low, unsigned length) { insertBits(APInt(length, part, false, true), low); }
  void setBitVal(unsigned bit, bool value) { insertBits(APInt(1, value), bit); }
  void setBit(unsigned bit) { setBitVal(bit, true); }
  void clearBit(unsigned bit) { setBitVal(bit, false); }
  APInt getLoBits(unsigned n) const { return *this & getLowBitsSet(bits, n); }
  APInt getHiBits(unsigned n) const { return lshr(bits - n); }
  APInt concat(const APInt &low) const { return zext(bits + low.bits).shl(low.bits) | low.zext(bits + low.bits); }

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
  APInt operator<<(unsigned n) const { return shl(n); }
  APInt &operator<<=(unsigned n) { return *this = shl(n); }
  void lshrInPlace(unsigned n) { *this = lshr(n); }
  APInt operator~() const {
    APInt flipped = *this;
    for (unsigned i = 0; i < getNumWords(); ++i) flipped.word[i] = ~word[i];
    return flipped.trim();
  }
  APInt operator-() const { return ~*this + 1; }
  APInt &operator&=(const APInt &other) {
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) word[i] &= other.word[i];
    return *this;
  }
  APInt &operator|=(const APInt &other) {
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) word[i] |= other.word[i];
    return *this;
  }
  APInt &operator^=(const APInt &other) {
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) word[i] ^= other.word[i];
    return *this;
  }
  APInt &operator+=(const APInt &other) {
    bool carry = false;
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) {
      const uint64_t before = word[i];
      word[i] += other.word[i] + carry;
      carry = carry ? word[i] <= before : word[i] < before;
    }
    return trim();
  }
  APInt &operator-=(const APInt &other) { return *this += -other; }
  APInt &operator*=(const APInt &other) {
    words_shared_with(other);
    word[0] = narrow() * other.word[0];
    return trim();
  }
  APInt udiv(const APInt &other) const { return words_shared_with(other), APInt(bits, narrow() / other.word[0]); }
  APInt urem(const APInt &other) const { return words_shared_with(other), APInt(bits, narrow() % other.word[0]); }
#define LANEPROOF_OPERATOR(op)                                                                                         \
  APInt &operator op##=(uint64_t other) { return *this op##= APInt(bits, other, false, true); }                        \
  APInt operator op(const APInt &other) const { return APInt(*this) op##= other; }                                     \
  APInt operator op(uint64_t other) const { return APInt(*this) op##= other; }
  LANEPROOF_OPERATOR(&) LANEPROOF_OPERATOR(|) LANEPROOF_OPERATOR(^)
  LANEPROOF_OPERATOR(+) LANEPROOF_OPERATOR(-) LANEPROOF_OPERATOR(*)
#undef LANEPROOF_OPERATOR

  bool ult(const APInt &other) const {
    bool less = false;
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i)
      less = word[i] == other.word[i] ? less : word[i] < other.word[i];
    return less;
  }
  bool operator==(const APInt &other) const {
    uint64_t difference = 0;
    for (unsigned i = 0, n = words_shared_with(other); i < n; ++i) difference |= word[i] ^ other.word[i];
    return !difference;
  }
  bool operator==(uint64_t other) const { return !ult(other) && !ugt(other); }
  bool ult(uint64_t other) const { return getActiveBits() <= 64 && word[0] < other; }
  bool ugt(uint64_t other) const { return getActiveBits() > 64 || word[0] > other; }
  bool ugt(const APInt &other) const { return other.ult(*this); }
  bool slt(const APInt &other) const { return (*this ^ getSignMask(bits)).ult(other ^ getSignMask(other.bits)); }
  bool sgt(const APInt &other) const { return other.slt(*this); }
  template <class T> bool operator!=(const T &other) const { return !(*this == other); }
  template <class T> bool ule(const T &other) const { return !ugt(other); }
  template <class T> bool uge(const T &other) const { return !ult(other); }
};
} // namespace standins
