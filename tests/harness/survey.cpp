// Prints what LLVM's API does on many inputs. It is built with libLLVM, with the stand-ins, and with LLVM's headers and
// our bodies, and all must agree.
#include <setjmp.h>
#include <stdio.h>
using namespace llvm;

static jmp_buf refused;
extern "C" void laneproof_fail(const char *) { longjmp(refused, 1); }
extern "C" void laneproof_stop(const char *) { longjmp(refused, 1); }
extern "C" void laneproof_unsupported(const char *) { longjmp(refused, 2); }
extern "C" uint64_t laneproof_lane(unsigned, unsigned) { return 0; } // only a specification's harness calls these
extern "C" uint8_t laneproof_state(unsigned, unsigned) { return 0; }
extern "C" void __assert_fail(const char *, const char *, unsigned, const char *) noexcept { longjmp(refused, 1); }

// A number is printed with its size and signedness, since C++'s conversions depend on them.
template <class T, class = decltype(T(1) % 1 + T(-1))> static auto put(T x) -> decltype(void(static_cast<T>(1.0) % 1)) {
  printf(" %llx:%c%zu", (unsigned long long)x, T(-1) < T(0) ? 'i' : 'u', sizeof x);
}
static void put(Align a) { put(a.value()); }
static void put(const APInt &x) {
  printf(" i%u", x.getBitWidth());
  for (unsigned i = 0; i < x.getNumWords(); ++i) put(x.getRawData()[i]);
}
static void put(const KnownBits &x) { put(x.Zero), put(x.One); }
static void put(std::optional<bool> x) { put(x ? int(*x) : 2); }
static void put(TypeSize x) { put(x.getKnownMinValue()), put(x.isScalable()); }
static void put(ElementCount x) { put(x.getKnownMinValue()), put(x.isScalable()); }
static void put(MVT x) { put(int(x.SimpleTy)); }
static void put(EVT x) {
  if (x == EVT()) printf(" invalid");
  else if (x.isSimple()) put(x.getSimpleVT());
  else put(x.getSizeInBits()), put(x.isInteger()), put(x.isVector() ? x.getVectorNumElements() : 0);
}
static void put(const Type *type) {
  printf(" <%u x %d:%u>", isa<FixedVectorType>(type) ? cast<FixedVectorType>(type)->getNumElements() : 0,
         int(type->getScalarType()->getTypeID()), type->getScalarSizeInBits());
}
#ifndef ONLY_VALUES
static void put(const Constant *c) {
  if (!c) return (void)printf(" null");
  put(c->getType());
  printf(" %d%d%d%d%d%d%d", isa<ConstantInt>(c), isa<UndefValue>(c), isa<PoisonValue>(c), isa<ConstantAggregateZero>(c),
         isa<ConstantVector>(c), isa<ConstantDataVector>(c), isa<ConstantExpr>(c));
  if (auto *number = dyn_cast<ConstantInt>(c)) put(number->getValue());
  if (auto *type = dyn_cast<FixedVectorType>(c->getType()))
    for (unsigned i = 0; i < type->getNumElements(); ++i) put(c->getAggregateElement(i));
}
#endif
template <class R> static void put_all(R &&range) {
  for (auto item : range) put(item);
}

template <class F> static void attempt(const char *text, F action) {
  printf("\n%s:", text);
  if (const int why = setjmp(refused)) printf(why == 1 ? " refused" : " not modelled");
  else action();
}
#define SHOW(...) attempt(#__VA_ARGS__, [&] { put(__VA_ARGS__); })
#define SHOW_ALL(...) attempt(#__VA_ARGS__, [&] { put_all(__VA_ARGS__); })

static const uint64_t edges[] = {0,          1,
                                 2,          3,
                                 7,          8,
                                 24,         31,
                                 32,         33,
                                 63,         64,
                                 65,         0x7f,
                                 0xf0,       0x100,
                                 0x7fffffff, 0x80000000,
                                 0xfffffff9, 0xffffffff,
                                 1ull << 32, 0x123456789abcdef0,
                                 ~0ull >> 1, 1ull << 63,
                                 -8ull,      ~0ull};

