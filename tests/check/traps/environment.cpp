// What a check's caller chooses: which references name one object, what globals hold, and an enum's values.
#include <cassert>

void check_bounded_swap(unsigned &a, unsigned &b) { unsigned was = a; a ^= b, b ^= a, a ^= b; assert(b == was); }
void check_proved_order(unsigned &a, unsigned &b) { if (a > b) { unsigned t = a; a = b, b = t; } assert(a <= b); }
void check_proved_only_read(const int &a, const int &b) { assert(a <= b || b < a); }
void check_bounded_addresses(const int &a, const int &b) { assert(&a != &b); }
void check_proved_other_types(int &a, long &b) { a = 1, b = 2; assert(a == 1); }
struct Pair { int first, second; };
void check_bounded_member(int &n, Pair &pair) { pair.second = 1, n = 2; assert(pair.second == 1); }
void check_bounded_byte(unsigned char &c, int &n) { n = 0, c = 1; assert(n < 256); }
void check_bounded_three(int &a, int &b, int &c) { a = 1, b = 2, c = 4; assert(a + b + c != 12); }
static int scratch;
void check_bounded_global_alias(int &n) { scratch = 1, n = 2; assert(scratch == 1); }

unsigned banks = 4;
void check_bounded_external(unsigned n) { assert(n % banks <= n); }
void check_proved_external_any_value(unsigned n) { assert((n & banks) <= n); }
void check_proved_external_set_first(unsigned n) { banks = 2; assert(n % banks < 2); }
const char *label = "a";
void check_bounded_pointer() { assert(*label == 'a'); }
static unsigned width = 8, height[2] = {8, 8};
void setWidth(unsigned n) { width = n + height[n & 1]; }
void check_bounded_static_with_setter() { assert(width == 8); }
void check_proved_static_only_read(bool b) { assert(height[b] == 8); }
int next() { static int count; return ++count; }
void check_bounded_counter() { assert(next() == 1); }
static int own() { static int count; return ++count; }
void check_proved_private_counter() { assert(own() == 1); }

#define BASE : unsigned
#define ENUM(name) enum name { name##A, name##B }
/* enum Fixed { */ enum Fixed BASE { F0, F1 };
ENUM(Small);
typedef enum { U0, U1 } Unnamed;
namespace { enum Hidden { H0, H1 }; }
void check_refuted_fixed_enum(Fixed f) { assert(f <= F1); } // !assertion
void check_proved_enum_in_a_macro(Small s) { assert(s <= SmallB); }
void check_proved_unnamed_enum(Unnamed u, Hidden h) { assert(u <= U1 && h <= H1); }

static int tick(int &n) { return ++n; }
static int minus(const int &a, int b) { return a - b; }
struct Chain { int n = 0; Chain &add(int k) { n += k; return *this; } Chain() = default; Chain(int a, int b) : n(a - b) {} };
void check_bounded_order_of_arguments() { int n = 0; assert(minus(tick(n), tick(n)) == -1); }
void check_bounded_order_of_operands() { int n = 0; assert(n + tick(n) == 1); }
void check_proved_order_is_fixed() { int n = 0; n += tick(n); Chain c; c.add(1).add(c.n); assert(n == 2 && c.n == 2 && Chain{tick(n), tick(n)}.n == -1); }
void check_proved_order_is_immaterial(bool b) { int n[2] = {}; for (int i = 1; i < 3; ++i) assert(tick(n[b]) + tick(n[!b]) == 2 * i); }

void check_bounded_row(int (&row)[2], int (&matrix)[2][2]) { matrix[1][0] = 1, row[0] = 2; assert(matrix[1][0] == 1); }
int firstSeen(int n) { static const int first = n; return first; }
void check_bounded_first_call(int n) { assert(firstSeen(n) == n); }
int computedOnce(int n) { static const int two = minus(3, 1); return n / two; }
void check_proved_computed_once() { assert(computedOnce(4) == 2); }
struct Cached { mutable int hits = 0; };
extern const Cached cached = {};
void check_bounded_mutable_member() { assert(!cached.hits); }
enum class Opaque : unsigned char;
void check_refuted_opaque_enum(Opaque o) { assert(int(o) < 255); } // !assertion
struct Fields { unsigned low : 3, high : 10; } packed;
void check_proved_any_bit_fields() { assert(packed.low < 8 && packed.high < 1024); }
