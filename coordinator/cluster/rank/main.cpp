// `vgrid-worker`: one MPI rank of a run on several workers. vgrid starts it.
#include <csignal>
#include <cstdio>

#include "coordinator/cluster/rank/worker_rank.h"
#include "core/interrupt.h"
#include "core/machine.h"
#include "core/version.h"

int main(int count, char** words) try {
  using namespace vgrid;
  if (!std::getenv("PMIX_RANK")) {
    std::fputs("vgrid-worker is started by `vgrid run --workers N`\n", stderr);
    return 2;
  }
  // MPI's threads and the Messenger's inherit this mask, so signals and the guests' stops reach this thread
  // alone.
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  note_interrupts();
  static cluster::Messenger messenger(count > 1 ? words[1] : "");
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);

  messenger.tell_controller(cluster::MessageType::hello, version() + "\n" + machine_name());
  try {
    cluster::WorkerRank(messenger,
                        cluster::read<cluster::PreflightRequest>(messenger.await_controller().bytes))
        .serve();
  } catch (const cluster::ShutDown&) {
    messenger.leave();
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "vgrid-worker: %s\n", error.what());
  std::_Exit(3);
}
