// The CUDA runtime's functions. They are checked like any other code, on the few hooks of cxx/cuda/runtime.py.
// A call that the runtime would refuse is a failure, so each function that returns has succeeded.
#pragma GCC system_header

extern "C" {
// `kind` is a cudaMemoryType.
void *laneproof_cuda_allocate(size_t size, int kind, void **holder);
void laneproof_cuda_free(void *address, int kind);
void laneproof_cuda_copy(void *to, const void *from, size_t size, cudaStream_t stream, int direction);
void laneproof_cuda_fill(void *to, int byte, size_t size, cudaStream_t stream);
void laneproof_cuda_launch(const void *stub, void **arguments, cudaStream_t stream, unsigned grid_x, unsigned grid_y,
                           unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, size_t shared,
                           size_t max_shared);
size_t laneproof_cuda_symbol_size(const void *symbol);
size_t laneproof_cuda_static_shared(const void *stub);
// A stream or an event. A blocking stream waits for the default one, and that for it.
void *laneproof_cuda_handle(bool is_blocking);
// All that precedes the first, precedes the second. Each is a stream, an event or `laneproof_cuda::host`.
void laneproof_cuda_order(const void *earlier, const void *later);
void laneproof_cuda_wait_for_all();
// A fact about the device that its architecture does not settle. It is the same each time.
int laneproof_cuda_property(const char *name, int least, int greatest);
void laneproof_cuda_withhold(void *address, size_t size, const char *reason);
[[noreturn]] void laneproof_cuda_unsupported(const char *what);
}

namespace laneproof_cuda {
static const void *const host = (const void *)-1;
constexpr int sm = LANEPROOF_SM, default_shared = 48 << 10, max_opted_in = 8;
constexpr int max_shared = (sm < 70 ? 48 : sm < 75 ? 96 : sm == 75 ? 64 : sm == 80 || sm == 87 ? 163
                            : sm < 90 || sm >= 120 ? 99 : 227) << 10;
constexpr int max_resident_threads = sm == 75 ? 1024 : (sm > 80 && sm < 90) || sm >= 110 ? 1536 : 2048;

static struct { unsigned grid[3], block[3]; size_t shared; void *stream; bool is_set; } configuration;
static struct { const void *kernel; int bytes; } opted_in[max_opted_in];
static cudaError_t last_error;

inline size_t shared_limit(const void *kernel) {
  for (int i = 0; i < max_opted_in && opted_in[i].kernel; ++i)
    if (opted_in[i].kernel == kernel) return opted_in[i].bytes;
  return default_shared - laneproof_cuda_static_shared(kernel);
}
inline int multiprocessors() { return laneproof_cuda_property("the number of multiprocessors", 1, 256); }
inline cudaError_t allocate(void **address, size_t size, int kind) {
  *address = laneproof_cuda_allocate(size, kind, address);
  return cudaSuccess;
}
inline cudaError_t wait_for(const void *handle) { return laneproof_cuda_order(handle, host), cudaSuccess; }
} // namespace laneproof_cuda

#define LANEPROOF_API extern "C" inline cudaError_t
#define LANEPROOF_DOES(...) { __VA_ARGS__; return cudaSuccess; }

// Memory.
LANEPROOF_API cudaMalloc(void **p, size_t size) { return laneproof_cuda::allocate(p, size, cudaMemoryTypeDevice); }
LANEPROOF_API cudaMallocAsync(void **p, size_t size, cudaStream_t) { return cudaMalloc(p, size); }
LANEPROOF_API cudaMallocManaged(void **p, size_t size, unsigned) {
  return laneproof_cuda::allocate(p, size, cudaMemoryTypeManaged);
}
LANEPROOF_API cudaMallocHost(void **p, size_t size) { return laneproof_cuda::allocate(p, size, cudaMemoryTypeHost); }
LANEPROOF_API cudaHostAlloc(void **p, size_t size, unsigned) { return cudaMallocHost(p, size); }
LANEPROOF_API cudaHostGetDevicePointer(void **p, void *on_host, unsigned) LANEPROOF_DOES(*p = on_host)
LANEPROOF_API cudaMallocPitch(void **p, size_t *pitch, size_t width, size_t height) {
  *pitch = (width + 511) / 512 * 512;
  return cudaMalloc(p, *pitch * height);
}
LANEPROOF_API cudaFreeAsync(void *p, cudaStream_t) LANEPROOF_DOES(laneproof_cuda_free(p, cudaMemoryTypeDevice))
LANEPROOF_API cudaFree(void *p) LANEPROOF_DOES(laneproof_cuda_free(p, cudaMemoryTypeDevice))
LANEPROOF_API cudaFreeHost(void *p) LANEPROOF_DOES(laneproof_cuda_free(p, cudaMemoryTypeHost))

