// LLVM's and IGC's ways to stop, and their debug output.
#define llvm_unreachable(...) laneproof_fail("llvm_unreachable is reached: " #__VA_ARGS__)
#define report_fatal_error(...) laneproof_fatal_error("fatal error: " #__VA_ARGS__)
#define reportFatalInternalError(...) laneproof_fatal_error("fatal error: " #__VA_ARGS__)
#define reportFatalUsageError(...) laneproof_fatal_error("fatal error: " #__VA_ARGS__)
#define LLVM_BUILTIN_UNREACHABLE __builtin_unreachable()
#ifdef LANEPROOF_WITH_DEBUG
#define LLVM_DEBUG(...) do { __VA_ARGS__; } while (false)
#else
#define LLVM_DEBUG(...) ((void)0)
#endif
#define DEBUG_WITH_TYPE(type, ...) LLVM_DEBUG /**/ (__VA_ARGS__)
#define LLVM_LIKELY(condition) (static_cast<bool>(condition))
#define LLVM_UNLIKELY(condition) (static_cast<bool>(condition))
#define LLVM_FALLTHROUGH [[fallthrough]]
#define IGC_ASSERT(condition) assert(condition)
#define IGC_ASSERT_EXIT(condition) assert(condition)
#define IGC_ASSERT_MESSAGE(condition, ...) assert(condition)
#define IGC_ASSERT_EXIT_MESSAGE(condition, ...) assert(condition)
#define IGC_ASSERT_UNREACHABLE() laneproof_fail("IGC_ASSERT_UNREACHABLE is reached")
#define vASSERT(condition) assert(condition)
#define vISA_ASSERT(condition, ...) assert(condition)
#define vISA_ASSERT_INPUT(condition, ...) assert(condition)
#define vISA_ASSERT_UNREACHABLE(...) laneproof_fail("vISA_ASSERT_UNREACHABLE is reached")

// A function, so that `llvm::report_fatal_error(...)` expands to a call too.
namespace llvm {
[[noreturn]] inline void laneproof_fatal_error(const char *why) { laneproof_stop(why); }
#ifdef LANEPROOF_WITH_DEBUG // Indented, since these are offered only with the macros.
  struct laneproof_stream {
    template <class T> laneproof_stream operator<<(const T &) const { return {}; }
  };
  inline laneproof_stream dbgs() { return {}; }
  inline laneproof_stream errs() { return {}; }
#endif
} // namespace llvm
