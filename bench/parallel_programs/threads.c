// Usage: threads atomics|pause|spinlock|adaptive|ring REGIONS STEPS [uneven]. The work of shape.h on two
// threads, which wait for each other in the way named.
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "shape.h"
#include "timing.h"

enum { kThreads = 2, kCacheLine = 64, kGates = 3, kSlots = 4, kBurst = 4 * kSlots };

typedef struct {
  alignas(kCacheLine) atomic_long value;
} Counter;

typedef struct {
  alignas(kCacheLine) pthread_spinlock_t spinlock;
  pthread_mutex_t mutex;
} Gate;

typedef void Region(long region, int thread);

static Shape shape;
static Region* run_region;
static Counter arrived, passed, produced, consumed;
static Gate gates[kThreads][kGates];
static long slots[kSlots];

static long load(Counter* counter) { return atomic_load_explicit(&counter->value, memory_order_acquire); }

static void store(Counter* counter, long value) {
  atomic_store_explicit(&counter->value, value, memory_order_release);
}

// The last thread to arrive opens the barrier.
static void arrive(long region) {
  if (atomic_fetch_add(&arrived.value, 1) + 1 == (region + 1) * kThreads) store(&passed, region + 1);
}

static void with_atomics(long region, int thread) {
  work(&shape, region, thread, kThreads);
  arrive(region);
  while (load(&passed) <= region) {
  }
}

static void with_pause(long region, int thread) {
  work(&shape, region, thread, kThreads);
  arrive(region);
  while (load(&passed) <= region) __builtin_ia32_pause();
}

// A barrier made of locks alone, so that all waiting is the lock's. A thread keeps its gate for a region shut
// while it works, and then passes through the other's. With three gates, the one that it shuts for the next
// region is never one that the other has yet to pass.
static void with_spinlocks(long region, int thread) {
  work(&shape, region, thread, kThreads);
  pthread_spin_lock(&gates[thread][(region + 1) % kGates].spinlock);
  pthread_spin_unlock(&gates[thread][region % kGates].spinlock);
  pthread_spin_lock(&gates[1 - thread][region % kGates].spinlock);
  pthread_spin_unlock(&gates[1 - thread][region % kGates].spinlock);
}

static void with_adaptive_mutexes(long region, int thread) {
  work(&shape, region, thread, kThreads);
  pthread_mutex_lock(&gates[thread][(region + 1) % kGates].mutex);
  pthread_mutex_unlock(&gates[thread][region % kGates].mutex);
  pthread_mutex_lock(&gates[1 - thread][region % kGates].mutex);
  pthread_mutex_unlock(&gates[1 - thread][region % kGates].mutex);
}

// Thread 1 produces and thread 0 consumes. A ring would absorb turns of one item, so the slow side changes
// only after a burst that fills or drains it.
static void with_ring(long item, int thread) {
  if (thread == 1) {
    work(&shape, item / kBurst, thread, kThreads);
    while (item - load(&consumed) == kSlots) {
    }
    slots[item % kSlots] = item;
    store(&produced, item + 1);
  } else {
    while (load(&produced) == item) {
    }
    if (slots[item % kSlots] != item) abort();
    store(&consumed, item + 1);
    work(&shape, item / kBurst, thread, kThreads);
  }
}

static void make_gates(int thread) {
  pthread_mutexattr_t adaptive;
  pthread_mutexattr_init(&adaptive);
  pthread_mutexattr_settype(&adaptive, PTHREAD_MUTEX_ADAPTIVE_NP);
  for (int gate = 0; gate < kGates; ++gate) {
    pthread_spin_init(&gates[thread][gate].spinlock, PTHREAD_PROCESS_PRIVATE);
    pthread_mutex_init(&gates[thread][gate].mutex, &adaptive);
  }
  pthread_spin_lock(&gates[thread][0].spinlock);
  pthread_mutex_lock(&gates[thread][0].mutex);
}

static pthread_barrier_t ready;

static void run_thread(int thread) {
  make_gates(thread);
  pthread_barrier_wait(&ready);
  // The first region is not timed, as a thread may be slow to wake.
  run_region(0, thread);
  const double start = now();
  for (long region = 1; region <= shape.regions; ++region) run_region(region, thread);
  if (thread == 0) report_since(start);
}

static void* run_second_thread(void* unused) {
  run_thread(1);
  return unused;
}

int main(int words, char** word) {
  shape = shape_from(words - 2, word + 2);
  if (strcmp(word[1], "atomics") == 0) run_region = with_atomics;
  if (strcmp(word[1], "pause") == 0) run_region = with_pause;
  if (strcmp(word[1], "spinlock") == 0) run_region = with_spinlocks;
  if (strcmp(word[1], "adaptive") == 0) run_region = with_adaptive_mutexes;
  if (strcmp(word[1], "ring") == 0) run_region = with_ring;
  if (!run_region) return 2;
  pthread_t second;
  pthread_barrier_init(&ready, NULL, kThreads);
  if (pthread_create(&second, NULL, run_second_thread, NULL) != 0) return 1;
  run_thread(0);
  return pthread_join(second, NULL);
}
