// The parts of IGC and of the GenX intrinsics that the constant folder uses.
#include "errors.h"
#include "lane_constants.h"

namespace llvm {
// A call, all of whose operands are constants.
struct Instruction : standins::User {};
struct CallInst : Instruction {};

namespace GenXIntrinsic {
enum ID : unsigned {
  genx_all = 1,
  genx_any,
  genx_rdregionf,
  genx_rdregioni,
  genx_wrconstregion,
  genx_wrregionf,
  genx_wrregioni
};
namespace GenXRegion {
enum {
  OldValueOperandNum = 0,
  RdVStrideOperandNum = 1, RdWidthOperandNum, RdStrideOperandNum, RdIndexOperandNum,
  NewValueOperandNum = 1,
  WrVStrideOperandNum, WrWidthOperandNum, WrStrideOperandNum, WrIndexOperandNum,
  PredicateOperandNum = 7
};
}
} // namespace GenXIntrinsic
} // namespace llvm

namespace IGCLLVM {
using standins::FixedVectorType;
inline standins::ElementCount getElementCount(unsigned lanes) { return {lanes, false}; }
} // namespace IGCLLVM

namespace vc {
// The region of a call, with its shape normalised as IGC does.
struct CMRegion {
  unsigned ElementBytes, NumElements, Width, ParentWidth = 0;
  int VStride, Stride, Offset = 0;
  standins::Type *ElementTy;
  standins::Value *Indirect = nullptr, *Mask = nullptr;

  explicit CMRegion(const llvm::Instruction *call, bool = false) {
    using namespace standins;
    const bool writes = call->getNumOperands() == 8;
    const auto operand = [=](unsigned index) { return (ConstantInt *)call->getOperand(index + writes); };
    Type *part = writes ? call->getOperand(1)->getType() : call->getType();
    ElementTy = part->getScalarType();
    ElementBytes = part->getScalarSizeInBits() / 8;
    NumElements = part->isVectorTy() ? cast<FixedVectorType>(part)->getNumElements() : 1;
    VStride = operand(1)->getSExtValue(), Width = operand(2)->getZExtValue(), Stride = operand(3)->getSExtValue();
    const bool perRow = operand(4)->getType()->isVectorTy();
    if (perRow) Indirect = operand(4);
    else Offset = operand(4)->getSExtValue();
    if (writes && !operand(6)->isAllOnesValue()) Mask = operand(6);

    if (NumElements == 1) {
      VStride = 0, Width = 1, Stride = 1;
      return;
    }
    const bool joined = NumElements <= Width || (!perRow && unsigned(VStride) == Width * unsigned(Stride));
    const bool column = !joined && !perRow && Width == 1;
    if (column) Stride = VStride;
    if (joined || column) Width = NumElements, VStride = 0;
    if (Stride == 0 && Width == NumElements) Width = 1, VStride = 0;
  }
  bool isContiguous() const {
    return (Width == 1 || Stride == 1) && (Width == NumElements || unsigned(VStride) == Width);
  }
  bool isScalar() const { return Stride == 0 && (Width == NumElements || VStride == 0); }
  bool is2D() const { return !isScalar() && Width != NumElements; }
  bool isMultiIndirect() const { return Indirect != nullptr; }
};
} // namespace vc
