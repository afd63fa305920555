#include <algorithm>
#include <array>
#include <bitset>
#include <cassert>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

static std::optional<int> halved(int n) { return n % 2 ? std::nullopt : std::optional<int>(n / 2); }
void check_proved_optional(int n) { auto h = halved(n), copy = h; assert(copy == h && h.value_or(0) * 2 == (n % 2 ? 0 : n)); }
void check_refuted_empty_optional(int n) { assert(*halved(n) * 2 == n); } // !
void check_refuted_optional_value(int n) { assert(halved(n).value() * 2 == n); } // !
void check_refuted_optional_input(std::optional<int8_t> o) { assert(o != -2); } // !assertion
void check_refuted_array_index(unsigned i) { std::array<int, 3> a{}; if (i <= 3) assert(a[i] == 0); } // !
void check_refuted_at(unsigned i) { std::vector<int> v(2); if (i <= 2) assert(v.at(i) == 0); } // !out_of_range
void check_refuted_spare_capacity(bool b) { std::vector<int> v{1, 1}; v.pop_back(); assert(v[b] == 1); } // !
void check_refuted_popped_reference() { std::vector<int> v{1, 1}; int &last = v.back(); v.pop_back(); assert(last == 1); } // !lifetime
void check_refuted_end_iterator() { std::vector<int> v{1, 1}; v.pop_back(); assert(*v.end() == 1); } // !lifetime
void check_refuted_write_to_reserve() { std::vector<int> v; v.reserve(2); *v.data() = 1; assert(v.empty()); } // !lifetime
void check_refuted_copy_of_nothing(bool b) { std::vector<char> v(b); char c; __builtin_memcpy(&c, v.data(), b); assert(true); } // !null
void check_refuted_unlimited_size(unsigned n) { std::vector<char> v(n / 2); if (n) v[(n - 1) / 2] = 1; assert(true); } // !
void check_refuted_front_of_empty(bool b) { std::vector<int> v; if (b) v.push_back(1); assert(v.front() == 1); } // !
void check_refuted_grown_while_iterating() { std::vector<int> v{1, 2}; for (int n : v) if (n == 1) v.push_back(3); assert(v.size() == 3); } // !freed
void check_proved_sized_vector(uint8_t n) { if (n > 6) return; std::vector<int> v(n, 2); v.resize(n + 1); assert(std::accumulate(v.begin(), v.end(), 0) == 2 * n); }
void check_proved_insert_erase(uint8_t i) { if (i > 3) return; std::vector<int> v{1, 2, 3}; v.insert(v.begin() + i, 9); assert(v[i] == 9); v.erase(v.begin() + i); assert(v == (std::vector<int>{1, 2, 3})); }
void check_proved_remove_if(std::array<uint8_t, 3> a) { std::vector<uint8_t> v(a.begin(), a.end()); v.erase(std::remove(v.begin(), v.end(), 0), v.end()); assert(v.size() + std::count(a.begin(), a.end(), 0) == 3); }
void check_proved_nested_vectors(bool b) { std::vector<std::vector<int>> v(2); v[b].push_back(1); assert(v[0].size() + v[1].size() == 1); }
void check_proved_vector_of_bool(bool a, bool b) { std::vector<bool> v; v.push_back(a); v.push_back(b); assert(v[0] == a && v[1] == b); }
void check_proved_sort(std::array<int8_t, 4> a) { auto b = a; std::sort(b.begin(), b.end()); assert(std::is_sorted(b.begin(), b.end()) && b[0] == *std::min_element(a.begin(), a.end())); }
void check_proved_lower_bound(int n) { static const int t[] = {1, 2, 4, 8, 16}; auto p = std::lower_bound(std::begin(t), std::end(t), n); assert(p == std::end(t) ? n > 16 : *p >= n); }
void check_refuted_find_misses(int n) { std::array<int, 3> a{1, 2, 3}; assert(*std::find(a.begin(), a.end(), n) == n); } // !outside
void check_proved_copy_n(uint8_t n, std::array<uint8_t, 4> a) { if (n > 4) return; std::array<uint8_t, 4> b{}; std::copy_n(a.begin(), n, b.begin()); assert(std::equal(a.begin(), a.begin() + n, b.begin())); }
void check_refuted_clamp_order(int a) { assert(std::clamp(0, a, 5) <= 5 || a > 5); } // !
void check_proved_tuples(std::pair<int8_t, bool> p, std::tuple<uint8_t, int> t) { auto [a, b] = p; assert(std::tie(a, b) == std::make_tuple(p.first, p.second) && std::get<0>(t) < 256); }
void check_proved_variant(bool b) { std::variant<int, char> v; if (b) v = 'a'; assert(std::visit([](auto x) { return sizeof x; }, v) == (b ? 1 : 4)); }
void check_proved_function(bool b, int8_t n) { std::function<int(int)> f = [](int x) { return x; }; if (b) f = [n](int x) { return x + n; }; assert(f(1) == 1 + b * n); }
void check_proved_bitset(uint8_t n) { std::bitset<70> s(n); s <<= 60; assert(s.test(60) == (n & 1) && s.any() == (n != 0)); }
void check_proved_string_view(bool b) { std::string_view s = b ? "lane" : "warp.x"; assert((s == "lane") == b && (s.find('.') == 4) == !b); }
void check_refuted_moved_from(bool b) { auto p = std::make_unique<int>(1); if (b) { auto q = std::move(p); } assert(*p == 1); } // !
void check_proved_shared(bool b) { auto p = std::make_shared<int>(1); { auto q = b ? p : nullptr; assert(p.use_count() == 1 + b); } assert(*p == 1); }
void check_proved_gcd(uint8_t a) { assert(std::gcd(a, 4) == (a % 4 == 0 ? 4 : a % 2 == 0 ? 2 : 1)); }
void check_unknown_vector_input(const std::vector<bool> &v) { assert(v.size() < 100); } // !cannot be made symbolic
void check_unknown_pointer_input(const int *p) { assert(*p == *p); } // !a pointer
