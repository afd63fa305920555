#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

struct Pair { int a, b; };
struct Rows { int first[2], second[2]; };
void check_refuted_past_end(unsigned i) { int a[4] = {}; int *p = a; if (i <= 4) assert(p[i] == 0); } // !outside a
void check_refuted_before_start(int i) { int a[4] = {}; int *p = a + 1; if (i > -3 && i < 3) assert(p[i] == 0); } // !outside a
void check_refuted_wrapping_index(uint64_t i) { int a[4] = {}; int *p = a; if (i * 4 < 16) assert(p[i] == 0); } // !far outside
void check_proved_one_past(unsigned i) { int a[4] = {}; if (i <= 4) assert(&a[i] - a == i && a + 4 > a); }
void check_refuted_one_before(bool b) { int a[4] = {}; int *p = a; assert(p - b <= a); } // !arithmetic
void check_refuted_next_field(bool b) { Pair s{1, 1}; int *p = &s.a; assert(p[b] == 1); } // !array or field
static int at(const int *p, int i) { return p[i]; } // ?array or field
void check_refuted_next_row(unsigned i) { int m[2][2] = {}; if (i < 3) assert(at(m[0], i) == 0); }
static int sparse[40] = {1, 2};
void check_proved_mostly_zero(uint8_t i) { int *p = sparse; int local[40] = {1, 2}; if (i < 40) assert(p[i] == local[i]); }
void check_proved_bytes_of_struct(int a) { Rows r{{a, a}, {a, a}}; auto *p = (unsigned char *)r.first; assert(p[0] == ((unsigned char *)&r)[12]); }
void check_refuted_copy_past_field(unsigned n) { Rows r{}; int from[4] = {}; if (n <= 3) std::memcpy(r.first, from, 4 * n); assert(!r.second[0]); } // !array or field
void check_refuted_literal_end(unsigned i) { const char *s = "ab"; if (i < 4) assert(s[i] != 'z'); } // !string literal
void check_refuted_write_literal(bool b) { char *s = (char *)"ab"; if (b) *s = 'a'; assert(*s == 'a'); } // !constant
void check_refuted_null(bool b) { int a = 1; int *p = b ? nullptr : &a; assert(*p == 1); } // !null
struct Stateless { int get() const { return 1; } };
void check_refuted_null_this(bool b) { Stateless s, *p = b ? nullptr : &s; assert(p->get() == 1); } // !null
void check_proved_null_plus_zero() { int *p = nullptr; assert(p + 0 == nullptr && p - p == 0); }
void check_refuted_foreign_difference() { int a[2], b[2]; assert(a - b != 0); } // !different objects
void check_refuted_foreign_order() { int a[2], b[2]; int *p = a, *q = b; assert(p < q); } // !assertion
void check_proved_distinct() { int a, b; int *p = &a, *q = &b; assert(p != q); }
void check_unknown_address_bits() { int a; assert(((uintptr_t)&a >> 40) == 0); } // !address
void check_proved_tagged_pointer(bool b) { int a = 4; uintptr_t v = (uintptr_t)&a | b; assert((v & 1) == b && *(int *)(v & ~uintptr_t(3)) == 4); }
void check_refuted_misaligned(unsigned i) { alignas(4) uint8_t a[8] = {}; auto *p = (uint32_t *)(a + i % 4); assert(*p == 0); } // !aligned
void check_refuted_cast_in_place(unsigned i) { alignas(4) uint8_t a[8] = {}; if (i <= 4) assert(*(uint32_t *)(a + i) == 0); } // !aligned
struct __attribute__((packed)) Packed { uint8_t tag; uint32_t value; };
void check_proved_packed(uint32_t v) { Packed p{1, v}; uint8_t raw[5]; std::memcpy(raw, &p, 5); assert(p.value == v && raw[1] == uint8_t(v)); }
void check_proved_aliasing(bool b) { int x = 1, y = 2; int *p = b ? &x : &y; *p = 5; assert(x + y == (b ? 7 : 6)); }
void check_refuted_aliased_swap(unsigned i, unsigned j) { int a[2] = {1, 2}; if (i > 1 || j > 1) return; a[i] ^= a[j], a[j] ^= a[i], a[i] ^= a[j]; assert(a[0] + a[1] == 3); } // !assertion
void check_proved_symbolic_store(uint8_t i, uint8_t j) { struct { int n[4]; int *p; } s{{}, nullptr}; s.p = s.n; s.p[i & 3] = 1; assert(s.p[j & 3] == ((i & 3) == (j & 3))); }