template <class T> static void one_unsigned(T x) {
  SHOW(popcount(x)), SHOW(countr_zero(x)), SHOW(countl_zero(x)), SHOW(countr_one(x)), SHOW(countl_one(x));
  SHOW(bit_width(x)), SHOW(has_single_bit(x)), SHOW(bit_floor(x)), SHOW(byteswap(x)), SHOW(reverseBits(x));
  SHOW(rotl(x, 3)), SHOW(rotr(x, 67)), SHOW(rotl(x, -1)), SHOW(alignTo<8>(x));
  if (x <= T(-1) / 2) SHOW(bit_ceil(x));
  SHOW(maskTrailingOnes<T>(x % 70)), SHOW(maskTrailingZeros<T>(x % 70)), SHOW(maskLeadingOnes<T>(x % 70)),
      SHOW(maskLeadingZeros<T>(x % 70));
}

template <class U, class V> static void two(U a, V b) {
  SHOW(divideCeil(a, b)), SHOW(alignTo(a, b)), SHOW(alignDown(a, b)), SHOW(alignToPowerOf2(a, b)), SHOW(MinAlign(a, b));
  SHOW(divideNearest(a, b)), SHOW(alignTo(a, b, 3u)), SHOW(alignDown(a, b, 3u)), SHOW(AbsoluteDifference(a, b));
}

#ifndef ONLY_VALUES
static void arithmetic() {
  for (uint64_t x : edges) {
    one_unsigned(uint8_t(x)), one_unsigned(uint32_t(x)), one_unsigned(x);
    SHOW(isMask_32(x)), SHOW(isMask_64(x)), SHOW(isShiftedMask_32(x)), SHOW(isShiftedMask_64(x)), SHOW(Hi_32(x)),
        SHOW(Lo_32(x));
    SHOW(isPowerOf2_32(x)), SHOW(isPowerOf2_64(x)), SHOW(Log2_32(x)), SHOW(Log2_64(x)), SHOW(Log2_32_Ceil(x)),
        SHOW(Log2_64_Ceil(x));
    SHOW(NextPowerOf2(x)), SHOW(PowerOf2Ceil(x)), SHOW(maxUIntN(x % 70)), SHOW(maxIntN(x % 70)), SHOW(minIntN(x % 70));
    SHOW(isInt<8>(x)), SHOW(isUInt<32>(x)), SHOW(isInt<64>(x)), SHOW(isShiftedInt<5, 3>(x)),
        SHOW(isShiftedUInt<5, 3>(x));
    SHOW(SignExtend64<8>(x)), SHOW(SignExtend32<5>(x)), SHOW(Align(x));
    for (uint64_t y : edges) {
      two(uint32_t(x), uint32_t(y)), two(uint32_t(x), y), two(x, uint32_t(y)), two(uint32_t(x), int(y)),
          two(uint8_t(x), uint8_t(y));
      two(int(x % 1000) - 9, int(y % 1000) - 2), two(int(x % 1000) - 9, y);
      SHOW(isUIntN(y, x)), SHOW(isIntN(y % 70, x)), SHOW(SignExtend64(x, y % 70)), SHOW(SignExtend32(x, y % 70)),
          SHOW(Make_64(x, y));
      SHOW(SaturatingAdd(x, y)), SHOW(SaturatingMultiply(uint32_t(x), uint32_t(y))), SHOW(alignTo(x, Align(y)));
      SHOW(isAligned(Align(y), x)), SHOW(offsetToAlignment(x, Align(y))), SHOW(commonAlignment(Align(y), x));
      int a = x, b = y, c = 0;
      SHOW(AddOverflow(a, b, c)), SHOW(c), SHOW(SubOverflow(a, b, c)), SHOW(c), SHOW(MulOverflow(a, b, c)), SHOW(c);
      if (b && b != -1) SHOW(divideCeilSigned(a, b)), SHOW(divideFloorSigned(a, b)), SHOW(mod(a, b));
    }
  }
}

