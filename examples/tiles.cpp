// Part of a back end, for `laneproof check --function` and `laneproof table`. Its headers are missing on purpose.
#include "TileLowering.h"
#include "llvm/Support/MathExtras.h"
#include <optional>

using namespace llvm;

struct Footprint {
  unsigned Registers, Spare;
};

static unsigned lowMask(unsigned Bits) { return (1u << Bits) - 1; }

static std::optional<Footprint> tileFootprint(unsigned Rows, unsigned Bits) {
  if (!isPowerOf2_32(Rows) || Rows > 8 || (Bits != 4 && Bits != 16))
    return std::nullopt;
  const unsigned Registers = divideCeil(Rows * Bits, 32);
  return Footprint{Registers, Registers * 32 - Rows * Bits};
}

void TileLowering::extractLane(MachineInstr &MI, unsigned Bits) {
  const unsigned Lane = MI.getOperand(2).getImm();
  const unsigned Word = Lane * Bits / 32;
  const unsigned Mask = lowMask(Bits) << Lane * Bits % 32;
  emitExtract(MI, Word, Mask);
}
