// Each check's name starts with its verdict. A comment after a check has part of the message that it must give.
#include <cassert>
#include <cstdint>
#include <cuda_runtime.h>

template <class T = int> T *fresh(size_t n) {
  T *made;
  cudaMalloc(&made, sizeof(T) * n);
  return made;
}
template <class T = int> T *zeros(size_t n) {
  T *made = fresh<T>(n);
  cudaMemset(made, 0, sizeof(T) * n);
  return made;
}
template <class T> T get(const T *at) {
  T value;
  cudaMemcpy(&value, at, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}
template <class T> void put(T *at, T value) { cudaMemcpy(at, &value, sizeof value, cudaMemcpyHostToDevice); }
#define SIZE(n) if (n < 1 || n > 1 << 20) return
#define INDEX(i, n) if (i < 0 || i >= n) return
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

// Launches

__global__ void __launch_bounds__(128) nothing() {}
void check_refuted_empty_grid(int n) { SIZE(n); nothing<<<n / 64, 64>>>(); } // size in x is 0
void check_refuted_launch_bounds(int n) { SIZE(n); nothing<<<1, n>>>(); } // more than 128 threads
void check_refuted_tall_grid(int n) { SIZE(n); nothing<<<dim3(1, n), 1>>>(); } // more than 65,535

// What a kernel wrote

template <int Step> __global__ void count_up(int *out, int n) {
  for (int i = ID; i < n; i += gridDim.x * blockDim.x + Step) out[i] = i;
}
void check_proved_grid_stride(int n, int at) {
  SIZE(n); INDEX(at, n);
  int *out = fresh(n);
  count_up<0><<<4, 32>>>(out, n);
  assert(get(out + at) == at);
}
void check_refuted_stride_with_gaps(int n, int at) {
  SIZE(n); INDEX(at, n);
  int *out = fresh(n);
  count_up<1><<<4, 32>>>(out, n);
  assert(get(out + at) == at);
} // uninitialised

template <bool IsWrong> __global__ void transpose(int *out, const int *in, int rows, int cols) {
  __shared__ int tile[16][17];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 16, top = blockIdx.y * 16;
  if (top + y < rows && left + x < cols) tile[y][x] = in[(top + y) * cols + left + x];
  __syncthreads();
  if (left + y < cols && top + x < rows) out[(left + y) * rows + top + x] = IsWrong ? tile[y][x] : tile[x][y];
}
template <bool IsWrong> void transposes(int rows, int cols, int r, int c, int value) {
  if (rows < 1 || rows > 4096 || cols < 1 || cols > 4096) return;
  INDEX(r, rows); INDEX(c, cols);
  int *in = zeros(rows * cols), *out = fresh(rows * cols);
  put(in + r * cols + c, value);
  transpose<IsWrong><<<dim3((cols + 15) / 16, (rows + 15) / 16), dim3(16, 16)>>>(out, in, rows, cols);
  assert(get(out + c * rows + r) == value);
}
void check_proved_transpose(int rows, int cols, int r, int c, int v) { transposes<false>(rows, cols, r, c, v); }
void check_refuted_transpose(int rows, int cols, int r, int c, int v) { transposes<true>(rows, cols, r, c, v); }

template <int Shift> __global__ void pack_nibbles(uint8_t *out, const uint8_t *in, int pairs) {
  if (ID < pairs) out[ID] = (in[2 * ID] & 15) | in[2 * ID + 1] << Shift;
}
template <int Shift> void packs(int pairs, int at, uint8_t value) {
  SIZE(pairs); INDEX(at, 2 * pairs);
  uint8_t *in = zeros<uint8_t>(2 * pairs), *out = fresh<uint8_t>(pairs);
  put(in + at, value);
  pack_nibbles<Shift><<<(pairs + 63) / 64, 64>>>(out, in, pairs);
  assert((get(out + at / 2) >> at % 2 * 4 & 15) == (value & 15));
}
void check_proved_packing(int pairs, int at, uint8_t value) { packs<4>(pairs, at, value); }
void check_refuted_packing(int pairs, int at, uint8_t value) { packs<3>(pairs, at, value); } // assertion fails

__global__ void copy_quads(int4 *out, const int4 *in, int n) { if (ID < n) out[ID] = in[ID]; }
void check_proved_wide_copy(int n, int at, int value) {
  SIZE(n); INDEX(at, 4 * n);
  int *in = fresh(4 * n), *out = fresh(4 * n);
  put(in + at, value);
  copy_quads<<<(n + 63) / 64, 64>>>((int4 *)out, (int4 *)in, n);
  assert(get(out + at) == value);
}

__global__ void last_pass_wins(int *out, int n) { for (int k = 0; k < n; ++k) out[ID] = k; }
void check_refuted_first_pass_wins(int n) {
  SIZE(n);
  int *out = fresh(32);
  last_pass_wins<<<1, 32>>>(out, n);
  assert(get(out) == 0);
} // assertion fails

__global__ void walk(int *at, const int *table, int n) {
  for (int k = 0; k < n; ++k) at[ID] += table[at[ID]] + 1;
}
void check_refuted_carried_through_memory(int n) { SIZE(n); walk<<<1, 2>>>(zeros(2), zeros(100), n); } // outside

// Races

template <bool Waits> __global__ void tiles(int *out, const int *in, int n) {
  __shared__ int tile[32];
  int sum = 0;
  for (int base = 0; base < n; base += 32) {
    tile[threadIdx.x] = base + threadIdx.x < n ? in[base + threadIdx.x] : 0;
    __syncthreads();
    sum ^= tile[31 - threadIdx.x];
    if (Waits) __syncthreads();
  }
  out[ID] = sum;
}
void check_proved_tiles(int n) { SIZE(n); tiles<true><<<2, 32>>>(fresh(64), zeros(n), n); }
void check_refuted_race_between_passes(int n) { SIZE(n); tiles<false><<<2, 32>>>(fresh(64), zeros(n), n); } // a race

__global__ void waits_last(int *out, int n) {
  __shared__ int tile[2][32];
  for (int k = 0; k < n; ++k) {
    tile[k & 1][threadIdx.x] = k;
    __syncthreads();
  }
  out[threadIdx.x] = tile[0][31 - threadIdx.x];
}
void check_proved_barrier_of_a_finished_loop(int n) { SIZE(n); waits_last<<<1, 32>>>(fresh(32), n); }

__global__ void late_race(int *out, int n) {
  __shared__ int cell;
  for (int k = 0; k < n; ++k) {
    if (threadIdx.x == 0) cell = k;
    if (k != 300) __syncthreads();
    out[ID] = cell;
    __syncthreads();
  }
}
void check_refuted_race_in_a_late_pass(int n) { SIZE(n); late_race<<<1, 2>>>(fresh(2), n); } // a race

template <int Distance> __global__ void neighbours(int *out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;
  __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x ^ Distance];
}
void check_proved_syncwarp() { neighbours<16><<<1, 64>>>(fresh(64)); }
void check_refuted_syncwarp_across_warps() { neighbours<32><<<1, 64>>>(fresh(64)); } // a race

