#include "virtualizer/host/setup/become_init.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/embedded.h"
#include "core/errors.h"
#include "virtualizer/host/init/launch_request.h"
#include "virtualizer/host/setup/interfaces.h"

VGRID_EMBEDDED(vgrid_init)

namespace vgrid::setup {
namespace {

constexpr int kProgram = 4;

// Nothing of how vgrid was started may reach a guest.
void reset_process() {
  setsid();
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  checked(personality(ADDR_NO_RANDOMIZE), "turn address randomisation off");
  constexpr int kOwnProcess = 1;
  syscall(SYS_ioprio_set, kOwnProcess, 0, 0);
  prctl(PR_SET_TIMERSLACK, 50'000);
  // The kernel's interfaces carry nothing. Without this capability, a change to them that vgrid does not take
  // over fails, and is not accepted with no effect.
  checked(prctl(PR_CAPBSET_DROP, CAP_NET_ADMIN), "drop a capability");
  const sched_param priority{};
  sched_setscheduler(0, SCHED_BATCH, &priority);
}

// Leaves /dev/null as 0 to 2, the two descriptors that init needs, and no others.
void arrange_descriptors(int program, int control) {
  const std::array sources{open("/dev/null", O_RDWR), fcntl(control, F_DUPFD, kListener + 1),
                           fcntl(program, F_DUPFD, kListener + 1)};
  for (int number = 0; number < 3; ++number) dup2(sources[0], number);
  dup2(sources[1], launch::kSocket);
  dup3(sources[2], kProgram, O_CLOEXEC);
  close_range(kListener, ~0U, 0);
}

}  // namespace

Fd init_program() { return memory_file("init", vgrid_init()); }

void become_init(const Experiment& experiment, HostId host, const FileView& view, const Filter& filter,
                 int program, int control) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  arrange_descriptors(program, control);
  try {
    const Node& node = experiment.grid.node_of(host);
    checked(sethostname(node.name.data(), node.name.size()), "name a host");
    enter_new_network(node.address, experiment.grid.mtu_of(host));
    view.enter(host);
    reset_process();
    // Whether a fault finds a huge page depends on the machine, and the memory limit would then kill sooner.
    if (experiment.must_repeat() && experiment.grid.spec_of(host).memory)
      prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    send_message(launch::kSocket, "ready");
    {
      const auto go = receive_message(launch::kSocket);
      if (!go) _exit(1);
      checked(dup2(go->fds.at(0).get(), launch::kWorkersEnd), "keep a socket");
    }
    // From here on, most calls would wait for a worker that does not have the listener yet.
    filter.install();
    stop_for_tracer();
    std::array<char*, 2> arguments{const_cast<char*>("init"), nullptr};
    execveat(kProgram, "", arguments.data(), &arguments[1], AT_EMPTY_PATH);
  } catch (const std::exception& error) {
    send_message(launch::kSocket, error.what());
  }
  _exit(1);
}

}  // namespace vgrid::setup
