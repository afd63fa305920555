// LLVM's integer and vector constants, with undef, poison and the canonical form of each vector, as in LLVM 22.
#include "apint.h"
#include "lanes.h"
#include "ranges.h"
#include "types.h"

namespace standins {
class Value;
class Constant;

struct Use {
  Constant *used;
  Value *get() const { return (Value *)used; }
  operator Value *() const { return get(); }
  Value *operator->() const { return get(); }
};

// One layout serves every class, so that a constant whose class depends on the inputs is still one object.
class Value {
public:
  enum Form : uint8_t { Integer, Undef, Poison, Zero = 4, Lanes = 8, DataLanes = 12, BitCast = 16, Call = 32 };
  Form form;
  Type *type;
  uint64_t number;    // the low 64 bits of an integer or of a bitcast; zero for undef and poison
  unsigned laneCount; // zero for a scalar
  Use *parts;         // a vector's lanes, whatever its form, or the operands
  const APInt *wide;  // an integer of more than 64 bits

  // A long vector has no `parts`. Its lanes are made as they are asked for, from the harness's argument `number`.
  Constant *lane(unsigned index) const { return parts ? parts[index].used : laneOfArgument(index); }
  Constant *laneOfArgument(unsigned index) const;
  Form undefinedForm() const { return Form(Undef * (form == Undef) | Poison * (form == Poison)); }
  Type *getType() const { return type; }
  LLVMContext &getContext() const { return detail::context; }
};

class User : public Value {
public:
  unsigned getNumOperands() const { return form == Lanes ? laneCount : form == Call ? number : form == BitCast; }
  struct op_iterator {
    const User *user;
    ptrdiff_t index;
    Use &operator*() const { return user->parts ? user->parts[index] : *new Use{(Constant *)user->getOperand(index)}; }
    Use *operator->() const { return &**this; }
    Use &operator[](ptrdiff_t n) const { return *(*this + n); }
    op_iterator &operator+=(ptrdiff_t n) { return index += n, *this; }
    op_iterator &operator++() { return ++index, *this; }
    op_iterator &operator--() { return --index, *this; }
    op_iterator operator++(int) { return {user, index++}; }
    op_iterator operator--(int) { return {user, index--}; }
    op_iterator operator+(ptrdiff_t n) const { return {user, index + n}; }
    op_iterator operator-(ptrdiff_t n) const { return {user, index - n}; }
    ptrdiff_t operator-(const op_iterator &other) const { return index - other.index; }
    bool operator==(const op_iterator &other) const { return index == other.index; }
    bool operator!=(const op_iterator &other) const { return index != other.index; }
    bool operator<(const op_iterator &other) const { return index < other.index; }
  };
  Use *op_begin() const {
    LANEPROOF_MODELLED(parts || !laneCount, "op_begin of a long vector");
    return parts;
  }
  Use *op_end() const { return op_begin() + getNumOperands(); }
  iterator_range<op_iterator> operands() const { return {{this, 0}, {this, getNumOperands()}}; }
  iterator_range<op_iterator> operand_values() const { return operands(); }
  Value *getOperand(unsigned index) const {
    LANEPROOF_REQUIRE(index < getNumOperands(), "getOperand past the last operand");
    return (Value *)lane(index);
  }
};

class Constant : public User {
  friend class Value;

protected:
  static bool are_same(const Constant *a, const Constant *b) { return a->same(b); }
  static Constant *make(Form form, Type *type, uint64_t number, unsigned laneCount = 0, Use *parts = nullptr,
                        const APInt *wide = nullptr) {
    return detail::unique<Constant, are_same>(new Constant{{{form, type, number, laneCount, parts, wide}}}, "laneproof_same");
  }
  static Constant *vector(Constant *const *lanes, unsigned count) {
    LANEPROOF_REQUIRE(count != 0, "a vector of no lanes");
    Type *element = lanes[0]->type;
    const unsigned bits = element->bits;
    LANEPROOF_MODELLED(bits <= 64, "a lane of more than 64 bits");
    LANEPROOF_MODELLED(count < 2 * detail::most_elements, "a constant of more than 2047 lanes");
    Type *type = Type::at(count, bits);
    Use *parts = detail::storage<Use>(count);
    // There are few branches, since each costs the executor much, and none depends on a lane's value.
    unsigned inSome = 0, inAll = Undef | Poison, misfits = lanes[0]->laneCount;
    uint64_t ones = 0;
    for (unsigned i = 0; i < count; ++i) {
      const Constant *lane = parts[i].used = lanes[i];
      const unsigned form = lane->form;
      misfits |= lane->type->bits != bits, inSome |= form, inAll &= form, ones |= lane->number;
    }
    LANEPROOF_REQUIRE(!misfits, "a vector whose lanes are not integers of one type");
    const bool isData = (bits >= 8) & !(bits & (bits - 1));
    const Form mixed = (inSome == Integer) & isData ? DataLanes : Lanes;
    return make((inSome | ones) == 0 ? Zero : inAll ? Form(inAll) : mixed, type, 0, count, parts);
  }
  // A scalar itself, or a vector that has it in every lane.
  static Constant *spread(Type *type, Constant *scalar) {
    LANEPROOF_MODELLED(type->scalar == Type::IntegerTyID, "a floating-point constant");
    if (!type->lanes) return scalar;
    const SmallVector<Constant *> lanes(((FixedVectorType *)type)->getNumElements(), scalar);
    return vector(lanes.data(), lanes.size());
  }
  bool any_lane(Form wanted) const {
    bool found = false;
    for (unsigned i = 0; i < laneCount; ++i) found |= lane(i)->form == wanted;
    return found;
  }

public:
  static bool classof(const Value *value) { return value->form != Call; }
  bool same(const Constant *other) const {
    if (!Type::same(type, other->type)) return false;
    bool equal = (form == other->form) & (number == other->number);
    LANEPROOF_MODELLED(!laneCount || (parts && other->parts), "a comparison of long vectors");
    if (wide && other->wide) equal &= *wide == *other->wide;
    if (!laneCount && parts && other->parts && form == BitCast) equal &= parts->used->same(other->parts->used);
    for (unsigned i = 0; i < laneCount; ++i) equal &= parts[i].used->same(other->parts[i].used);
    return equal;
  }
  static Constant *getIntegerValue(Type *type, const APInt &value) {
    LANEPROOF_REQUIRE(value.getBitWidth() == type->getScalarSizeInBits(), "an APInt whose width is not its type's");
    const APInt *wide = value.getBitWidth() > 64 ? new APInt(value) : nullptr;
    return spread(type, make(Integer, type->getScalarType(), *value.getRawData(), 0, nullptr, wide));
  }
  static Constant *getNullValue(Type *type) {
    const unsigned bits = type->bits;
    return spread(type, make(Integer, Type::at(0, bits), 0, 0, nullptr, bits > 64 ? new APInt(bits, 0) : nullptr));
  }
  static Constant *getAllOnesValue(Type *type) {
    return getIntegerValue(type, APInt::getAllOnes(type->getScalarSizeInBits()));
  }

