// LLVM's integer, floating-point and fixed vector types, and their sizes under a little-endian data layout.
#include "casting.h"
#include "math.h"

namespace standins {
struct LLVMContext {};
class IntegerType;

namespace detail {
inline LLVMContext context;

// A number, perhaps times the unknown `vscale`.
template <class Self, class Number> struct Quantity {
  Number least = 0;
  bool scales = false;
  static constexpr Self get(Number least, bool scales) { return Self(least, scales); }
  static constexpr Self getFixed(Number least) { return Self(least, false); }
  static constexpr Self getScalable(Number least) { return Self(least, true); }
  constexpr Number getKnownMinValue() const { return least; }
  constexpr Number getFixedValue() const {
    LANEPROOF_REQUIRE(!scales | !least, "the fixed value of a scalable size");
    return least;
  }
  constexpr bool isScalable() const { return scales; }
  constexpr bool isFixed() const { return !scales; }
  constexpr bool isZero() const { return !least; }
  constexpr bool isNonZero() const { return least; }
  constexpr bool isKnownEven() const { return least % 2 == 0; }
  constexpr bool isKnownMultipleOf(Number factor) const { return factor && least % factor == 0; }
  constexpr Self divideCoefficientBy(Number divisor) const { return Self(least / divisor, scales); }
  constexpr Self multiplyCoefficientBy(Number factor) const { return Self(least * factor, scales); }
  constexpr bool operator==(const Quantity &other) const { return (least == other.least) & (scales == other.scales); }
  constexpr bool operator!=(const Quantity &other) const { return !(*this == other); }
  static constexpr bool isKnownLT(Quantity a, Quantity b) { return a.scales <= b.scales && a.least < b.least; }
  static constexpr bool isKnownLE(Quantity a, Quantity b) { return a.scales <= b.scales && a.least <= b.least; }
  static constexpr bool isKnownGT(Quantity a, Quantity b) { return isKnownLT(b, a); }
  static constexpr bool isKnownGE(Quantity a, Quantity b) { return isKnownLE(b, a); }
};
} // namespace detail

struct TypeSize : detail::Quantity<TypeSize, uint64_t> {
  constexpr TypeSize(uint64_t least, bool scales) : Quantity{least, scales} {}
  operator uint64_t() const {
    if (scales) laneproof_stop("fatal error: a scalable size is converted to a number");
    return least;
  }
  uint64_t getFixedSize() const { return getFixedValue(); }
  template <class T, detail::if_integer<T> = 0> friend TypeSize operator*(TypeSize a, T n) { return {a.least * n, a.scales}; }
  template <class T, detail::if_integer<T> = 0> friend TypeSize operator*(T n, TypeSize a) { return a * n; }
};

struct ElementCount : detail::Quantity<ElementCount, unsigned> {
  constexpr ElementCount() = default;
  constexpr ElementCount(unsigned least, bool scales) : Quantity{least, scales} {}
  constexpr bool isScalar() const { return !scales && least == 1; }
  constexpr bool isVector() const { return least > !scales; }
  constexpr ElementCount operator*(unsigned n) const { return multiplyCoefficientBy(n); }
};

// One layout serves every class, and equal types are one object.
class Type {
public:
  enum TypeID : uint8_t {
    HalfTyID, BFloatTyID, FloatTyID, DoubleTyID, X86_FP80TyID, FP128TyID, PPC_FP128TyID, VoidTyID, LabelTyID,
    MetadataTyID, X86_AMXTyID, TokenTyID, IntegerTyID, FunctionTyID, PointerTyID, StructTyID, ArrayTyID,
    FixedVectorTyID, ScalableVectorTyID, TypedPointerTyID, TargetExtTyID
  };
  unsigned lanes; // zero for a scalar
  unsigned bits;  // of a lane
  TypeID scalar;

