// `vgrid-worker`: one MPI rank of a spread run. vgrid starts it.
#include <csignal>
#include <cstdio>

#include "coordinator/member/member.h"
#include "core/interrupt.h"
#include "core/machine.h"
#include "core/version.h"

int main(int count, char** words) try {
  using namespace vgrid;
  if (!std::getenv("PMIX_RANK")) {
    std::fputs("vgrid-worker is started by `vgrid run --workers N`\n", stderr);
    return 2;
  }
  // MPI's threads and the Post's inherit this mask, so signals and the guests' stops reach this thread alone.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  note_interrupts();
  static crew::Post post(count > 1 ? words[1] : "");
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);

  post.tell_head(crew::Topic::hello, version() + "\n" + machine_name());
  try {
    crew::Member(post, crew::read<crew::Survey>(post.await_head().bytes)).serve();
  } catch (const crew::Dismissed&) {
    post.leave();
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "vgrid-worker: %s\n", error.what());
  std::_Exit(3);
}
