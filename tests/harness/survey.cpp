// Prints what LLVM's API does on many inputs. It is built twice, with libLLVM and with the stand-ins, and both must
// agree.
#include <setjmp.h>
#include <stdio.h>
using namespace llvm;

static jmp_buf refused;
extern "C" void laneproof_fail(const char *) { longjmp(refused, 1); }
extern "C" void laneproof_unsupported(const char *) { longjmp(refused, 2); }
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
static void put(const Type *type) {
  printf(" <%u x i%u>", isa<FixedVectorType>(type) ? cast<FixedVectorType>(type)->getNumElements() : 0,
         type->getScalarSizeInBits());
}
static void put(const Constant *c) {
  if (!c) return (void)printf(" null");
  put(c->getType());
  printf(" %d%d%d%d%d%d%d", isa<ConstantInt>(c), isa<UndefValue>(c), isa<PoisonValue>(c), isa<ConstantAggregateZero>(c),
         isa<ConstantVector>(c), isa<ConstantDataVector>(c), isa<ConstantExpr>(c));
  if (auto *number = dyn_cast<ConstantInt>(c)) put(number->getValue());
  if (auto *type = dyn_cast<FixedVectorType>(c->getType()))
    for (unsigned i = 0; i < type->getNumElements(); ++i) put(c->getAggregateElement(i));
}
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

int main() { arithmetic(), wide_integers(), containers(), algorithms(), constants(); }
