// Share k iterations among workers, with the remainder going to the first ones.
#include <algorithm>
#include <cassert>
#include <cstdint>

static uint32_t firstOf(uint32_t worker, uint32_t workers, uint32_t k) {
#ifdef BUGGY
  return worker * ((k + workers - 1) / workers);
#else
  return worker * (k / workers) + std::min(worker, k % workers);
#endif
}

void check_split_work(uint32_t worker, uint32_t workers, uint32_t k) {
  if (worker >= workers || workers > 65536 || k >> 31) return;
  assert(firstOf(worker, workers, k) <= firstOf(worker + 1, workers, k));
  assert(firstOf(workers, workers, k) == k);
}
