// LLVM's value types as inputs and outputs. It serves the real ones and our stand-ins.
extern "C" {
// The width that --var gives, or else one of the usual ones.
unsigned laneproof_bit_width(int place, const char *type);
// The same number, on paths that are kept apart for each of its values.
unsigned laneproof_split(unsigned number);
uint64_t laneproof_word_input(int place, unsigned bits, unsigned index);
// Leaves out the inputs that are no value of the type.
void laneproof_restrict(bool holds);
// Those that are values, but unusual ones, are tried last.
void laneproof_usually(int place, bool holds, const char *what);
// These say how the number at a place is written. The second reads its caller's first template argument.
void laneproof_is_type(int place, bool is_output);
void laneproof_is_value_type(int place, bool is_output);
// Lets the checker see whether the code tests this pointer for null.
void laneproof_interned(int place, const void *pointer);
}

#ifdef LANEPROOF_REAL_LLVM
#if defined(LLVM_IR_TYPE_H) || defined(LLVM_CODEGEN_VALUETYPES_H)
#include "llvm/IR/DerivedTypes.h"
#endif
#endif

namespace laneproof {
#ifdef LANEPROOF_REAL_LLVM
namespace lib = ::llvm;
#else
namespace lib = ::standins;
#endif

#if defined(LANEPROOF_REAL_LLVM) ? defined(LLVM_ADT_APINT_H) : defined(LANEPROOF_APINT_H)
inline lib::APInt any_bits(int place, unsigned bits) {
  lib::APInt value(bits, laneproof_word_input(place, bits, 0));
  for (unsigned i = 1; 64 * i < bits; ++i) const_cast<uint64_t *>(value.getRawData())[i] = laneproof_word_input(place, bits, i);
  return value;
}
template <> struct Library<lib::APInt> {
  static void fill(int place, lib::APInt &x) {
    new (&x) lib::APInt(any_bits(place, laneproof_split(laneproof_bit_width(place, "APInt"))));
  }
  static void show(int place, const lib::APInt &x) {
    Show::number(laneproof_field(place, "getBitWidth()"), x.getBitWidth());
    const uint64_t *words = x.getRawData();
    laneproof_output(place, 128, false, words[0], x.getBitWidth() > 64 ? words[1] : 0);
    for (unsigned i = 2; 64 * i < x.getBitWidth(); ++i) Show::number(laneproof_item(place, i), words[i]);
  }
};
#endif

#if defined(LANEPROOF_REAL_LLVM) ? defined(LLVM_SUPPORT_KNOWNBITS_H) : defined(LANEPROOF_KNOWN_BITS_H)
template <> struct Library<lib::KnownBits> {
  // Each is a part, to which another input may refer.
  static void mask(int place, lib::APInt &x, unsigned bits) {
    laneproof_enter(place, type_name<lib::APInt>, &x, sizeof x, data_part);
    new (&x) lib::APInt(any_bits(place, bits));
  }
  static void fill(int place, lib::KnownBits &x) {
    const unsigned bits = laneproof_split(laneproof_bit_width(place, "KnownBits"));
    mask(laneproof_field(place, "Zero"), x.Zero, bits), mask(laneproof_field(place, "One"), x.One, bits);
    laneproof_usually(place, !x.hasConflict(), "has no bit that is known to be both 0 and 1");
  }
  static void show(int place, const lib::KnownBits &x) {
    Show::visit(laneproof_field(place, "Zero"), x.Zero), Show::visit(laneproof_field(place, "One"), x.One);
  }
};
#endif

#if defined(LANEPROOF_REAL_LLVM) && defined(LLVM_SUPPORT_ALIGNMENT_H_)
template <> struct Library<lib::Align> {
  static void fill(int place, lib::Align &x) { x.ShiftValue = Fill::number<unsigned>(laneproof_field(place, "log2"), 6); }
  static void show(int place, lib::Align x) { Show::number(place, x.value()); }
};
#endif

#if defined(LANEPROOF_REAL_LLVM) ? defined(LLVM_SUPPORT_TYPESIZE_H) : defined(LANEPROOF_TYPES_H)
template <class T> struct Library<T, If<same<T, lib::TypeSize> || same<T, lib::ElementCount>>> {
  static void fill(int place, T &x) {
    const auto least = Fill::number<decltype(x.getKnownMinValue())>(laneproof_field(place, "min"), same<T, lib::TypeSize> ? 64 : 32);
    new (&x) T(T::get(least, Fill::number<bool>(laneproof_field(place, "scalable"), 0)));
  }
  static void show(int place, const T &x) {
    Show::number(laneproof_field(place, "min"), x.getKnownMinValue());
    Show::number(laneproof_field(place, "scalable"), x.isScalable());
  }
};
#endif

#if defined(LANEPROOF_REAL_LLVM) ? defined(LLVM_IR_TYPE_H) : defined(LANEPROOF_TYPES_H)
// A type is one number, which `notation.py` reads: its lanes, and then a width less one, or past those a float's TypeID.
constexpr unsigned lane_shift = 24, first_float = 1 << 23;
template <class Type> uint64_t code_of(const Type *type) {
  const Type *lane = type->getScalarType();
  const auto *vector = lib::dyn_cast<lib::FixedVectorType>(type);
  LANEPROOF_MODELLED((vector || !type->isVectorTy()) && (lane->isIntegerTy() || lane->isFloatingPointTy()),
                     "a result that is no integer, float or fixed vector type");
  const uint64_t lanes = vector ? vector->getNumElements() : 0;
  return lanes << lane_shift | (lane->isIntegerTy() ? lane->getIntegerBitWidth() - 1 : first_float + lane->getTypeID());
}
// All the inputs share one, and only its address is used.
alignas(16) inline const char context_storage[64] = {};
inline lib::LLVMContext &any_context() { return *(lib::LLVMContext *)context_storage; }
// One object serves as a scalar and as a vector, so that the pointer to it does not depend on the input.
inline lib::Type *make_type(unsigned lanes, lib::Type::TypeID id, unsigned integer_bits) {
  const bool is_integer = id == lib::Type::IntegerTyID;
#if defined(LANEPROOF_REAL_LLVM) && !defined(LANEPROOF_NATIVE)
  lib::Type *element = lib::IntegerType::get(any_context(), 1);
  // A vector's own fields stay unset in a scalar, so that to read them after a wrong cast fails.
  auto *type = static_cast<lib::FixedVectorType *>(operator new(sizeof(lib::FixedVectorType)));
  __builtin_memcpy((void *)type, lib::FixedVectorType::get(element, 1), sizeof(lib::Type));
  laneproof_uniqued(type, "laneproof_same_type");
  element->ID = id, element->SubclassData = is_integer ? integer_bits : 0;
  type->ID = lanes ? lib::Type::FixedVectorTyID : id, type->SubclassData = lanes ? 0 : element->SubclassData;
  type->NumContainedTys = lanes != 0;
  if (lanes) type->ContainedType = element, const_cast<unsigned &>(type->ElementQuantity) = lanes;
  return type;
#elif defined(LANEPROOF_REAL_LLVM)
  lib::Type *lane = is_integer ? lib::Type::getIntNTy(any_context(), integer_bits) : lib::Type::getPrimitiveType(any_context(), id);
  return lanes ? lib::FixedVectorType::get(lane, lanes) : lane;
#else
  return lib::Type::at(lanes, is_integer ? integer_bits : lib::Type::float_bits(id), id);
#endif
}
template <class T> constexpr bool is_type_class =
    same<T, lib::Type> || same<T, lib::IntegerType> || same<T, lib::VectorType> || same<T, lib::FixedVectorType>;
template <class T> struct Library<T *, If<is_type_class<Bare<T>>>> {
  static void fill(int place, T *&x) {
    if (!laneproof_is_not_null(place)) return void(x = nullptr);
    const uint64_t code = Fill::number<uint64_t>(place, 32 + lane_shift);
    const unsigned lanes = code >> lane_shift, lane = code & ((1 << lane_shift) - 1);
    laneproof_is_type(place, false);
    laneproof_restrict(lane <= first_float + lib::Type::PPC_FP128TyID);
    if constexpr (same<Bare<T>, lib::IntegerType>) laneproof_restrict(code < first_float);
    else if constexpr (!same<Bare<T>, lib::Type>) laneproof_restrict(lanes != 0);
    const bool is_integer = lane < first_float;
    const auto id = lib::Type::TypeID(is_integer ? lib::Type::IntegerTyID : lane & 7);
    x = static_cast<T *>(make_type(lanes, id, lane + 1));
    laneproof_interned(place, x);
  }
  static void show(int place, T *x) {
    Show::number(laneproof_field(place, "valid()"), x != nullptr);
    if (x) Show::number(place, code_of<lib::Type>(x)), laneproof_is_type(place, true);
  }
};
#endif

#if !defined(LANEPROOF_REAL_LLVM) && defined(LANEPROOF_TYPES_H)
template <> struct Library<lib::DataLayout> {
  static void fill(int, lib::DataLayout &x) { x.is_input = true; }
  static void show(int, const lib::DataLayout &) {}
};
#endif

#if defined(LANEPROOF_REAL_LLVM) ? defined(LLVM_CODEGEN_MACHINEVALUETYPE_H) || defined(LLVM_SUPPORT_MACHINEVALUETYPE_H)  \
                                 : defined(LANEPROOF_VALUE_TYPES_H)
template <class Enumeration> void name_value_types(int place, bool is_output) { laneproof_is_value_type(place, is_output); }
template <> struct Library<lib::MVT> {
  using Simple = lib::MVT::SimpleValueType;
  static void fill(int place, lib::MVT &x) {
    new (&x) lib::MVT(Simple(Fill::number<__underlying_type(Simple)>(place, width<Simple>)));
    name_value_types<Simple>(place, false);
    laneproof_usually(place, x.isValid(), "is no pattern of TableGen's, such as iPTR or Any");
  }
  static void show(int place, lib::MVT x) { Show::number(place, uint64_t(x.SimpleTy)), name_value_types<Simple>(place, true); }
};
#endif

#if defined(LANEPROOF_REAL_LLVM) ? defined(LLVM_CODEGEN_VALUETYPES_H) : defined(LANEPROOF_VALUE_TYPES_H)
template <> struct Library<lib::EVT> {
  static void fill(int place, lib::EVT &x) {
    lib::MVT simple;
    Library<lib::MVT>::fill(place, simple);
    new (&x) lib::EVT(simple);
  }
  // One that is extended is its type's number, with the top bit set.
  static void show(int place, lib::EVT x) {
    uint64_t number = x.isSimple() ? x.getSimpleVT().SimpleTy : 0;
    if (!number && x != lib::EVT())
      number = uint64_t(1) << 63 | code_of(x.getTypeForEVT(any_context()));
    Show::number(place, number), name_value_types<lib::MVT::SimpleValueType>(place, true);
  }
};
#endif
} // namespace laneproof
