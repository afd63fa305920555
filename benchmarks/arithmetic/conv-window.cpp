// The last window of a padded, dilated convolution lies inside the padded input.
#include <cassert>

void check_conv_window(int size, int pad, int kernel, int stride, int dilation) {
  if (size < 1 || size > 65536 || pad < 0 || pad > 64 || kernel < 1 || kernel > 31) return;
  if (stride < 1 || stride > 64 || dilation < 1 || dilation > 64) return;
  const int span = dilation * (kernel - 1) + 1, room = size + 2 * pad - span;
#ifdef BUGGY
  const int outputs = room / stride + 1;
#else
  const int outputs = room < 0 ? 0 : room / stride + 1;
#endif
  if (outputs <= 0) return;
  assert((outputs - 1) * stride + span <= size + 2 * pad);
  assert(outputs * stride + span > size + 2 * pad);
}