__global__ void skips_and_reads(int *out) {
  __shared__ int cell;
  if (threadIdx.x == 0) { cell = 1; __syncthreads(); }
  out[threadIdx.x] = cell;
}
void check_refuted_barrier_that_the_reader_skips() { skips_and_reads<<<1, 2>>>(fresh(2)); } // a race

__global__ void set_flag(int *flag, int step) { *flag = 1 + step * blockIdx.x; }
void check_proved_one_value(int n) { SIZE(n); set_flag<<<n, 32>>>(fresh(1), 0); }
void check_refuted_two_values(int n) { SIZE(n); set_flag<<<n, 32>>>(fresh(1), 1); } // a race

__global__ void overlapping(int *out) { threadIdx.x ? void(((char *)out)[3] = 1) : void(*out = 1); }
void check_refuted_byte_within_word() { overlapping<<<1, 2>>>(fresh(1)); } // a race

__global__ void reset_and_add(int *total) {
  if (threadIdx.x == 0) *total = 0;
  __syncthreads();
  atomicAdd(total, 1);
}
void check_proved_reset_in_one_block() { reset_and_add<<<1, 64>>>(fresh(1)); }
void check_refuted_reset_in_each_block() { reset_and_add<<<2, 64>>>(fresh(1)); } // a race

