// Vectors and views of any length, and iterators that a change invalidates.
#include <cassert>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>
using std::vector;

void check_proved_copied(const vector<int> &v, size_t i) { if (i >= v.size()) return; vector<int> w = v; assert(w.size() == v.size() && w[i] == v[i]); }
void check_refuted_late(const vector<float> &v, size_t i) { if (i < v.size() && v[i] == 2) assert(i != 5000000); } // !assert
void check_refuted_past_the_end(const vector<short> &v, size_t i) { if (i > v.size() || i < 99) return; assert(v.data()[i] | 1); } // !outside
void check_refuted_null_data(const vector<char> &v) { char to[4]; if (v.size() <= 4) memcpy(to, v.data(), v.size()); assert(true); } // !null
void check_refuted_empty_with_data(std::string_view s) { if (s.data()) assert(*s.data() | 1); } // !outside
struct Pixel { uint8_t level; bool is_set; float weight; };
void check_proved_fields(vector<Pixel> v, size_t i, size_t j) { if (i >= v.size() || j >= v.size()) return; auto was = v[j].level; v[i].is_set = true; assert(v[j].level == was && v[j].is_set <= 1); }
void check_refuted_punned(const vector<float> &v) { if (v.size() > 9) assert(((const int *)v.data())[9] | 1); } // !strict aliasing
void check_bounded_same_vector(vector<int> &a, const vector<int> &b) { if (a.empty() || b.empty()) return; int was = b[0]; a[0] = 1; assert(b[0] == was); }
void check_bounded_view_of_it(vector<char> &a, std::string_view s) { if (a.empty() || s.empty()) return; char was = s[0]; a[0] = 1; assert(s[0] == was); }
void check_bounded_element(vector<int> &a, const int &x) { if (a.empty()) return; int was = x; a[0] = 1; assert(x == was); }
void check_bounded_capacity(const vector<int> &v) { assert(v.capacity() == v.size()); }
void check_proved_pushed(vector<int> v, int x) { size_t n = v.size(); v.push_back(x); v.emplace_back(2); assert(v.size() == n + 2 && v[n] == x); }
void check_proved_resized(vector<uint8_t> v, uint32_t n, size_t i) { if (i >= n) return; uint8_t was = i < v.size() ? v[i] : 0; v.resize(n); assert(v[i] == was); }
void check_proved_assigned(vector<uint8_t> v, uint32_t n, size_t i) { if (i >= n) return; v.push_back(1); v.assign(n, 7); assert(v[i] == 7); }
void check_proved_filled(uint32_t n, uint32_t i) { if (i >= n) return; vector<uint32_t> v; for (uint32_t k = 0; k < n; ++k) v.push_back(k); assert(v[i] == i); }
void check_refuted_moved_late(vector<int> v) { if (v.size() < 500) return; int &first = v[0]; v.push_back(1); assert(first | 1); } // !outgrown
void check_refuted_moved_in_a_loop(uint32_t n) { vector<int> v(1); v.reserve(300); int *p = v.data(); for (uint32_t k = 0; k < n; ++k) v.push_back(*p); assert(true); } // !outgrown
void check_refuted_moved_and_shrunk(vector<int> v) { if (v.size() < 500) return; int *p = v.data(); v.push_back(1); v.pop_back(); assert(*p | 1); } // !outgrown
void check_proved_reserved(uint32_t n) { vector<int> v(1); v.reserve(n + 1ul); int *p = v.data(); for (uint32_t k = 0; k < n; ++k) v.push_back(*p); assert(!*p); }
void check_proved_equal(const vector<int> &a, const vector<int> &b, size_t i) { if (a == b && i < a.size()) assert(a[i] == b[i]); }
void check_proved_unequal(const vector<short> &a, size_t i) { if (i >= a.size()) return; auto b = a; assert(a == b); b[i] ^= 256; assert(a != b); }
void check_refuted_equal(const vector<uint8_t> &a) { if (a.size() < 900) return; auto b = a; b[700] = 0; assert(a == b); } // !assert

void check_refuted_after_erase() { vector<int> v{1, 2, 3}; auto it = v.begin() + 1; v.erase(v.begin()); assert(*it); } // !invalidated
void check_refuted_after_insert() { vector<int> v{1, 2}; v.reserve(9); int &r = v[1]; v.insert(v.begin(), 5); assert(r); } // !invalidated
void check_refuted_after_clear() { vector<int> v{1}; int *p = v.data(); v.clear(); v.push_back(2); assert(*p); } // !invalidated
void check_refuted_erased_in_a_loop(int x) { vector<int> v{1, 2, 3}; for (auto it = v.begin(); it != v.end(); ++it) if (*it == x) v.erase(it); assert(true); } // !invalidated
void check_proved_erased_in_a_loop(int x) { vector<int> v{1, 2, 3}; for (auto it = v.begin(); it != v.end();) it = *it == x ? v.erase(it) : it + 1; assert(v.size() > 1); }
void check_proved_before_the_change() { vector<int> v{1, 2, 3, 4}; auto it = v.begin(); v.erase(it + 2); v.erase(it + 1, it + 1); assert(*it == 1 && it[2] == 4); }
void check_refuted_c_str() { std::string s = "a"; const char *p = s.c_str(); s += "b"; assert(*p); } // !invalidated
void check_proved_c_str() { struct { std::string a, b; } s{"a", "b"}; const char *p = s.a.c_str(); s.b.append(s.b.c_str()); s.a[0] = 'c'; assert(*p == 'c' && s.b.size() == 2); }

void check_refuted_own_range(std::vector<int> v) { v.insert(v.end(), v.begin(), v.end()); assert(v.size() != 1); } // !into itself
void check_refuted_shrunk(std::vector<int> v) { if (v.size() < 2) return; v.resize(1); int &r = v[0]; v.shrink_to_fit(); assert(r == v[0]); } // !invalidated
void check_refuted_reversed(std::vector<int> v) { if (v.size() < 9) return; auto it = v.rbegin(); v.push_back(0); assert(*it | 1); } // !outgrown
void check_proved_compacted(vector<int> v, size_t i) { size_t w = 0; for (size_t r = 0; r < v.size(); ++r) if (v[r] >= 0) v[w++] = v[r]; v.resize(w); if (i < w) assert(v[i] >= 0); }
void check_refuted_past_the_compacted(vector<int> v) { if (v.size() != 2) return; size_t w = 1 + (v[0] > 0); v.resize(w); assert(v.data()[1] | 1); } // !past the vector's size
