// LLVM 22's MVT and EVT.
#include "types.h"

// In LLVM's order: a Scalar and its bits, a fixed Vector or a scalable oNe and its lanes, and a RISC-V tuple.
#define LANEPROOF_VALUE_TYPES(S, V, N, R) \
  S(Other, 0) S(i1, 1) S(i2, 2) S(i4, 4) S(i8, 8) S(i16, 16) S(i32, 32) S(i64, 64) S(i128, 128) S(i256, 256) \
  S(i512, 512) S(bf16, 16) S(f16, 16) S(f32, 32) S(f64, 64) S(f80, 80) S(f128, 128) S(ppcf128, 128) V(1, i1) \
  V(2, i1) V(3, i1) V(4, i1) V(5, i1) V(6, i1) V(7, i1) V(8, i1) V(16, i1) V(32, i1) V(64, i1) V(128, i1) V(256, i1) \
  V(512, i1) V(1024, i1) V(2048, i1) V(4096, i1) V(128, i2) V(256, i2) V(64, i4) V(128, i4) V(1, i8) V(2, i8) \
  V(3, i8) V(4, i8) V(5, i8) V(6, i8) V(7, i8) V(8, i8) V(16, i8) V(32, i8) V(64, i8) V(128, i8) V(256, i8) \
  V(512, i8) V(1024, i8) V(1, i16) V(2, i16) V(3, i16) V(4, i16) V(5, i16) V(6, i16) V(7, i16) V(8, i16) V(16, i16) \
  V(32, i16) V(64, i16) V(128, i16) V(256, i16) V(512, i16) V(4096, i16) V(1, i32) V(2, i32) V(3, i32) V(4, i32) \
  V(5, i32) V(6, i32) V(7, i32) V(8, i32) V(9, i32) V(10, i32) V(11, i32) V(12, i32) V(16, i32) V(24, i32) \
  V(32, i32) V(48, i32) V(64, i32) V(128, i32) V(256, i32) V(512, i32) V(1024, i32) V(2048, i32) V(4096, i32) \
  V(1, i64) V(2, i64) V(3, i64) V(4, i64) V(8, i64) V(16, i64) V(32, i64) V(64, i64) V(128, i64) V(256, i64) \
  V(1, i128) V(1, f16) V(2, f16) V(3, f16) V(4, f16) V(5, f16) V(6, f16) V(7, f16) V(8, f16) V(16, f16) V(32, f16) \
  V(64, f16) V(128, f16) V(256, f16) V(512, f16) V(4096, f16) V(1, bf16) V(2, bf16) V(3, bf16) V(4, bf16) \
  V(8, bf16) V(16, bf16) V(32, bf16) V(64, bf16) V(128, bf16) V(4096, bf16) V(1, f32) V(2, f32) V(3, f32) \
  V(4, f32) V(5, f32) V(6, f32) V(7, f32) V(8, f32) V(9, f32) V(10, f32) V(11, f32) V(12, f32) V(16, f32) \
  V(32, f32) V(64, f32) V(128, f32) V(256, f32) V(512, f32) V(1024, f32) V(2048, f32) V(1, f64) V(2, f64) \
  V(3, f64) V(4, f64) V(8, f64) V(16, f64) V(32, f64) V(64, f64) V(128, f64) V(256, f64) N(1, i1) N(2, i1) N(4, i1) \
  N(8, i1) N(16, i1) N(32, i1) N(64, i1) N(1, i8) N(2, i8) N(4, i8) N(8, i8) N(16, i8) N(32, i8) N(64, i8) N(1, i16) \
  N(2, i16) N(4, i16) N(8, i16) N(16, i16) N(32, i16) N(1, i32) N(2, i32) N(4, i32) N(8, i32) N(16, i32) N(32, i32) \
  N(1, i64) N(2, i64) N(4, i64) N(8, i64) N(16, i64) N(32, i64) N(1, f16) N(2, f16) N(4, f16) N(8, f16) N(16, f16) \
  N(32, f16) N(1, bf16) N(2, bf16) N(4, bf16) N(8, bf16) N(16, bf16) N(32, bf16) N(1, f32) N(2, f32) N(4, f32) \
  N(8, f32) N(16, f32) N(1, f64) N(2, f64) N(4, f64) N(8, f64) R(1, 2) R(1, 3) R(1, 4) R(1, 5) R(1, 6) R(1, 7) \
  R(1, 8) R(2, 2) R(2, 3) R(2, 4) R(2, 5) R(2, 6) R(2, 7) R(2, 8) R(4, 2) R(4, 3) R(4, 4) R(4, 5) R(4, 6) R(4, 7) \
  R(4, 8) R(8, 2) R(8, 3) R(8, 4) R(8, 5) R(8, 6) R(8, 7) R(8, 8) R(16, 2) R(16, 3) R(16, 4) R(32, 2) S(x86mmx, 64) \
  S(Glue, 0) S(isVoid, 0) S(Untyped, 8) S(funcref, 0) S(externref, 0) S(exnref, 0) S(x86amx, 8192) S(i64x8, 512) \
  S(aarch64svcount, 16) S(spirvbuiltin, 0) S(amdgpuBufferFatPointer, 160) S(amdgpuBufferStridedPointer, 192) \
  S(aarch64mfp8, 8) S(c64, 64) S(c128, 128) S(cPTR, 0) S(token, 0) S(Metadata, 0) S(pAny, 0) S(vAny, 0) \
  S(fAny, 0) S(iAny, 0) S(iPTR, 0) S(Any, 0)