LANEPROOF_API cudaMemcpyAsync(void *to, const void *from, size_t size, cudaMemcpyKind kind, cudaStream_t stream)
LANEPROOF_DOES(laneproof_cuda_copy(to, from, size, stream, kind))
LANEPROOF_API cudaMemcpy(void *to, const void *from, size_t size, cudaMemcpyKind kind) {
  laneproof_cuda_copy(to, from, size, 0, kind);
  return kind == cudaMemcpyDeviceToDevice ? cudaSuccess : laneproof_cuda::wait_for(0);
}
LANEPROOF_API cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                                size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  if (width > to_pitch || width > from_pitch) return laneproof_cuda::last_error = cudaErrorInvalidPitchValue;
  for (size_t row = 0; row < height; ++row)
    laneproof_cuda_copy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, width, stream, kind);
  return cudaSuccess;
}
LANEPROOF_API cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                           cudaMemcpyKind kind) {
  const cudaError_t status = cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, 0);
  return status || kind == cudaMemcpyDeviceToDevice ? status : laneproof_cuda::wait_for(0);
}
LANEPROOF_API cudaMemsetAsync(void *to, int byte, size_t size, cudaStream_t stream)
LANEPROOF_DOES(laneproof_cuda_fill(to, byte, size, stream))
LANEPROOF_API cudaMemset(void *to, int byte, size_t size) LANEPROOF_DOES(laneproof_cuda_fill(to, byte, size, 0))
LANEPROOF_API cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, cudaStream_t stream)
LANEPROOF_DOES(for (size_t row = 0; row < height; ++row) laneproof_cuda_fill((char *)to + row * pitch, byte, width, stream))
LANEPROOF_API cudaMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height) {
  return cudaMemset2DAsync(to, pitch, byte, width, height, 0);
}

// The host's name for a device variable is that variable's address here.
LANEPROOF_API cudaGetSymbolSize(size_t *size, const void *symbol) LANEPROOF_DOES(*size = laneproof_cuda_symbol_size(symbol))
LANEPROOF_API cudaGetSymbolAddress(void **p, const void *symbol)
LANEPROOF_DOES(laneproof_cuda_symbol_size(symbol), *p = (void *)symbol)
LANEPROOF_API cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return laneproof_cuda_symbol_size(symbol), cudaMemcpyAsync((char *)symbol + offset, from, size, kind, stream);
}
LANEPROOF_API cudaMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset, cudaMemcpyKind kind) {
  return laneproof_cuda_symbol_size(symbol), cudaMemcpy((char *)symbol + offset, from, size, kind);
}
LANEPROOF_API cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset, cudaMemcpyKind kind,
                                        cudaStream_t stream) {
  return laneproof_cuda_symbol_size(symbol), cudaMemcpyAsync(to, (char *)symbol + offset, size, kind, stream);
}
LANEPROOF_API cudaMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset, cudaMemcpyKind kind) {
  return laneproof_cuda_symbol_size(symbol), cudaMemcpy(to, (char *)symbol + offset, size, kind);
}

// Launches. Clang turns `<<<...>>>` into a push, and a call of the kernel's stub, which pops and launches.
extern "C" inline unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream) {
  if (laneproof_cuda::configuration.is_set) laneproof_cuda_unsupported("a launch among another's arguments");
  laneproof_cuda::configuration = {{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, shared, stream, true};
  return 0;
}
// The stub's call of this is not seen when clang decides which inline functions to emit.
extern "C" __attribute__((weak)) cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream) {
  auto &pushed = laneproof_cuda::configuration;
  grid->x = pushed.grid[0], grid->y = pushed.grid[1], grid->z = pushed.grid[2];
  block->x = pushed.block[0], block->y = pushed.block[1], block->z = pushed.block[2];
  *shared = pushed.shared, *(void **)stream = pushed.stream;
  pushed = {};
  return cudaSuccess;
}
extern "C" __attribute__((weak)) cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                                                              size_t shared, cudaStream_t stream)
LANEPROOF_DOES(laneproof_cuda_launch(stub, arguments, stream, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                                     laneproof_cuda::shared_limit(stub)))
LANEPROOF_API cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
  using namespace laneproof_cuda;
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return cudaSuccess;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) laneproof_cuda_unsupported("an attribute of clusters");
  if (value < 0 || value + laneproof_cuda_static_shared(kernel) > max_shared) return last_error = cudaErrorInvalidValue;
  for (auto &entry : opted_in)
    if (!entry.kernel || entry.kernel == kernel) return entry.kernel = kernel, entry.bytes = value, cudaSuccess;
  laneproof_cuda_unsupported("cudaFuncSetAttribute on so many kernels");
}
LANEPROOF_API cudaFuncSetCacheConfig(const void *, cudaFuncCache) LANEPROOF_DOES()

