// With LLVM's own headers: bodies for the few functions that they leave to its library.
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/ErrorHandling.h"
#include <cstdlib>

template <class Size> void llvm::SmallVectorBase<Size>::grow_pod(void *inside, size_t wanted, size_t each) {
  const size_t room = 2 * capacity() + 1 < wanted ? wanted : 2 * capacity() + 1;
  void *moved = __builtin_memcpy(std::malloc(room * each), BeginX, size() * each);
  if (BeginX != inside) std::free(BeginX);
  BeginX = moved, Capacity = room;
}
template <class Size>
void *llvm::SmallVectorBase<Size>::mallocForGrow(void *, size_t wanted, size_t each, size_t &room) {
  room = 2 * capacity() + 1 < wanted ? wanted : 2 * capacity() + 1;
  return std::malloc(room * each);
}
template class llvm::SmallVectorBase<uint32_t>;
template class llvm::SmallVectorBase<uint64_t>;

void llvm::llvm_unreachable_internal(const char *, const char *, unsigned) {
  laneproof_fail("llvm_unreachable is reached");
}
void llvm::report_fatal_error(const char *, bool) { laneproof_fail("fatal error: report_fatal_error is called"); }
namespace llvm {
int DisableABIBreakingChecks, EnableABIBreakingChecks;
}