__global__ void add_in_block(int *total) { atomicAdd_block(total, 1); }
void check_refuted_atomic_of_too_narrow_a_scope() { add_in_block<<<2, 1>>>(zeros(1)); } // a race

__global__ void take_tickets(int *list, int *count, int n) { if (ID < n) list[atomicAdd(count, 1)] = ID; }
void check_proved_tickets(int n) { SIZE(n); take_tickets<<<(n + 31) / 32, 32>>>(fresh(n), zeros(1), n); }
void check_refuted_tickets(int n) { SIZE(n); take_tickets<<<n / 32 + 1, 32>>>(fresh(n), zeros(1), n + 1); } // outside

__global__ void racy_tickets(int *list, int *count) { list[atomicExch(count, atomicAdd(count, 0) + 1)] = ID; }
void check_unknown_tickets_in_two_steps() { racy_tickets<<<1, 2>>>(fresh(2), zeros(1)); } // a replay does not fail

__global__ void publish(int *data, int *done, int *out) {
  data[blockIdx.x] = 1;
  __threadfence();
  if (atomicAdd(done, 1) == 1) *out = data[0] + data[1];
}
void check_unknown_order_by_fence() { publish<<<2, 1>>>(fresh(2), zeros(1), fresh(1)); } // a fence

// Barriers, shuffles and votes

__global__ void two_barriers(int n) { if (threadIdx.x < n) __syncthreads(); else __syncthreads(); }
void check_refuted_divergence(int n) { SIZE(n); two_barriers<<<1, 32>>>(n); } // a different __syncthreads

template <bool Ends> __global__ void ragged(int n) {
  for (int i = threadIdx.x; i < n; i += 32) __syncthreads();
  if (!Ends) __syncthreads();
}
void check_proved_threads_that_end(int n) { SIZE(n); ragged<true><<<1, 32>>>(n); }
void check_refuted_ragged_loop(int n) { SIZE(n); ragged<false><<<1, 32>>>(n); } // a different __syncthreads

__global__ void warp_sum(unsigned *out, unsigned mask, unsigned value) {
  value += threadIdx.x;
  for (int step = 16; step; step /= 2) value += __shfl_xor_sync(mask, value, step);
  if (threadIdx.x == 0) *out = value;
}
void check_proved_shuffles() {
  unsigned *out = fresh<unsigned>(1);
  warp_sum<<<1, 32>>>(out, ~0u, 1);
  assert(get(out) == 32 + 31 * 16);
}
void check_refuted_mask_without_own_lane() { warp_sum<<<1, 32>>>(fresh<unsigned>(1), 0xffff, 0); } // own lane
void check_refuted_shuffle_from_an_absent_lane() {
  unsigned *out = fresh<unsigned>(1);
  warp_sum<<<1, 20>>>(out, ~0u, 0);
  assert(get(out) != 7);
} // uninitialised

__global__ void votes(int n) {
  assert(__popc(__ballot_sync(~0u, threadIdx.x < n)) == min(n, 32));
  assert(__any_sync(~0u, threadIdx.x == 3) && !__all_sync(~0u, threadIdx.x == 3));
  assert(__shfl_up_sync(~0u, threadIdx.x, 1, 8) == threadIdx.x - (threadIdx.x % 8 != 0));
}
void check_proved_votes(int n) { SIZE(n); votes<<<1, 32>>>(n); }

