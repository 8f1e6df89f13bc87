// Usage: stalled_ranks recv|test|probe|deadlock. Rank 0 waits 100 s for a message, in the way named, and
// prints the seconds that it took and the rounds that it counted. With `deadlock`, nobody sends.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int words, char** word) {
  int rank = 0, message = 0, has_come = 0;
  long rounds = 0;
  MPI_Init(&words, &word);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  if (rank == 1 && strcmp(word[1], "deadlock") != 0) {
    sleep(100);
    MPI_Send(&message, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
  }
  if (strcmp(word[1], "probe") == 0) {
    while (!has_come) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
  }
  if (strcmp(word[1], "deadlock") == 0)
    MPI_Recv(&message, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Request request;
  MPI_Irecv(&message, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
  if (strcmp(word[1], "test") == 0) {
    for (; !has_come; ++rounds) MPI_Test(&request, &has_come, MPI_STATUS_IGNORE);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  printf("%f %ld\n", MPI_Wtime() - start, rounds);
  fflush(stdout);
  return MPI_Finalize();
}
