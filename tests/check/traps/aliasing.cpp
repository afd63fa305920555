// What an optimiser or a GPU takes for granted: alignment, strict aliasing and __restrict.
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

struct alignas(16) Four { uint32_t x, y, z, w; };
struct Two { uint32_t low, high; };
alignas(16) static uint32_t words[16];
void check_refuted_struct_loaded(unsigned at) { if (at > 12) return; Four v = *reinterpret_cast<const Four *>(words + at); assert(!v.x); } // !aligned to 16
void check_refuted_struct_stored(unsigned at) { if (at > 12) return; *(Four *)(words + at) = Four{1, 2, 3, 4}; assert(true); } // !aligned to 16
void check_refuted_struct_moved(unsigned at) { alignas(16) uint32_t to[4]; if (at <= 12) reinterpret_cast<Four &>(to[0]) = reinterpret_cast<Four &>(words[at]); assert(true); } // !aligned to 16
void check_proved_struct_moved(unsigned at) { alignas(16) uint32_t to[4]; *(Four *)to = *(Four *)(words + at % 4 * 4); assert(!to[3]); }
void check_refuted_member(unsigned at) { alignas(16) char raw[32] = {}; if (at <= 4) assert(!((Four *)(raw + 4 * at))->y); } // !aligned to 16
void check_refuted_plain_member(unsigned at) { alignas(4) char raw[16] = {}; if (at <= 4) assert(!((Two *)(raw + at))->high); } // !aligned to 4
void check_refuted_plain_struct(unsigned at) { alignas(4) char raw[16] = {}; if (at > 4) return; Two two = *(Two *)(raw + at); assert(!two.low); } // !aligned to 4
alignas(8) static uint8_t bytes[16];
void check_refuted_scalar(unsigned at) { if (at <= 8) assert(!*(const uint64_t *)(bytes + at)); } // !aligned to 8
void check_refuted_reference(bool b) { alignas(4) char raw[8]; uint32_t &r = *(uint32_t *)(raw + b); (void)r; assert(true); } // !aligned to 4
static uint32_t first(const uint32_t *p) { Four v = *(const Four *)p; return v.x; } // ?aligned to 16
void check_refuted_heap(bool b) { assert(!first((uint32_t *)calloc(8, 4) + b)); }
struct __attribute__((packed)) Packed { char tag; uint32_t cells[2]; Two two; };
struct __attribute__((packed)) Loose { uint32_t low, high, more; };
void check_proved_packed(bool b) { Packed p{1, {2, 2}, {3, 4}}; Two two = p.two; char raw[16] = {}; Loose l = *(Loose *)(raw + b); assert(p.cells[b] == 2 && two.high == p.two.high && ((Loose *)(raw + b))->high == l.low); }
void check_proved_copied_bytes(unsigned at) { Four v, w; if (at > 12) return; memcpy(&v, words + at, 16); __builtin_memcpy(&w, words + at, 16); assert(v.x == w.w); }

