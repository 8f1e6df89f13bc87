#include "coordinator/crew/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"

namespace vgrid::crew {
namespace {

constexpr const char* kMember = "vgrid-worker";

}  // namespace

bool has_mpirun() { return access(VGRID_MPIRUN, X_OK) == 0; }

std::unique_ptr<Subprocess> launch_members(const Roster& roster, const std::string& line_name,
                                           const std::filesystem::path& scratch) {
  const std::string member = sibling_program(kMember);
  const Subprocess::Options options;
  if (roster.rank) return std::make_unique<Subprocess>(std::vector{member, line_name}, options);
  if (!has_mpirun())
    throw MachineError("several workers need Open MPI. As root, run: apt-get install openmpi-bin");

  // In a folder that they share, an mpirun that ends can remove what one that starts is making.
  std::vector<std::string> words{"/usr/bin/env", "TMPDIR=" + scratch.string(), VGRID_MPIRUN};
  // Without recovery, mpirun would kill the others when one dies, before they have handed in their results.
  words.insert(words.end(),
               {"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--enable-recovery"});
  const auto set = [&](const char* name, const char* value) {
    words.insert(words.end(), {"--mca", name, value});
  };
  const auto add_ranks = [&](const std::string& machine, std::size_t count) {
    words.insert(words.end(), {"--host", fmt::format("{}:{}", machine, count), "-np", std::to_string(count),
                               "--wdir", "/", member, line_name});
  };
  if (roster.machines.empty()) {
    set("btl", "self,vader");
    set("oob_tcp_if_include", "lo");
  } else {
    // The machines need not be able to log in to each other, and no daemon depends on another's.
    set("plm_rsh_no_tree_spawn", "1");
    set("routed", "direct");
    set("orte_keep_fqdn_hostnames", "1");
  }
  add_ranks("localhost", roster.machines.empty() ? roster.workers + 1 : 1);
  for (auto first = roster.machines.begin(); first != roster.machines.end();) {
    const auto end =
        std::find_if(first, roster.machines.end(), [&](const std::string& name) { return name != *first; });
    words.emplace_back(":");
    add_ranks(*first, end - first);
    first = end;
  }
  return std::make_unique<Subprocess>(words, options);
}

void become_member() {
  const std::string member = sibling_program(kMember);
  execl(member.c_str(), member.c_str(), nullptr);
  throw_errno("run " + member);
}

}  // namespace vgrid::crew
