// Usage: sort MILLIONS ROUNDS. A bucket sort of random 32-bit keys. The keys are dealt into buckets by their
// top bits, each rank is sent a range of the buckets, and each bucket is then sorted in the cache.
#include <stdint.h>
#include <string.h>

#include "team.h"
#include "timing.h"

// A rank deals its keys in parts, which threads can take side by side. A bucket is split again into bins.
enum { kBucketBits = 10, kBuckets = 1 << kBucketBits, kBinBits = 14, kBins = 1 << kBinBits };
enum { kParts = 16, kMostRanks = 16 };

typedef uint32_t Key;

static Team team;
static int count, room, own_buckets;
static Key *keys, *dealt, *received, *sorted;
static int dealt_sizes[kBuckets];
// These are indexed by the sending rank and then by this rank's bucket.
static int received_sizes[kBuckets], received_starts[kBuckets + 1];
static int sorted_starts[kBuckets + 1];

static int bucket_of(Key key) { return (int)(key >> (32 - kBucketBits)); }

static int bin_of(Key key) { return (int)(key >> (32 - kBucketBits - kBinBits)) % kBins; }

static void make_keys(void) {
  uint64_t state = 1 + team.rank;
  for (int at = 0; at < count; ++at) {
    state = state * 2862933555777941757U + 3037000493U;
    keys[at] = state >> 32;
  }
}

static void deal(void) {
  static int places[kParts][kBuckets];
  const int length = count / kParts;
  memset(places, 0, sizeof places);
#pragma omp parallel for
  for (int part = 0; part < kParts; ++part)
    for (int at = part * length; at < (part + 1) * length; ++at) ++places[part][bucket_of(keys[at])];
  for (int bucket = 0, next = 0; bucket < kBuckets; ++bucket) {
    dealt_sizes[bucket] = 0;
    for (int part = 0; part < kParts; ++part) {
      const int size = places[part][bucket];
      places[part][bucket] = next;
      next += size;
      dealt_sizes[bucket] += size;
    }
  }
#pragma omp parallel for
  for (int part = 0; part < kParts; ++part)
    for (int at = part * length; at < (part + 1) * length; ++at)
      dealt[places[part][bucket_of(keys[at])]++] = keys[at];
}

static void exchange(void) {
#ifdef WITH_MPI
  int out[kMostRanks] = {0}, out_starts[kMostRanks] = {0}, in[kMostRanks] = {0}, in_starts[kMostRanks] = {0};
  MPI_Alltoall(dealt_sizes, own_buckets, MPI_INT, received_sizes, own_buckets, MPI_INT, MPI_COMM_WORLD);
  for (int bucket = 0; bucket < kBuckets; ++bucket) {
    out[bucket / own_buckets] += dealt_sizes[bucket];
    in[bucket / own_buckets] += received_sizes[bucket];
  }
  for (int rank = 1; rank < team.ranks; ++rank) {
    out_starts[rank] = out_starts[rank - 1] + out[rank - 1];
    in_starts[rank] = in_starts[rank - 1] + in[rank - 1];
  }
  require(in_starts[team.ranks - 1] + in[team.ranks - 1] <= room, "The keys are spread too unevenly.");
  MPI_Alltoallv(dealt, out, out_starts, MPI_UINT32_T, received, in, in_starts, MPI_UINT32_T, MPI_COMM_WORLD);
#else
  memcpy(received_sizes, dealt_sizes, sizeof dealt_sizes);
#endif
  for (int piece = 0; piece < kBuckets; ++piece)
    received_starts[piece + 1] = received_starts[piece] + received_sizes[piece];
  for (int bucket = 0; bucket < own_buckets; ++bucket) {
    sorted_starts[bucket + 1] = sorted_starts[bucket];
    for (int piece = bucket; piece < kBuckets; piece += own_buckets)
      sorted_starts[bucket + 1] += received_sizes[piece];
  }
}

static void sort_bucket(int bucket) {
  int places[kBins + 1] = {0};
  Key* result = sorted + sorted_starts[bucket];
  for (int piece = bucket; piece < kBuckets; piece += own_buckets)
    for (int at = received_starts[piece]; at < received_starts[piece + 1]; ++at)
      ++places[bin_of(received[at]) + 1];
  for (int bin = 0; bin < kBins; ++bin) places[bin + 1] += places[bin];
  for (int piece = bucket; piece < kBuckets; piece += own_buckets)
    for (int at = received_starts[piece]; at < received_starts[piece + 1]; ++at)
      result[places[bin_of(received[at])]++] = received[at];
  // A bin has only a few keys, so no key moves far.
  for (int next = 1; next < places[kBins]; ++next) {
    const Key key = result[next];
    int at = next;
    for (; at > 0 && result[at - 1] > key; --at) result[at] = result[at - 1];
    result[at] = key;
  }
}

static void sort(void) {
  deal();
  exchange();
#pragma omp parallel for
  for (int bucket = 0; bucket < own_buckets; ++bucket) sort_bucket(bucket);
}

static void check(void) {
  int64_t difference = 0;
  for (int at = 0; at < count; ++at) difference += keys[at];
  for (int at = 0; at < sorted_starts[own_buckets]; ++at) {
    require(at == 0 || sorted[at - 1] <= sorted[at], "The keys are out of order.");
    difference -= sorted[at];
  }
  // A double holds the remainders exactly, but not the sums.
  const int64_t modulus = INT64_C(1) << 40;
  require((int64_t)sum_over_ranks((double)(difference % modulus)) % modulus == 0, "Keys were lost.");
}

int main(int words, char** word) {
  require(words == 3, "usage: sort MILLIONS ROUNDS");
  team = join_team();
  require(kMostRanks % team.ranks == 0, "The number of ranks must divide 16.");
  own_buckets = kBuckets / team.ranks;
  count = (int)strtol(word[1], NULL, 10) * (1 << 20) / team.ranks;
  room = count + count / 16;
  keys = zeroed(count, sizeof(Key));
  dealt = zeroed(count, sizeof(Key));
#ifdef WITH_MPI
  received = zeroed(room, sizeof(Key));
#else
  received = dealt;
#endif
  sorted = zeroed(room, sizeof(Key));
  make_keys();
  // No rank starts before all have their keys.
  sum_over_ranks(0);
  const double start = now();
  for (long left = strtol(word[2], NULL, 10); left > 0; --left) sort();
  sum_over_ranks(0);
  if (team.rank == 0) report_since(start);
  check();
  leave_team();
  return 0;
}
