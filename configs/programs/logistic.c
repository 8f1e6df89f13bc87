// Usage: logistic N. Prints the mean of the logistic map at the N-th value of its parameter, and the CPU time
// taken.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char** words) {
  enum { kSteps = 40000000 };
  if (count != 2) return 2;
  const double growth = 3.5 + strtod(words[1], NULL) / 1000;
  double x = 0.5;
  double sum = 0;
  for (int step = 0; step < kSteps; ++step) {
    x = growth * x * (1 - x);
    sum += x;
  }
  printf("%f %f\n", sum / kSteps, (double)clock() / CLOCKS_PER_SEC);
  return 0;
}