#endif

#define ON_COPY(...) attempt(#__VA_ARGS__, [&] { auto copy = a; copy.__VA_ARGS__, put(copy); })
#define CHECKED(name) do { bool over; SHOW(a.name##_ov(b, over)), SHOW(over), SHOW(a.name##_sat(b)); } while (false)

// libLLVM is built without assertions, so what it computes out of line is given only valid arguments.
static void two_integers(const APInt &a, const APInt &b) {
  const unsigned bits = a.getBitWidth();
  SHOW(a.ule(b)), SHOW(a.uge(b)), SHOW(a.sle(b)), SHOW(a.sge(b)), SHOW(a.sgt(b)), SHOW(a.ne(b)), SHOW(a.intersects(b));
  SHOW(a.isSubsetOf(b)), SHOW(a.shl(b)), SHOW(a.lshr(b)), SHOW(a.ashr(b)), SHOW(a.rotl(b.trunc(bits / 2 + 1)));
  SHOW(a.rotr(b.trunc(bits / 2 + 1))), SHOW(APIntOps::umin(a, b)), SHOW(APIntOps::umax(a, b)), SHOW(APIntOps::smin(a, b));
  SHOW(APIntOps::smax(a, b)), SHOW(APInt::isSameValue(a, b.zext(bits + 3))), SHOW(a - b), SHOW(a + b);
  CHECKED(uadd); CHECKED(sadd); CHECKED(usub); CHECKED(ssub); CHECKED(ushl); CHECKED(sshl);
  if (bits <= 64) {
    CHECKED(umul); CHECKED(smul);
    SHOW(APIntOps::mulhu(a, b)), SHOW(APIntOps::mulhs(a, b));
  }
  if (bits > 128 || b.isZero()) return;
  APInt quotient, rest;
  bool over;
  SHOW(a * b), SHOW(a.udiv(b)), SHOW(a.urem(b)), SHOW(a.sdiv(b)), SHOW(a.srem(b)), SHOW(a.sdiv_ov(b, over)), SHOW(over);
  APInt::udivrem(a, b, quotient, rest), SHOW(quotient), SHOW(rest), APInt::sdivrem(a, b, quotient, rest), SHOW(quotient), SHOW(rest);
}