// Streams and events.
LANEPROOF_API cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
LANEPROOF_DOES(*stream = (cudaStream_t)laneproof_cuda_handle(!(flags & cudaStreamNonBlocking)))
LANEPROOF_API cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, 0); }
LANEPROOF_API cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}
LANEPROOF_API cudaStreamDestroy(cudaStream_t) LANEPROOF_DOES()
LANEPROOF_API cudaStreamSynchronize(cudaStream_t stream) { return laneproof_cuda::wait_for(stream); }
LANEPROOF_API cudaDeviceSynchronize() LANEPROOF_DOES(laneproof_cuda_wait_for_all())
LANEPROOF_API cudaEventCreate(cudaEvent_t *event) LANEPROOF_DOES(*event = (cudaEvent_t)laneproof_cuda_handle(false))
LANEPROOF_API cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { return cudaEventCreate(event); }
LANEPROOF_API cudaEventDestroy(cudaEvent_t) LANEPROOF_DOES()
LANEPROOF_API cudaEventRecord(cudaEvent_t event, cudaStream_t stream) LANEPROOF_DOES(laneproof_cuda_order(stream, event))
LANEPROOF_API cudaEventSynchronize(cudaEvent_t event) { return laneproof_cuda::wait_for(event); }
LANEPROOF_API cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned)
LANEPROOF_DOES(laneproof_cuda_order(event, stream))
LANEPROOF_API cudaEventElapsedTime(float *time, cudaEvent_t, cudaEvent_t)
LANEPROOF_DOES(laneproof_cuda_withhold(time, sizeof *time, "the time between two events is not known"))

// Errors and the device.
LANEPROOF_API cudaPeekAtLastError() { return laneproof_cuda::last_error; }
LANEPROOF_API cudaGetLastError() {
  const cudaError_t error = laneproof_cuda::last_error;
  laneproof_cuda::last_error = cudaSuccess;
  return error;
}
extern "C" inline const char *cudaGetErrorString(cudaError_t error) { return error ? "invalid argument" : "no error"; }
extern "C" inline const char *cudaGetErrorName(cudaError_t error) { return error ? "cudaErrorInvalidValue" : "cudaSuccess"; }
LANEPROOF_API cudaGetDeviceCount(int *count) LANEPROOF_DOES(*count = laneproof_cuda_property("the number of devices", 1, 16))
LANEPROOF_API cudaGetDevice(int *device) LANEPROOF_DOES(*device = 0)
LANEPROOF_API cudaSetDevice(int device) LANEPROOF_DOES(if (device) laneproof_cuda_unsupported("a second device"))
LANEPROOF_API cudaGetDeviceProperties(cudaDeviceProp *found, int) {
  using namespace laneproof_cuda;
  laneproof_cuda_withhold(found, sizeof *found, "this property of the device is not known");
  found->major = sm / 10, found->minor = sm % 10, found->warpSize = 32;
  found->multiProcessorCount = multiprocessors(), found->maxThreadsPerMultiProcessor = max_resident_threads;
  found->maxThreadsPerBlock = found->maxThreadsDim[0] = found->maxThreadsDim[1] = 1024, found->maxThreadsDim[2] = 64;
  found->maxGridSize[0] = 0x7fffffff, found->maxGridSize[1] = found->maxGridSize[2] = 65535;
  found->sharedMemPerBlock = default_shared, found->sharedMemPerBlockOptin = max_shared;
  return cudaSuccess;
}
LANEPROOF_API cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  using namespace laneproof_cuda;
  switch (attribute) {
  case cudaDevAttrComputeCapabilityMajor: *value = sm / 10; break;
  case cudaDevAttrComputeCapabilityMinor: *value = sm % 10; break;
  case cudaDevAttrWarpSize: *value = 32; break;
  case cudaDevAttrMultiProcessorCount: *value = multiprocessors(); break;
  case cudaDevAttrMaxThreadsPerMultiProcessor: *value = max_resident_threads; break;
  case cudaDevAttrMaxThreadsPerBlock: case cudaDevAttrMaxBlockDimX: case cudaDevAttrMaxBlockDimY: *value = 1024; break;
  case cudaDevAttrMaxBlockDimZ: *value = 64; break;
  case cudaDevAttrMaxGridDimX: *value = 0x7fffffff; break;
  case cudaDevAttrMaxGridDimY: case cudaDevAttrMaxGridDimZ: *value = 65535; break;
  case cudaDevAttrMaxSharedMemoryPerBlock: *value = default_shared; break;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = max_shared; break;
  default: laneproof_cuda_withhold(value, sizeof *value, "this attribute of the device is not known");
  }
  return cudaSuccess;
}

#undef LANEPROOF_API
#undef LANEPROOF_DOES
