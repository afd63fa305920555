// Helpers in the style of an LLVM back end, for docs/no-harness.md. They need no LLVM installed.
#include "llvm/CodeGen/ValueTypes.h"
#include "llvm/IR/DerivedTypes.h"
#include <optional>

using namespace llvm;

// An operand of one register should be a plain i32, but a vector of one lane is accepted too.
std::optional<unsigned> registersOf(Type *Ty) {
  if (!Ty->isIntOrIntVectorTy(32)) return std::nullopt;
  auto *Vector = dyn_cast<FixedVectorType>(Ty);
  return Vector ? Vector->getNumElements() : 1;
}

unsigned lanesPerRegister(MVT VT) { return 32 / VT.getScalarSizeInBits(); }

struct Subtarget {
  bool hasWave32() const;
  unsigned getWaveSize() const;
};

unsigned wavesPerGroup(const Subtarget &ST, unsigned Size) { return Size / (ST.hasWave32() ? 32 : ST.getWaveSize()); }
