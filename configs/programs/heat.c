// Heat spreads over a square plate, of which each rank has some rows. After each step, neighbours trade their
// edges. Usage: heat SIDE STEPS
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long side = argc == 3 ? atol(argv[1]) : 0;
  if (side < ranks) MPI_Abort(MPI_COMM_WORLD, 2);
  const long rows = side * (rank + 1) / ranks - side * rank / ranks;
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

  // Two copies, each with a row of the neighbour's on either side. The plate's upper edge is hot.
  const long cells = (rows + 2) * side;
  double* const memory = malloc(2 * cells * sizeof *memory);
  for (long i = 0; i < 2 * cells; ++i) memory[i] = rank == 0 && i % cells < side ? 100 : 20;

  double start = 0;
  const long steps = atol(argv[2]);
  // Step 0 opens the connections, and is not timed.
  for (long step = 0; step <= steps; ++step) {
    double* const old = memory + step % 2 * cells;
    double* const next = memory + (step + 1) % 2 * cells;
    MPI_Request trades[4];
    MPI_Irecv(old, (int)side, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &trades[0]);
    MPI_Irecv(old + (rows + 1) * side, (int)side, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &trades[1]);
    MPI_Isend(old + side, (int)side, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &trades[2]);
    MPI_Isend(old + rows * side, (int)side, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &trades[3]);
    MPI_Waitall(4, trades, MPI_STATUSES_IGNORE);
    for (long row = side; row <= rows * side; row += side) {
      for (long i = row + 1; i < row + side - 1; ++i)
        next[i] = (old[i - 1] + old[i + 1] + old[i - side] + old[i + side]) / 4;
    }
    if (step == 0 || step == steps) MPI_Barrier(MPI_COMM_WORLD);
    if (step == 0) start = MPI_Wtime();
  }
  if (rank == 0) printf("%d ranks solved it in %.6f s\n", ranks, MPI_Wtime() - start);
  free(memory);
  return MPI_Finalize();
}
