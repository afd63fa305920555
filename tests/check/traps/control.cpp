#include <cassert>
#include <cstdint>

void check_proved_fall_through(uint8_t k) {
  int n = 0;
  switch (k) { case 0: ++n; case 1: case 2: ++n; break; default: n = 7; case 9: ++n; }
  assert(n == (k == 0 ? 2 : k <= 2 || k == 9 ? 1 : 8));
}
void check_refuted_missing_break(uint8_t k) { int n = 0; switch (k) { case 4: n = 1; case 5: n += 2; } assert(n < 3); } // !assertion
void check_proved_goto_into_loop(uint8_t n) {
  if (n > 9) return;
  unsigned left = n, steps = 0;
  if (n & 1) goto middle;
  while (left) { --left; ++steps;
  middle: --left; ++steps; }
  assert(steps == n);
}
void check_proved_duffs_device(uint8_t n) {
  if (n < 1 || n > 12) return;
  int rounds = (n + 3) / 4, done = 0;
  switch (n % 4) { case 0: do { ++done; case 3: ++done; case 2: ++done; case 1: ++done; } while (--rounds > 0); }
  assert(done == n);
}
void check_proved_nested_exits(uint8_t a) {
  int hits = 0;
  for (int i = 0; i < 3; ++i) {
    int row[1] = {i};
    for (int j = 0; j < 3; ++j) { int cell[1] = {row[0] * 3 + j}; if (cell[0] == a) goto found; if (j == 2) continue; }
  }
  assert(a > 8);
  return;
found: ++hits;
  assert(a <= 8 && hits == 1);
}
void check_proved_short_circuit(int a) { assert(a == 0 || 100 / a <= 100); assert(!(a > 0 && a < 9) || (1 << a) > 1); }
void check_proved_long_concrete_loop(uint8_t a) { unsigned n = 0; for (int i = 0; i < 5000; ++i) n += 2; assert(n + a >= 10000); }
void check_refuted_late_pass(uint16_t n) { if (n > 700) return; for (unsigned i = 0; i < n; ++i) assert(i != 650); } // !assertion
void check_proved_bound_from_product(uint8_t a, uint8_t b) {
  if (a > 4 || b > 5) return;
  int n = 0;
  for (int i = 0; i < a * b; ++i) ++n;
  assert(n == a * b);
}
void check_unknown_endless(uint8_t n) { for (uint8_t i = 0; i <= n; ++i) assert(i <= n); } // !loop may go on
void check_unknown_spin(bool b) { while (b) {} assert(!b); } // !never ends
void check_refuted_before_long_loop(unsigned n) { assert(n < 4); unsigned s = 0; while (n--) ++s; assert(s < 4); } // !n < 4
void check_proved_assert_bounds_loop(unsigned n) { n &= 7; assert(n < 8); unsigned s = 0; while (n--) ++s; assert(s < 8); }
void check_proved_clearing_bits(uint8_t x) { int n = 0; for (unsigned v = x; v; v &= v - 1) ++n; assert(n == __builtin_popcount(x)); }
static unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }
void check_proved_gcd(uint8_t a, uint8_t b) { if (a && a < 16 && b < 16) assert(a % gcd(a, b) == 0 && b % gcd(a, b) == 0); }
static unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
void check_refuted_tree_recursion(unsigned n) { if (n < 9) assert(fib(n) != 13); } // !assertion
static bool odd(unsigned n);
static bool even(unsigned n) { return n == 0 || odd(n - 1); }
static bool odd(unsigned n) { return n != 0 && even(n - 1); }
void check_proved_mutual_recursion(uint8_t n) { if (n < 20) assert(even(n) == (n % 2 == 0)); }
static unsigned depth(unsigned n) { return n ? depth(n - 1) + 1 : 0; }
void check_proved_deep_concrete_recursion() { assert(depth(3000) == 3000); }
static int forever(int n) { return forever(n); } // ?nest more than
void check_unknown_endless_recursion() { assert(forever(1)); }

static int twice(int a) { return a * 2; }
static int thrice(int a) { return a * 3; }
void check_proved_function_table(uint8_t k, int8_t a) { int (*const table[])(int) = {twice, thrice}; assert(table[k & 1](a) == a * (2 + (k & 1))); }
void check_refuted_null_function(bool b) { int (*f)(int) = b ? nullptr : twice; assert(f(1) == 2); } // !null
struct Shape { virtual ~Shape() = default; virtual int lanes() const = 0; int doubled() const { return 2 * lanes(); } };
struct Narrow : Shape { int lanes() const override { return 8; } };
struct Wide : Shape { int n; explicit Wide(int n) : n(n) {} int lanes() const override { return n; } };
void check_proved_virtual_delete(bool b, uint8_t n) {
  Shape *s = b ? static_cast<Shape *>(new Wide(n)) : new Narrow;
  assert(s->doubled() == (b ? 2 * n : 16));
  delete s;
}
void check_proved_member_pointer(bool b) {
  Wide w(3);
  int (Shape::*f)() const = b ? &Shape::lanes : &Shape::doubled;
  int Wide::*field = &Wide::n;
  assert((w.*f)() == (b ? 3 : 6) && w.*field == 3);
}
struct Top { int t = 1; virtual int id() { return 0; } };
struct Left : virtual Top { int l = 2; };
struct Right : virtual Top { int r = 3; int id() override { return r + t; } };
struct Diamond : Left, Right {};
void check_proved_diamond(int8_t n) { Diamond d; Left &l = d; l.t = n; assert(l.id() == 3 + n); }
struct Early { int seen; Early() { seen = kind(); } virtual int kind() { return 1; } };
struct Late : Early { int kind() override { return 2; } };
void check_refuted_virtual_in_constructor() { Late late; assert(late.seen == 2); } // !assertion
struct Guard { int &n; ~Guard() { n = n * 2 + 1; } };
static int guarded(int &n, bool early) { Guard a{n}; if (early) return n; Guard b{n}; return n; }
void check_proved_destructors(bool early) { int n = 0; assert(guarded(n, early) == 0 && n == (early ? 1 : 3)); }
void check_refuted_capture_by_value(uint8_t a) { int n = a; auto f = [n]() mutable { return ++n; }; f(); assert(n == a + 1); } // !assertion
template <class... T> static int sum(T... parts) { return (0 + ... + parts); }
void check_proved_fold(int8_t a) { assert(sum(a, a, 1) == 2 * a + 1); }

static int counter;
static int next() { return ++counter; }
void check_proved_global(bool b) { if (b) next(); assert(next() == 1 + b); }
static int seven() { int n = 7; return n; }
static int dynamic = seven(), derived = dynamic + 1;
void check_proved_dynamic_initialiser() { assert(derived == 8); }
int unknowable();
static int unrelated = unknowable(); // ?unknowable has no body
void check_unknown_initialiser() { assert(unrelated == 0); }
static int hooked;
static struct Registrar { Registrar() { hooked = 5; } } registrar;
void check_refuted_registered() { assert(hooked == 0); } // !assertion
static thread_local int perThread = 4;
void check_proved_thread_local() { assert(++perThread == 5); }
static int once(int n) { static int kept = n; return kept; }
void check_proved_static_local(bool b, int n) { if (b) once(1); assert(once(n) == (b ? 1 : n)); }
namespace inner { static void check_proved_in_namespace(int, bool b) { assert(b || !b); } }
void check_unknown_doubles_to_zero(unsigned n) { unsigned i = 1; while (i < n) i <<= 1; assert(i >= n); } // !never ends
void check_proved_only_memory_changes() { int a[1] = {}, *p = a; while (*p < 600) ++*p; assert(*p == 600); }
