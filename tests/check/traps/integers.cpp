#include <cassert>
#include <climits>
#include <cstdint>
#include <cstdlib>

void check_refuted_add(int a) { if (a < 0) return; int b = a + 1; assert(b != 0); } // !addition
void check_refuted_negate(int a) { assert(unsigned(-a) == 0u - unsigned(a)); } // !negation
void check_refuted_promoted_product(uint16_t a, uint16_t b) { assert(uint32_t(a * b) == uint32_t(a) * b); } // !multiplication
void check_proved_narrow_compound(int8_t a) { int8_t b = a; b += 127; b *= 3; assert(b == int8_t((a + 127) * 3)); }
void check_refuted_unused_division(int a) { (void)(7 / a); assert(true); } // !division
void check_refuted_lowest_remainder(int64_t a) { assert(a % -1 == 0); } // !division
void check_proved_truncation(int8_t a) { assert(a / 4 * 4 + a % 4 == a && (a >= 0 || a % 4 <= 0) && -7 / 2 == -3); }
void check_refuted_shift_by_width(unsigned n) { if (n <= 32) assert((0u >> n) == 0); } // !shift
void check_refuted_wide_count(uint64_t n) { if (uint32_t(n) < 32) assert((0u >> n) == 0); } // !shift
void check_refuted_negative_count(int n) { if (n < 8) assert((0 << n) == 0); } // !shift
void check_refuted_shift_of_negative(int a) { if (a > -4 && a < 4) assert((a << 1) == a * 2); } // !shift
void check_proved_shift_into_sign(unsigned n) { if (n < 32) assert((1 << n) != 0); }
void check_proved_arithmetic_shift(int a) { assert((a >> 31) == -(a < 0) && (-8 >> 1) == -4); }
void check_refuted_mixed_comparison(int a, unsigned b) { if (a < 0) assert(a < b); } // !assertion
void check_refuted_char_is_signed(char c) { assert(c >= 0); } // !assertion
void check_refuted_abs(long a) { assert(std::labs(a) != 5 || a * a == 25); } // !negation
void check_refuted_clz(unsigned a) { assert(__builtin_clz(a) <= 32); } // !builtin
void check_refuted_ctz(uint64_t a) { assert(__builtin_ctzll(a) <= 64); } // !builtin
void check_proved_bit_builtins(uint32_t a) {
  assert(__builtin_bswap32(__builtin_bswap32(a)) == a && __builtin_rotateleft32(a, 8) == (a << 8 | a >> 24));
  assert((__builtin_popcount(a) == 0) == (a == 0) && __builtin_ffs(a) == (a ? __builtin_ctz(a) + 1 : 0));
  if (a) assert(a >> (31 - __builtin_clz(a)) == 1);
  assert(__builtin_parity(a & 1) == (a & 1) && __builtin_expect(a, 0) == a);
}
void check_proved_overflow_builtins(int32_t a, uint32_t b) {
  int32_t sum;
  assert(__builtin_add_overflow(a, b, &sum) == (int64_t(a) + b > INT_MAX) && uint32_t(sum) == a + b);
}
void check_proved_wide(uint64_t a) { assert(uint64_t(((unsigned __int128)a << 64) >> 64) == a && -__int128(a) <= 0); }
void check_refuted_wide_input(__int128 a) { assert(a >> 100 != 1); } // !assertion
void check_refuted_bit_int(_BitInt(5) a) { _BitInt(5) b = a + a; assert(b != 1); } // !addition
void check_proved_bit_int(unsigned _BitInt(3) a) { unsigned _BitInt(3) b = a + (unsigned _BitInt(3))7; assert(b == (a + 7) % 8); }
void check_refuted_assume(int a) { __builtin_assume(a != 3); assert(a != 3); } // !
void check_refuted_unreachable(int a) { if (a == 3) __builtin_unreachable(); assert(a != 3); } // !unreachable
void check_refuted_trap(int a) { if (a == 3) __builtin_trap(); assert(a != 3); } // !trap
void check_refuted_abort(int a) { if (a == 3) std::abort(); assert(a != 3); } // !abort
void check_refuted_unsequenced(int a) { int b = a & 1; b = b++ + b++; assert(b >= 0); } // !unsequenced
void check_refuted_constant_overflow(bool b) { int a = INT_MAX + 1; assert(a != 0 || b); } // !overflow
void check_refuted_folded_shift(bool b) { if (1u << 32) assert(b || !b); else assert(true); } // !shift
void check_refuted_folded_initialiser(bool b) { const unsigned mask = 1u << 32; assert(mask != 5 || b); } // !shift
void check_refuted_folded_table(bool b) { const int table[] = {1, INT_MAX + 1}; assert(table[b] != 0); } // !overflow
template <unsigned N> unsigned lowMask() { return N < 32 ? (1u << N) - 1 : ~0u; }
void check_proved_guarded_constant_shift() { assert(lowMask<32>() == ~0u); }