static int *escape() { int a = 1; int *p = &a; return p; }
void check_refuted_after_return() { assert(*escape() == 1); } // !lifetime
void check_refuted_after_scope(bool b) { int a = 1, *p = &a; if (b) { int c = 1; p = &c; } assert(*p == 1); } // !lifetime
void check_refuted_last_pass() { int *last = nullptr; for (int i = 0; i < 2; ++i) { int a = 1; if (last) assert(*last == 1); last = &a; } } // !lifetime
static const int &lesser(const int &a, const int &b) { return b < a ? b : a; }
void check_refuted_dead_temporary(int8_t n) { int a = n; const int &r = lesser(a, 3); assert(r <= 3); } // !lifetime
void check_proved_extended_temporary(bool b, int8_t n) { const int &r = n + 1; assert((b ? lesser(n, 200) : n) == r - 1); }
static auto reader(int n) { return [&] { return n; }; } // ?lifetime
void check_refuted_dangling_capture() { assert(reader(1)() == 1); }
void check_refuted_double_delete(bool b) { int *p = new int(1); if (b) delete p; delete p; assert(true); } // !already freed
void check_refuted_wrong_delete() { int *p = new int[2]; delete p; assert(true); } // !delete[]
void check_refuted_free_of_stack() { int a; int *p = &a; std::free(p); assert(true); } // !free of a
struct Base { int a; };
struct Derived : Base { int b; };
void check_refuted_delete_as_base() { Base *p = new Derived(); delete p; assert(true); } // !another size
struct Counted { int *n = nullptr; ~Counted() { if (n) ++*n; } };
void check_proved_array_delete(uint8_t k) { if (k > 3) return; int n = 0; auto *p = new Counted[k]; for (int i = 0; i < k; ++i) p[i].n = &n; delete[] p; assert(n == k); }
void check_refuted_after_destructor() { auto *p = new Counted; p->~Counted(); assert(p->n == nullptr); } // !uninitialised
void check_refuted_heap_end(uint8_t n) { if (n > 5) return; int *p = new int[n](); assert(p[n / 2] == 0); delete[] p; } // !outside
void check_refuted_realloc_moves() { int *p = (int *)std::calloc(1, 4); int *q = (int *)std::realloc(p, 8); assert(*q == 0); assert(*p == 0); } // !freed
void check_proved_placement(int a) { alignas(Pair) unsigned char raw[sizeof(Pair)]; Pair *p = new (raw) Pair{a, 2}; assert(p->a == a && p->b == 2); }
void check_refuted_variable_length(int n) { if (n < 0 || n > 3) return; int a[n]; a[0] = 1; assert(a[0] == 1); } // !not positive
void check_proved_variable_length(uint8_t n) { if (n < 1 || n > 3) return; int a[n]; for (int i = 0; i < n; ++i) a[i] = i; assert(a[n - 1] == n - 1); }
void check_proved_memmove(uint8_t i) { uint8_t a[4] = {0, 1, 2, 3}; if (i > 3) return; std::memmove(a, a + i, 4 - i); assert(a[0] == i); }
void check_proved_self_assignment(bool b) { Rows r{{1, 2}, {3, 4}}, s = r; r = b ? r : s; assert(r.second[1] == 4); }
void check_proved_memset(uint8_t v, uint8_t n) { uint16_t a[3] = {}; if (n > 6) return; std::memset(a, v, n); assert(a[0] == (n > 1 ? v * 257 : n * v)); }
void check_proved_strings(char c) { char s[4] = {'a', c, 'c', 0}; assert(std::strlen(s) == (c ? 3 : 1) && (std::strcmp(s, "abc") == 0) == (c == 'b')); }
void check_refuted_memcmp_size(uint8_t a) { uint8_t x[2] = {a, 1}; assert(std::memcmp(x, "abc", 3) != 0); } // !outside x

