// A packer in the style of NVPTXAsmPrinter, for `laneproof check examples/packer.cpp --spec packing`.
// It does not compile alone, and need not. With -DBYTE_INDEX it has the slip that was caught in LLVM PR 183628.
#include "NVPTXAsmPrinter.h"
#include "llvm/IR/Constants.h"

using namespace llvm;

static uint64_t bitsOf(const Constant *Lane) {
  const auto *Number = dyn_cast<ConstantInt>(Lane);
  return Number ? Number->getZExtValue() : 0; // undef and poison may be anything
}

void NVPTXAsmPrinter::bufferAggregateConstVec(const ConstantVector *Vector, AggBuffer *Out) {
  const unsigned Lanes = Vector->getType()->getNumElements();
  const unsigned Width = Vector->getType()->getScalarSizeInBits();
  if (Width % 8 == 0) {
    for (const Use &Lane : Vector->operands())
      bufferLEByte(cast<Constant>(Lane), 0, Out);
    return;
  }
  assert(8 % Width == 0 && "lanes would straddle bytes");
  const unsigned PerByte = 8 / Width;
  for (unsigned Byte : seq(divideCeil(Lanes, PerByte))) {
#ifdef BYTE_INDEX
    const unsigned First = Byte;
#else
    const unsigned First = Byte * PerByte;
#endif
    uint8_t Packed = 0;
    for (unsigned Slot = 0; Slot < PerByte && First + Slot < Lanes; ++Slot)
      Packed |= bitsOf(Vector->getAggregateElement(First + Slot)) << Slot * Width;
    Out->addByte(Packed);
  }
}
