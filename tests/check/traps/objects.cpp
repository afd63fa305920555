// What types, qualifiers and attributes promise about objects, of which the IR shows little.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <functional>
#include <new>
#include <optional>
#include <queue>
#include <string>
#include <variant>
#include <vector>

__attribute__((const)) static unsigned peek(const unsigned *p) { return *p; } // ?attribute const
void check_unknown_const_function_reads(unsigned n) { unsigned a = peek(&n); ++n; assert(peek(&n) == a + 1); }
static int calls;
__attribute__((pure)) static int counted(int n) { ++calls; return n; } // ?attribute pure
void check_refuted_pure_function_writes(int n) { assert(counted(n) == n); }
struct Big { long words[4]; };
__attribute__((const)) static int lookup(unsigned i) { static const int table[] = {1, 2}; int local[2] = {}; local[i % 2] = table[i % 2]; return std::max(local[0], local[1]); }
__attribute__((pure)) static long first(Big big, const long *p) { big.words[0] = *p; return big.words[0]; }
void check_proved_honest_attributes(unsigned i, long n) { assert(lookup(i) > 0 && first({}, &n) == n); }

struct Views { int *__restrict out; const int *in; };
static void add(Views v) { v.out[0] = v.in[0] ^ 1; v.out[1] = v.in[1] ^ 1; } // ?__restrict
static void twice(const Views &v) { v.out[0] = 0; add(v); v.out[0] ^= 1; }
void check_refuted_restrict_member(bool b) { int a[4] = {}; add({a + 1 + b, a}); assert(true); }
void check_proved_restrict_member() { int a[4] = {}; twice({a + 2, a}); assert(a[3] == 1 && !a[2]); }

static void set(const int &where) { const_cast<int &>(where) = 6; } // ?which is const
struct Tagged { const int tag; int value; };
void check_refuted_const_member(int n) { Tagged x{n, n}; set(x.tag); assert(true); }
void check_refuted_const_member_of_an_element(bool b) { Tagged x[2] = {{1, 2}, {3, 4}}; set(x[b].tag); assert(true); }
void check_refuted_const_member_of_an_input(Tagged &x) { x.value = 0; set(x.tag); assert(true); }
void check_proved_beside_a_const_member(int n) { Tagged x{n, n}; set(x.value); std::optional<Tagged> o; o.emplace(x); o.emplace(x); assert(o->value == 6); }
template <class T> struct Memo { T key; mutable T hits; int get() const { return ++hits; } };
void check_proved_mutable(int n) { const Memo<int> m{n, 0}; const std::optional<Memo<int>> o{m}; assert(m.get() == 1 && o->get() == 1); }
void check_refuted_beside_a_mutable(int n) { const Memo<int> m{n, 0}; set(m.key); assert(true); }
void check_refuted_const_by_the_library(int n) { const Memo<int> m{n, 0}; int k = 0; std::swap(k, (int &)m.key); assert(true); } // !which is const
void check_proved_mutable_closure() { const std::function<int()> next = [k = 0]() mutable { return ++k; }; next(); assert(next() == 2); }

struct Releases { int id; ~Releases() { calls ^= 1; } }; // ?destroyed twice
void check_unknown_destroyed_twice(bool b) { Releases r{1}; if (b) r.~Releases(); assert(true); }
void check_unknown_destroyed_and_deleted() { auto *p = new Releases{1}; p->~Releases(); delete p; assert(true); }
void check_proved_made_again(bool b) { Releases r{1}; if (b) { r.~Releases(); new (&r) Releases{2}; } assert(r.id == 1 + b); }
struct Empty { Empty() {} ~Empty() {} };
struct Plain { ~Plain() {} };
void check_proved_empty_made_again() { Empty e; e.~Empty(); new (&e) Empty; std::vector<Plain> v(1); v.pop_back(); v.emplace_back(); assert(v.size() == 1); }

struct Node { int kind; };
struct Leaf : Node { int get() const { return kind; } }; // ?wrong downcast
struct Call : Node { int callee; int get() const { return kind; } }; // ?must point to 8 bytes
struct Other : Node {};
void check_refuted_downcast_to_a_sibling(bool b) { Leaf l{}; Other o{}; Node *p = b ? (Node *)&l : &o; assert(!static_cast<Leaf *>(p)->get()); }
void check_refuted_downcast_to_a_larger_class() { Node *p = new Node{}; assert(!static_cast<Call *>(p)->get()); }
void check_proved_downcast(bool b) { struct { int pad; Leaf all[2]; } s{}; Node *p = &s.all[b]; alignas(4) char raw[4]; Node *q = new (raw) Leaf{}; assert(static_cast<Leaf *>(p)->get() == static_cast<Leaf *>(q)->get()); }

void check_refuted_spare_room(bool b) { std::string s = "abcd"; s.resize(b ? 1 : 4); const char *p = s.data(); assert(p[3] == 'd'); } // !uninitialised
void check_proved_shortened(bool b) { std::string s = "abcd", t = "a string that is too long to be held in place"; s.erase(0, b); t.resize(3); t += s; s = std::move(t); assert(s.back() == 'd' && !s.c_str()[s.size()]); }
void check_refuted_inactive_alternative() { std::variant<int, char> v = 1; int &r = std::get<int>(v); v = 'a'; assert(r); } // !uninitialised
void check_proved_alternatives(int n) { std::variant<int, char> v = n, w = 'a'; int &r = std::get<int>(v); v = 2; w = v; std::swap(v, w); assert(std::get<int>(w) == 2); }
void check_refuted_copy_into_its_input() { int a[4] = {}; std::copy(a, a + 3, a + 1); assert(true); } // !inside its input
void check_proved_shifts() { int a[4] = {1, 2, 3, 4}; std::copy(a + 1, a + 4, a); std::copy_backward(a, a + 3, a + 4); assert(a[1] == 2); }

static bool sloppy(int a, int b) { return a < b || (a == 99 && b == 99); }
void check_bounded_comparator_wrong_late() { int a[18] = {}; a[17] = 99; assert(*std::max_element(a, a + 18, sloppy) == 99); }
void check_proved_comparator_on_a_long_range() { int a[18] = {}; a[17] = 9; assert(*std::max_element(a, a + 18, sloppy) == 9); }
void check_proved_queue() { std::priority_queue<int, std::vector<int>, bool (*)(int, int)> q(sloppy); for (int k : {3, 1, 4, 1, 5}) q.push(k); q.pop(); assert(q.top() == 4); }

struct Labelled { const int tag; int value; };
void check_unknown_const_member_on_the_heap(int x) { auto *p = new Labelled{1, 2}; const_cast<int &>(p->tag) = x; assert(p->value); } // !const member
void check_proved_beside_a_const_member_on_the_heap(int x) { auto *p = new Labelled{x, 2}; p->value = p->tag; assert(p->value == x); }