void check_refuted_unset_copy(bool b) { int a; if (b) a = 1; int c = a; (void)c; assert(true); } // !before it is initialised
void check_refuted_unset_times_zero() { int a; assert(a * 0 == 0); } // !before it is initialised
void check_refuted_unset_each_pass() { for (int i = 0; i < 2; ++i) { int a; if (!i) a = 1; assert(a == 1); } } // !before it is initialised
void check_refuted_unset_element(uint8_t i) { int a[3]; a[0] = a[2] = 0; if (i < 3) assert((a[i] & 0) == 0); } // !uninitialised
void check_refuted_unset_heap() { int *p = new int; assert(*p == *p); } // !uninitialised
void check_refuted_unset_after_copy() { Pair p; p.a = 1; Pair q = p; assert(q.a == 1); assert(q.b - q.b == 0); } // !uninitialised
void check_refuted_unset_pointer(bool b) { int a = 1, *p; if (b) p = &a; assert(*p == 1); } // !before it is initialised
void check_proved_set_when_used(bool b) { int a; if (b) a = 1; int c = 0; if (b) c = a; assert(c == b); }
static bool parse(int n, int &out) { if (n < 0) return false; out = n; return true; }
void check_proved_out_parameter(int n) { int v; if (parse(n, v)) assert(v == n); }
static Pair half(int a) { Pair p; p.a = a; return p; }
void check_proved_half_set_return(int a) { assert(half(a).a == a); }
void check_proved_byte_copy() { unsigned char a[2], b[2]; a[0] = 1; for (int i = 0; i < 2; ++i) b[i] = a[i]; assert(b[0] == 1); }
struct Gap { uint8_t a; uint32_t b; };
void check_refuted_padding_compared() { Gap x, y; x.a = y.a = 1; x.b = y.b = 2; assert(std::memcmp(&x, &y, sizeof x) == 0); } // !uninitialised
struct Bits { unsigned low : 3; int high : 4; bool flag : 1; uint64_t wide : 40; };
void check_refuted_unset_bit_field() { Bits b; b.low = 1; assert(b.high < 8); } // !uninitialised
void check_proved_bit_fields(int n, bool f) { Bits b; if (f) b.flag = f; b.high = n; b.low = 7; ++b.low; assert(b.low == 0 && (b.high & 15) == (n & 15) && b.high < 8 && (!f || b.flag)); }
void check_refuted_bit_field_input(Bits b) { assert(b.high != -3 || b.wide >> 39 == 0); } // !assertion
union Word { uint32_t all; uint8_t bytes[4]; struct { uint16_t low, high; } halves; };
void check_proved_union(uint32_t v) { Word w; w.all = v; w.bytes[0] = 0; assert(w.halves.high == v >> 16 && w.all == (v & ~255u)); }
void check_refuted_union_wider() { Word w; w.bytes[0] = 1; assert((w.all & 0xFF) == 1); } // !uninitialised
struct Sample { float gain; double bias; int id; };
void check_proved_floats_copied(int id) { Sample a{1.5f, 2.0, id}; Sample b = a; b.gain = a.gain; assert(b.id == id); }
extern const int limits[4];
void check_unknown_extern_table(uint8_t i) { assert(limits[i & 3] == 0); } // !limits
void check_refuted_next_member(bool b) { struct { Pair x, y; } s{}; Pair *p = &s.x; assert(p[b].a == 0); } // !array or field
void check_refuted_negative_new(int n) { if (n > 2 || n < -1) return; delete[] new int[n]; assert(true); } // !negative size
void check_refuted_stale_in_case() { for (int i = 0; i < 2; ++i) switch (i) { case 0: case 1: int x; if (!i) x = 1; assert(x == 1); default:; } } // !before it is initialised
void check_proved_array_in_case() { for (int i = 0; i < 2; ++i) switch (i) { case 0: int x[1]; default: x[0] = i; assert(x[0] == i); } }
void check_refuted_copy_past_scalar() { Pair s{}; int from[2] = {}; std::memcpy(&s.a, from, 8); assert(!s.b); } // !array or field
void check_refuted_first_member_of_null(bool b) { Pair s{}, *p = b ? nullptr : &s; int *q = &p->a; (void)q; assert(true); } // !null
static int nth(const Pair *p, int i) { return p[i].a; } // ?array or field
void check_refuted_next_member_passed(bool b) { struct { Pair x, y; } s{}; assert(nth(&s.x, b) == 0); }
