// Ways in which a descriptor changes or closes after it has been used.
#include <sched.h>

#include "behave.h"

// Returns the reading end of a pipe whose writing end has been polled.
static int used_pipe(int* writing) {
  int ends[2];
  pipe2(ends, O_CLOEXEC);
  await(*writing = ends[1], POLLOUT);
  return ends[0];
}

BEHAVIOUR(a_used_descriptor_closes_in_each_way) {
  int writing = 0;
  int reading = used_pipe(&writing);
  close(writing);
  TOOK(0, await(reading, POLLIN));
  reading = used_pipe(&writing);
  dup2(0, writing);
  TOOK(0, await(reading, POLLIN));
  reading = used_pipe(&writing);
  close_range(writing, ~0U, 0);
  TOOK(0, await(reading, POLLIN));
  SHOW(await(writing, POLLOUT));
}

BEHAVIOUR(a_used_descriptor_closes_with_its_program) {
  for (int is_killed = 0; is_killed < 2; ++is_killed) {
    int writing = 0;
    const int reading = used_pipe(&writing);
    const pid_t child = fork();
    if (child == 0) {
      await(writing, POLLOUT);
      if (is_killed) raise(SIGKILL);
      execlp("sleep", "sleep", "60", NULL);
    }
    close(writing);
    SHOW(await(reading, POLLIN));
    kill(child, SIGKILL);
  }
}

static int close_number(void* number) { return close(*(int*)number); }

BEHAVIOUR(a_process_with_the_same_descriptors_closes_one) {
  static char stack[1 << 16] __attribute__((aligned(16)));
  int writing = 0;
  const int reading = used_pipe(&writing);
  show_exit(clone(close_number, stack + sizeof stack, CLONE_FILES | SIGCHLD, &writing));
  SHOW(await(reading, POLLIN));
}

BEHAVIOUR(another_process_changes_how_a_used_socket_waits) {
  int ends[2];
  char byte = 0;
  tcp_pair(ends);
  LATER(10, write(ends[1], "x", 1));
  SHOW(read(ends[0], &byte, 1));
  show_exit(-1);
  LATER(0, setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 20000}, sizeof(struct timeval)));
  show_exit(-1);
  TOOK(20, read(ends[0], &byte, 1));
  LATER(0, ioctl(ends[0], FIONBIO, &(int){1}));
  show_exit(-1);
  TOOK(0, read(ends[0], &byte, 1));
  LATER(0, fcntl(ends[0], F_SETFL, 0));
  show_exit(-1);
  TOOK(20, read(ends[0], &byte, 1));
}
