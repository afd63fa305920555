// With LLVM's own headers: its ways to stop. The containers get their bodies from llvm_bodies.h.
#define LANEPROOF_REAL_LLVM
#include "llvm/Support/ErrorHandling.h"

void llvm::llvm_unreachable_internal(const char *, const char *, unsigned) {
  laneproof_fail("llvm_unreachable is reached");
}
void llvm::report_fatal_error(const char *, bool) { laneproof_fail("fatal error: report_fatal_error is called"); }
