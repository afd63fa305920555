// Bodies for library functions that have none in the headers. They are checked like any other code.
using size_t = decltype(sizeof 0);
using byte = unsigned char;

extern "C" {
char __libc_single_threaded = 1;

int abs(int n) { return n < 0 ? -n : n; }
long labs(long n) { return n < 0 ? -n : n; }
long long llabs(long long n) { return n < 0 ? -n : n; }

// Every byte is read, as the standard allows, so that a range that is too long is always caught.
int memcmp(const void *a, const void *b, size_t size) {
  int order = 0;
  for (size_t i = size; i-- > 0;) {
    const int difference = static_cast<const byte *>(a)[i] - static_cast<const byte *>(b)[i];
    order = difference ? difference : order;
  }
  return order;
}
int bcmp(const void *a, const void *b, size_t size) { return memcmp(a, b, size); }
const void *memchr(const void *data, int wanted, size_t size) {
  for (size_t i = 0; i < size; ++i)
    if (static_cast<const byte *>(data)[i] == byte(wanted)) return static_cast<const byte *>(data) + i;
  return nullptr;
}
size_t strlen(const char *text) {
  size_t size = 0;
  while (text[size]) ++size;
  return size;
}
int strncmp(const char *a, const char *b, size_t size) {
  for (size_t i = 0; i < size; ++i)
    if (a[i] != b[i] || !a[i]) return byte(a[i]) - byte(b[i]);
  return 0;
}
int strcmp(const char *a, const char *b) { return strncmp(a, b, ~size_t(0)); }
const char *strchr(const char *text, int wanted) { return (const char *)memchr(text, wanted, strlen(text) + 1); }
char *strcpy(char *to, const char *from) { return (char *)__builtin_memcpy(to, from, strlen(from) + 1); }
}
