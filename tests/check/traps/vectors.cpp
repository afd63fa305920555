#include <cassert>
#include <cstdint>
#include <cstring>

typedef int Quad __attribute__((vector_size(16)));
typedef int AlignedQuad __attribute__((vector_size(16), aligned(16)));
typedef int LoosePair __attribute__((vector_size(8), aligned(1)));
typedef int LooseQuad __attribute__((vector_size(16), aligned(1)));
LooseQuad never_cast_to;
typedef unsigned Words __attribute__((vector_size(16)));
typedef uint8_t Bytes __attribute__((vector_size(16)));
typedef uint8_t Four __attribute__((vector_size(4)));
typedef int16_t Shorts __attribute__((vector_size(8)));
typedef uint64_t Wide __attribute__((vector_size(32)));
typedef float Floats __attribute__((vector_size(16)));
typedef int Int4 __attribute__((ext_vector_type(4)));
typedef int Int3 __attribute__((ext_vector_type(3)));
typedef int Int2 __attribute__((ext_vector_type(2)));
typedef short Short3 __attribute__((ext_vector_type(3)));
typedef uint8_t Byte3 __attribute__((ext_vector_type(3)));
typedef bool Bool4 __attribute__((ext_vector_type(4)));
typedef bool Bool12 __attribute__((ext_vector_type(12)));

void check_proved_sum(unsigned a) { Words q = {a, 1, 2}; q += q; assert(q[0] == 2 * a && q[2] == 4 && !q[3]); }
void check_refuted_last_lane(Words a) { Words b = a + Words{0, 0, 0, 1}; for (int i = 0; i < 4; i++) assert(b[i] == a[i]); } // !assertion
void check_proved_signed_lanes_wrap(Quad a) { assert((a + 1)[1] == int(a[1] + 1u)); }
void check_proved_lanes_do_not_carry(Four a) { Four b = a + 255; assert(b[1] == uint8_t(a[1] - 1)); }
void check_proved_comparison(Quad a, Quad b) { Quad m = a < b ? a : b; assert((a < b)[2] == -(a[2] < b[2]) && m[3] <= a[3] && m[3] <= b[3]); }
void check_proved_sign_selects(Int4 c, Int4 a, Int4 b) { assert((c ? a : b).y == (c.y < 0 ? a.y : b.y)); }
void check_proved_reinterpret(Words a) { assert(((Bytes)a)[5] == uint8_t(a[1] >> 8)); }
void check_proved_swizzle(Int4 a) { Int4 b = a.wzyx; b.xz = a.lo; assert(b.x == a.x && b.y == a.z && b.z == a.y && b.w == a.x); }
void check_proved_shuffle(Quad a, Quad b) { assert(__builtin_shufflevector(a, b, 7, 0)[0] == b[3]); }
void check_proved_variable_shuffle(Quad a, Quad m) { assert(__builtin_shufflevector(a, m)[1] == a[m[1] & 3]); }
void check_proved_convert(Shorts a) { assert(__builtin_convertvector(a, Quad)[3] == a[3] && __builtin_convertvector(a, Four)[1] == uint8_t(a[1])); }
void check_proved_reduce(Four a) { assert(__builtin_reduce_add(a) == uint8_t(a[0] + a[1] + a[2] + a[3]) && __builtin_reduce_max(a) >= a[2]); }
void check_refuted_signed_minimum(Quad a) { assert(unsigned(__builtin_reduce_min(a)) <= unsigned(a[0])); } // !assertion
void check_proved_elementwise(Four a, Four b) { assert(__builtin_elementwise_add_sat(a, b)[2] >= a[2] && __builtin_elementwise_popcount(a)[1] == __builtin_popcount(a[1])); }
void check_proved_floats_move(Words a) { Floats f = (Floats)a; assert(((Words)__builtin_shufflevector(f, f, 3, 2, 1, 0))[0] == a[3]); }
void check_proved_float_lanes(Words a) { Floats f = (Floats)a; f += f; assert(((Words)f)[0] != 1); }

void check_refuted_zero_divisor(Words a, Words b) { if (b[0] && b[1] && b[2]) (void)(a / b); assert(true); } // !division by zero
void check_refuted_lowest_by_minus_one(Quad a) { Quad b = a % -1; assert(!b[0]); } // !overflow
void check_proved_division(Four a, Four b) { assert((a / (b | 1))[0] <= a[0]); }
void check_proved_three_lanes_divide(Int3 a) { assert((a / Int3{1, 2, 3}).x == a.x); }
void check_refuted_wide_shift(Four a, Four n) { Four b = a >> (n & 15); assert(b[0] <= a[0]); } // !shift
void check_refuted_narrowed_count(Shorts a, int n) { if (n % 65536 == 0) assert((a >> n)[0] == a[0]); } // !shift
void check_unknown_folded_shift() { Quad a = Quad{1, 2} << Quad{1, 32}; assert(a[0] == 2); } // !undefined
void check_proved_shift(Words a, unsigned n) { if (n < 32) assert((a << n)[1] == a[1] << n); }
void check_refuted_index_read(Quad a, unsigned i) { if (i <= 4) assert(a[i] == a[i]); } // !index
void check_refuted_index_write(Int3 a, unsigned i) { if (i < 4) a[i] = 0; assert(true); } // !index
void check_proved_index(Quad a, unsigned i) { Quad b = a; b[i % 4] = 7; assert(b[i % 4] == 7 && b[(i + 1) % 4] == a[(i + 1) % 4]); }

