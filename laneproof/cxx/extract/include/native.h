// For a native run: inputs come from a table, and outputs are printed. Both go by path.
#include "storage.h"
#include <new>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

namespace laneproof {
struct Input {
  const char *path;
  uint64_t low, high;
};
static const Input *inputs;

static char **paths;
static int pathCount = 1;
static int place(int parent, const char *separator, const char *name, const char *end) {
  paths = (char **)realloc(paths, sizeof(char *) * (pathCount + 1));
  const char *start = parent ? paths[parent] : "";
  const size_t size = strlen(start) + strlen(name) + 3;
  snprintf(paths[pathCount] = (char *)malloc(size), size, "%s%s%s%s", start, parent ? separator : "", name, end);
  return pathCount++;
}
// Values are mostly asked for in the table's order, so a search starts where the last one ended.
static const Input *cursor;
template <class Test> static const Input *find(Test test) {
  const Input *const start = cursor;
  do {
    if (cursor->path && test(cursor->path)) return cursor;
    cursor = cursor->path ? cursor + 1 : inputs;
  } while (cursor != start);
  return nullptr;
}
static Input input(const char *path) {
  const Input *found = find([=](const char *each) { return !strcmp(each, path); });
  return found ? *found : Input{};
}
static Input part(int parent, const char *name) {
  const int made = place(parent, ".", name, ""); // which moves `paths`
  return input(paths[made]);
}
// Whether the table has a value for this path, or for a part of it.
static bool has_inputs(const char *path) {
  const size_t length = strlen(path);
  for (const Input *each = inputs; each->path; ++each)
    if (!strncmp(each->path, path, length) && strchr(".[", each->path[length])) return true;
  return false;
}
static uint64_t lane(const char *what, unsigned argument, unsigned index) {
  char path[64];
  snprintf(path, sizeof path, "%s[%u][%u]", what, argument, index);
  return input(path).low;
}
static void run(bool (*entry)(), const Input *given) {
  cursor = inputs = given;
  if (entry()) printf("\nlaneproof: accepted\n");
}
// A run may die, so each of several has a process of its own.
static void run_apart(bool (*entry)(), const Input *given) {
  int status = 0;
  fflush(stdout);
  if (fork() == 0) run(entry, given), exit(0);
  wait(&status);
  printf("\nlaneproof: ended with %d\n", status);
}
} // namespace laneproof