static void one_integer(const APInt &a) {
  const unsigned bits = a.getBitWidth();
  SHOW(a.isSignMask()), SHOW(a.isMaxSignedValue()), SHOW(a.isStrictlyPositive()), SHOW(a.isNonPositive()), SHOW(a.isMask());
  SHOW(a.isNegatedPowerOf2()), SHOW(a.isPowerOf2()), SHOW(a.isShiftedMask()), SHOW(a.countl_one()), SHOW(a.countr_one());
  SHOW(a.countr_zero()), SHOW(a.getNumSignBits()), SHOW(a.getSignificantBits()), SHOW(a.logBase2()), SHOW(a.ceilLogBase2());
  SHOW(a.exactLogBase2()), SHOW(a.abs()), SHOW(a.reverseBits()), SHOW(a.isSplat(1)), SHOW(APInt::getSplat(2 * bits + 1, a));
  SHOW(a.slt(-1)), SHOW(a.sgt(3)), SHOW(a.sge(0)), SHOW(a.ult(5)), SHOW(5 - a), SHOW(3 == a), SHOW(a.sext(bits + 1));
  SHOW(APIntOps::ScaleBitMask(a, 2 * bits)), SHOW(APIntOps::ScaleBitMask(a, 1)), SHOW(APIntOps::ScaleBitMask(a, 1, true));
  ON_COPY(operator++()), ON_COPY(operator--()), ON_COPY(operator--(0)), ON_COPY(negate()), ON_COPY(flipAllBits());
  ON_COPY(setSignBit()), ON_COPY(clearSignBit()), ON_COPY(setAllBits()), ON_COPY(clearAllBits()), ON_COPY(operator=(300));
  ON_COPY(operator+=(300)), ON_COPY(operator-=(300)), ON_COPY(operator|=(300)), ON_COPY(operator&=(300));
  if (bits % 8 == 0 && bits > 8) SHOW(a.byteSwap()), SHOW(a.isSplat(8));
  for (int64_t n : {1, 7, -3, 300})
    if (bits <= 128) SHOW(a.udiv(uint64_t(n))), SHOW(a.urem(uint64_t(n))), SHOW(a.sdiv(n)), SHOW(a.srem(n)), SHOW(a * n);
  for (unsigned n : {1u, bits / 2 + 1, bits}) {
    SHOW(a.isMask(n)), SHOW(a.isIntN(n)), SHOW(a.isSignedIntN(n)), SHOW(a.truncUSat(n)), SHOW(a.truncSSat(n));
    SHOW(a.rotl(n + 1)), SHOW(a.rotr(n + 1)), SHOW(a.isOneBitSet(n - 1)), SHOW(APInt::getBitsSetFrom(bits, n));
    ON_COPY(setBits(n / 2, n)), ON_COPY(setLowBits(n)), ON_COPY(setHighBits(n)), ON_COPY(clearLowBits(n));
    ON_COPY(flipBit(n - 1)), ON_COPY(setBitVal(n - 1, n % 2)), ON_COPY(setBit(n)), ON_COPY(ashrInPlace(n));
    if (n <= 64) ON_COPY(insertBits(0x1234567, bits - n, n)), SHOW(a.extractBitsAsZExtValue(n, bits - n));
#if !defined(LLVM_VERSION_MAJOR) || LLVM_VERSION_MAJOR >= 21
    ON_COPY(clearBits(n / 2, n)), ON_COPY(clearHighBits(n));
#endif
  }
}

static void integer_edges() {
  for (unsigned bits : {1, 5, 32, 64, 65, 128, 200}) {
    const APInt top = APInt::getSignedMinValue(bits), mixed = APInt::getSplat(bits + 64, APInt(64, 0x9e3779b97f4a7c15)).trunc(bits);
    const APInt values[] = {APInt::getZero(bits), APInt(bits, 1), APInt::getAllOnes(bits), top, ~top, mixed, ~mixed,
                            APInt(bits, bits / 2), APInt::getBitsSet(bits, bits / 3, bits - bits / 4)};
    for (const APInt &a : values) {
      one_integer(a);
      for (const APInt &b : values) two_integers(a, b);
    }
  }
}

// The digits of `n` in base 3 say that a bit is unknown, 0 or 1.
static KnownBits knowledge(unsigned bits, uint64_t n) {
  KnownBits known(bits);
  for (unsigned bit = 0; bit < bits; ++bit, n /= 3)
    if (n % 3) (n % 3 == 1 ? known.Zero : known.One).setBit(bit);
  return known;
}

static void two_known(const KnownBits &a, const KnownBits &b) {
  using K = KnownBits;
  SHOW(a & b), SHOW(a | b), SHOW(a ^ b), SHOW(a.intersectWith(b)), SHOW(a.unionWith(b)), SHOW(a.concat(b)), SHOW(a != b);
  SHOW(K::haveNoCommonBitsSet(a, b)), SHOW(K::computeForAddSub(true, false, false, a, b)), SHOW(a.makeGE(b.One));
  SHOW(K::computeForAddSub(false, false, false, a, b)), SHOW(K::computeForAddCarry(a, b, b.trunc(1)));
  SHOW(K::shl(a, b)), SHOW(K::lshr(a, b)), SHOW(K::ashr(a, b)), SHOW(K::lshr(a, b.zext(40))), SHOW(K::mul(a, b));
  SHOW(K::mulhu(a, b)), SHOW(K::mulhs(a, b)), SHOW(K::udiv(a, b)), SHOW(K::umax(a, b)), SHOW(K::umin(a, b));
  SHOW(K::smax(a, b)), SHOW(K::smin(a, b)), SHOW(K::eq(a, b)), SHOW(K::ne(a, b)), SHOW(K::ult(a, b)), SHOW(K::ule(a, b));
  SHOW(K::ugt(a, b)), SHOW(K::uge(a, b)), SHOW(K::slt(a, b)), SHOW(K::sle(a, b)), SHOW(K::sgt(a, b)), SHOW(K::sge(a, b));
}