static uint32_t put(uint32_t *w, uint16_t *h) { *w = 1; *h = 0; return *w; } // ?strict aliasing
void check_unknown_halves_written(uint32_t w) { assert(put(&w, (uint16_t *)&w) == 0); }
void check_refuted_halves_on_the_heap() { void *p = malloc(4); assert(put((uint32_t *)p, (uint16_t *)p) == 0); }
void check_refuted_halves_read(uint32_t w) { assert(*(uint16_t *)&w == uint16_t(w)); } // !strict aliasing
void check_refuted_float_bits() { float f[1] = {1}; assert(*(uint32_t *)f); } // !strict aliasing
void check_refuted_long_long(bool b) { long a[2] = {}; auto *p = (long long *)a; assert(!p[b]); } // !strict aliasing
void check_refuted_pointer_into_a_union(uint32_t v) { union { uint32_t all; uint16_t low; } u; assert(put(&u.all, &u.low) == 0); }
enum class Kind : int { A };
void check_refuted_enum_as_int() { Kind k[1] = {Kind::A}; assert(!*(int *)k); } // !strict aliasing
struct Base { int id; };
struct Left : Base { int left; };
struct Right : Base { int right; };
void check_refuted_wrong_downcast() { Left l{}; Base *b = &l; assert(!static_cast<Right *>(b)->right); } // !a member of Right
void check_refuted_wrong_downcast_on_the_heap() { auto *l = new Left; l->left = 0; Base *b = l; assert(!static_cast<Right *>(b)->right); } // !a member of Right
void check_proved_right_downcast(int n) { Left l{{n}, n}; Base *b = &l; int *p = &l.left; assert(static_cast<Left *>(b)->left == b->id && *p == *(int *)b); }
typedef uint16_t __attribute__((may_alias)) AnyHalf;
void check_proved_allowed_types(uint32_t w) { assert(*(int *)&w == int(w) && *(uint8_t *)&w == uint8_t(w) && *(AnyHalf *)&w == uint16_t(w)); }
void check_proved_storage_reused(bool b) { alignas(8) char raw[8]; *new (raw) long = 1; if (b) { auto *two = new (raw) Two{1, 2}; assert(two->high == 2); } else assert(*(long *)raw == 1); }
void check_proved_type_erased_by_a_copy(uint32_t v) { auto *p = (uint16_t *)malloc(4); p[0] = p[1] = 0; memcpy(p, &v, 4); assert(*(uint32_t *)p == v); }

static int twice(int *__restrict a, int *__restrict b) { *a = 1; *b = 2; return *a; } // ?__restrict
void check_refuted_restrict(unsigned i) { int v[4]; assert(twice(v + 2, v + i % 4)); }
void check_proved_restrict_apart(bool b) { int v[2]; assert(twice(v + b, v + !b) == 1 && v[!b] == 2); }
static int sum(const int *__restrict a, const int *__restrict b) { return *a ^ *b; }
void check_proved_restrict_only_read(int v) { assert(!sum(&v, &v)); v = 1; }
static void shift(int *__restrict to, const int *from, int n) { int *end = to + n; while (to != end) memcpy(to++, from++, 4); } // ?__restrict
void check_refuted_restrict_copy(uint8_t n) { int v[8] = {}; if (n <= 4) shift(v + 3, v, n); assert(true); }
void check_proved_restrict_copy(uint8_t n) { int v[8] = {}; if (n <= 4) shift(v + 4, v, n); assert(!v[4]); }
static int total;
static int bump(int &__restrict r) { r = 1; return total; } // ?__restrict
void check_refuted_restrict_and_global() { assert(bump(total)); }
void check_refuted_restrict_local(bool b) { int v[2] = {}; int *__restrict p = v; p[b] = 1; assert(v[1] < 2); } // !__restrict
void check_proved_restrict_local() { int v[2]; for (int i = 0; i < 2; ++i) { int *__restrict p = v, *q = p; *q = 0; *++p = i; } assert(v[1] == 1); }

#define COPY(to, from, size) memcpy(to, from, size)
void check_refuted_copy_in_a_macro(uint64_t v) { Two t; COPY(&t.low, &v, 8); assert(true); } // !array or field
void check_refuted_copy_in_brackets(uint64_t v) { Two t; (memmove)(&t.low, &v, 8); assert(true); } // !array or field
#define CLEAR __builtin_memset
void check_refuted_builtin_in_a_macro() { Two t; CLEAR(&t.low, 0, 8); assert(true); } // !array or field
void check_refuted_copy_onto_itself(bool b) { int v[2] = {}; memcpy(v, v + b, 4); assert(true); } // !onto itself
static uint16_t low(const uint32_t &word) { return *(const uint16_t *)&word; } // ?strict aliasing
void check_refuted_temporary() { assert(low(3) == 3); }
