#include "coordinator/crew/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include "core/errors.h"

namespace vgrid::crew {
namespace {

constexpr const char* kMember = "vgrid-worker";

}  // namespace

bool has_mpirun() { return access(VGRID_MPIRUN, X_OK) == 0; }

std::unique_ptr<Subprocess> launch_members(const Roster& roster, const std::string& line_name) {
  const std::string member = sibling_program(kMember);
  Subprocess::Options options;
  if (roster.rank) return std::make_unique<Subprocess>(std::vector{member, line_name}, options);
  if (!has_mpirun())
    throw MachineError("several workers need Open MPI. As root, run: apt-get install openmpi-bin");

  // Without recovery, mpirun would kill the others when one dies, before they have handed in their results.
  std::vector<std::string> words{VGRID_MPIRUN,
                                 "--allow-run-as-root",
                                 "--oversubscribe",
                                 "--bind-to",
                                 "none",
                                 "--enable-recovery",
                                 "--wdir",
                                 "/",
                                 "-np",
                                 std::to_string(roster.workers + 1)};
  if (roster.machines.empty()) {
    words.insert(words.end(),
                 {"--host", "localhost", "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"});
  }
  const Fd hostfile =
      memory_file("hostfile", fmt::format("localhost\n{}\n", fmt::join(roster.machines, "\n")));
  if (!roster.machines.empty()) {
    // The machines need not be able to log in to each other.
    words.insert(words.end(), {"--hostfile", "/proc/self/fd/0", "--stdin", "none", "--mca", "rmaps", "seq",
                               "--mca", "plm_rsh_no_tree_spawn", "1", "--mca", "routed", "direct"});
    options.input = hostfile.get();
  }
  words.insert(words.end(), {member, line_name});
  return std::make_unique<Subprocess>(words, options);
}

void become_member() {
  const std::string member = sibling_program(kMember);
  execl(member.c_str(), member.c_str(), nullptr);
  throw_errno("run " + member);
}

}  // namespace vgrid::crew
