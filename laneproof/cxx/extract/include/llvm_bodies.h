// For code that uses LLVM's own headers: bodies for what they leave to libLLVM. Each is inline, so it costs nothing
// unless it is called. A part is left out if the build has LLVM's source for it.
#include "support.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/MemAlloc.h"
#include <cstdlib>

template <class Size> void llvm::SmallVectorBase<Size>::grow_pod(void *inside, size_t wanted, size_t each) {
  const size_t room = 2 * capacity() + 1 < wanted ? wanted : 2 * capacity() + 1;
  void *moved = __builtin_memcpy(std::malloc(room * each), BeginX, size() * each);
  if (BeginX != inside) std::free(BeginX);
  BeginX = moved, Capacity = room;
}
template <class Size>
#if LLVM_VERSION_MAJOR >= 16
void *llvm::SmallVectorBase<Size>::mallocForGrow(void *, size_t wanted, size_t each, size_t &room) {
#else
void *llvm::SmallVectorBase<Size>::mallocForGrow(size_t wanted, size_t each, size_t &room) {
#endif
  room = 2 * capacity() + 1 < wanted ? wanted : 2 * capacity() + 1;
  return std::malloc(room * each);
}
template class llvm::SmallVectorBase<uint32_t>;
template class llvm::SmallVectorBase<uint64_t>;

void *llvm::allocate_buffer(size_t size, size_t) { return std::malloc(size); }
void llvm::deallocate_buffer(void *buffer, size_t, size_t) { std::free(buffer); }
namespace llvm {
int DisableABIBreakingChecks, EnableABIBreakingChecks;
}

// The rest is tested against LLVM 22.
#if LLVM_VERSION_MAJOR >= 19 && !defined(LANEPROOF_ONLY_CONTAINERS)
#if LLVM_VERSION_MAJOR < 22 && defined(LLVM_SUPPORT_TYPESIZE_H)
inline void llvm::reportInvalidSizeRequest(const char *) { laneproof_stop("fatal error: a scalable size is taken as fixed"); }
inline llvm::TypeSize::operator ScalarTy() const {
  if (isScalable()) reportInvalidSizeRequest("");
  return getKnownMinValue();
}
#endif

#ifdef LLVM_ADT_APINT_H
#include "apint.h"
namespace standins::detail {
template <class T> T &&ours(T &&x) { return static_cast<T &&>(x); }
template <class T> T theirs(T x) { return x; }
inline APInt ours(const llvm::APInt &x) {
  APInt copy(x.getBitWidth(), *x.getRawData());
  for (unsigned i = 1; i < copy.getNumWords(); ++i) const_cast<uint64_t *>(copy.getRawData())[i] = x.getRawData()[i];
  return copy;
}
inline llvm::APInt theirs(const APInt &x) {
  llvm::APInt copy(x.getBitWidth(), *x.getRawData());
  for (unsigned i = 1; i < x.getNumWords(); ++i) const_cast<uint64_t *>(copy.getRawData())[i] = x.getRawData()[i];
  return copy;
}
} // namespace standins::detail
#define LANEPROOF_THEIRS(...) standins::detail::theirs(__VA_ARGS__)
// Each calls the stand-in's method, on a copy. The parameters are `a` and `b`.
#define LANEPROOF_SELF standins::detail::ours(*static_cast<const APInt *>(this))
#define LANEPROOF_QUERY(Result, name, parameters, ...)                                                                 \
  inline Result APInt::name parameters const { return LANEPROOF_THEIRS(LANEPROOF_SELF.__VA_ARGS__); }
#define LANEPROOF_CHANGE(Result, name, parameters, ...)                                                                \
  inline Result APInt::name parameters {                                                                               \
    standins::APInt self = LANEPROOF_SELF;                                                                             \
    self.__VA_ARGS__;                                                                                                  \
    for (unsigned i = 0; i < getNumWords(); ++i) const_cast<uint64_t *>(getRawData())[i] = self.getRawData()[i];       \
    return (Result)*this;                                                                                              \
  }
#define LANEPROOF_A standins::detail::ours(a)
#define LANEPROOF_B standins::detail::ours(b)
#define LANEPROOF_ON(A, name) LANEPROOF_QUERY(APInt, name, (A a), name(LANEPROOF_A))
#define LANEPROOF_CHECKED(name)                                                                                        \
  LANEPROOF_QUERY(APInt, name##_ov, (const APInt &a, bool &b), name##_ov(LANEPROOF_A, b))                              \
  LANEPROOF_ON(const APInt &, name##_sat)
#define LANEPROOF_ASSIGN(op)                                                                                           \
  LANEPROOF_CHANGE(APInt &, operator op, (const APInt &a), operator op(LANEPROOF_A))                                   \
  LANEPROOF_CHANGE(APInt &, operator op, (uint64_t a), operator op(a))

#ifndef LANEPROOF_BUILD_HAS_APInt
namespace llvm {
inline void APInt::initSlowCase(uint64_t value, bool isSigned) {
  LANEPROOF_MODELLED(BitWidth <= 512, "an APInt of more than 512 bits");
  U.pVal = new uint64_t[getNumWords()];
  for (unsigned i = 0; i < getNumWords(); ++i) U.pVal[i] = !i ? value : isSigned && int64_t(value) < 0 ? UINT64_MAX : 0;
  clearUnusedBits();
}
inline void APInt::initSlowCase(const APInt &other) {
  U.pVal = new uint64_t[getNumWords()];
  for (unsigned i = 0; i < getNumWords(); ++i) U.pVal[i] = other.U.pVal[i];
}
inline void APInt::assignSlowCase(const APInt &other) { *this = APInt(other); }
inline APInt APInt::getSplat(unsigned b, const APInt &a) { return LANEPROOF_THEIRS(standins::APInt::getSplat(b, LANEPROOF_A)); }
inline int APInt::compare(const APInt &a) const { return LANEPROOF_SELF.ult(LANEPROOF_A) ? -1 : *this != a; }
inline int APInt::compareSigned(const APInt &a) const { return LANEPROOF_SELF.slt(LANEPROOF_A) ? -1 : *this != a; }
inline void APInt::udivrem(const APInt &a, const APInt &b, APInt &quotient, APInt &rest) {
  const APInt results[] = {a.udiv(b), a.urem(b)};
  quotient = results[0], rest = results[1];
}
inline void APInt::sdivrem(const APInt &a, const APInt &b, APInt &quotient, APInt &rest) {
  const APInt results[] = {a.sdiv(b), a.srem(b)};
  quotient = results[0], rest = results[1];
}
LANEPROOF_ON(unsigned, trunc) LANEPROOF_ON(unsigned, truncUSat) LANEPROOF_ON(unsigned, truncSSat)
LANEPROOF_ON(unsigned, zext) LANEPROOF_ON(unsigned, sext) LANEPROOF_ON(unsigned, zextOrTrunc)
LANEPROOF_ON(unsigned, sextOrTrunc) LANEPROOF_ON(unsigned, getLoBits) LANEPROOF_ON(unsigned, getHiBits)
LANEPROOF_ON(unsigned, rotl) LANEPROOF_ON(unsigned, rotr) LANEPROOF_ON(const APInt &, rotl) LANEPROOF_ON(const APInt &, rotr)
LANEPROOF_ON(const APInt &, udiv) LANEPROOF_ON(const APInt &, urem) LANEPROOF_ON(const APInt &, sdiv)
LANEPROOF_ON(const APInt &, srem) LANEPROOF_ON(uint64_t, udiv) LANEPROOF_ON(int64_t, sdiv)
LANEPROOF_ON(const APInt &, operator*)
LANEPROOF_CHECKED(uadd) LANEPROOF_CHECKED(sadd) LANEPROOF_CHECKED(usub) LANEPROOF_CHECKED(ssub)
LANEPROOF_CHECKED(umul) LANEPROOF_CHECKED(smul) LANEPROOF_CHECKED(ushl) LANEPROOF_CHECKED(sshl)
LANEPROOF_QUERY(APInt, sdiv_ov, (const APInt &a, bool &b), sdiv_ov(LANEPROOF_A, b))
LANEPROOF_QUERY(APInt, ushl_ov, (unsigned a, bool &b), ushl_ov(a, b))
LANEPROOF_QUERY(APInt, sshl_ov, (unsigned a, bool &b), sshl_ov(a, b))
LANEPROOF_QUERY(uint64_t, urem, (uint64_t a), urem(a))
LANEPROOF_QUERY(int64_t, srem, (int64_t a), srem(a))
LANEPROOF_QUERY(bool, isSplat, (unsigned a), isSplat(a))
LANEPROOF_QUERY(APInt, byteSwap, (), byteSwap())
LANEPROOF_QUERY(APInt, reverseBits, (), reverseBits())
LANEPROOF_QUERY(APInt, extractBits, (unsigned a, unsigned b), extractBits(a, b))
LANEPROOF_QUERY(uint64_t, extractBitsAsZExtValue, (unsigned a, unsigned b), extractBitsAsZExtValue(a, b))
LANEPROOF_QUERY(APInt, concatSlowCase, (const APInt &a), concat(LANEPROOF_A))
LANEPROOF_QUERY(bool, equalSlowCase, (const APInt &a), eq(LANEPROOF_A))
LANEPROOF_QUERY(bool, intersectsSlowCase, (const APInt &a), intersects(LANEPROOF_A))
LANEPROOF_QUERY(bool, isSubsetOfSlowCase, (const APInt &a), isSubsetOf(LANEPROOF_A))
LANEPROOF_QUERY(unsigned, countLeadingZerosSlowCase, (), countl_zero())
LANEPROOF_QUERY(unsigned, countLeadingOnesSlowCase, (), countl_one())
LANEPROOF_QUERY(unsigned, countTrailingZerosSlowCase, (), countr_zero())
LANEPROOF_QUERY(unsigned, countTrailingOnesSlowCase, (), countr_one())
LANEPROOF_QUERY(unsigned, countPopulationSlowCase, (), popcount())
LANEPROOF_ASSIGN(+=) LANEPROOF_ASSIGN(-=) LANEPROOF_ASSIGN(*=)
LANEPROOF_CHANGE(APInt &, operator++, (), operator++())
LANEPROOF_CHANGE(APInt &, operator--, (), operator--())
LANEPROOF_CHANGE(APInt &, operator<<=, (const APInt &a), operator<<=(LANEPROOF_A))
LANEPROOF_CHANGE(void, lshrInPlace, (const APInt &a), lshrInPlace(LANEPROOF_A))
LANEPROOF_CHANGE(void, ashrInPlace, (const APInt &a), ashrInPlace(LANEPROOF_A))
LANEPROOF_CHANGE(void, flipBit, (unsigned a), flipBit(a))
LANEPROOF_CHANGE(void, insertBits, (const APInt &a, unsigned b), insertBits(LANEPROOF_A, b))
LANEPROOF_CHANGE(void, insertBits, (uint64_t a, unsigned b, unsigned length), insertBits(a, b, length))
LANEPROOF_CHANGE(void, shlSlowCase, (unsigned a), operator<<=(a))
LANEPROOF_CHANGE(void, lshrSlowCase, (unsigned a), lshrInPlace(a))
LANEPROOF_CHANGE(void, ashrSlowCase, (unsigned a), ashrInPlace(a))
LANEPROOF_CHANGE(void, setBitsSlowCase, (unsigned a, unsigned b), setBits(a, b))
#if LLVM_VERSION_MAJOR >= 21
LANEPROOF_CHANGE(void, clearBitsSlowCase, (unsigned a, unsigned b), clearBits(a, b))
#endif
LANEPROOF_CHANGE(void, flipAllBitsSlowCase, (), flipAllBits())
LANEPROOF_CHANGE(void, andAssignSlowCase, (const APInt &a), operator&=(LANEPROOF_A))
LANEPROOF_CHANGE(void, orAssignSlowCase, (const APInt &a), operator|=(LANEPROOF_A))
LANEPROOF_CHANGE(void, xorAssignSlowCase, (const APInt &a), operator^=(LANEPROOF_A))
namespace APIntOps {
inline APInt mulhu(const APInt &a, const APInt &b) { return LANEPROOF_THEIRS(standins::APIntOps::mulhu(LANEPROOF_A, LANEPROOF_B)); }
inline APInt mulhs(const APInt &a, const APInt &b) { return LANEPROOF_THEIRS(standins::APIntOps::mulhs(LANEPROOF_A, LANEPROOF_B)); }
inline APInt ScaleBitMask(const APInt &a, unsigned width, bool needsAll) {
  return LANEPROOF_THEIRS(standins::APIntOps::ScaleBitMask(LANEPROOF_A, width, needsAll));
}
} // namespace APIntOps
} // namespace llvm
#endif

#if defined(LLVM_SUPPORT_KNOWNBITS_H) && !defined(LANEPROOF_BUILD_HAS_KnownBits)
#include "known_bits.h"
namespace standins::detail {
inline KnownBits ours(const llvm::KnownBits &x) {
  KnownBits copy;
  return copy.Zero = ours(x.Zero), copy.One = ours(x.One), copy;
}
inline llvm::KnownBits theirs(const KnownBits &x) {
  llvm::KnownBits copy;
  return copy.Zero = theirs(x.Zero), copy.One = theirs(x.One), copy;
}
} // namespace standins::detail
#define LANEPROOF_PAIR const KnownBits &a, const KnownBits &b
#define LANEPROOF_STATIC(Result, name, parameters, ...)                                                                \
  inline Result KnownBits::name parameters { return LANEPROOF_THEIRS(standins::KnownBits::name(__VA_ARGS__)); }
#define LANEPROOF_BINARY(Result, name) LANEPROOF_STATIC(Result, name, (LANEPROOF_PAIR), LANEPROOF_A, LANEPROOF_B)
#define LANEPROOF_BITWISE(op)                                                                                          \
  inline KnownBits &KnownBits::operator op##=(const KnownBits &b) {                                                    \
    const KnownBits &a = *this;                                                                                        \
    return *this = LANEPROOF_THEIRS(LANEPROOF_A op LANEPROOF_B);                                                       \
  }
namespace llvm {
LANEPROOF_BITWISE(&) LANEPROOF_BITWISE(|) LANEPROOF_BITWISE(^)
LANEPROOF_BINARY(KnownBits, umin) LANEPROOF_BINARY(KnownBits, umax) LANEPROOF_BINARY(KnownBits, smin)
LANEPROOF_BINARY(KnownBits, smax) LANEPROOF_BINARY(KnownBits, mulhu) LANEPROOF_BINARY(KnownBits, mulhs)
LANEPROOF_BINARY(std::optional<bool>, eq) LANEPROOF_BINARY(std::optional<bool>, ne)
LANEPROOF_BINARY(std::optional<bool>, ult) LANEPROOF_BINARY(std::optional<bool>, ule)
LANEPROOF_BINARY(std::optional<bool>, ugt) LANEPROOF_BINARY(std::optional<bool>, uge)
LANEPROOF_BINARY(std::optional<bool>, slt) LANEPROOF_BINARY(std::optional<bool>, sle)
LANEPROOF_BINARY(std::optional<bool>, sgt) LANEPROOF_BINARY(std::optional<bool>, sge)
LANEPROOF_STATIC(KnownBits, mul, (LANEPROOF_PAIR, bool x), LANEPROOF_A, LANEPROOF_B, x)
LANEPROOF_STATIC(KnownBits, udiv, (LANEPROOF_PAIR, bool x), LANEPROOF_A, LANEPROOF_B, x)
LANEPROOF_STATIC(KnownBits, shl, (LANEPROOF_PAIR, bool x, bool y, bool z), LANEPROOF_A, LANEPROOF_B, x, y, z)
LANEPROOF_STATIC(KnownBits, lshr, (LANEPROOF_PAIR, bool x, bool y), LANEPROOF_A, LANEPROOF_B, x, y)
LANEPROOF_STATIC(KnownBits, ashr, (LANEPROOF_PAIR, bool x, bool y), LANEPROOF_A, LANEPROOF_B, x, y)
LANEPROOF_STATIC(KnownBits, computeForAddSub, (bool x, bool y, bool z, LANEPROOF_PAIR), x, y, z, LANEPROOF_A, LANEPROOF_B)
LANEPROOF_STATIC(KnownBits, computeForAddCarry, (LANEPROOF_PAIR, const KnownBits &carry), LANEPROOF_A, LANEPROOF_B,
                 standins::detail::ours(carry))
inline KnownBits KnownBits::sextInReg(unsigned n) const { return LANEPROOF_THEIRS(standins::detail::ours(*this).sextInReg(n)); }
inline KnownBits KnownBits::makeGE(const APInt &a) const {
  return LANEPROOF_THEIRS(standins::detail::ours(*this).makeGE(LANEPROOF_A));
}
} // namespace llvm
#endif
#endif // LLVM_ADT_APINT_H

#if defined(LLVM_IR_TYPE_H) || defined(LLVM_CODEGEN_VALUETYPES_H)
#include "llvm_types.h"
#endif
#endif

#if defined(LANEPROOF_NATIVE) && !defined(LANEPROOF_PROBE_H) // a harness has its own
#include <cstdio>
extern "C" {
__attribute__((weak)) void laneproof_fail(const char *why) { std::fputs(why, stderr), std::abort(); }
__attribute__((weak)) void laneproof_stop(const char *why) { laneproof_fail(why); }
__attribute__((weak)) void laneproof_unsupported(const char *) { std::exit(0); }
}
#endif