__global__ void last_lanes() {
  __shared__ int tile[8];
  if (threadIdx.x % 32 == 31) tile[threadIdx.x / 32] = threadIdx.x;
  __syncthreads();
  assert(tile[threadIdx.x / 32] == (threadIdx.x | 31));
}
void check_proved_one_writer_to_a_warp() { last_lanes<<<2, 256>>>(); }

// Values that nothing wrote

template <int Use> __global__ void stale(int *out, int n) {
  __shared__ int tile[32];
  if (threadIdx.x < n) tile[threadIdx.x] = 1;
  __syncthreads();
  const int value = tile[31 - threadIdx.x] ^ 1;
  if (Use == 0) out[threadIdx.x] = value;
  if (Use == 1 && value) out[threadIdx.x] = 0;
  if (Use == 2) out[2 * threadIdx.x + (value & 1)] = 0;
}
void check_proved_copy_of_unwritten(int n) { SIZE(n); stale<0><<<1, 32>>>(fresh(64), n); }
void check_refuted_branch_on_unwritten(int n) { SIZE(n); stale<1><<<1, 32>>>(fresh(64), n); } // in a branch
void check_refuted_index_by_unwritten(int n) { SIZE(n); stale<2><<<1, 32>>>(fresh(64), n); } // in an index

__global__ void sum_all(int *out, const int *in, int n) {
  int sum = 0;
  for (int i = 0; i < n; ++i) sum ^= in[i];
  if (sum) *out = 1;
}
void check_refuted_unwritten_through_a_loop(int n) {
  SIZE(n);
  int *in = fresh(n);
  cudaMemset(in, 0, 4 * (n > 100 ? n - 1 : n));
  sum_all<<<1, 1>>>(fresh(1), in, n);
} // in a branch

// Other memory

__constant__ int table[4] = {1, 2, 3, 4};
__global__ void look_up(int *out) { out[threadIdx.x] = table[threadIdx.x]; }
void check_refuted_constant_memory() { look_up<<<1, 5>>>(fresh(5)); } // it is 4, of 4 elements

__global__ void in_place(int *__restrict__ out, const int *__restrict__ in) { out[ID] = in[ID] + 1; }
void check_refuted_restrict() { int *data = zeros(4); in_place<<<1, 4>>>(data, data); } // __restrict
__global__ void reverse(int *__restrict__ out, const int *__restrict__ in) {
  const int value = in[3 - ID];
  __syncthreads();
  out[ID] = value;
}
void check_refuted_restrict_across_threads() { int *data = zeros(4); reverse<<<1, 4>>>(data, data); } // __restrict
__global__ void copy_all(int *__restrict__ out, const int *__restrict__ in, int n) {
  for (int i = ID; i < n; i += 4) out[i] = in[i];
}
void check_proved_restricted_halves(int n) { SIZE(n); int *data = zeros(2 * n); copy_all<<<1, 4>>>(data + n, data, n); }
template <int From> __global__ void reread(int *data) {
  data[ID] = __ldg(data + ID) + 1;
  __syncthreads();
  data[8 + ID] = __ldg(data + From);
}
void check_refuted_stale_ldg() { reread<3><<<1, 4>>>(zeros(12)); } // __ldg
void check_proved_ldg() { reread<4><<<1, 4>>>(zeros(12)); }
__global__ void reset_and_count(int *count) {
  if (ID == 0) *count = 0;
  __syncthreads();
  atomicAdd(count, 1);
}
void check_refuted_reset_in_one_block() { reset_and_count<<<2, 4>>>(fresh(1)); } // a race
__global__ void count_locally() { int count = 0; atomicAdd(&count, 1); }
void check_refuted_local_atomic() { count_locally<<<1, 1>>>(); } // local memory

__global__ void seldom(int n) { if (n == 0) __nanosleep(__activemask()); }
void check_proved_unmodelled_and_not_reached(int n) { SIZE(n); seldom<<<1, 32>>>(n); }
void check_unknown_unmodelled_and_reached(int n) { seldom<<<1, 32>>>(n); } // activemask
