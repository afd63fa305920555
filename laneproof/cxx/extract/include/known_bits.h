// LLVM's KnownBits. It also computes what the real one leaves to libLLVM.
#include "apint.h"
#include <optional>

namespace standins {
struct KnownBits {
  APInt Zero, One;

private:
  KnownBits(const APInt &Zero, const APInt &One) : Zero(Zero), One(One) {}
  // What LLVM makes of a bit that is both 0 and 1, or of a flag such as `nsw`, changes between its versions.
  static void require_plain(const KnownBits &a, const KnownBits &b, bool has_flags = false) {
    LANEPROOF_MODELLED(!a.hasConflict() && !b.hasConflict(), "arithmetic on KnownBits with a bit that is both 0 and 1");
    LANEPROOF_MODELLED(!has_flags, "arithmetic on KnownBits with a flag such as NSW or Exact");
  }
  KnownBits inverted() const { return {One, Zero}; }
  KnownBits biased() const { return *this ^ makeConstant(APInt::getSignMask(getBitWidth())); }
  // A carry is known where the least and the greatest sum have the same one.
  static KnownBits sum(const KnownBits &a, const KnownBits &b, bool least_carry, bool greatest_carry) {
    const APInt least = a.One + b.One + least_carry, greatest = ~a.Zero + ~b.Zero + greatest_carry;
    const APInt known = (a.Zero | a.One) & (b.Zero | b.One) & ~(least ^ greatest);
    return {~least & known, least & known};
  }
  // What all the shifts by an amount that is possible, and below the width, agree on.
  template <class Shift> static KnownBits shifted(const KnownBits &value, const KnownBits &amount, Shift shift) {
    const unsigned width = value.getBitWidth(), least = amount.One.getLimitedValue(width);
    if (least == width) return makeConstant(APInt(width, 0));
    KnownBits common = shift(least);
    const uint64_t free = (~(amount.Zero | amount.One)).zextOrTrunc(64).getZExtValue();
    for (unsigned n = 1; free && n < width; ++n)
      if ((n & ~free) == least) common = common.intersectWith(shift(n));
    return common;
  }
  static std::optional<bool> decided(bool always, bool never) {
    return never ? std::optional<bool>(false) : always ? std::optional<bool>(true) : std::nullopt;
  }

public:
  KnownBits() = default;
  KnownBits(unsigned width) : Zero(width, 0), One(width, 0) {}
  static KnownBits makeConstant(const APInt &value) { return {~value, value}; }
  unsigned getBitWidth() const {
    LANEPROOF_REQUIRE(Zero.getBitWidth() == One.getBitWidth(), "KnownBits whose masks have different widths");
    return Zero.getBitWidth();
  }
  bool hasConflict() const { return Zero.intersects(One); }
  bool isConstant() const { return Zero.popcount() + One.popcount() == getBitWidth(); }
  const APInt &getConstant() const {
    LANEPROOF_REQUIRE(isConstant(), "getConstant of KnownBits with an unknown bit");
    return One;
  }
  bool isUnknown() const { return Zero.isZero() && One.isZero(); }
  bool isSignUnknown() const { return !isNegative() && !isNonNegative(); }
  bool isZero() const { return Zero.isAllOnes(); }
  bool isAllOnes() const { return One.isAllOnes(); }
  bool isNegative() const { return One.isNegative(); }
  bool isNonNegative() const { return Zero.isNegative(); }
  bool isNonZero() const { return !One.isZero(); }
  bool isStrictlyPositive() const { return isNonNegative() && isNonZero(); }
  void resetAll() { Zero.clearAllBits(), One.clearAllBits(); }
  void setAllZero() { Zero.setAllBits(), One.clearAllBits(); }
  void setAllOnes() { Zero.clearAllBits(), One.setAllBits(); }
  void makeNegative() { One.setSignBit(); }
  void makeNonNegative() { Zero.setSignBit(); }
  APInt getMinValue() const { return One; }
  APInt getMaxValue() const { return ~Zero; }
  APInt getSignedMinValue() const { return One | (~Zero & APInt::getSignMask(getBitWidth())); }
  APInt getSignedMaxValue() const { return ~inverted().getSignedMinValue(); }

  unsigned countMinTrailingZeros() const { return Zero.countr_one(); }
  unsigned countMinTrailingOnes() const { return One.countr_one(); }
  unsigned countMinLeadingZeros() const { return Zero.countl_one(); }
  unsigned countMinLeadingOnes() const { return One.countl_one(); }
  unsigned countMaxTrailingZeros() const { return One.countr_zero(); }
  unsigned countMaxTrailingOnes() const { return Zero.countr_zero(); }
  unsigned countMaxLeadingZeros() const { return One.countl_zero(); }
  unsigned countMaxLeadingOnes() const { return Zero.countl_zero(); }
  unsigned countMinPopulation() const { return One.popcount(); }
  unsigned countMaxPopulation() const { return (~Zero).popcount(); }
  unsigned countMaxActiveBits() const { return (~Zero).getActiveBits(); }
  unsigned countMinSignBits() const { return isSignUnknown() ? 1 : (isNonNegative() ? Zero : One).countl_one(); }
  unsigned countMaxSignificantBits() const { return getBitWidth() + 1 - countMinSignBits(); }

