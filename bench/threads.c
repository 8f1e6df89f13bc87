// threads COUNT: starts that many threads, which nap and meet five times.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_barrier_t barrier;

static void* nap_and_meet(void* nothing) {
  for (int round = 0; round < 5; ++round) {
    usleep(1000);
    pthread_barrier_wait(&barrier);
  }
  return nothing;
}

int main(int words, char** word) {
  const int count = words == 2 ? atoi(word[1]) : 0;
  if (count < 1) return 2;
  pthread_t* threads = calloc(count, sizeof *threads);
  pthread_barrier_init(&barrier, NULL, count);
  for (int i = 0; i < count; ++i) {
    if (pthread_create(&threads[i], NULL, nap_and_meet, NULL) != 0) abort();
  }
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  free(threads);
  return 0;
}