namespace standins {
namespace detail {
// What MVT and EVT compute alike from their lanes and their size.
template <class Self> struct Sized {
  const Self &self() const { return *static_cast<const Self *>(this); }
  Self getScalarType() const { return self().isVector() ? self().getVectorElementType() : self(); }
  ElementCount getVectorElementCount() const { return {self().getVectorMinNumElements(), self().isScalableVector()}; }
  unsigned getVectorNumElements() const {
    if (self().isScalableVector()) laneproof_stop("fatal error: getVectorNumElements of a scalable vector");
    return self().getVectorMinNumElements();
  }
  bool isPow2VectorType() const { return isPowerOf2_32(self().getVectorMinNumElements()); }
  uint64_t getFixedSizeInBits() const { return self().getSizeInBits().getFixedValue(); }
  uint64_t getScalarSizeInBits() const { return getScalarType().getFixedSizeInBits(); }
  TypeSize getStoreSize() const {
    const TypeSize size = self().getSizeInBits();
    return {(size.least + 7) / 8, size.scales};
  }
  TypeSize getStoreSizeInBits() const { return getStoreSize() * 8; }
  uint64_t getScalarStoreSize() const { return getScalarType().getStoreSize().getFixedValue(); }
#define LANEPROOF_SIZE(n) bool is##n##BitVector() const { return self().isFixedLengthVector() && getFixedSizeInBits() == n; }
  LANEPROOF_SIZE(16) LANEPROOF_SIZE(32) LANEPROOF_SIZE(64) LANEPROOF_SIZE(128) LANEPROOF_SIZE(256) LANEPROOF_SIZE(512)
  LANEPROOF_SIZE(1024) LANEPROOF_SIZE(2048)
#undef LANEPROOF_SIZE
#define LANEPROOF_ORDER(name, if_equal)                                                                                \
  bool knownBits##name(Self other) const { return TypeSize::isKnown##name(self().getSizeInBits(), other.getSizeInBits()); } \
  bool bits##name(Self other) const {                                                                                  \
    if (Self::is_extensible && self() == other) return if_equal;                                                       \
    LANEPROOF_REQUIRE(self().isScalableVector() == other.isScalableVector(), "comparing a scalable and a fixed size"); \
    return knownBits##name(other);                                                                                     \
  }
  LANEPROOF_ORDER(LT, false) LANEPROOF_ORDER(LE, true) LANEPROOF_ORDER(GT, false) LANEPROOF_ORDER(GE, true)
#undef LANEPROOF_ORDER
};
} // namespace detail