  KnownBits trunc(unsigned width) const { return {Zero.trunc(width), One.trunc(width)}; }
  KnownBits anyext(unsigned width) const { return {Zero.zext(width), One.zext(width)}; }
  KnownBits zext(unsigned width) const { return {~(~Zero).zext(width), One.zext(width)}; }
  KnownBits sext(unsigned width) const { return {Zero.sext(width), One.sext(width)}; }
  KnownBits anyextOrTrunc(unsigned width) const { return width > getBitWidth() ? anyext(width) : trunc(width); }
  KnownBits zextOrTrunc(unsigned width) const { return width > getBitWidth() ? zext(width) : trunc(width); }
  KnownBits sextOrTrunc(unsigned width) const { return width > getBitWidth() ? sext(width) : trunc(width); }
  KnownBits sextInReg(unsigned from) const {
    LANEPROOF_REQUIRE(from - 1 < getBitWidth(), "sextInReg from no bits, or from more than there are");
    const unsigned spare = getBitWidth() - from;
    return {Zero.shl(spare).ashr(spare), One.shl(spare).ashr(spare)};
  }
  KnownBits extractBits(unsigned n, unsigned low) const { return {Zero.extractBits(n, low), One.extractBits(n, low)}; }
  void insertBits(const KnownBits &part, unsigned low) { Zero.insertBits(part.Zero, low), One.insertBits(part.One, low); }
  KnownBits concat(const KnownBits &low) const { return {Zero.concat(low.Zero), One.concat(low.One)}; }
  KnownBits byteSwap() const { return {Zero.byteSwap(), One.byteSwap()}; }
  KnownBits reverseBits() const { return {Zero.reverseBits(), One.reverseBits()}; }
  KnownBits intersectWith(const KnownBits &other) const { return {Zero & other.Zero, One & other.One}; }
  KnownBits unionWith(const KnownBits &other) const { return {Zero | other.Zero, One | other.One}; }
  static bool haveNoCommonBitsSet(const KnownBits &a, const KnownBits &b) { return (a & b).isZero(); }
  bool operator==(const KnownBits &other) const { return Zero == other.Zero && One == other.One; }
  bool operator!=(const KnownBits &other) const { return !(*this == other); }

  KnownBits operator&(const KnownBits &other) const { return {Zero | other.Zero, One & other.One}; }
  KnownBits operator|(const KnownBits &other) const { return {Zero & other.Zero, One | other.One}; }
  KnownBits operator^(const KnownBits &other) const { return KnownBits(*this) ^= other; }
  KnownBits &operator&=(const KnownBits &other) { return *this = *this & other; }
  KnownBits &operator|=(const KnownBits &other) { return *this = *this | other; }
  KnownBits &operator^=(const KnownBits &other) {
    const APInt equal = (Zero & other.Zero) | (One & other.One), unequal = (Zero & other.One) | (One & other.Zero);
    return *this = {equal, unequal};
  }
  KnownBits &operator<<=(unsigned n) { return *this = {Zero.shl(n), One.shl(n)}; }
  KnownBits &operator>>=(unsigned n) { return *this = {Zero.lshr(n), One.lshr(n)}; }

