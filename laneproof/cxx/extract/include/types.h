// LLVM's integer and fixed vector types, and their sizes under a little-endian data layout.
#include "casting.h"
#include "math.h"

namespace standins {
struct LLVMContext {};
class IntegerType;

struct TypeSize {
  uint64_t size;
  operator uint64_t() const { return size; }
  uint64_t getFixedValue() const { return size; }
  uint64_t getFixedSize() const { return size; }
  uint64_t getKnownMinValue() const { return size; }
  bool isScalable() const { return false; }
};

struct ElementCount {
  unsigned count;
  static ElementCount getFixed(unsigned count) { return {count}; }
  unsigned getFixedValue() const { return count; }
  unsigned getKnownMinValue() const { return count; }
  bool isScalable() const { return false; }
};

namespace detail {
constexpr unsigned widths = 1024, lengths = 2048;
inline LLVMContext context;
inline char types[widths * lengths];
} // namespace detail

// A type has no state. Its place in one table gives its lanes and their width, so equal types are one pointer.
#define LANEPROOF_LANES(type) (unsigned((const char *)(type) - standins::detail::types) / standins::detail::widths)
#define LANEPROOF_WIDTH(type) (unsigned((const char *)(type) - standins::detail::types) % standins::detail::widths)
class Type {
  friend class Constant;

protected:
  static Type *at(unsigned lanes, unsigned bits) {
    if ((bits - 1 >= 512) | (lanes >= detail::lengths))
      bits ? laneproof_unsupported("a type of more than 512 bits or 2047 lanes") : laneproof_fail("a type of no bits");
    return (Type *)(detail::types + (lanes * detail::widths + bits));
  }

public:
  enum TypeID {
    HalfTyID,
    BFloatTyID,
    FloatTyID,
    DoubleTyID,
    IntegerTyID,
    PointerTyID,
    StructTyID,
    ArrayTyID,
    FixedVectorTyID
  };
  TypeID getTypeID() const { return LANEPROOF_LANES(this) ? FixedVectorTyID : IntegerTyID; }
  LLVMContext &getContext() const { return detail::context; }
  unsigned getScalarSizeInBits() const { return LANEPROOF_WIDTH(this); }
  Type *getScalarType() const { return at(0, LANEPROOF_WIDTH(this)); }
  TypeSize getPrimitiveSizeInBits() const {
    return {uint64_t(LANEPROOF_LANES(this) ? LANEPROOF_LANES(this) : 1) * getScalarSizeInBits()};
  }
  unsigned getIntegerBitWidth() const {
    LANEPROOF_REQUIRE(!LANEPROOF_LANES(this), "getIntegerBitWidth of a vector type");
    return LANEPROOF_WIDTH(this);
  }
  bool isVectorTy() const { return LANEPROOF_LANES(this); }
  bool isIntegerTy() const { return !LANEPROOF_LANES(this); }
  bool isIntegerTy(unsigned bits) const { return !LANEPROOF_LANES(this) && getScalarSizeInBits() == bits; }
  bool isIntOrIntVectorTy() const { return true; }
  bool isIntOrIntVectorTy(unsigned bits) const { return getScalarSizeInBits() == bits; }
  bool isFloatingPointTy() const { return false; }
  bool isFPOrFPVectorTy() const { return false; }
  bool isPointerTy() const { return false; }
  bool isAggregateType() const { return false; }
  static IntegerType *getIntNTy(LLVMContext &, unsigned bits) { return (IntegerType *)at(0, bits); }
  static IntegerType *getInt1Ty(LLVMContext &context) { return getIntNTy(context, 1); }
  static IntegerType *getInt8Ty(LLVMContext &context) { return getIntNTy(context, 8); }
  static IntegerType *getInt16Ty(LLVMContext &context) { return getIntNTy(context, 16); }
  static IntegerType *getInt32Ty(LLVMContext &context) { return getIntNTy(context, 32); }
  static IntegerType *getInt64Ty(LLVMContext &context) { return getIntNTy(context, 64); }
};

class IntegerType : public Type {
public:
  static IntegerType *get(LLVMContext &, unsigned bits) { return (IntegerType *)at(0, bits); }
  static bool classof(const Type *type) { return type->isIntegerTy(); }
  unsigned getBitWidth() const { return getScalarSizeInBits(); }
  uint64_t getBitMask() const { return maxUIntN(getBitWidth()); }
};

class VectorType : public Type {
public:
  static VectorType *get(Type *element, unsigned lanes, bool scalable) {
    LANEPROOF_MODELLED(!scalable, "a scalable vector");
    LANEPROOF_REQUIRE(lanes != 0, "a vector of no lanes");
    return (VectorType *)at(lanes, element->getIntegerBitWidth());
  }
  static VectorType *get(Type *element, ElementCount lanes) { return get(element, lanes.count, false); }
  static bool classof(const Type *type) { return type->isVectorTy(); }
  Type *getElementType() const { return getScalarType(); }
  ElementCount getElementCount() const { return {LANEPROOF_LANES(this)}; }
};

class FixedVectorType : public VectorType {
public:
  static FixedVectorType *get(Type *element, unsigned lanes) {
    return (FixedVectorType *)VectorType::get(element, lanes, false);
  }
  unsigned getNumElements() const { return LANEPROOF_LANES(this); }
};

class ScalableVectorType : public VectorType {
public:
  static bool classof(const Type *) { return false; }
};

struct DataLayout {
  bool isLittleEndian() const { return true; }
  bool isBigEndian() const { return false; }
  TypeSize getTypeSizeInBits(const Type *type) const { return type->getPrimitiveSizeInBits(); }
  TypeSize getTypeStoreSize(const Type *type) const { return {(getTypeSizeInBits(type) + 7) / 8}; }
  TypeSize getTypeStoreSizeInBits(const Type *type) const { return {8 * getTypeStoreSize(type)}; }
  bool typeSizeEqualsStoreSize(const Type *type) const { return getTypeSizeInBits(type) % 8 == 0; }
  Align getABITypeAlign(const Type *type) const {
    const uint64_t natural = PowerOf2Ceil(getTypeStoreSize(type));
    return Align(type->isIntegerTy() && natural > 16 ? 16 : natural);
  }
  TypeSize getTypeAllocSize(const Type *type) const { return {alignTo(getTypeStoreSize(type), getABITypeAlign(type))}; }
  TypeSize getTypeAllocSizeInBits(const Type *type) const { return {8 * getTypeAllocSize(type)}; }
};
} // namespace standins
