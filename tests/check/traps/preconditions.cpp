// What the library demands and does not assert, and faults that clang folds.
#include <algorithm>
#include <cassert>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <utility>

void check_refuted_not_strict(int a, int b) { int v[2] = {a, b}; std::sort(v, v + 2, [](int x, int y) { return x <= y; }); assert(v[0] <= v[1]); } // !strict weak
struct Key { uint8_t a, b; bool operator<(const Key &o) const { return a < o.a && b < o.b; } };
void check_refuted_partial_order(Key x, Key y, Key z) { Key v[3] = {x, y, z}; std::max_element(v, v + 3); assert(true); } // !strict weak
static bool later(const std::pair<int, int> &x, const std::pair<int, int> &y) { return y < x; }
void check_proved_strict(int a, int b, int c) { std::pair<int, int> v[3] = {{a, b}, {b, c}, {c, a}}; std::sort(v, v + 3, later); assert(v[0].first >= v[2].first); }
void check_refuted_search_unsorted(int a, int b) { int v[2] = {a, b}; std::lower_bound(v, v + 2, 1); assert(true); } // !in order
void check_proved_search_sorted(int a, int b) { int v[2] = {std::max(a, b), std::min(a, b)}; assert(std::binary_search(v, v + 2, a, std::greater<int>())); }
void check_refuted_merge_unsorted(int a) { int v[2] = {a, 0}, w[1] = {}, all[3]; std::merge(v, v + 2, w, w + 1, all); assert(true); } // !sorted

void check_refuted_puts_null(bool b) { puts(b ? nullptr : "x"); assert(true); } // !null
void check_refuted_unterminated(char c) { char s[2] = {'a', c}; printf("%s", s); assert(true); } // !outside s
void check_refuted_missing_argument(int n) { printf("%d %d", n); assert(true); } // !no argument
void check_refuted_narrow_argument(int n) { fprintf(stderr, "%zu", n); assert(true); } // !another type
void check_refuted_dead_string() { const char *p; { char s[1] = {}; p = s; } fputs(p, stdout); assert(true); } // !lifetime
void check_proved_printing(char c, long n) { char s[2] = {c, c}; printf("%-4.2s %.*s %% %*d %#llx %c %p %s %.1f\n", s, 1, s, 3, c, n, c, s, n ? "a" : "bc", 1.5); assert(true); }

void check_refuted_folded_lambda() { auto scale = [](int a) { return a * 65536; }; const int k = scale(65536); assert(k | 1); } // !overflow
void check_refuted_folded_lambda_deduced() { auto scale = [](int a) { return a * 65536; }; const auto k = scale(65536); assert(k | 1); } // !overflow
void check_refuted_folded_library() { const int k = std::plus<int>()(INT_MAX, 1); assert(k | 1); } // !overflow
#define DEFINE(name) constexpr int name(int a) { return a * a; }
DEFINE(square) // ?overflow
void check_refuted_folded_macro() { const int k = 1 + square(65536); assert(k | 1); }
void check_proved_still_constant() { const int n = square(2), m[] = {std::max(1, 2), n}; const auto k = std::min(n, 3); int a[n][k]; static_assert(n == 4); assert(sizeof a == 48 && m[0] == 2); }

// Nothing here is mutable, and the word in a comment changes nothing.
struct Row { int cells[2]; };
void check_refuted_const_struct(int n) { const Row row{{n, n}}; const_cast<Row &>(row).cells[1] = 0; assert(true); } // !which is const
void check_refuted_const_through_strchr(char c) { const char s[3] = {'a', c, 0}; *(char *)(uintptr_t)s = 0; assert(true); } // !which is const
void check_refuted_const_static(int n) { static const int first = n; const_cast<int &>(first) = 0; assert(true); } // !which is const
void check_refuted_backward_range(int v) { int a[4] = {3, v, 1, 2}; std::nth_element(a, a + 4, a + 3); assert(true); } // !ends no earlier