void check_proved_filled_by_lanes(int x) { Quad a; for (int i = 0; i < 4; i++) a[i] = x; assert(__builtin_reduce_xor(a) == 0); }
void check_proved_spare_lanes(unsigned x) { Words a; a[0] = x; a = a * 2 + 1; assert(a[0] & 1); }
void check_refuted_unset_lane(unsigned x) { Words a; a[0] = x; a &= 1; assert(a[1] < 2); } // !uninitialised
void check_refuted_unset_on_one_path(unsigned i) { Quad a; a[i % 4] = 0; assert(a[0] == 0); } // !uninitialised
void check_refuted_unset_lane_copied() { Quad a; a[0] = 1; int x = a[1]; assert(true); } // !uninitialised
void check_refuted_unset_lane_reduced() { Quad a; a[0] = a[1] = a[2] = 0; assert(__builtin_reduce_and(a) == 0); } // !uninitialised
void check_refuted_unset_divisor(Words a) { Words b; b[0] = 1; assert((a / b)[0] == a[0]); } // !uninitialised
void check_refuted_unset_condition(Quad a) { Quad c; assert((c ? a : a)[0] == a[0]); } // !uninitialised
void check_refuted_unset_index(Quad a) { Four i; a[i[0]] = 0; assert(true); } // !uninitialised
void check_proved_unset_arm(Quad a) { Quad b; assert((a == a ? a : b)[0] == a[0]); }
void check_refuted_any_lane(Quad a) { Quad b = __builtin_shufflevector(a, a, 0, -1, 2, 3); assert(b[1] == 0 || b[1]); } // !uninitialised
void check_refuted_fourth_of_three(Int3 a) { Int3 b = a; int raw[4]; memcpy(raw, &b, 16); assert(raw[3] == 0); } // !uninitialised

template <class V> static V twice(V a) { return a + a; }
template <class V> static V same(V a) { return a; }
static const Quad steps[2] = {{0, 1, 2, 3}, {4, 5, 6, 7}};
struct Pair { Int2 low; Four high; };
void check_proved_passed(Wide a, Four b, Shorts c) { assert(twice(a)[3] == 2 * a[3] && twice(b)[2] == uint8_t(2 * b[2]) && same(c)[3] == c[3]); }
void check_proved_three_passed(Int3 a, Short3 b, Byte3 c) { assert(same(a).z == a.z && same(b).z == b.z && same(c).z == c.z); }
void check_proved_struct(Pair p) { assert(same(p).low.y == p.low.y && same(p).high[3] == p.high[3]); }
void check_proved_table(unsigned i) { if (i < 8) assert(steps[i / 4][i % 4] == int(i)); }
void check_proved_as_scalars(Quad a) { assert(((int *)&a)[2] == a[2]); }
void check_proved_aligned_load(int x) { alignas(16) int a[8] = {0, 0, 0, 0, x}; assert((*(Quad *)(a + 4))[0] == x); }
void check_refuted_misaligned_load(int x) { alignas(16) int a[8] = {0, x}; assert((*(Quad *)(a + 1))[0] == x); } // !aligned
void check_refuted_misaligned_store() { alignas(16) char a[32]; *(AlignedQuad *)(a + 8) = AlignedQuad{}; assert(true); } // !aligned
void check_proved_unaligned_load(int x) { int a[4] = {0, x}; assert((*(LoosePair *)(a + 1))[0] == x); }
void check_proved_unaligned_reference(int x) { int a[4] = {0, x}; assert(reinterpret_cast<LoosePair &>(a[1])[0] == x); }
void check_refuted_load_past_end() { alignas(16) int a[6] = {}; assert((*(Quad *)(a + 4))[0] == 0); } // !outside
void check_proved_bools(Int4 a) { Bool4 b = __builtin_convertvector(a, Bool4); assert(same(b)[2] == (a.z != 0)); }
void check_proved_twelve_bools(bool x) { Bool12 a = x, b = ~a; assert(__builtin_reduce_and(a ^ b)); }
void check_proved_constant_lanes() { Int3 a = {1, 2, 3}; Bool4 b = {true, false, true}; assert(a.z == 3 && b[2] && !b[3]); }
typedef uint32_t Loose __attribute__((aligned(1)));
void check_unknown_beside_a_loose_cast() { alignas(4) char a[8] = {}; assert(*(Loose *)a == *(uint32_t *)(a + 1)); } // !aligned
