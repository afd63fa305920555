// A folder of region calls with IGC's signatures. Tests plant faults in it by replacing text.
#include "vc/Utils/GenX/Region.h"

using namespace llvm;
using namespace GenXIntrinsic::GenXRegion;

static unsigned elementOf(const vc::CMRegion &R, Constant *Offset, unsigned Lane) {
  const bool PerRow = Offset->getType()->isVectorTy();
  const unsigned Width = PerRow ? R.NumElements / cast<FixedVectorType>(Offset->getType())->getNumElements() : R.Width;
  const unsigned Row = Lane / Width, Column = Lane % Width;
  const int Bytes = cast<ConstantInt>(PerRow ? Offset->getAggregateElement(Row) : Offset)->getSExtValue();
  return Bytes / int(R.ElementBytes) + (PerRow ? 0 : Row * R.VStride) + Column * R.Stride;
}

static Constant *constantFoldRdRegion(Type *Result, ArrayRef<Constant *> Args, const vc::CMRegion &R,
                                      const DataLayout &) {
  SmallVector<Constant *, 16> Lanes;
  for (unsigned Lane : seq(R.NumElements))
    Lanes.push_back(Args[OldValueOperandNum]->getAggregateElement(elementOf(R, Args[RdIndexOperandNum], Lane)));
  return Result->isVectorTy() ? ConstantVector::get(Lanes) : Lanes[0];
}

static Constant *constantFoldWrRegion(Type *Result, ArrayRef<Constant *> Args, const vc::CMRegion &R,
                                      const DataLayout &) {
  const auto laneOf = [](Constant *C, unsigned Lane) {
    return C->getType()->isVectorTy() ? C->getAggregateElement(Lane) : C;
  };
  SmallVector<Constant *, 8> Lanes;
  for (unsigned Lane : seq(cast<FixedVectorType>(Result)->getNumElements()))
    Lanes.push_back(Args[OldValueOperandNum]->getAggregateElement(Lane));
  for (unsigned Lane : seq(R.NumElements))
    if (!laneOf(Args[PredicateOperandNum], Lane)->isNullValue())
      Lanes[elementOf(R, Args[WrIndexOperandNum], Lane)] = laneOf(Args[NewValueOperandNum], Lane);
  return ConstantVector::get(Lanes);
}