  static KnownBits computeForAddCarry(const KnownBits &a, const KnownBits &b, const KnownBits &carry) {
    LANEPROOF_REQUIRE(carry.getBitWidth() == 1, "a carry of more than one bit");
    return require_plain(a, b), require_plain(carry, carry), sum(a, b, carry.isAllOnes(), !carry.isZero());
  }
  static KnownBits computeForAddSub(bool adds, bool nsw, bool nuw, const KnownBits &a, const KnownBits &b) {
    require_plain(a, b, nsw || nuw);
    if (a.isUnknown() || b.isUnknown()) return KnownBits(a.getBitWidth());
    return sum(a, adds ? b : b.inverted(), !adds, !adds);
  }
  static KnownBits add(const KnownBits &a, const KnownBits &b, bool nsw = false, bool nuw = false) {
    return computeForAddSub(true, nsw, nuw, a, b);
  }
  static KnownBits sub(const KnownBits &a, const KnownBits &b, bool nsw = false, bool nuw = false) {
    return computeForAddSub(false, nsw, nuw, a, b);
  }
  static KnownBits shl(const KnownBits &a, const KnownBits &by, bool nuw = false, bool nsw = false, bool moves = false) {
    require_plain(a, by, nuw || nsw || moves);
    return shifted(a, by, [&](unsigned n) { return KnownBits(~(~a.Zero).shl(n), a.One.shl(n)); });
  }
  static KnownBits lshr(const KnownBits &a, const KnownBits &by, bool moves = false, bool exact = false) {
    require_plain(a, by, moves || exact);
    return shifted(a, by, [&](unsigned n) { return KnownBits(~(~a.Zero).lshr(n), a.One.lshr(n)); });
  }
  static KnownBits ashr(const KnownBits &a, const KnownBits &by, bool moves = false, bool exact = false) {
    require_plain(a, by, moves || exact);
    return shifted(a, by, [&](unsigned n) { return KnownBits(a.Zero.ashr(n), a.One.ashr(n)); });
  }
  // The low bits follow from the operands' known low bits, and the high ones from the greatest product.
  static KnownBits mul(const KnownBits &a, const KnownBits &b, bool is_square = false) {
    require_plain(a, b, is_square);
    const unsigned width = a.getBitWidth();
    const unsigned through_a = (a.Zero | a.One).countr_one() + b.countMinTrailingZeros();
    const unsigned through_b = (b.Zero | b.One).countr_one() + a.countMinTrailingZeros();
    const unsigned low = through_a < through_b ? through_a : through_b;
    const APInt known = APInt::getLowBitsSet(width, low < width ? low : width), least = a.One * b.One;
    const APInt spare = APInt::getHighBitsSet(width, (~a.Zero).umul_sat(~b.Zero).countl_zero());
    return {(~least & known) | spare, least & known};
  }
  static KnownBits mulhu(const KnownBits &a, const KnownBits &b) {
    const unsigned width = a.getBitWidth();
    return mul(a.zext(2 * width), b.zext(2 * b.getBitWidth())).extractBits(width, width);
  }
  static KnownBits mulhs(const KnownBits &a, const KnownBits &b) {
    const unsigned width = a.getBitWidth();
    return mul(a.sext(2 * width), b.sext(2 * b.getBitWidth())).extractBits(width, width);
  }
  static KnownBits udiv(const KnownBits &a, const KnownBits &b, bool exact = false) {
    require_plain(a, b, exact);
    const APInt greatest = b.isZero() ? b.One : (~a.Zero).udiv(b.One | b.One.isZero());
    KnownBits known(a.getBitWidth());
    return known.Zero.setHighBits(greatest.countl_zero()), known;
  }
  // Down to the first bit that may exceed the bound's, it has each of the bound's ones.
  KnownBits makeGE(const APInt &bound) const {
    return {Zero, One | (bound & APInt::getHighBitsSet(getBitWidth(), (Zero | bound).countl_one()))};
  }
  static KnownBits umax(const KnownBits &a, const KnownBits &b) {
    require_plain(a, b);
    return a.One.uge(~b.Zero) ? a : b.One.uge(~a.Zero) ? b : a.makeGE(b.One).intersectWith(b.makeGE(a.One));
  }
  static KnownBits umin(const KnownBits &a, const KnownBits &b) { return umax(a.inverted(), b.inverted()).inverted(); }
  static KnownBits smax(const KnownBits &a, const KnownBits &b) { return umax(a.biased(), b.biased()).biased(); }
  static KnownBits smin(const KnownBits &a, const KnownBits &b) { return umin(a.biased(), b.biased()).biased(); }

  static std::optional<bool> eq(const KnownBits &a, const KnownBits &b) {
    return require_plain(a, b), decided((a ^ b).isZero(), (a ^ b).isNonZero());
  }
  static std::optional<bool> ne(const KnownBits &a, const KnownBits &b) {
    return require_plain(a, b), decided((a ^ b).isNonZero(), (a ^ b).isZero());
  }
  static std::optional<bool> ult(const KnownBits &a, const KnownBits &b) {
    return require_plain(a, b), decided((~a.Zero).ult(b.One), a.One.uge(~b.Zero));
  }
  static std::optional<bool> ule(const KnownBits &a, const KnownBits &b) {
    return require_plain(a, b), decided((~a.Zero).ule(b.One), a.One.ugt(~b.Zero));
  }
  static std::optional<bool> ugt(const KnownBits &a, const KnownBits &b) { return ult(b, a); }
  static std::optional<bool> uge(const KnownBits &a, const KnownBits &b) { return ule(b, a); }
  static std::optional<bool> slt(const KnownBits &a, const KnownBits &b) { return ult(a.biased(), b.biased()); }
  static std::optional<bool> sle(const KnownBits &a, const KnownBits &b) { return ule(a.biased(), b.biased()); }
  static std::optional<bool> sgt(const KnownBits &a, const KnownBits &b) { return slt(b, a); }
  static std::optional<bool> sge(const KnownBits &a, const KnownBits &b) { return sle(b, a); }
};
} // namespace standins