enum Small { A, B, C };
enum Fixed : unsigned { X, Y };
enum class Scoped : int8_t { Low = -1, High = 1 };
void check_proved_enum_range(Small s) { assert(s >= 0 && s <= 3); }
void check_refuted_fixed_enum_range(Fixed f) { assert(f <= 1); } // !assertion
void check_refuted_scoped_enum(Scoped s) { assert(s >= Scoped::Low); } // !assertion
void check_refuted_enum_cast(unsigned n) { Small s = Small(n); assert(unsigned(s) == n); } // !enum
void check_refuted_bad_bool(uint8_t n) { bool b; __builtin_memcpy(&b, &n, 1); assert(b || !b); } // !bool

void check_refuted_volatile_twice() { volatile int port = 0; int a = port; assert(a == port); } // !assertion
void check_proved_volatile_bool() { volatile bool flag = false; bool seen = flag; assert(seen == 0 || seen == 1); }
extern volatile unsigned device;
void check_proved_volatile_device() { device = 1; assert((device & 3) < 4); }

void check_refuted_float(int a) { assert(int(float(a)) == a); } // !assertion
void check_proved_unreached_float(uint8_t a) { if (a > 255) assert(a * 0.5 > 0); assert(a < 256); }
void check_unknown_assembly(int a) { if (a == 77) __asm__("" : "+r"(a)); assert(a == a); } // !inline assembly
int elsewhere(int);
void check_unknown_no_body(int a) { int b = a == 9 ? elsewhere(a) : 1; assert(b == 1); } // !elsewhere has no body
void check_refuted_beside_no_body(int a) { int b = a == 0 ? elsewhere(a) : a; assert(b != 5); } // !assertion
void check_unknown_atomic(int a) { __atomic_fetch_add(&a, 1, __ATOMIC_SEQ_CST); assert(a); } // !atomic
static int first(int n, ...) { __builtin_va_list list; __builtin_va_start(list, n); return __builtin_va_arg(list, int); } // ?variadic
void check_unknown_varargs(int a) { assert(first(1, a) == a); }
void check_vacuous_contradiction(unsigned a) { if (a * 2 != 1) return; assert(false); }
void check_vacuous_no_assert(unsigned a) { (void)(a + 1); }
// Concrete operands take a shorter way through the executor than unknown ones do.
using U4 = unsigned _BitInt(4);
using S4 = _BitInt(4);
static bool same(U4 a, U4 b, U4 i, U4 j) {
  S4 p = a, q = b, x = i, y = j, r, s;
  U4 u, v;
  return a + b == i + j && a - b == i - j && a * b == i * j && (a & b) == (i & j) && (a | b) == (i | j) && (a ^ b) == (i ^ j) &&
         (!j || (a / b == i / j && a % b == i % j)) && (j > 3 || (a << b == i << j && a >> b == i >> j && p >> q == x >> y)) &&
         (!y || (x == -8 && y == -1) || (p / q == x / y && p % q == x % y)) && int(p) == int(x) && int(a) == int(i) &&
         (a < b) == (i < j) && (a >= b) == (i >= j) && (p > q) == (x > y) && (p <= q) == (x <= y) &&
         __builtin_mul_overflow(p, q, &r) == __builtin_mul_overflow(x, y, &s) && r == s &&
         __builtin_sub_overflow(a, b, &u) == __builtin_sub_overflow(i, j, &v) && u == v;
}
void check_proved_concrete_as_unknown(U4 a, U4 b) { for (int n = 0; n < 256; ++n) if (a * U4(3) == U4(n * 3) && b * U4(3) == U4(n / 16 * 3)) assert(same(a, b, n, n / 16)); }
