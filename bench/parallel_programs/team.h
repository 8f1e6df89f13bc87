// Lets one source be built for OpenMP or, with WITH_MPI, for MPI. Without MPI there is one rank.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

typedef struct {
  int rank, ranks;
} Team;

static inline Team join_team(void) {
  Team team = {0, 1};
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &team.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &team.ranks);
#endif
  return team;
}

static inline void leave_team(void) {
#ifdef WITH_MPI
  MPI_Finalize();
#endif
}

static inline double sum_over_ranks(double value) {
#ifdef WITH_MPI
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#endif
  return value;
}

static inline void require(int condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

static inline void* zeroed(size_t count, size_t size) {
  void* memory = calloc(count, size);
  require(memory != NULL, "There is not enough memory.");
  return memory;
}