extern "C" {
void laneproof_fail(const char *why) { fprintf(stderr, "%s\n", why), fflush(stdout), abort(); }
void laneproof_stop(const char *why) { printf("\nlaneproof: stopped\n"), laneproof_fail(why); }
void laneproof_postcondition_fails(const char *why) { laneproof_fail(why); }
void laneproof_unsupported(const char *what) { printf("\nlaneproof: not modelled: %s\n", what), exit(0); }

int laneproof_field(int place, const char *name) { return laneproof::place(place, ".", name, ""); }
int laneproof_item(int place, uint64_t index) {
  char digits[24];
  snprintf(digits, sizeof digits, "%llu", (unsigned long long)index);
  return laneproof::place(place, "[", digits, "]");
}
uint64_t laneproof_input(int place, unsigned, bool, bool high) {
  const laneproof::Input found = laneproof::input(laneproof::paths[place]);
  return high ? found.high : found.low;
}
uint64_t laneproof_float_input(int place, unsigned, unsigned) { return laneproof_input(place, 64, false, false); }
void laneproof_float_output(int place, unsigned bits, unsigned fraction_bits, uint64_t value) {
  printf("\nlaneproof: %s = 0x%llx %u %u\n", laneproof::paths[place], (unsigned long long)value, bits, fraction_bits);
}
uint64_t laneproof_length(int place, uint64_t, bool) { return laneproof_input(place, 64, false, false); }
bool laneproof_is_array(int place) { return laneproof::part(place, "position()").path; }
uint64_t laneproof_any_length(int place, uint64_t, uint64_t) { return laneproof::part(place, "size()").low; }
uint64_t laneproof_most(int, uint64_t size) { return (uint64_t(1) << 47) / size; }
void *laneproof_elements(int place, uint64_t length, uint64_t size, uint64_t, int, const void *, int release) {
  const laneproof::Input storage = laneproof::part(place, "data()");
  return length || !storage.path || storage.low ? laneproof_storage(length * size, release) : nullptr;
}
uint64_t laneproof_next_given(int place, uint64_t index) {
  const char *const name = laneproof::paths[place];
  const size_t length = strlen(name);
  uint64_t given = 0;
  const auto is_next = [&](const char *path) {
    return !strncmp(path, name, length) && path[length] == '[' && (given = strtoull(path + length + 1, 0, 10)) >= index;
  };
  if (!index) laneproof::cursor = laneproof::inputs;
  return laneproof::find(is_next) ? given : ~uint64_t(0);
}
bool laneproof_samples(int place, uint64_t length, bool is_input) {
  return !is_input && length > 32 && laneproof::part(place, "position()").path;
}
uint64_t laneproof_position(int place) { return laneproof::part(place, "position()").low; }
void laneproof_repeat(int, void *, const void *) {}
unsigned laneproof_bit_width(int place, const char *) {
  return laneproof_input(laneproof_field(place, "getBitWidth()"), 32, false, false);
}
unsigned laneproof_split(unsigned number) { return number; }
uint64_t laneproof_word_input(int place, unsigned, unsigned index) {
  return laneproof_input(index < 2 ? place : laneproof_item(place, index / 2), 128, false, index % 2);
}
void laneproof_unbuilt(const void *, uint64_t) {}
void laneproof_virtuals(void *address, bool is_constructed) { if (!is_constructed) *(void **)address = nullptr; }
void laneproof_restrict(bool) {}
void laneproof_usually(int, bool, const char *) {}
void laneproof_is_type(int, bool) {}
void laneproof_is_value_type(int, bool) {}
void laneproof_interned(int, const void *) {}
void *laneproof_allocate(int, const char *, uint64_t size, uint64_t align, int) {
  return align > alignof(max_align_t) ? aligned_alloc(align, size) : ::operator new(size);
}
void *laneproof_target(void *object) { return object; }
bool laneproof_is_not_null(int place) { return laneproof_input(laneproof_field(place, "valid()"), 0, false, false); }
bool laneproof_enter(int place, const char *type, const void *, uint64_t, int) {
  return strcmp(type, "&") || laneproof_is_not_null(place);
}
bool laneproof_was_made(int) { return true; }
bool laneproof_varies(int place, const volatile void *, bool) { return laneproof::has_inputs(laneproof::paths[place]); }
bool laneproof_follows(int place, const void *, bool) {
  return laneproof::has_inputs(laneproof::paths[place]) && !laneproof_is_array(place);
}
void laneproof_label(int, uint64_t, const char *) {}
void laneproof_enumeration(int, bool) {}
void laneproof_listed(int, const void *, const char *, unsigned, bool) {}
bool laneproof_opaque(int, const void *, uint64_t) { return true; }
void laneproof_show_opaque(int, const void *, uint64_t) {}
void laneproof_output(int place, unsigned bits, bool is_signed, uint64_t low, uint64_t high) {
  const bool negative = is_signed && int64_t(bits > 64 ? high : low) < 0;
  if (negative) low = -low, high = bits > 64 ? ~high + !low : 0;
  printf("\nlaneproof: %s = %s0x%llx%016llx\n", laneproof::paths[place], negative ? "-" : "", (unsigned long long)high,
         (unsigned long long)low);
}
void laneproof_unset(const volatile void *) {}
void laneproof_outlives(const volatile void *) {}
void laneproof_begin() { printf("laneproof: begun\n"), fflush(stdout); }
void laneproof_returned() {}
void laneproof_end() {}

uint64_t laneproof_lanes(unsigned argument) { return laneproof::lane("length", argument, 0); }
uint64_t laneproof_lane(unsigned argument, unsigned index) { return laneproof::lane("lane", argument, index); }
uint8_t laneproof_state(unsigned argument, unsigned index) { return laneproof::lane("state", argument, index); }
void laneproof_emit(unsigned index, uint64_t value, uint8_t state) {
  printf("\nlaneproof: %u = 0x%x%016llx\n", index, state, (unsigned long long)value);
}
}
