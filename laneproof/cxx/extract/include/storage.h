// For a native run: zeroed memory for a sequence, which may be far longer than the part that is touched.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum laneproof_release { laneproof_never, laneproof_by_delete, laneproof_by_free };

inline char *laneproof_storage(unsigned long size, int release) {
  constexpr unsigned long page = 1 << 16, large = 1 << 26, huge = 1ul << 30, alignment = 16;
  if (size >= huge && release == laneproof_never) { // more than the machine has; an access past the end faults
    const unsigned long whole = (size + page - 1) / page * page;
    void *start = mmap(nullptr, whole + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) fputs("laneproof: out of memory\n", stderr), abort();
    mprotect((char *)start + whole, page, PROT_NONE);
    return (char *)start + (whole - size) / alignment * alignment;
  }
  char *start = (char *)(release == laneproof_by_free ? malloc(size) : ::operator new(size));
  if (!start && size) fputs("laneproof: out of memory\n", stderr), abort();
#if defined __linux__ && !__has_feature(memory_sanitizer)
  if (size >= large) { // pages that are given back read as zeros
    madvise(start + page - (unsigned long)start % page, (size - page) / page * page, MADV_DONTNEED);
    memset(start, 0, page), memset(start + size - 2 * page, 0, 2 * page);
    return start;
  }
#endif
  return size ? (char *)memset(start, 0, size) : start;
}