static void known_bits() {
  for (unsigned n = 0; n < 81; ++n) {
    KnownBits a = knowledge(4, n);
    for (unsigned m = n % 2; m < 81; m += 2) two_known(a, knowledge(4, m));
    for (unsigned m = 0; n < 27 && m < 27; ++m) two_known(knowledge(3, n), knowledge(3, m));
    two_known(knowledge(32, n * 0x9e3779b97f4a7c15), knowledge(5, n * 7).zext(32));
    if (n % 5 == 0) a.One.setBit(n % 4), SHOW(a ^ knowledge(4, 80 - n)); // perhaps a conflict
    SHOW(a.hasConflict()), SHOW(a.isConstant()), SHOW(a.getConstant()), SHOW(a.isUnknown()), SHOW(a.isZero());
    SHOW(a.isAllOnes()), SHOW(a.isNegative()), SHOW(a.isNonNegative()), SHOW(a.isNonZero()), SHOW(a.isStrictlyPositive());
    SHOW(a.getMinValue()), SHOW(a.getMaxValue()), SHOW(a.getSignedMinValue()), SHOW(a.getSignedMaxValue());
    SHOW(a.countMinTrailingZeros()), SHOW(a.countMinTrailingOnes()), SHOW(a.countMinLeadingZeros());
    SHOW(a.countMinLeadingOnes()), SHOW(a.countMaxTrailingZeros()), SHOW(a.countMaxTrailingOnes());
    SHOW(a.countMaxLeadingZeros()), SHOW(a.countMaxLeadingOnes()), SHOW(a.countMinPopulation()), SHOW(a.countMaxPopulation());
    SHOW(a.countMaxActiveBits()), SHOW(a.countMinSignBits()), SHOW(a.countMaxSignificantBits()), SHOW(a.reverseBits());
    SHOW(a.zext(16).byteSwap()), SHOW(a.extractBits(2, 1)), SHOW(a.sextInReg(2)), SHOW(KnownBits::makeConstant(a.One));
    for (unsigned bits : {2, 4, 70}) SHOW(a.anyextOrTrunc(bits)), SHOW(a.zextOrTrunc(bits)), SHOW(a.sextOrTrunc(bits));
    ON_COPY(insertBits(knowledge(2, 5), 1)), ON_COPY(resetAll()), ON_COPY(setAllZero()), ON_COPY(setAllOnes());
    ON_COPY(makeNegative()), ON_COPY(makeNonNegative());
  }
}

template <class T> static void sizes(T a) {
  SHOW(a.isInteger()), SHOW(a.isScalarInteger()), SHOW(a.isFloatingPoint()), SHOW(a.isVector()), SHOW(a.isScalableVT());
  SHOW(a.isFixedLengthVector()), SHOW(a.isScalableVector()), SHOW(a.getScalarType()), SHOW(a.getVectorElementCount());
  SHOW(a.is16BitVector()), SHOW(a.is32BitVector()), SHOW(a.is64BitVector()), SHOW(a.is128BitVector()), SHOW(a.is512BitVector());
  SHOW(a.is1024BitVector()), SHOW(a.is2048BitVector());
  if (!a.isScalableVector()) SHOW(a.getVectorNumElements());
  if (a == T(MVT::Other)) return;
  SHOW(a.getSizeInBits()), SHOW(a.getFixedSizeInBits()), SHOW(a.getScalarSizeInBits()), SHOW(a.getStoreSize());
  SHOW(a.getStoreSizeInBits()), SHOW(a.getScalarStoreSize()), SHOW(a.isByteSized()), SHOW(a.isPow2VectorType());
  for (T b : {T(MVT::i32), T(MVT::v4i16), T(MVT::nxv4i8), a})
    SHOW(a.bitsLT(b)), SHOW(a.bitsLE(b)), SHOW(a.bitsGT(b)), SHOW(a.bitsGE(b)), SHOW(a.knownBitsLT(b)), SHOW(a.knownBitsGE(b));
}

