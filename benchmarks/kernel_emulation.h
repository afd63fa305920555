// A native emulation of a grid, for differential_kernels.py. It shares nothing with laneproof.
// Threads are coroutines. Buffers check bounds and races, words know whether they were written, and UBSan traps.
#include <algorithm>
#include <coroutine>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <functional>
#include <vector>

static sigjmp_buf on_failure;
[[noreturn]] static void fail(int = 0) { siglongjmp(on_failure, 1); }

struct Word {
  unsigned bits = 0;
  bool is_unwritten = false;
  Word(unsigned bits = 0, bool is_unwritten = false) : bits(bits), is_unwritten(is_unwritten) {}
  friend Word operator+(Word a, Word b) { return {a.bits + b.bits, a.is_unwritten || b.is_unwritten}; }
};
static unsigned USE(Word word) { return word.is_unwritten ? (fail(), 0) : word.bits; }

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

enum Wait { none, barrier, syncwarp, shuffle, ballot };
struct Thread {
  Task task;
  Wait wait = none;
  int line = 0, source = 0;
  Word given, result;
};
struct Index { unsigned x; };
static Index threadIdx, blockIdx, blockDim, gridDim;
static int launches, phase, warp_phase[32];
static std::vector<Thread> threads;

struct Meeting : std::suspend_always {
  unsigned thread = threadIdx.x;
  Meeting(Wait wait, int line, Word given = {}, int source = 0) {
    Thread &own = threads[thread];
    own.wait = wait, own.line = line, own.given = given, own.source = source;
  }
  Word await_resume() { return threads[thread].result; }
};

struct Access {
  int launch, block, thread, phase, warp_phase;
  bool is_write, is_atomic;
  Word value;
};

struct Cell {
  Word value{0, true};
  std::vector<Access> accesses;
  void touch(bool is_write, bool is_atomic, Word stored = {}) {
    Access now{launches, int(blockIdx.x), int(threadIdx.x), phase, warp_phase[threadIdx.x / 32], is_write, is_atomic, stored};
    if (!accesses.empty() && accesses[0].launch != launches) accesses.clear();
    for (Access &old : accesses) {
      if (!(old.is_write || is_write) || (old.is_atomic && is_atomic)) continue;
      bool is_in_warp = old.thread / 32 == now.thread / 32 && old.warp_phase != now.warp_phase;
      if (old.block == now.block && (old.thread == now.thread || old.phase != phase || is_in_warp)) continue;
      bool are_stores = old.is_write && is_write && !old.is_atomic && !is_atomic;
      if (!are_stores || old.value.bits != stored.bits || old.value.is_unwritten || stored.is_unwritten) fail();
    }
    accesses.push_back(now);
  }
};

struct Buffer {
  std::vector<Cell> cells;
  Cell &at(long index) { return index < 0 || index >= long(cells.size()) ? (fail(), cells[0]) : cells[index]; }
};
static Buffer tile;

static Word LOAD(Buffer &buffer, long index) { return buffer.at(index).touch(false, false), buffer.at(index).value; }
static void STORE(Buffer &buffer, long index, Word value) {
  buffer.at(index).touch(true, false, value), buffer.at(index).value = value;
}
static Word ATOMIC_ADD(Buffer &buffer, long index, Word value) {
  Word old = buffer.at(index).value;
  return buffer.at(index).touch(true, true), buffer.at(index).value = old + value, old;
}

// Releases a warp whose live lanes all wait at the same kind of meeting.
static bool release_warp(unsigned first) {
  unsigned end = std::min(first + 32, blockDim.x), votes = 0;
  Wait wait = none;
  for (unsigned t = first; t < end; ++t) {
    if (threads[t].wait == none) continue;
    if (threads[t].wait == barrier || (wait != none && wait != threads[t].wait)) return false;
    wait = threads[t].wait, votes |= (threads[t].given.bits != 0) << t % 32;
  }
  for (unsigned t = first; t < end; ++t) {
    unsigned source = first + threads[t].source;
    bool is_there = source < end && threads[source].wait != none;
    threads[t].result = wait == ballot ? Word(votes) : is_there ? threads[source].given : Word(0, true);
  }
  for (unsigned t = first; t < end; ++t) threads[t].wait = none;
  warp_phase[first / 32] += wait == syncwarp;
  return wait != none;
}

static void run_block(const std::function<Task()> &kernel) {
  for (Thread &thread : threads) thread.task.handle.destroy();
  threads.assign(blockDim.x, {});
  for (Thread &thread : threads) thread.task = kernel();
  for (;;) {
    for (threadIdx.x = 0; threadIdx.x < blockDim.x; ++threadIdx.x)
      if (Thread &own = threads[threadIdx.x]; own.wait == none && !own.task.handle.done()) own.task.handle.resume();
    bool is_released = false;
    for (unsigned first = 0; first < blockDim.x; first += 32) is_released |= release_warp(first);
    if (is_released) continue;
    int line = 0;
    for (Thread &thread : threads) {
      if (thread.wait == none) continue;
      if (thread.wait != barrier || (line && line != thread.line)) fail();
      line = thread.line, thread.wait = none;
    }
    if (!line) return;
    ++phase;
  }
}

static void launch(int grid, int block, int words, const std::function<Task()> &kernel) {
  if (grid < 1 || block < 1 || block > 1024) fail();
  gridDim.x = grid, blockDim.x = block, ++launches;
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) tile.cells.assign(words, {}), run_block(kernel);
}

#define KERNEL static Task
#define BUFFER Buffer &
#define SHARED(words)
#define DYNAMIC_SHARED
#define RETURN co_return
#define SYNC co_await Meeting(barrier, __LINE__)
#define SYNCWARP co_await Meeting(syncwarp, 0)
#define SHUFFLE_XOR(value, step) (co_await Meeting(shuffle, 0, value, (threadIdx.x % 32) ^ (step)))
#define SHUFFLE_DOWN(value, step) \
  (co_await Meeting(shuffle, 0, value, threadIdx.x % 32 + (threadIdx.x % 32 + (step) < 32 ? (step) : 0)))
#define BALLOT(test) (co_await Meeting(ballot, 0, Word(test)))
#define ALLOCATE(name, words) static Buffer name; name.cells.assign(words, {})
#define CLEAR(name, words) for (Cell &cell : name.cells) cell.value = 0
#define LAUNCH(kernel, grid, block, words, dynamic, ...) launch(grid, block, words, [&] { return kernel(__VA_ARGS__); })
#define FETCH(name, index) name.at(index).value

// For each size, a line: whether the host fails, or else each word of its result, with ? for one that is unwritten.
static void report(int most, Buffer &(*host)(int)) {
  std::signal(SIGILL, fail), std::signal(SIGTRAP, fail);
  for (volatile int n = 1; n <= most; n = n + 1) {
    if (sigsetjmp(on_failure, 1)) {
      std::puts("fails");
      continue;
    }
    for (Cell &cell : host(n).cells) std::printf(cell.value.is_unwritten ? "? " : "%u ", cell.value.bits);
    std::puts("");
  }
}
