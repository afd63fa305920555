// What only a declaration says: scopes that a jump enters, const, and references.
#include <cassert>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

void check_refuted_stale_in_next_case() { for (int k = 0; k < 2; ++k) switch (k) { case 0: int x; x = 1; break; case 1: assert(x == 1); } } // !before it is initialised
void check_refuted_stale_array() { for (int k = 0; k < 2; ++k) switch (k) { case 0: int x[2]; x[1] = 1; break; case 1: assert(x[1] == 1); } } // !uninitialised
void check_refuted_stale_after_goto() { int k = 0; while (true) { if (k++) goto use; int x; x = 1; use: assert(x == 1); if (k == 2) break; } } // !before it is initialised
void check_refuted_pointer_out_of_switch(bool b) { int *p = nullptr; switch (+b) { case 0: int x; default: x = 1; p = &x; } assert(*p == 1); } // !lifetime
void check_proved_falls_through(uint8_t n) { int sum = 0; for (int k = 0; k < 2; ++k) switch (n & 1) { case 0: int x; x = k; for (int i = 0; i < 2; ++i) { sum += x; } [[fallthrough]]; case 1: x = 2; sum += x; } assert(sum == (n & 1 ? 4 : 6)); }
struct Watch { int *seen; ~Watch() { assert(*seen == 1); } };
void check_proved_destructor_in_scope(bool b) { switch (+b) { case 0: int x; default: x = 1; Watch watch{&x}; } }
void check_unknown_never_declared() { for (int k = 0; k < 2; ++k) switch (k) { int y; case 0: y = 1; break; case 1: assert(y == 1); } } // !skips the declaration
void check_refuted_named_like_a_temporary(bool b) { int tmp; if (b) tmp = 1; int saved = tmp; (void)saved; assert(true); } // !tmp is read

static void set(const int &where) { const_cast<int &>(where) = 6; } // ?which is const
void check_refuted_const_local() { const int x = 5; set(x); assert(x == 5); }
void check_refuted_const_in_place(int n) { const int x = n; *(int *)&x = 6; assert(x == 6); } // !which is const
void check_refuted_const_parameter(const int n) { set(n); assert(n == 6); }
void check_refuted_const_array(int n) { const int a[2] = {n, 1}; set(a[1]); assert(a[1] == 6); }
static int five() { return 5; }
static const int computed = five();
void check_refuted_const_global() { set(computed); assert(computed == 6); }
void check_proved_cast_of_a_variable(int n) { int x = n; const int &view = x; set(view); assert(view == 6); }
struct Span { int low, high; Span(int n) : low(n) { high = low / 2; } ~Span() { low = 0; } };
void check_proved_const_built(int n) { for (const int k : {1, 2}) { const Span a(n), b[2] = {a, Span(k)}; const std::vector<int> v{k, ';'}; const int c[] = {b[0].low, /* ; */ v[0]}; assert(c[0] == n && b[1].high == k / 2); } }

void check_refuted_null_reference(bool b) { int a = 1, *p = b ? nullptr : &a; int &r = *p; (void)r; assert(true); } // !null
static int &first(int *p) { return *p; } // ?null
void check_refuted_null_reference_returned(bool b) { int a = 1; first(b ? nullptr : &a); assert(true); }
void check_refuted_reference_after_reset(int n) { std::optional<int> o = n; int &r = *o; o.reset(); assert(r == n); } // !uninitialised
void check_refuted_reference_after_nullopt(bool b) { std::optional<uint8_t> o = 1; auto &r = *o; if (b) o = std::nullopt; assert(r == 1); } // !uninitialised
void check_proved_reset_and_copy(int n, bool b) { std::optional<int> o = n; if (b) o.reset(); auto c = o; o = 3; assert(c.value_or(n) == n && *o == 3); }
void check_refuted_wider_than_the_field() { struct alignas(8) { uint32_t low[1], high; } s{}; const auto *p = (const uint64_t *)s.low; int i = 0; assert(p[i] == 0); } // !array or field
struct Copied { int a = 0; Copied() {} Copied(const Copied &other) : a(other.a) {} };
static int *inside(Copied copy) { int *p = &copy.a; return p; }
void check_refuted_dead_argument() { int *p = inside(Copied{}); assert(*p == 0); } // !lifetime
void check_proved_argument_in_its_statement(bool b) { for (int i = 0; i < 2; ++i) if (b && *inside(Copied{}) == 0) assert(*inside(Copied{}) == *inside(Copied{})); }
__attribute__((nonnull)) static int ignore(int *) { return 1; }
void check_refuted_nonnull(bool b) { int a; assert(ignore(b ? nullptr : &a)); } // !null
static int wide(long) { return 1; }
void check_unknown_function_cast() { assert(((int (*)(int))wide)(1)); } // !another type
void check_refuted_assumed_alignment() { alignas(8) char a[8] = {}; assert(!*(char *)__builtin_assume_aligned(a + 1, 8)); } // !assumption