static void value_types() {
  LLVMContext context;
  for (unsigned n = MVT::FIRST_VALUETYPE; n <= MVT::LAST_VALUETYPE; ++n) {
    MVT a = MVT::SimpleValueType(n);
    sizes(a), sizes(EVT(a));
    SHOW(a.getVectorElementType()), SHOW(a.getPow2VectorType()), SHOW(a.getHalfNumVectorElementsVT());
    SHOW(a.getDoubleNumVectorElementsVT()), SHOW(a.changeVectorElementType(MVT::f16)), SHOW(MVT::getVectorVT(a, 4));
    SHOW(MVT::getScalableVectorVT(a, 2)), SHOW(MVT::getIntegerVT(n));
    if (n != MVT::Other) SHOW(a.changeTypeToInteger());
    if ((a.isInteger() || a.isFloatingPoint()) && !a.isScalableVector()) SHOW(EVT(a).getTypeForEVT(context));
  }
  for (unsigned bits : {16, 32, 64, 80, 128}) SHOW(EVT::getFloatingPointVT(bits));
  Type *scalars[] = {Type::getInt1Ty(context), Type::getIntNTy(context, 7), Type::getInt32Ty(context), Type::getInt128Ty(context),
                     IntegerType::get(context, 1 << 23), Type::getHalfTy(context), Type::getBFloatTy(context),
                     Type::getFloatTy(context), Type::getDoubleTy(context), Type::getX86_FP80Ty(context),
                     Type::getFP128Ty(context), Type::getPPC_FP128Ty(context)};
  for (Type *scalar : scalars)
    for (unsigned lanes : {0, 1, 2, 3, 4, 14, 100000}) {
      Type *type = lanes ? FixedVectorType::get(scalar, lanes) : scalar;
      SHOW(type), SHOW(int(type->getTypeID())), SHOW(type->getPrimitiveSizeInBits()), SHOW(type->getScalarType() == scalar);
      SHOW(type->isIntegerTy(32)), SHOW(type->isIntOrIntVectorTy(32)), SHOW(type->isFloatingPointTy()), SHOW(type->isSized());
      SHOW(type->isFPOrFPVectorTy()), SHOW(type->is16bitFPTy()), SHOW(type->isHalfTy()), SHOW(type->isBFloatTy());
      SHOW(type->isEmptyTy()), SHOW(type->isScalableTy()), SHOW(type->getIntegerBitWidth()), SHOW(type->getWithNewBitWidth(9));
      SHOW(type->getWithNewType(scalars[7])), SHOW(MVT::getVT(type));
      const EVT a = EVT::getEVT(type);
      sizes(a), SHOW(a), SHOW(a.getTypeForEVT(context) == type), SHOW(a == EVT::getIntegerVT(context, 7)), SHOW(a.isRound());
      SHOW(a.bitsEq(MVT::f32)), SHOW(a.changeTypeToInteger()), SHOW(a.getRoundIntegerType(context));
      SHOW(a.getPow2VectorType(context)), SHOW(a.getHalfNumVectorElementsVT(context)), SHOW(a.getDoubleNumVectorElementsVT(context));
    }
}

