#include <bitset>
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iostream>
#include <list>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

static const std::map<int, int> widths = {{1, 8}, {2, 16}, {3, 32}};
void check_proved_map(int k) { auto at = widths.find(k); assert(at == widths.end() ? k < 1 || k > 3 : at->second == 4 << k); }
void check_proved_set(uint8_t a) { std::set<int> s{7, a, 3, 9}; s.erase(7); assert(s.size() == 2 + (a != 7 && a != 3 && a != 9)); for (int n : s) assert(n >= *s.begin() && n <= *s.rbegin()); }
void check_refuted_erased_node(int k) { std::map<int, int> m{{1, 1}, {2, 1}}; int &kept = m[1]; m.erase(k); assert(kept == 1); } // !freed
void check_proved_list(bool b) { std::list<int> l{1, 2}; if (b) l.pop_front(); l.push_back(3); assert(l.front() == 1 + b && l.back() == 3); }
void check_proved_deque(bool b) { std::deque<int> d{1}; if (b) d.push_front(0); assert(d[0] == !b); }
void check_unknown_unordered_map(uint8_t k) { std::unordered_map<int, int> m{{1, 2}}; m[k & 3] += 1; assert(m[1] == 2 + ((k & 3) == 1)); } // !no body
void check_proved_string(bool b) { std::string s = "v"; s += b ? "4" : "16 and more than fits inside"; assert((s == "v4") == b && s[0] == 'v'); }
static int checked(int n) { if (n < 0) throw std::invalid_argument("n"); return n; } // ?exception
void check_proved_never_thrown(uint8_t n) { assert(checked(n) == n); }
void check_unknown_caught(int n) { try { checked(n); } catch (...) { return; } assert(n >= 0); }
void check_unknown_printing(int n) { if (n == 3) std::cout << n; assert(n == n); } // !no body
void check_refuted_bitset_position(unsigned i) { std::bitset<8> b; if (i <= 8) assert(!b[i]); } // !precondition
void check_refuted_bit_index(unsigned i) { std::vector<bool> b(3); if (i <= 3) assert(!b[i]); } // !precondition
void check_refuted_no_last_bit() { std::vector<bool> b(1); b.pop_back(); assert(!b.back()); } // !precondition
void check_proved_bits_copied(uint8_t i) { std::vector<bool> b(70); b.push_back(true); auto c = b; c.reserve(200); if (i < 71) assert(c[i] == (i == 70)); }
void check_refuted_long_suffix(unsigned i) { std::string_view s("abcd", 2); if (i < 4) s.remove_suffix(i); assert(true); } // !precondition
void check_refuted_unset_pushed() { int a; std::vector<int> v; v.push_back(a); assert(v.size() == 1); } // !uninitialised
void check_refuted_value_of_no_entry(bool b) { std::map<int, int> m{{1, 2}}; assert(m.find(1 + b)->second != 7); } // !not the end
void check_refuted_element_at_list_end(bool b) { std::list<int> l{1}; auto at = b ? l.end() : l.begin(); assert(*at == 1); } // !not the end
void check_refuted_complains_and_aborts(unsigned n) { if (n == 4) { std::fprintf(stderr, "%u\n", n); std::fflush(stderr); std::abort(); } assert(true); } // !abort
void check_proved_div(int a, long b) { assert(std::div(a, 4).rem == a % 4 && std::ldiv(b, 8).quot == b / 8 && ffs(a) == __builtin_ffs(a)); }
void check_proved_list_sorted(bool b) { std::list<int> l{3, 2 * b, 1}, m{9}; l.sort(); l.swap(m); assert(m.front() == b && m.back() == 3 && l.size() == 1 && l.back() == 9); }
struct NoLater { bool operator()(int a, int b) const { return a <= b; } };
void check_refuted_comparator_of_a_set() { std::set<int, NoLater> s; s.insert(1), s.insert(2); assert(s.size() == 2); } // !strict order