  bool isNullValue() const { return (form == Zero) | ((form == Integer) & (wide ? wide->isZero() : number == 0)); }
  bool isZeroValue() const { return isNullValue(); }
  bool isAllOnesValue() const {
    if (wide) return (form == Integer) & wide->isAllOnes();
    const uint64_t ones = UINT64_MAX >> (-type->bits & 63);
    if (!laneCount) return (form == Integer) & (number == ones);
    uint64_t missing = 0;
    for (unsigned i = 0; i < laneCount; ++i) missing |= lane(i)->form | (lane(i)->number ^ ones);
    return !missing;
  }
  bool isOneValue() const { return same(getIntegerValue(type, APInt(type->getScalarSizeInBits(), 1))); }
  bool containsPoisonElement() const { return any_lane(Poison); }
  bool containsUndefElement() const { return any_lane(Undef); }
  bool containsUndefOrPoisonElement() const { return any_lane(Undef) | any_lane(Poison); }
  bool containsConstantExpression() const { return any_lane(BitCast); }
  Constant *getOperand(unsigned index) const { return (Constant *)User::getOperand(index); }
  Constant *getAggregateElement(unsigned index) const {
    if (index < laneCount) return lane(index);
    LANEPROOF_REQUIRE(laneCount, "getAggregateElement of a scalar");
    return nullptr;
  }
  Constant *getAggregateElement(Constant *index) const {
    return index->form == Integer ? getAggregateElement(unsigned(index->number)) : nullptr;
  }
  Constant *getSplatValue(bool allowPoison = false) const {
    Constant *splat = getAggregateElement(0u);
    bool all = form != Undef;
    for (unsigned i = 1; i < laneCount; ++i) {
      if (allowPoison && splat->form == Poison) splat = lane(i);
      all &= splat->same(lane(i)) | (allowPoison & (lane(i)->form == Poison));
    }
    return all ? splat : nullptr;
  }
  APInt getUniqueInteger() const {
    const Constant *scalar = laneCount ? getSplatValue() : this;
    LANEPROOF_REQUIRE(scalar && scalar->form == Integer, "getUniqueInteger of a constant that holds no one integer");
    return scalar->wide ? *scalar->wide : APInt(type->getScalarSizeInBits(), scalar->number, false, true);
  }
};

inline Constant *Value::laneOfArgument(unsigned index) const {
  const unsigned bits = type->getScalarSizeInBits();
  const uint64_t value = laneproof_lane(number, index) & UINT64_MAX >> (64 - bits);
  return Constant::make(Form(laneproof_state(number, index)), type->getScalarType(), value);
}

class ConstantInt : public Constant {
public:
  static bool classof(const Value *value) { return value->form == Integer; }
  // LLVM 22 drops the bits that do not fit.
  static Constant *get(Type *type, uint64_t value, bool isSigned = false, bool = true) {
    const unsigned bits = type->getScalarSizeInBits();
    if (bits > 64) return getIntegerValue(type, APInt(bits, value, isSigned));
    return spread(type, make(Integer, type->getScalarType(), value & (UINT64_MAX >> (64 - bits))));
  }
  static ConstantInt *get(IntegerType *type, uint64_t value, bool isSigned = false, bool = true) {
    return (ConstantInt *)get((Type *)type, value, isSigned);
  }
  static Constant *get(Type *type, const APInt &value) { return getIntegerValue(type, value); }
  static ConstantInt *get(LLVMContext &context, const APInt &value) {
    return (ConstantInt *)getIntegerValue(IntegerType::get(context, value.getBitWidth()), value);
  }
  template <class T> static auto getSigned(T *type, int64_t value) { return get(type, value, true); }
  static ConstantInt *getBool(LLVMContext &context, bool value) { return get(Type::getInt1Ty(context), value); }
  static ConstantInt *getTrue(LLVMContext &context) { return getBool(context, true); }
  static ConstantInt *getFalse(LLVMContext &context) { return getBool(context, false); }
  static Constant *getBool(Type *type, bool value) { return get(type, value); }
  static Constant *getTrue(Type *type) { return get(type, 1); }
  static Constant *getFalse(Type *type) { return get(type, 0); }

