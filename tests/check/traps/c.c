// What only C has.
#include <assert.h>

void check_refuted_literal_after_its_block(unsigned char n) { int *p; if (n) { p = (int[]){1, 2}; } else return; assert(p[0] == 1); } // !lifetime
void check_refuted_literal_of_the_last_pass(void) { int *p = 0; for (int i = 0; i < 2; ++i) { if (p) assert(!*p); p = &(int){i}; } } // !lifetime
struct Pair { int a, b; };
static int left(const struct Pair *p) { return p->a; }
void check_proved_literals(int n) { int *p = (int[]){n, 2}; for (int *q = (int[]){0}; *q < 2; ++*q) { p[1] = left(&(struct Pair){*q, n}); } if (n) p[0] = n; assert(p[0] == n && p[1] == 1); }

static int head(int a[static 4]) { return a[0]; } // ?must point to 16 bytes
void check_refuted_static_size(void) { int a[2] = {1, 2}; assert(head(a) == 1); }
void check_refuted_static_size_of_a_tail(unsigned char i) { int a[6] = {0}; if (i < 4) assert(!head(a + i)); }
void check_proved_static_size(unsigned char i) { int a[6] = {0}; if (i < 3) assert(!head(a + i)); }

enum Kind { Plain, Packed };
void check_refuted_enum_beyond_its_names(enum Kind e) { assert(e != 7); } // !assertion
void check_refuted_enum_at_its_highest(enum Kind e) { assert(e != 0xffffffffu); } // !assertion

static int lanes(int k) { if (k < 9) return 1; }
static struct Pair half_set(int n) { struct Pair p; p.a = n; return p; }
void check_refuted_missing_result_is_kept(unsigned char k) { int n = lanes(k); assert(k >= 9 || n == 1); } // !uninitialised
void check_proved_missing_result_is_ignored(unsigned char k) { lanes(k); k ? lanes(k) : lanes(1); assert(lanes(k % 9) == 1); }
void check_proved_struct_returned_half_set(int n) { struct Pair p = half_set(n); assert(p.a == n); }
void check_refuted_missing_result_through_a_pointer(unsigned char k) { int (*f)(int) = lanes; int n = f(k); assert(k >= 9 || n == 1); } // !uninitialised
static int of_n(int n, const int b[n], const int a[static n + 1]) { return a[0]; } // ?as many elements
static int of_rows(unsigned long m, int n, int c[static m][n][2]) { return c[0][0][0]; } // ?as many elements
void check_refuted_static_length(int n) { int a[6] = {0}; if (n > 0 && n <= 6) assert(!of_n(n, a, a)); }
void check_proved_static_length(int n) { int a[6] = {0}, b[1]; if (n > 0 && n < 6) assert(!of_n(n, b, a)); }
void check_refuted_static_rows(unsigned char m) { int c[4][3][2] = {0}; if (m && m <= 5) assert(!of_rows(m, 3, c)); }
void check_proved_static_rows(unsigned char m) { int c[4][3][2] = {0}; if (m && m <= 4) assert(!of_rows(m, 3, c)); }
