// Each check is followed by its verdict, and by words of its message.
#include <cassert>
#include <cstdint>
#include <cstdlib>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__global__ void put(int *p, int value) { *p = value; }
struct Job { int *out; short step; };
namespace v2 {
template <int N> static __global__ void run(Job job, bool twice) { *job.out = N * job.step * (twice ? 2 : 1); }
}
__constant__ int weights[2];
__device__ int total;
__managed__ int managed;
__global__ void weigh() { total = weights[0] ^ weights[1], managed = 3; }
__global__ void opt_in() {}
__global__ void check_kernel(int *p) { *p = 1; }

static int *allocate() {
  int *p;
  cudaMalloc(&p, sizeof *p);
  return p;
}
static int fetch(const int *p) {
  int got;
  cudaMemcpy(&got, p, sizeof got, cudaMemcpyDeviceToHost);
  return got;
}

void check_arguments(short step) { // proved
  Job job{allocate(), step};
  v2::run<3><<<1, 1>>>(job, true);
  assert(fetch(job.out) == 6 * step);
}
void check_host_reads_device(int n) { // refuted: the host reads
  int *p = allocate();
  put<<<1, 1>>>(p, n);
  assert(*p == n);
}
void check_device_writes_host(int n) { // refuted: in the host's memory
  int local;
  put<<<1, 1>>>(&local, n);
}
void check_direction(int n) { // refuted: cudaMemcpyDeviceToHost
  cudaMemcpy(allocate(), &n, sizeof n, cudaMemcpyDeviceToHost);
}
void check_copy_too_long(uint8_t size) { // refuted: outside
  char bytes[256] = {};
  if (size <= 5) cudaMemcpy(allocate(), bytes, size, cudaMemcpyHostToDevice);
}
void check_use_after_free(int n) { // refuted: freed
  int *p = allocate();
  cudaFree(p);
  put<<<1, 1>>>(p, n);
}
void check_wrong_release() { // refuted: cudaFree
  free(allocate());
}
void check_symbols(int a, int b) { // proved
  int pair[] = {a, b}, got;
  cudaMemcpyToSymbol(weights, pair, sizeof pair);
  weigh<<<1, 1>>>();
  cudaMemcpyFromSymbol(&got, total, sizeof got);
  assert(got == (a ^ b) && managed == 3);
}
__global__ void pick(int *out) { out[weights[0]] = 1; }
void check_symbol_not_set() { // bounded: `weights` has its initial value
  int *p;
  cudaMalloc(&p, sizeof *p);
  pick<<<1, 1>>>(p);
}
__global__ void count(int *out) {
  static int calls;
  out[calls++] = 1;
}
void check_static_of_a_kernel() { // bounded: `calls` has its initial value
  int *p;
  cudaMalloc(&p, 2 * sizeof *p);
  count<<<1, 1>>>(p), count<<<1, 1>>>(p);
}
__device__ int scratch[2048];
__global__ void clear(int *p) { p[threadIdx.x] = 0, scratch[threadIdx.x] = 0; }
void check_symbol_only_written(int n) { // proved
  int *p;
  if (n > 0 && !cudaMalloc(&p, 8 * sizeof *p)) clear<<<1, min(n, 8)>>>(p);
}
void check_constant_written() { // refuted: constant memory
  int *p;
  cudaGetSymbolAddress((void **)&p, weights);
  clear<<<1, 1>>>(p);
}
void check_symbol_too_small(int a) { // refuted: outside
  int three[] = {a, a, a};
  cudaMemcpyToSymbol(weights, three, sizeof three);
}
void check_managed(int n) { // proved
  int *p;
  cudaMallocManaged(&p, sizeof *p);
  put<<<1, 1>>>(p, n);
  cudaDeviceSynchronize();
  assert(*p == n);
}
void check_managed_not_waited_for(int n, bool waits) { // bounded: nothing synchronises
  int *p;
  cudaMallocManaged(&p, sizeof *p);
  put<<<1, 1>>>(p, n);
  if (waits) cudaDeviceSynchronize();
  assert(*p == n);
}
static void in_two_streams(int n, bool is_ordered) {
  cudaStream_t first, second;
  cudaEvent_t done;
  cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&done);
  int *p = allocate();
  put<<<1, 1, 0, first>>>(p, 0);
  cudaEventRecord(done, first);
  if (is_ordered) cudaStreamWaitEvent(second, done);
  put<<<1, 1, 0, second>>>(p, n);
  assert(fetch(p) == n);
}
void check_event(int n) { in_two_streams(n, true); } // proved
void check_no_event(int n) { in_two_streams(n, false); } // bounded: two streams
void check_opt_in_too_large() { // refuted: shared memory
  assert(cudaFuncSetAttribute(opt_in, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10) != cudaSuccess);
  assert(cudaGetLastError() != cudaSuccess && cudaGetLastError() == cudaSuccess);
  opt_in<<<1, 1, 200 << 10>>>();
}
void check_pitch(uint8_t width) { // proved
  char *p;
  size_t pitch;
  if (width) cudaMallocPitch(&p, &pitch, width, 2), cudaMemset(p + pitch, 0, width), assert(pitch >= width);
}

__device__ void check_bits(unsigned a, unsigned b) { // proved
  assert(__byte_perm(a, b, 0x3218) == a && __popc(__brev(1)) == 1 && __ffs(a | 1) == 1);
  assert(__funnelshift_l(a, b, 8) == (b << 8 | a >> 24) && __umulhi(a, 2) == a >> 31);
  assert(__vadd4(a, 0) == a && min(a, b) <= a);
}
__device__ void check_device_overflow(int a) { assert(a + 1 != a); } // refuted: signed overflow
__device__ void check_device_shift(unsigned n) { assert(1u << n); } // refuted: shift
__device__ void check_view(unsigned bits) { // proved
  assert(__half_as_ushort(reinterpret_cast<const half2 *>(&bits)->y) == bits >> 16);
}
__device__ void check_small_floats(int8_t n) { // proved
  assert(__half2float(__int2half_rn(n)) == n && __bfloat162float(__float2bfloat16(n)) == n);
  assert(float(__nv_fp8_e4m3(1000.0f)) == 448.0f);
}
__device__ void check_bfloat16_rounds(short n) { // refuted: assertion
  assert(__bfloat162float(__float2bfloat16(n)) == n);
}
__device__ void check_conversion_clamps(float x) { // proved
  if (x > 3e9f) assert(int(x) == INT32_MAX);
}
__device__ void check_transcendental(float x) { // unknown
  if (x == 0) assert(__expf(x) == 1 && expf(x) == 1);
}
__device__ void check_load(unsigned a, unsigned b) { // proved
  alignas(8) unsigned pair[] = {a, b};
  unsigned got;
  asm("ld.u32 %0, [%1+4];" : "=r"(got) : "l"(pair));
  assert(got == b);
}
__device__ void check_predicated_load(unsigned n) { // refuted: outside
  unsigned pair[2] = {}, got = 0;
  asm("{ .reg .pred p; setp.le.u32 p, %2, 2; @p ld.u32 %0, [%1]; }" : "+r"(got) : "l"(pair + n), "r"(n));
}

__host__ __device__ inline unsigned low_bits(unsigned n) {
#ifdef __CUDA_ARCH__
  return (1u << n) - 1;
#else
  return n < 32 ? (1u << n) - 1 : ~0u;
#endif
}
void check_arms(unsigned n) { assert(!(low_bits(n) & 1) == !n); } // proved
