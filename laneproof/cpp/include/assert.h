// Found before the system's <assert.h>: assertions are the property being checked, so NDEBUG must not remove them.
#pragma GCC system_header
#pragma push_macro("NDEBUG")
#undef NDEBUG
#include_next <assert.h>
#pragma pop_macro("NDEBUG")

#ifndef LANEPROOF_NATIVE
#ifndef LANEPROOF_ASSERT_H
#define LANEPROOF_ASSERT_H
extern "C" [[noreturn]] void __laneproof_assert_failed(const char *condition);
// A call that stays when clang folds the condition, so that the assertion still counts as reached.
extern "C" constexpr int __laneproof_assert_held() { return 0; }
#endif
#undef assert
#define assert(...) \
  (static_cast<bool>(__VA_ARGS__) ? void(__laneproof_assert_held()) : __laneproof_assert_failed(#__VA_ARGS__))
#endif
