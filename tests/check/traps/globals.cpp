// Clang folds the address of a global's part to a plain offset. These need clang 16 or later.
#include <cassert>
#include <cstdint>
#include <cstring>

#include "globals.h"

static int at(const int *p, int i) { return p[i]; } // ?array or field
static int byte_at(const uint8_t *p, int i) { return p[i]; } // ?array or field
struct Rows { int first[2], second[2]; };
static Rows rows = {{1, 1}, {1, 1}};
void check_refuted_inner_array(unsigned i) { if (i < 3) assert(at(rows.first, i) == 1); }
void check_proved_end_pointer(bool b) { const int *end = rows.first + 2; assert(end[-1 - b] == 1 && rows.second[b] == 1); }
void check_refuted_end_is_not_the_next_array() { const int *end = rows.first + 2; assert(*end == 1); } // !array or field
void check_refuted_folded_read() { assert(*(rows.first + 2) == 1); } // !array or field
void check_refuted_fill(bool b) { std::memset(rows.first, 0, b ? 12 : 8); assert(!rows.first[0]); } // !array or field
void check_proved_whole_copy(bool b) { Rows copy = rows; rows = {}; std::memset(&copy, 0, 4); assert(copy.second[b] == 1 && !rows.first[b]); }

static int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
void check_proved_rows(bool b) { int (*row)[3] = grid; int n = 0; for (auto &r : grid) for (int v : r) n += v; assert(row[b][1] == 2 + 3 * b && n == 21); }
void check_refuted_next_row(unsigned i) { if (i < 4) assert(at(grid[0], i) > 0); }

struct Bytes { uint8_t head[2], tail[2]; };
static Bytes bytes;
void check_refuted_bytes(unsigned i) { if (i < 3) assert(byte_at(bytes.head, i) == 0); }
struct Sparse { int some[40], next; };
static const Sparse sparse = {{1, 2}, 0};
void check_refuted_partly_initialised(unsigned i) { if (i <= 40) assert(at(sparse.some, i) < 3); }
void check_proved_partly_initialised(unsigned i) { if (i < 40) assert(at(sparse.some, i) < 3); }
void check_refuted_in_a_header(unsigned i) { if (i < 3) assert(at(shared.low, i) == 0); }
static Rows left, right;
void check_refuted_second_declarator(unsigned i) { if (i < 3) assert(at(right.first, i) == 0); }
void check_refuted_static_local(unsigned i) { static Rows kept; if (i < 3) assert(at(kept.first, i) == 0); }
struct Holder { static Rows member; };
Rows Holder::member;
void check_refuted_static_member(unsigned i) { if (i < 3) assert(at(Holder::member.first, i) == 0); }
struct Inline { static constexpr Rows member = {}; };
void check_refuted_inline_member(unsigned i) { if (i < 3) assert(at(Inline::member.first, i) == 0); }
struct Built { int first[2], second[2]; Built() { first[0] = first[1] = second[0] = second[1] = grid[0][0]; } };
static Built built;
void check_proved_constructed(bool b) { assert(built.first[b] == 1); }
void check_unknown_constructed(unsigned i) { const int *p = built.first; if (i < 3) assert(p[i] == 1); } // !which part
void check_unknown_constructed_end() { const int *end = built.first + 2; assert(*end == 1); } // !which part
void check_unknown_constructed_fill(bool b) { int *p = built.first; std::memset(p, 0, b ? 12 : 8); assert(true); } // !which part
static Rows target;
static int *into_target = target.first;
void check_unknown_pointer_in_a_global(unsigned i) { if (i < 3) assert(into_target[i] == 0); } // !which part
struct Class { int bits, members[2]; virtual int size() const { return bits; } Class(int bits) : bits(bits), members{1, 2} {} };
static const Class narrow(32), broad(64), *const classes[] = {&narrow, &broad};
void check_proved_table_of_objects(bool b) { int n = 0; for (int m : broad.members) n += m; assert(classes[b]->size() == 32 << b && at(classes[b]->members, 1) + n == 5); }
void check_refuted_through_an_object(bool b) { assert(at(classes[b]->members, 2 * b) > 0); }
struct Entry { const char *name; int widths[2]; };
static constexpr Entry table[] = {{"a", {1, 2}}, {"b", {3, 4}}};
static_assert(table[1].widths[0] == 3);
static const Entry *find(int width) { for (const Entry &entry : table) if (entry.widths[0] == width) return &entry; return nullptr; }
void check_proved_table_search(int width) { const Entry *found = find(width); assert(!found || (found - table < 2 && at(found->widths, 1) == width + 1)); }
void check_proved_table_pointer(bool b) { const Entry *p = table; assert(p[b].widths[0] == 1 + 2 * b && (table + 1)->name[0] == 'b'); }
static Rows passed;
static int read(const int &cell) { return cell; } // ?array or field
void check_refuted_reference_past_the_end() { assert(read(passed.first[2]) == 0); }
static Rows hidden;
static const Entry spare[] = {{"a", {1, 2}}, {"b", {3, 4}}};
void check_proved_row_in_a_local_table() { struct { const Entry *row; int n; } local = {&spare[1], 1}; assert(local.row->widths[0] == 3); }
static int last() { return *(hidden.first + 2); } // ?array or field
void check_refuted_sum_returned() { assert(last() == 0); }
#define PAST(p) (*((p) + 2))
void check_unknown_sum_in_a_macro() { assert(PAST(built.first) == 1); } // !which part
void check_unknown_index_from_an_element() { assert((&built.first[1])[1] == 1); } // !which part
void check_proved_constant_indices() { built.second[1] = built.first[1] + 1; assert(*&built.second[1] == 2); }