static void wide_integers() {
  for (unsigned bits : {1, 4, 33, 64, 65, 130})
    for (uint64_t x : {0ull, 1ull, 0x123456789abcdef5ull, ~0ull}) {
      const APInt a(bits, x, true, true);
      SHOW(APInt(bits, x)), SHOW(APInt(bits, x, true)), SHOW(a), SHOW(~a), SHOW(-a), SHOW(a.getZExtValue()),
          SHOW(a.getSExtValue());
      SHOW(a.isZero()), SHOW(a.isOne()), SHOW(a.isAllOnes()), SHOW(a.isNegative()), SHOW(a.isPowerOf2()),
          SHOW(a.popcount());
      SHOW(a.getActiveBits()), SHOW(a.countl_zero()), SHOW(a.countr_zero()), SHOW(a.getLimitedValue(9)), SHOW(a == x),
          SHOW(a.ugt(1));
      SHOW(a.zext(bits + 70)), SHOW(a.sext(bits + 70)), SHOW(a.zextOrTrunc(40)), SHOW(a.sextOrTrunc(40)),
          SHOW(APInt::getSignMask(bits));
      for (unsigned n : {0u, 1u, bits / 2, bits}) {
        SHOW(a.shl(n)), SHOW(a.lshr(n)), SHOW(a.ashr(n)), SHOW(a.getLoBits(n)), SHOW(a.getHiBits(n)),
            SHOW(APInt::getHighBitsSet(bits, n));
        if (n == bits) continue;
        APInt changed = a;
        changed.insertBits(APInt(bits - n, 5, false, true), n);
        SHOW(a[n]), SHOW(a.extractBits(bits - n, n)), SHOW(changed), SHOW(APInt::getOneBitSet(bits, n));
      }
      for (uint64_t y : {1ull, 7ull, ~0ull}) {
        const APInt b(bits, y, false, true);
        SHOW(a + b), SHOW(a - b), SHOW(a & b), SHOW(a | y), SHOW(a ^ b), SHOW(a + y), SHOW(a.ult(b)), SHOW(a.slt(b)),
            SHOW(a.concat(b));
        if (bits <= 64) SHOW(a * b), SHOW(a.udiv(b)), SHOW(a.urem(b));
      }
    }
}

#ifndef ONLY_VALUES
static void containers() {
  SmallVector<int, 2> v;
  for (int i : seq(7)) v.push_back(i * i), SHOW(v.capacity());
  SHOW(SmallVector<int>().capacity()), SHOW(v[7]), SHOW_ALL(seq(3, 2)), SHOW_ALL(reverse(seq_inclusive(2, 5))),
      SHOW_ALL(reverse(v));
  const ArrayRef<int> view(v);
  for (size_t n : {0, 3, 7, 8}) {
    SHOW_ALL(view.slice(n, 2)), SHOW_ALL(view.drop_front(n)), SHOW_ALL(view.drop_back(n)), SHOW_ALL(view.take_front(n)),
        SHOW_ALL(view.take_back(n));
    SHOW(is_contained(v, int(n * n))), SHOW(count_if(v, [=](int x) { return x > int(n); })),
        SHOW(all_equal(view.take_front(n)));
  }
  v.insert(v.begin() + 1, 2, 40), v.erase(v.begin() + 4, v.begin() + 6), v.append({8, 9}), v.resize(11),
      SHOW(v.pop_back_val()), SHOW_ALL(v);
  for (auto [index, item] : enumerate(drop_begin(v))) SHOW(index), put(item);
  for (auto [a, b] : zip(v, seq(3))) put(a), put(b);
}

