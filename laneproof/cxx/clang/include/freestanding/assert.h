// For a target whose own headers are not installed. The <assert.h> that includes this one defines `assert`.
#if !defined(__cplusplus) && !defined(static_assert)
#define static_assert _Static_assert
#endif