  IntegerType *getIntegerType() const { return (IntegerType *)type; }
  unsigned getBitWidth() const { return type->getScalarSizeInBits(); }
  APInt getValue() const { return getUniqueInteger(); }
  uint64_t getZExtValue() const { return wide ? wide->getZExtValue() : number; }
  int64_t getSExtValue() const { return wide ? wide->getSExtValue() : SignExtend64(number, getBitWidth()); }
  uint64_t getLimitedValue(uint64_t limit = UINT64_MAX) const { return getValue().getLimitedValue(limit); }
  bool isZero() const { return isNullValue(); }
  bool isOne() const { return isOneValue(); }
  bool isMinusOne() const { return isAllOnesValue(); }
  bool isNegative() const { return getValue().isNegative(); }
};

// Every lane is an integer, so none is one of these.
class ConstantFP : public Constant {
public:
  static bool classof(const Value *) { return false; }
};

class UndefValue : public Constant {
public:
  static bool classof(const Value *value) { return (value->form == Undef) | (value->form == Poison); }
  static UndefValue *get(Type *type) { return (UndefValue *)spread(type, make(Undef, type->getScalarType(), 0)); }
};

class PoisonValue : public UndefValue {
public:
  static bool classof(const Value *value) { return value->form == Poison; }
  static PoisonValue *get(Type *type) { return (PoisonValue *)spread(type, make(Poison, type->getScalarType(), 0)); }
};

class ConstantAggregateZero : public Constant {
public:
  static bool classof(const Value *value) { return value->form == Zero; }
  static ConstantAggregateZero *get(Type *type) { return (ConstantAggregateZero *)getNullValue(type); }
};

class ConstantAggregate : public Constant {
public:
  static bool classof(const Value *value) { return value->form == Lanes; }
};

class ConstantVector : public ConstantAggregate {
public:
  static Constant *get(ArrayRef<Constant *> lanes) { return vector(lanes.data(), lanes.size()); }
  static Constant *getSplat(ElementCount lanes, Constant *scalar) {
    return spread(VectorType::get(scalar->type, lanes), scalar);
  }
  FixedVectorType *getType() const { return (FixedVectorType *)type; }
};

class ConstantDataSequential : public Constant {
public:
  static bool classof(const Value *value) { return value->form == DataLanes; }
  uint64_t getNumElements() const { return laneCount; }
  Type *getElementType() const { return type->getScalarType(); }
  Constant *getElementAsConstant(unsigned index) const {
    LANEPROOF_REQUIRE(index < laneCount, "an element past the end of a ConstantDataVector");
    return lane(index);
  }
  uint64_t getElementAsInteger(unsigned index) const { return getElementAsConstant(index)->number; }
  APInt getElementAsAPInt(unsigned index) const { return getElementAsConstant(index)->getUniqueInteger(); }
};

class ConstantDataVector : public ConstantDataSequential {
public:
  FixedVectorType *getType() const { return (FixedVectorType *)type; }
  bool isSplat() const { return getSplatValue(); }
};

class ConstantExpr : public Constant {
public:
  static bool classof(const Value *value) { return value->form == BitCast; }
  // Without a data layout, only a vector that is the same in every bit folds. An undefined lane among others is zero.
  static Constant *getBitCast(Constant *from, Type *type) {
    if (from->type == type) return from;
    LANEPROOF_MODELLED(type->isIntegerTy(), "a bitcast to a vector or a float");
    const unsigned each = from->type->bits, bits = type->bits;
    LANEPROOF_REQUIRE(each * from->laneCount == bits, "a bitcast between types of different sizes");
    LANEPROOF_MODELLED(from->parts || !from->laneCount, "a bitcast of a long vector");
    const Form undefined = from->undefinedForm();
    const bool blank = (undefined != Integer) | (from->form == Zero);
    if (bits > 64) {
      APInt *all = new APInt(bits, 0);
      for (unsigned i = 0; i < from->laneCount; ++i) all->insertBits(from->parts[i].used->number, i * each, each);
      const Form form = Form(undefined | (blank | all->isAllOnes() ? Integer : BitCast));
      return make(form, type, *all->getRawData(), 0, new Use{from}, undefined ? nullptr : all);
    }
    uint64_t all = 0;
    const Use *lane = from->parts;
    for (unsigned low = 0; low < bits; low += each) all |= lane++->used->number << low;
    const bool ones = all == UINT64_MAX >> (64 - bits);
    return make(Form(undefined | (blank | ones ? Integer : BitCast)), type, all, 0, new Use{from});
  }
  static Constant *fold(const Constant *c) {
    if (!c->laneCount) return make(c->undefinedForm(), c->type, c->number, 0, nullptr, c->wide);
    LANEPROOF_MODELLED(!c->containsConstantExpression(), "folding a vector of expressions");
    return const_cast<Constant *>(c);
  }
};

inline Constant *ConstantFoldConstant(const Constant *constant, const DataLayout &, const void * = nullptr) {
  return ConstantExpr::fold(constant);
}
} // namespace standins

#ifndef LANEPROOF_NATIVE
extern "C" bool laneproof_same(const standins::Constant *a, const standins::Constant *b) {
  return a && b ? a->same(b) : a == b;
}
#endif