static void algorithms() {
  SmallVector<int, 4> v{3, 0, 7, 3};
  for (size_t n : {0, 1, 4})
    for (int x : {0, 3, 9}) {
      const ArrayRef<int> view = ArrayRef<int>(v).take_front(n);
      const auto is_x = [=](int item) { return item == x; };
      SHOW(any_of(view, is_x)), SHOW(all_of(view, is_x)), SHOW(none_of(view, is_x)), SHOW(count(view, x));
      SHOW(find(view, x) - view.begin()), SHOW(find_if(view, is_x) - view.begin()), SHOW(range_size(view));
      SHOW_ALL(to_vector(view)), SHOW_ALL(map_to_vector(view, is_x));
      const iterator_range<const int *> range = make_range(view.begin(), view.end());
      SHOW_ALL(range), for_each(view, [](int item) { put(item); });
      attempt("zip_equal", [&] {
        for (auto [a, b] : zip_equal(view, v)) put(a), put(b);
      });
      SmallVector<int, 2> copy{1, 2};
      SmallVectorImpl<int> &grown = copy;
      append_range(grown, view), SHOW_ALL(copy);
      MutableArrayRef<int> tail = MutableArrayRef<int>(copy).drop_front();
      fill(tail, x), SHOW_ALL(copy);
    }
  for (uint64_t x : {1, 8, 4096}) SHOW(Log2(Align(x)));
  for (uint64_t x : {0, 1, 3, 8}) SHOW(MaybeAlign(x).has_value()), SHOW(MaybeAlign(x).valueOrOne());
}

static void casts(Value *value) {
  SHOW(isa_and_present<ConstantInt>(value)), SHOW(isa_and_nonnull<UndefValue>(value));
  SHOW(cast_or_null<ConstantInt>(value)), SHOW(cast_if_present<ConstantInt>(value));
  SHOW(dyn_cast_or_null<ConstantAggregate>(value)), SHOW(dyn_cast_if_present<ConstantDataSequential>(value));
  if (!value) return;
  SHOW(IsaPred<UndefValue>(value)), SHOW(isa<VectorType>(value->getType()));
  const TypeSize size = value->getType()->getPrimitiveSizeInBits();
  SHOW(size.getFixedValue());
  if (auto *lanes = dyn_cast<ConstantVector>(value))
    for (const Use &use : cast<User>(lanes)->operands()) SHOW(cast<Constant>(use));
}

static void constants() {
  LLVMContext context;
  const DataLayout layout;
  for (unsigned bits : {1, 2, 3, 4, 8, 12, 16, 24, 32, 64}) {
    Type *type = IntegerType::get(context, bits);
    Constant *choices[] = {Constant::getNullValue(type), ConstantInt::get(type, 1), Constant::getAllOnesValue(type),
                           UndefValue::get(type), PoisonValue::get(type)};
    SHOW(ConstantInt::get(type, 0x1f5)), SHOW(ConstantInt::getSigned(type, -1)),
        SHOW(layout.getTypeStoreSize(type).getFixedValue());
    if (bits <= 32) SHOW(layout.getTypeAllocSize(type).getFixedValue());
    for (unsigned length = 1, ways = 5; length <= 4; ++length, ways *= 5)
      for (unsigned way = 0; way < ways; way += length < 4 ? 1 : 13) {
        SmallVector<Constant *, 4> lanes;
        for (unsigned rest = way; lanes.size() < length; rest /= 5) lanes.push_back(choices[rest % 5]);
        Constant *c = ConstantVector::get(lanes);
        SHOW(c), SHOW(c->isNullValue()), SHOW(c->isAllOnesValue()), SHOW(c->isOneValue()), SHOW(c->getSplatValue()),
            SHOW(c->getSplatValue(true));
        SHOW(c->containsPoisonElement()), SHOW(c->containsUndefElement()), SHOW(c->containsUndefOrPoisonElement()),
            SHOW(c->getNumOperands());
        SHOW(c->getAggregateElement(length)),
            SHOW(c == ConstantVector::getSplat(ElementCount::getFixed(length), lanes[0]));
        SHOW(layout.getTypeSizeInBits(c->getType()).getFixedValue()),
            SHOW(layout.getTypeAllocSize(c->getType()).getFixedValue());
        if (way % 7 == 0) casts(c), casts(lanes[0]), casts(nullptr);
        Constant *joined = ConstantExpr::getBitCast(c, IntegerType::get(context, bits * length));
        SHOW(joined), SHOW(ConstantFoldConstant(joined, layout));
      }
  }
}

#endif

int main() {
  wide_integers(), integer_edges(), known_bits(), value_types();
#ifndef ONLY_VALUES
  arithmetic(), containers(), algorithms(), constants();
#endif
}
