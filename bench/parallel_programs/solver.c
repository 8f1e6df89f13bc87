// Usage: solver SIDE SOLVES. Conjugate gradients for a 27-point stencil on a cube of SIDE points a side. The
// matrix is stored as compressed rows, at 324 bytes a point, so memory sets the pace. Each rank has a slab.
#include "team.h"
#include "timing.h"

enum { kStencil = 27, kIterations = 50 };

static Team team;
static int side, plane, rows;
static int *row_starts, *columns;
static double *entries, *solution, *residual, *product;
// The search direction has a plane of each neighbour's slab before and after this rank's rows.
static double* direction;

static int inside(int coordinate) { return coordinate >= 0 && coordinate < side; }

static void make_matrix(int first_plane) {
  row_starts = zeroed(rows + 1, sizeof *row_starts);
  columns = zeroed((size_t)rows * kStencil, sizeof *columns);
  entries = zeroed((size_t)rows * kStencil, sizeof *entries);
  int filled = 0;
  for (int row = 0; row < rows; ++row) {
    for (int point = 0; point < kStencil; ++point) {
      const int x = point % 3 - 1, y = point / 3 % 3 - 1, z = point / 9 - 1;
      if (!inside(row % side + x) || !inside(row / side % side + y) || !inside(first_plane + row / plane + z))
        continue;
      columns[filled] = row + x + y * side + z * plane;
      entries[filled++] = x || y || z ? -1 : kStencil;
    }
    row_starts[row + 1] = filled;
  }
}

static void exchange_planes(void) {
#ifdef WITH_MPI
  const int below = team.rank > 0 ? team.rank - 1 : MPI_PROC_NULL;
  const int above = team.rank + 1 < team.ranks ? team.rank + 1 : MPI_PROC_NULL;
  MPI_Request requests[4];
  MPI_Irecv(direction - plane, plane, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(direction + rows, plane, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(direction, plane, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(direction + rows - plane, plane, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
#endif
}

static void multiply(void) {
  exchange_planes();
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    double sum = 0;
    for (int at = row_starts[row]; at < row_starts[row + 1]; ++at)
      sum += entries[at] * direction[columns[at]];
    product[row] = sum;
  }
}

static double dot(const double* left, const double* right) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int row = 0; row < rows; ++row) sum += left[row] * right[row];
  return sum_over_ranks(sum);
}

// Returns the squared residual, as a share of the first.
static double solve(int iterations) {
#pragma omp parallel for
  for (int row = 0; row < rows; ++row) {
    solution[row] = 0;
    residual[row] = direction[row] = 1;
  }
  const double first = dot(residual, residual);
  double square = first;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    multiply();
    const double step = square / dot(direction, product), previous = square;
#pragma omp parallel for
    for (int row = 0; row < rows; ++row) {
      solution[row] += step * direction[row];
      residual[row] -= step * product[row];
    }
    square = dot(residual, residual);
    const double kept = square / previous;
#pragma omp parallel for
    for (int row = 0; row < rows; ++row) direction[row] = residual[row] + kept * direction[row];
  }
  return square / first;
}

int main(int words, char** word) {
  require(words == 3, "usage: solver SIDE SOLVES");
  team = join_team();
  side = (int)strtol(word[1], NULL, 10);
  require(side > 0 && side % team.ranks == 0, "SIDE must be a multiple of the number of ranks.");
  plane = side * side;
  rows = side / team.ranks * plane;
  make_matrix(side / team.ranks * team.rank);
  solution = zeroed(rows, sizeof(double));
  residual = zeroed(rows, sizeof(double));
  product = zeroed(rows, sizeof(double));
  direction = (double*)zeroed(rows + 2 * plane, sizeof(double)) + plane;
  // One iteration touches all pages, starts the threads and makes the connections.
  solve(1);
  const double start = now();
  for (long left = strtol(word[2], NULL, 10); left > 0; --left)
    require(solve(kIterations) < 1e-10, "The solver did not converge.");
  if (team.rank == 0) report_since(start);
  leave_team();
  return 0;
}
