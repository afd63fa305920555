// Bodies for library functions that have none in the headers. They are checked like any other code.
using size_t = decltype(sizeof 0);
using byte = unsigned char;

extern "C" {
char __libc_single_threaded = 1, standard_output, standard_error, *stdout = &standard_output, *stderr = &standard_error;

int abs(int n) { return n < 0 ? -n : n; }
long labs(long n) { return n < 0 ? -n : n; }
long long llabs(long long n) { return n < 0 ? -n : n; }
struct Halves { int quotient, rest; };
struct LongHalves { long quotient, rest; };
Halves div(int a, int b) { return {a / b, a % b}; }
LongHalves ldiv(long a, long b) { return {a / b, a % b}; }
LongHalves lldiv(long a, long b) { return {a / b, a % b}; }
int ffs(int n) { return __builtin_ffs(n); }
int ffsl(long n) { return __builtin_ffsl(n); }
int ffsll(long n) { return __builtin_ffsl(n); }

int __laneproof_is_long(const void *, const void *, size_t), __laneproof_compare(const void *, const void *, size_t);
// Every byte is read, as the standard allows, so that a range that is too long is always caught.
int memcmp(const void *a, const void *b, size_t size) {
  if (__laneproof_is_long(a, b, size)) return __laneproof_compare(a, b, size);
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
const wchar_t *wmemchr(const wchar_t *data, wchar_t wanted, size_t size) {
  for (size_t i = 0; i < size; ++i)
    if (data[i] == wanted) return data + i;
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

// The out-of-line parts of libstdc++'s list, map and set.
namespace std {
namespace __detail {
struct _List_node_base {
  _List_node_base *next, *previous;
  void _M_hook(_List_node_base *), _M_unhook(), _M_transfer(_List_node_base *, _List_node_base *), _M_reverse();
  static void swap(_List_node_base &, _List_node_base &);
};
void _List_node_base::_M_hook(_List_node_base *before) {
  next = before, previous = before->previous;
  previous->next = before->previous = this;
}
void _List_node_base::_M_unhook() { previous->next = next, next->previous = previous; }
void _List_node_base::_M_transfer(_List_node_base *first, _List_node_base *last) {
  while (first != last && this != last) {
    _List_node_base *moved = first;
    first = first->next;
    moved->_M_unhook(), moved->_M_hook(this);
  }
}
void _List_node_base::swap(_List_node_base &a, _List_node_base &b) {
  _List_node_base spare{&spare, &spare};
  spare._M_transfer(a.next, &a), a._M_transfer(b.next, &b), b._M_transfer(spare.next, &spare);
}
void _List_node_base::_M_reverse() {
  _List_node_base *node = this;
  do {
    _List_node_base *following = node->next;
    node->next = node->previous, node->previous = following;
    node = following;
  } while (node != this);
}
} // namespace __detail

// No caller can see a tree's balance, so this one keeps none. The header alone is red; its parent is the root.
struct _Rb_tree_node_base {
  enum : int { red, black } color;
  _Rb_tree_node_base *parent, *left, *right;
};
using Node = _Rb_tree_node_base;

static Node *farthest(Node *node, Node *Node::*side) {
  while (node->*side) node = node->*side;
  return node;
}
static Node *neighbour(Node *node, Node *Node::*side, Node *Node::*other) {
  if (node->*side) return farthest(node->*side, other);
  while (node->parent->color == Node::black && node == node->parent->*side) node = node->parent;
  return node->parent;
}
static void replace(Node *old, Node *with) {
  Node *above = old->parent;
  (above->color == Node::red ? above->parent : above->left == old ? above->left : above->right) = with;
  if (with) with->parent = above;
}

Node *_Rb_tree_increment(Node *node) {
  if (node->color == Node::red) __builtin_unreachable();
  return neighbour(node, &Node::right, &Node::left);
}
Node *_Rb_tree_decrement(Node *node) {
  Node *before = node->color == Node::red ? node->right : neighbour(node, &Node::left, &Node::right);
  if (before->color == Node::red) __builtin_unreachable();
  return before;
}
const Node *_Rb_tree_increment(const Node *node) { return _Rb_tree_increment(const_cast<Node *>(node)); }
const Node *_Rb_tree_decrement(const Node *node) { return _Rb_tree_decrement(const_cast<Node *>(node)); }

void _Rb_tree_insert_and_rebalance(bool onLeft, Node *node, Node *above, Node &header) {
  *node = {Node::black, above, nullptr, nullptr};
  (above == &header ? header.parent : onLeft ? above->left : above->right) = node;
  if (above == &header || (onLeft && above == header.left)) header.left = node;
  if (above == &header || (!onLeft && above == header.right)) header.right = node;
}
Node *_Rb_tree_rebalance_for_erase(Node *node, Node &header) {
  if (node->left && node->right) {
    Node *next = farthest(node->right, &Node::left);
    next->left = node->left, node->left->parent = next;
  }
  replace(node, node->right ? node->right : node->left);
  header.left = header.parent ? farthest(header.parent, &Node::left) : &header;
  header.right = header.parent ? farthest(header.parent, &Node::right) : &header;
  return node;
}
} // namespace std