class MVT : public detail::Sized<MVT> {
public:
  static constexpr bool is_extensible = false;
  enum SimpleValueType : uint16_t {
    INVALID_SIMPLE_VALUE_TYPE,
#define LANEPROOF_S(name, bits) name,
#define LANEPROOF_V(lanes, element) v##lanes##element,
#define LANEPROOF_N(lanes, element) nxv##lanes##element,
#define LANEPROOF_R(lanes, fields) riscv_nxv##lanes##i8x##fields,
    LANEPROOF_VALUE_TYPES(LANEPROOF_S, LANEPROOF_V, LANEPROOF_N, LANEPROOF_R)
#undef LANEPROOF_S
#undef LANEPROOF_V
#undef LANEPROOF_N
#undef LANEPROOF_R
    FIRST_VALUETYPE = Other, LAST_VALUETYPE = c128, VALUETYPE_SIZE = LAST_VALUETYPE + 1
  };
  SimpleValueType SimpleTy = INVALID_SIMPLE_VALUE_TYPE;

private:
#define LANEPROOF_NONE(...) 0,
#define LANEPROOF_FIRST(first, second) first,
#define LANEPROOF_SECOND(first, second) second,
#define LANEPROOF_TUPLE(lanes, fields) 8 * lanes * fields,
  static constexpr uint16_t lanes_of[] = {0, LANEPROOF_VALUE_TYPES(LANEPROOF_NONE, LANEPROOF_FIRST, LANEPROOF_FIRST, LANEPROOF_NONE)};
  static constexpr uint16_t element_of[] = {0, LANEPROOF_VALUE_TYPES(LANEPROOF_FIRST, LANEPROOF_SECOND, LANEPROOF_SECOND, LANEPROOF_NONE)};
  static constexpr uint16_t bits_of[] = {0, LANEPROOF_VALUE_TYPES(LANEPROOF_SECOND, LANEPROOF_NONE, LANEPROOF_NONE, LANEPROOF_TUPLE)};
#define LANEPROOF_LANE_BITS(lanes, element) lanes * bits_of[element],
  static constexpr uint32_t size_of[] = {0, LANEPROOF_VALUE_TYPES(LANEPROOF_SECOND, LANEPROOF_LANE_BITS, LANEPROOF_LANE_BITS, LANEPROOF_TUPLE)};
  bool within(SimpleValueType first, SimpleValueType last) const { return (first <= SimpleTy) & (SimpleTy <= last); }
  void require_vector() const { LANEPROOF_REQUIRE(isVector(), "the lanes of a value type that is no vector"); }
  static MVT with_lanes(MVT element, unsigned lanes, unsigned first, unsigned last) {
    unsigned found = 0;
    for (unsigned n = first; n <= last; ++n)
      if ((element_of[n] == element.SimpleTy) & (lanes_of[n] == lanes)) found = n;
    return SimpleValueType(found);
  }
  static MVT with_bits(unsigned bits, unsigned first, unsigned last) {
    unsigned found = 0;
    for (unsigned n = last; n >= first; --n)
      if (bits_of[n] == bits) found = n;
    return SimpleValueType(found);
  }

public:
  constexpr MVT() = default;
  constexpr MVT(SimpleValueType type) : SimpleTy(type) {}
#define LANEPROOF_ORDER(op) bool operator op(const MVT &other) const { return SimpleTy op other.SimpleTy; }
  LANEPROOF_ORDER(==) LANEPROOF_ORDER(!=) LANEPROOF_ORDER(<) LANEPROOF_ORDER(<=) LANEPROOF_ORDER(>) LANEPROOF_ORDER(>=)
#undef LANEPROOF_ORDER
  bool isValid() const { return within(FIRST_VALUETYPE, LAST_VALUETYPE); }
  bool isScalarInteger() const { return within(i1, i512); }
  bool isInteger() const { return isScalarInteger() | within(v1i1, v1i128) | within(nxv1i1, nxv32i64); }
  bool isFloatingPoint() const { return within(bf16, ppcf128) | within(v1f16, v256f64) | within(nxv1f16, nxv8f64); }
  bool isVector() const { return within(v1i1, nxv8f64); }
  bool isFixedLengthVector() const { return within(v1i1, v256f64); }
  bool isScalableVector() const { return within(nxv1i1, nxv8f64); }
  bool isRISCVVectorTuple() const { return within(riscv_nxv1i8x2, riscv_nxv32i8x2); }
  bool isScalableVT() const { return isScalableVector() | isRISCVVectorTuple() | (SimpleTy == aarch64svcount); }
  bool isByteSized() const { return getSizeInBits().isKnownMultipleOf(8); }
  MVT getVectorElementType() const { return require_vector(), SimpleValueType(element_of[SimpleTy]); }
  unsigned getVectorMinNumElements() const { return require_vector(), lanes_of[SimpleTy]; }
  TypeSize getSizeInBits() const {
    LANEPROOF_REQUIRE(within(i1, LAST_VALUETYPE), "the size of a value type that has none");
    return {size_of[SimpleTy], isScalableVT()};
  }
  static MVT getIntegerVT(unsigned bits) { return with_bits(bits, i1, i512); }
  static MVT getFloatingPointVT(unsigned bits) {
    const MVT found = with_bits(bits, f16, f128);
    LANEPROOF_REQUIRE(found.isValid(), "no floating-point type has this width");
    return found;
  }
  static MVT getVectorVT(MVT element, unsigned lanes, bool scales = false) {
    return scales ? with_lanes(element, lanes, nxv1i1, nxv8f64) : with_lanes(element, lanes, v1i1, v256f64);
  }
  static MVT getVectorVT(MVT element, ElementCount lanes) { return getVectorVT(element, lanes.least, lanes.scales); }
  static MVT getScalableVectorVT(MVT element, unsigned lanes) { return getVectorVT(element, lanes, true); }
  static MVT getVT(Type *type, bool = false) {
    constexpr SimpleValueType floats[] = {f16, bf16, f32, f64, f80, f128, ppcf128};
    const MVT element = type->isIntOrIntVectorTy() ? getIntegerVT(type->bits) : floats[type->scalar];
    return type->lanes ? getVectorVT(element, type->lanes) : element;
  }
  MVT changeVectorElementType(MVT element) const {
    const MVT changed = getVectorVT(element, getVectorElementCount());
    LANEPROOF_REQUIRE(changed.isValid(), "no simple vector type has these lanes");
    return changed;
  }
  MVT changeVectorElementTypeToInteger() const { return changeVectorElementType(getIntegerVT(getScalarSizeInBits())); }
  MVT changeTypeToInteger() const {
    return isVector() ? changeVectorElementTypeToInteger() : getIntegerVT(getFixedSizeInBits());
  }
  MVT getHalfNumVectorElementsVT() const {
    LANEPROOF_REQUIRE(getVectorElementCount().isKnownEven(), "half of an odd number of lanes");
    return getVectorVT(getVectorElementType(), getVectorElementCount().divideCoefficientBy(2));
  }
  MVT getDoubleNumVectorElementsVT() const { return getVectorVT(getVectorElementType(), getVectorElementCount() * 2); }
  MVT getPow2VectorType() const {
    return getVectorVT(getVectorElementType(), PowerOf2Ceil(getVectorMinNumElements()), isScalableVector());
  }
};

