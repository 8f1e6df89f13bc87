// Usage: ranks REGIONS STEPS [uneven]. The work of shape.h between MPI's barriers.
#include <mpi.h>

#include "shape.h"
#include "timing.h"

int main(int words, char** word) {
  int rank = 0, ranks = 0;
  MPI_Init(&words, &word);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Shape shape = shape_from(words - 1, word + 1);
  // Connections are made on first use.
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  for (long region = 0; region < shape.regions; ++region) {
    work(&shape, region, rank, ranks);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  if (rank == 0) report_since(start);
  return MPI_Finalize();
}