// Clang would fold these calls, undefined as they are.
static constexpr unsigned mask(int n = 0) { return (1u << n) - 1; } // ?shift
static_assert(mask(3) == 7);
void check_refuted_folded_call() { const unsigned all = mask(32); assert(all || !all); }
void check_refuted_folded_row() { unsigned masks[] = {mask(32), 1}; assert(masks[1]); }
static const unsigned masks[] = {mask(31), mask(32)};
void check_refuted_folded_global() { assert(masks[0]); }
struct Width { int bits; constexpr Width(int n) : bits(n) {} constexpr auto operator*(int n) const -> int { return bits * n; } }; // ?overflow
void check_refuted_folded_operator() { const int all = Width(1 << 30) * 2; assert(all); }
void check_proved_folded_rightly() { constexpr decltype(mask()) two{2}; int row[mask(two)] = {}; if constexpr (mask(1)) { assert(sizeof row == 12); } }
template <int Bits> static int halved(int n) { if constexpr (Bits == 32) return n / 2; int dead = n; return dead; }
void check_proved_dead_declaration(int n) { assert(halved<32>(n) == n / 2); }
void check_proved_text_is_left_alone() { assert(sizeof "void check_a(" == 14 && sizeof R"x(" constexpr int f() {)x" == 22); }
struct Mask { unsigned bits; constexpr Mask(unsigned n) /* 1; 32 */ : bits{(1u << n) - 1} {} }; // ?shift
static const Mask full(32);
void check_refuted_folded_constructor() { assert(full.bits || !full.bits); }
#define QUOTED(...) #__VA_ARGS__
#define NAMED(name) k##name
constexpr unsigned NAMED(Wave){64};
void check_proved_no_function_body() { if constexpr (kWave == 32) return void(decltype(kWave){0}); assert(sizeof(QUOTED(constexpr int f() { return 1; })) == 32); }

void check_refuted_const_beside_its_pointer(int n) { const int a = n, *p = &a; set(*p); assert(*p == 6); }
struct Wide { int cells[8]; };
static Wide made(int n) { const Wide wide{{n}}; assert(wide.cells[0] == n); return wide; }
void check_proved_const_returned_or_bound(int n) { Wide w = made(n); w.cells[1] = 2; const auto [low, high] = std::pair(n, five()); assert(low == n && high == 5 && w.cells[1] == 2); }
struct Emitter {
  static int count(std::vector<int> v, int more) { return v.size() + more; }
  int run(std::vector<int> v) { return count(v, Options{}.more); }
  struct Options { int more = five(); };
};
void check_proved_default_member_below_the_call(int n) { assert(Emitter{}.run({n}) == 6); }
#define LIB_CONSTEXPR constexpr
#define __host__
#define __device__
__host__ __device__ LIB_CONSTEXPR int bytes(int kib) { return kib * 1024; } // ?overflow
void check_refuted_folded_behind_macros() { const int size = bytes(1 << 21); assert(size | 1); }
constexpr void check_refuted_constexpr_check(int n) { assert(n); } // !assertion
