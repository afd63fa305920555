// Found before the system's <assert.h>: assertions are the property being checked, so NDEBUG must not remove them.
#pragma GCC system_header
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include_next <assert.h>
#pragma pop_macro("NDEBUG")

#if defined(LANEPROOF_WITHOUT_ASSERTIONS)
#undef assert
#define assert(...) ((void)0)
#elif !defined(LANEPROOF_NATIVE)
#undef assert
// The call for a condition that holds stays when clang folds it, so that the assertion still counts as reached.
#ifdef __cplusplus
#ifndef LANEPROOF_ASSERT_H
#ifdef __CUDA__
extern "C" [[noreturn]] __attribute__((device)) void __laneproof_assert_failed(const char *condition);
#endif
extern "C" [[noreturn]] void __laneproof_assert_failed(const char *condition);
extern "C" constexpr int __laneproof_assert_held() { return 0; }
#endif
#define assert(...) \
  (static_cast<bool>(__VA_ARGS__) ? void(__laneproof_assert_held()) : __laneproof_assert_failed(#__VA_ARGS__))
#else
#ifndef LANEPROOF_ASSERT_H
__attribute__((__noreturn__)) void __laneproof_assert_failed(const char *condition);
static __inline__ int __laneproof_assert_held(void) { return 0; }
#endif
#define assert(...) ((__VA_ARGS__) ? (void)__laneproof_assert_held() : __laneproof_assert_failed(#__VA_ARGS__))
#endif
#define LANEPROOF_ASSERT_H
#endif