struct EVT : detail::Sized<EVT> {
  static constexpr bool is_extensible = true;
  MVT V;
  Type shape = {}; // of one that is not simple

private:
  EVT(MVT simple, Type extended) : V(simple), shape(simple.isValid() ? Type{} : extended) {}
  const Type &extended() const {
    LANEPROOF_REQUIRE(shape.bits, "a query of an EVT that has no type");
    return shape;
  }
  Type lane() const {
    if (!isSimple()) return {0, extended().bits, shape.scalar};
    const MVT element = V.getScalarType();
    LANEPROOF_MODELLED(element.isInteger() | element.isFloatingPoint(), "the IR type of such a value type");
    constexpr Type::TypeID floats[] = {Type::BFloatTyID,   Type::HalfTyID,  Type::FloatTyID,    Type::DoubleTyID,
                                       Type::X86_FP80TyID, Type::FP128TyID, Type::PPC_FP128TyID};
    const Type::TypeID scalar = element.isInteger() ? Type::IntegerTyID : floats[element.SimpleTy - MVT::bf16];
    return {0, unsigned(element.getFixedSizeInBits()), scalar};
  }

public:
  constexpr EVT() = default;
  constexpr EVT(MVT::SimpleValueType type) : V(type) {}
  constexpr EVT(MVT type) : V(type) {}
  bool operator==(EVT other) const { return V == other.V && Type::same(&shape, &other.shape); }
  bool operator!=(EVT other) const { return !(*this == other); }
  bool isSimple() const { return V.SimpleTy; }
  bool isExtended() const { return !isSimple(); }
  MVT getSimpleVT() const {
    LANEPROOF_REQUIRE(isSimple(), "getSimpleVT of an extended type");
    return V;
  }
  bool isInteger() const { return isSimple() ? V.isInteger() : extended().isIntOrIntVectorTy(); }
  bool isScalarInteger() const { return isSimple() ? V.isScalarInteger() : extended().isIntegerTy(); }
  bool isFloatingPoint() const { return isSimple() ? V.isFloatingPoint() : extended().isFPOrFPVectorTy(); }
  bool isVector() const { return isSimple() ? V.isVector() : extended().isVectorTy(); }
  bool isFixedLengthVector() const { return isVector() && !isScalableVector(); }
  bool isScalableVector() const { return V.isScalableVector(); }
  bool isScalableVT() const { return V.isScalableVT(); }
  bool isZeroSized() const { return getSizeInBits().isZero(); }
  bool isByteSized() const { return !isZeroSized() && getSizeInBits().isKnownMultipleOf(8); }
  bool isRound() const { return !isScalableVector() && unsigned(getSizeInBits()) >= 8 && isPowerOf2_32(getSizeInBits()); }
  bool bitsEq(EVT other) const { return *this == other || getSizeInBits() == other.getSizeInBits(); }
  TypeSize getSizeInBits() const { return isSimple() ? V.getSizeInBits() : extended().getPrimitiveSizeInBits(); }
  unsigned getVectorMinNumElements() const {
    LANEPROOF_REQUIRE(isVector(), "the lanes of a value type that is no vector");
    return isSimple() ? V.getVectorMinNumElements() : shape.lanes;
  }
  EVT getVectorElementType() const {
    LANEPROOF_REQUIRE(isVector(), "the lanes of a value type that is no vector");
    if (isSimple()) return V.getVectorElementType();
    Type element = lane();
    return getEVT(&element);
  }
  static EVT getEVT(Type *type, bool = false) { return {MVT::getVT(type), *type}; }
  static EVT getFloatingPointVT(unsigned bits) { return MVT::getFloatingPointVT(bits); }
  static EVT getIntegerVT(LLVMContext &context, unsigned bits) { return getEVT(IntegerType::get(context, bits)); }
  static EVT getVectorVT(LLVMContext &context, EVT element, unsigned lanes, bool scales = false) {
    const MVT simple = MVT::getVectorVT(element.V, lanes, scales);
    return simple.isValid() ? EVT(simple) : EVT(MVT(), *VectorType::get(element.getTypeForEVT(context), lanes, scales));
  }
  static EVT getVectorVT(LLVMContext &context, EVT element, ElementCount lanes) {
    return getVectorVT(context, element, lanes.least, lanes.scales);
  }
  Type *getTypeForEVT(LLVMContext &) const {
    LANEPROOF_MODELLED(!isScalableVector(), "a scalable vector");
    const Type element = lane();
    return Type::at(isVector() ? getVectorMinNumElements() : 0, element.bits, element.scalar);
  }
  EVT changeVectorElementType(LLVMContext &context, EVT element) const {
    return getVectorVT(context, element, getVectorElementCount());
  }
  EVT changeVectorElementTypeToInteger() const {
    if (isSimple()) return V.changeVectorElementTypeToInteger();
    return changeVectorElementType(detail::context, getIntegerVT(detail::context, getScalarSizeInBits()));
  }
  EVT changeTypeToInteger() const {
    return isVector() ? changeVectorElementTypeToInteger() : isSimple() ? EVT(V.changeTypeToInteger()) : *this;
  }
  EVT getRoundIntegerType(LLVMContext &context) const {
    LANEPROOF_REQUIRE(isScalarInteger(), "getRoundIntegerType of a type that is no integer");
    return getIntegerVT(context, getSizeInBits() < 8 ? 8 : PowerOf2Ceil(getSizeInBits()));
  }
  EVT getHalfNumVectorElementsVT(LLVMContext &context) const {
    LANEPROOF_REQUIRE(getVectorElementCount().isKnownEven(), "half of an odd number of lanes");
    return getVectorVT(context, getVectorElementType(), getVectorElementCount().divideCoefficientBy(2));
  }
  EVT getDoubleNumVectorElementsVT(LLVMContext &context) const {
    return getVectorVT(context, getVectorElementType(), getVectorElementCount() * 2);
  }
  EVT getPow2VectorType(LLVMContext &context) const {
    return getVectorVT(context, getVectorElementType(), PowerOf2Ceil(getVectorMinNumElements()), isScalableVector());
  }
};
} // namespace standins
