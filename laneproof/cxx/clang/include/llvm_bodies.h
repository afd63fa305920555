// For code that uses LLVM's own headers: bodies for the functions of its containers that are left to its library.
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MemAlloc.h"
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

void *llvm::allocate_buffer(size_t size, size_t) { return std::malloc(size); }
void llvm::deallocate_buffer(void *buffer, size_t, size_t) { std::free(buffer); }
namespace llvm {
int DisableABIBreakingChecks, EnableABIBreakingChecks;
}
