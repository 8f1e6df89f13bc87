// Usage: kernels latency|bandwidth|barrier. Rank 0 prints the seconds that the kernel took.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { kMessage = 1 << 20 };

static void latency(int rounds) {
  double sum = 1;
  for (int i = 0; i < rounds; ++i) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

static void bandwidth(int rounds) {
  static char message[kMessage];
  for (int i = 0; i < rounds; ++i) MPI_Bcast(message, kMessage, MPI_BYTE, i % 2, MPI_COMM_WORLD);
}

int main(int words, char** word) {
  int rank = 0;
  MPI_Init(&words, &word);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (words != 2) MPI_Abort(MPI_COMM_WORLD, 2);
  // Connections are made on first use.
  latency(20);
  const double start = MPI_Wtime();
  if (strcmp(word[1], "latency") == 0) latency(5000);
  if (strcmp(word[1], "bandwidth") == 0) bandwidth(16);
  if (strcmp(word[1], "barrier") == 0 && rank == 0) sleep(10);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("seconds=%.6f\n", MPI_Wtime() - start);
  return MPI_Finalize();
}