  static bool same(const Type *a, const Type *b) {
    return (a->lanes == b->lanes) & (a->bits == b->bits) & (a->scalar == b->scalar);
  }
  static Type *at(unsigned lanes, unsigned bits, TypeID scalar = IntegerTyID) {
    LANEPROOF_REQUIRE(bits - 1 < 1 << 23, "an integer type of no bits, or of too many");
    return detail::unique<Type, same>(new Type{lanes, bits, scalar}, "laneproof_same_type");
  }
  TypeID getTypeID() const { return lanes ? FixedVectorTyID : scalar; }
  LLVMContext &getContext() const { return detail::context; }
  unsigned getScalarSizeInBits() const { return bits; }
  Type *getScalarType() const { return lanes ? at(0, bits, scalar) : const_cast<Type *>(this); }
  TypeSize getPrimitiveSizeInBits() const { return {uint64_t(lanes ? lanes : 1) * bits, false}; }
  unsigned getIntegerBitWidth() const {
    LANEPROOF_REQUIRE(isIntegerTy(), "getIntegerBitWidth of a type that is no integer");
    return bits;
  }
  Type *getWithNewType(Type *element) const {
    LANEPROOF_REQUIRE(!(lanes && element->lanes), "a vector of vectors");
    return lanes ? at(lanes, element->bits, element->scalar) : element;
  }
  Type *getWithNewBitWidth(unsigned width) const {
    LANEPROOF_REQUIRE(isIntOrIntVectorTy(), "getWithNewBitWidth of a type that holds no integers");
    return at(lanes, width);
  }
  bool isVectorTy() const { return lanes; }
  bool isIntegerTy() const { return !lanes & isIntOrIntVectorTy(); }
  bool isIntegerTy(unsigned width) const { return isIntegerTy() & (bits == width); }
  bool isIntOrPtrTy() const { return isIntegerTy(); }
  bool isIntOrIntVectorTy() const { return scalar == IntegerTyID; }
  bool isIntOrIntVectorTy(unsigned width) const { return isIntOrIntVectorTy() & (bits == width); }
  bool isFloatingPointTy() const { return !lanes & isFPOrFPVectorTy(); }
  bool isFPOrFPVectorTy() const { return scalar != IntegerTyID; }
  bool is16bitFPTy() const { return isFloatingPointTy() & (bits == 16); }
  bool isSized() const { return true; }
  bool isSingleValueType() const { return true; }
  bool isFirstClassType() const { return true; }
#define LANEPROOF_NEVER(name) bool name() const { return false; }
  LANEPROOF_NEVER(isPointerTy) LANEPROOF_NEVER(isPtrOrPtrVectorTy) LANEPROOF_NEVER(isAggregateType)
  LANEPROOF_NEVER(isStructTy) LANEPROOF_NEVER(isArrayTy) LANEPROOF_NEVER(isVoidTy) LANEPROOF_NEVER(isFunctionTy)
  LANEPROOF_NEVER(isScalableTy) LANEPROOF_NEVER(isEmptyTy)
#undef LANEPROOF_NEVER
  static unsigned float_bits(TypeID id) {
    return id <= BFloatTyID ? 16 : id == FloatTyID ? 32 : id == DoubleTyID ? 64 : id == X86_FP80TyID ? 80 : 128;
  }
  static Type *getPrimitiveType(LLVMContext &, TypeID id) {
    LANEPROOF_MODELLED(id <= PPC_FP128TyID, "a type that is no integer, float or fixed vector");
    return at(0, float_bits(id), id);
  }
#define LANEPROOF_FLOAT(name)                                                                                          \
  bool is##name##Ty() const { return !lanes & (scalar == name##TyID); }                                                \
  static Type *get##name##Ty(LLVMContext &context) { return getPrimitiveType(context, name##TyID); }
  LANEPROOF_FLOAT(Half) LANEPROOF_FLOAT(BFloat) LANEPROOF_FLOAT(Float) LANEPROOF_FLOAT(Double)
  LANEPROOF_FLOAT(X86_FP80) LANEPROOF_FLOAT(FP128) LANEPROOF_FLOAT(PPC_FP128)
#undef LANEPROOF_FLOAT
  static IntegerType *getIntNTy(LLVMContext &, unsigned bits) { return (IntegerType *)at(0, bits); }
  static IntegerType *getInt1Ty(LLVMContext &context) { return getIntNTy(context, 1); }
  static IntegerType *getInt8Ty(LLVMContext &context) { return getIntNTy(context, 8); }
  static IntegerType *getInt16Ty(LLVMContext &context) { return getIntNTy(context, 16); }
  static IntegerType *getInt32Ty(LLVMContext &context) { return getIntNTy(context, 32); }
  static IntegerType *getInt64Ty(LLVMContext &context) { return getIntNTy(context, 64); }
  static IntegerType *getInt128Ty(LLVMContext &context) { return getIntNTy(context, 128); }
};

class IntegerType : public Type {
public:
  static IntegerType *get(LLVMContext &, unsigned bits) { return (IntegerType *)at(0, bits); }
  static bool classof(const Type *type) { return type->isIntegerTy(); }
  unsigned getBitWidth() const { return getIntegerBitWidth(); }
  uint64_t getBitMask() const { return maxUIntN(getBitWidth()); }
};

class VectorType : public Type {
public:
  static VectorType *get(Type *element, unsigned lanes, bool scalable) {
    LANEPROOF_MODELLED(!scalable, "a scalable vector");
    LANEPROOF_REQUIRE(lanes && !element->lanes, "a vector of no lanes, or of vectors");
    return (VectorType *)at(lanes, element->bits, element->scalar);
  }
  static VectorType *get(Type *element, ElementCount lanes) { return get(element, lanes.least, lanes.scales); }
  static bool classof(const Type *type) { return type->isVectorTy(); }
  Type *getElementType() const { return getElementCount(), getScalarType(); }
  ElementCount getElementCount() const {
    LANEPROOF_REQUIRE(lanes, "a type that is no vector is used as one");
    return {lanes, false};
  }
};

class FixedVectorType : public VectorType {
public:
  static FixedVectorType *get(Type *element, unsigned lanes) {
    return (FixedVectorType *)VectorType::get(element, lanes, false);
  }
  unsigned getNumElements() const { return getElementCount().least; }
};

class ScalableVectorType : public VectorType {
public:
  static bool classof(const Type *) { return false; }
};

struct DataLayout {
  bool is_input = false;
  void rely_on_defaults() const {
    if (is_input) laneproof_narrow("the DataLayout is little-endian, and aligns each type to its size, or an integer to 16");
  }
  bool isLittleEndian() const { return rely_on_defaults(), true; }
  bool isBigEndian() const { return !isLittleEndian(); }
  TypeSize getTypeSizeInBits(const Type *type) const { return type->getPrimitiveSizeInBits(); }
  TypeSize getTypeStoreSize(const Type *type) const { return {(getTypeSizeInBits(type).least + 7) / 8, false}; }
  TypeSize getTypeStoreSizeInBits(const Type *type) const { return 8 * getTypeStoreSize(type); }
  bool typeSizeEqualsStoreSize(const Type *type) const { return getTypeSizeInBits(type) % 8 == 0; }
  Align getABITypeAlign(const Type *type) const {
    const uint64_t natural = PowerOf2Ceil(getTypeStoreSize(type));
    return rely_on_defaults(), Align(type->isIntegerTy() && natural > 16 ? 16 : natural);
  }
  TypeSize getTypeAllocSize(const Type *type) const { return {alignTo(getTypeStoreSize(type), getABITypeAlign(type)), false}; }
  TypeSize getTypeAllocSizeInBits(const Type *type) const { return 8 * getTypeAllocSize(type); }
};
} // namespace standins

extern "C" bool laneproof_same_type(const standins::Type *a, const standins::Type *b) {
  return a && b ? standins::Type::same(a, b) : a == b;
}
