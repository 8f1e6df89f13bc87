#include "virtualizer/setup/host_birth.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/embedded.h"
#include "core/errors.h"
#include "virtualizer/init/launch_request.h"
#include "virtualizer/setup/interfaces.h"

VGRID_EMBEDDED(vgrid_init)

namespace vgrid::setup {
namespace {

constexpr int kProgram = 4;

void set_soft_limit(int resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = std::min(value, limit.rlim_max);
  setrlimit(resource, &limit);
}

// Nothing of how vgrid was started may reach a guest.
void reset_process() {
  setsid();
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  checked(personality(ADDR_NO_RANDOMIZE), "turn address randomisation off");
  set_soft_limit(RLIMIT_NOFILE, 1024);
  set_soft_limit(RLIMIT_STACK, 8 << 20);
  // A limit of exactly 1 also keeps a crash from being piped to the machine's handler.
  set_soft_limit(RLIMIT_CORE, 1);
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
    {
      const Fd inquirer = enter_new_network(node.address, experiment.grid.mtu_of(host));
      checked(dup2(inquirer.get(), launch::kInterfaceSocket), "keep a socket");
    }
    view.enter(host);
    reset_process();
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
