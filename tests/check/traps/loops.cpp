// Loops that are too long to unroll. Those that are refuted go wrong only in a late pass, or only between two passes.
#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>

using Words = std::unique_ptr<uint32_t[]>;
static uint32_t calls;
static void count_call() { ++calls; }
static void clear_and_peek(uint32_t *__restrict to, const uint32_t *__restrict from, uint32_t n) {
  for (uint32_t k = 0; k < n; ++k) {
    to[k] = 0; // ?__restrict
    if (k == 100) calls = from[0]; // ?__restrict
  }
}

void check_proved_counters_keep_step(uint32_t n) {
  uint64_t twice = 0;
  uint32_t i = 0;
  for (; i < n; ++i) twice += 2;
  assert(i == n && twice == 2 * uint64_t{n});
}

void check_proved_pointer_walk(uint32_t n, uint32_t i) {
  if (i >= n) return;
  Words p(new uint32_t[n]);
  std::fill(p.get(), p.get() + n, 7);
  assert(p[i] == 7);
}

void check_proved_nested_with_a_tail(uint32_t n, uint32_t i) {
  if (i >= n) return;
  Words p(new uint32_t[n]);
  size_t k = 0;
  for (; k + 4 <= n; k += 4)
    for (size_t j = k; j < k + 4; ++j) p[j] = j;
  while (k < n) p[k] = k, ++k;
  assert(p[i] == i);
}

void check_proved_early_exit(uint32_t n, uint32_t stop) {
  uint32_t k = 0;
  for (; k < n; ++k)
    if (k == stop) break;
  assert(k == std::min(n, stop));
}

void check_refuted_narrow_counter(uint32_t n) { uint8_t c = 0; for (uint32_t k = 0; k < n; ++k) ++c; assert(c == n); } // !c == n

void check_refuted_a_callee_changes_a_global(uint32_t n) {
  calls = 0;
  for (uint32_t k = 0; k < n; ++k)
    if (k == 200) count_call();
  assert(calls == 0); // ?calls == 0
}

void check_refuted_a_change_that_follows_another(uint32_t n) {
  bool armed = false, fired = false, seen = false, *target = &armed;
  for (uint32_t k = 0; k < n; ++k) {
    if (fired) seen = true;
    if (k >= 100) *target = true, target = &fired;
  }
  assert(!seen); // ?seen
}

void check_refuted_freed_in_a_late_pass(uint32_t n) {
  int *p = new int(0);
  for (uint32_t k = 0; k < n; ++k) {
    *p = 1; // ?freed
    if (k == 100) delete p;
  }
}

void check_refuted_last_element_unwritten(uint32_t n) {
  if (n < 400) return;
  Words p(new uint32_t[n]);
  for (uint32_t k = 0; k + 1 < n; ++k) p[k] = 1;
  assert(p[n - 1] < 2); // ?uninitialised
}

void check_refuted_restrict_between_passes(uint32_t n) {
  Words p(new uint32_t[n + size_t{1}]{});
  clear_and_peek(p.get(), p.get(), n);
}

void check_proved_restrict_on_two_parts(uint32_t n) {
  Words p(new uint32_t[n + size_t{1}]{});
  clear_and_peek(p.get(), p.get() + n, n);
  assert(p[0] == 0);
}

struct Cursors {
  uint32_t *__restrict to;
  uint32_t *__restrict from;
};

static void copy_forwards(uint32_t *p, uint32_t gap, uint32_t n) {
  Cursors at{p + gap, p};
  for (size_t k = 1; k <= n; ++k) {
    *at.to = *at.from; // ?__restrict
    at.to = p + gap + k;
    at.from = p + k;
  }
}

void check_refuted_restrict_members_that_are_assigned_again(uint32_t n) {
  Words p(new uint32_t[n + size_t{100}]{});
  copy_forwards(p.get(), 100, n);
}

void check_proved_restrict_members_of_each_pass(uint32_t n) {
  Words p(new uint32_t[n + size_t{1}]{});
  for (size_t k = 0; k < n; ++k) {
    Cursors at{&p[k + 1], &p[k]};
    *at.to = 1 | *at.from;
  }
  assert(p[0] == 0);
}

void check_refuted_punning_between_passes(uint32_t n) {
  Words p(new uint32_t[1]{});
  for (uint32_t k = 0; k < n; ++k) {
    if (k == 101) calls = p[0]; // ?strict aliasing
    if (k == 100) *(float *)p.get() = 1;
  }
}
