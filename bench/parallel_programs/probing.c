// Usage: probing REGIONS STEPS. In each region one rank works and then sends a message. The other looks for
// that between short stretches of its own work, and so never waits. Then they change places.
#include <mpi.h>

#include "shape.h"
#include "timing.h"

enum { kPollsPerRegion = 100 };

int main(int words, char** word) {
  int rank = 0;
  MPI_Init(&words, &word);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const Shape shape = shape_from(words - 1, word + 1);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  for (long region = 0; region < shape.regions; ++region) {
    if (region % 2 == rank) {
      multiply(shape.steps);
      MPI_Ssend(NULL, 0, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
      continue;
    }
    for (int has_come = 0; !has_come;) {
      multiply(shape.steps / kPollsPerRegion);
      MPI_Iprobe(1 - rank, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    }
    MPI_Recv(NULL, 0, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank == 0) report_since(start);
  return MPI_Finalize();
}
