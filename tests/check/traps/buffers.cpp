// Objects of symbolic size, and offsets with too many values to take case by case.
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <cstring>

void check_proved_stored(uint32_t n, uint32_t i, int x) { if (i >= n) return; int *p = (int *)malloc(n * sizeof(int)); p[i] = x; assert(p[i] == x); free(p); }
void check_refuted_one_past(uint32_t n, uint32_t i) { if (i > n || n < 500) return; int *p = new int[n]; p[i] = 1; assert(true); } // !outside the block
void check_refuted_unwritten(uint32_t n, uint32_t i, uint32_t j) { if (i >= n || j >= n) return; int *p = new int[n]; p[i] = 1; assert(p[j] == 1); } // !uninitialised
void check_refuted_size_wraps(size_t n) { if (n < 1000 || (n >> 32 & 0x3fffffff)) return; int *p = (int *)malloc(n * 4); p[999] = 1; assert(true); } // !outside the block
void check_refuted_negative(int n) { if (n > 100000) return; delete[] new int[n]; assert(true); } // !negative size
void check_unknown_negative(int n) { free(malloc(n)); assert(true); } // !negative size
void check_refuted_freed(uint32_t n, uint32_t i) { if (i >= n) return; char *p = (char *)calloc(n, 1); if (n == 70000) free(p); assert(!p[i]); } // !was freed
void check_proved_zeroed(uint32_t n, uint32_t i) { if (i >= n) return; long *p = (long *)calloc(n, 8), *q = new long[n](); assert(p[i] == q[i]); }
void check_proved_filled(uint32_t n, uint32_t k, uint32_t i) { if (k > n || i >= n) return; short *p = new short[n](); memset(p, 1, 2ul * k); assert(p[i] == (i < k ? 257 : 0)); }
void check_refuted_half_filled(uint32_t n, uint32_t i) { if (i >= n || n < 400) return; short *p = new short[n](); memset(p, 1, n); assert(p[i] == 257); } // !assert
void check_proved_copied(uint32_t n, uint32_t i, int x) { if (i >= n) return; int *p = new int[n], *q = new int[n + 1ul]; p[i] = x; memcpy(q + 1, p, 4ul * n); assert(q[i + 1ul] == x); }
void check_refuted_copied_unset(uint32_t n, uint32_t i) { if (i >= n) return; int *p = new int[n], *q = new int[n](); memcpy(q, p, 4ul * n); assert(q[i] == 0); } // !uninitialised
void check_refuted_copy_too_long(uint32_t n, uint32_t k) { if (k > n + 1ul) return; char *p = new char[n](), *q = new char[n + 1ul]; memcpy(q, p, k); assert(true); } // !outside the block
void check_proved_moved(uint32_t n, uint32_t i, int x) { if (i + 1ul >= n) return; int *p = new int[n](); p[i] = x; memmove(p + 1, p, 4ul * (n - 1)); assert(p[i + 1] == x); }
void check_refuted_overlap(uint32_t n, uint32_t k) { if (k > n || n < 900) return; char *p = new char[2ul * n](); memcpy(p + k, p, n); assert(true); } // !memcpy
void check_proved_grown(uint32_t n, uint32_t m, uint32_t i) { if (i >= n || i >= m) return; int *p = (int *)malloc(4ul * n); p[i] = 7; p = (int *)realloc(p, 4ul * m); assert(p[i] == 7); }
void check_refuted_grown(uint32_t n, uint32_t m, uint32_t i) { if (!n || i >= m) return; int *p = (int *)realloc(calloc(n, 4), 4ul * m); assert(p[i] == 0); } // !uninitialised
void check_proved_bytes(uint32_t n, size_t i, uint32_t x) { if (i / 4 >= n) return; uint32_t *p = new uint32_t[n]; p[i / 4] = x; assert(((uint8_t *)p)[i] == uint8_t(x >> i % 4 * 8)); }
void check_proved_unaligned_copy(uint32_t n, uint32_t i, uint32_t x) { if (i + 4ul > n) return; uint8_t *p = new uint8_t[n]; memcpy(p + i, &x, 4); assert(p[i + 1] == uint8_t(x >> 8)); }
void check_refuted_misaligned(uint32_t n, uint32_t i) { if (i + 4ul > n) return; char *p = new char[n](); assert(!*(int *)(p + i)); } // !aligned to 4
void check_refuted_punned(uint32_t n, uint32_t i) { if (i >= n) return; void *p = malloc(4ul * n); ((float *)p)[i] = 0; assert(!((int *)p)[i]); } // !strict aliasing
struct Cell { int key; short low, high; int more; };
void check_proved_fields(uint32_t n, uint32_t i, uint32_t j, Cell c) { if (i >= n || j >= n) return; Cell *p = new Cell[n]; p[i] = c; p[j].low = 5; assert(p[i].high == c.high && p[j].low == 5); }
void check_refuted_fields(uint32_t n, uint32_t i) { if (i >= n) return; Cell *p = new Cell[n]; p[i].key = p[i].low = 1; assert(p[i].high); } // !uninitialised
void check_proved_either(uint32_t n, uint32_t i, bool b) { if (i >= n) return; int *p = new int[n](); if (b) p[i] = 1; else p[0] = 2; assert(p[i] == (b ? 1 : i ? 0 : 2)); }
void check_proved_on_the_stack(uint16_t n, uint16_t i) { if (i >= n) return; int a[n]; a[i] = 3; assert(a[i] == 3); }
static int both(int *__restrict a, int *__restrict b, size_t i, size_t j) { a[i] = 1; return b[j] = 2; } // ?__restrict
void check_refuted_restrict(uint32_t n, uint32_t i, uint32_t j) { if (i >= n || j >= n) return; int *p = new int[n]; assert(both(p, p, i, j)); }
static int table[1 << 20];
void check_proved_large_table(uint32_t i, uint32_t j) { if (i >> 20 || j >> 20) return; table[7] = 2; table[i] = 1; assert(table[j] == (j == i ? 1 : j == 7 ? 2 : 0)); }
void check_refuted_large_table(uint32_t i) { if (i >> 20) return; table[900000] = 2; assert(!table[i]); } // !assert
