#include "coordinator/cluster/launch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"

namespace vgrid::cluster {
namespace {

constexpr const char* kRankProgram = "vgrid-worker";

}  // namespace

bool has_mpirun() { return access(VGRID_MPIRUN, X_OK) == 0; }

std::unique_ptr<Subprocess> launch_ranks(const HostList& host_list, const std::string& socket_name,
                                         const std::filesystem::path& scratch) {
  const std::string program = sibling_program(kRankProgram);
  const Subprocess::Options options;
  if (host_list.rank) return std::make_unique<Subprocess>(std::vector{program, socket_name}, options);
  if (!has_mpirun())
    throw MachineError("several workers need Open MPI. As root, run: apt-get install openmpi-bin");

  // In a folder that they share, an mpirun that ends can remove what one that starts is making.
  std::vector<std::string> words{"/usr/bin/env", "TMPDIR=" + scratch.string(), VGRID_MPIRUN};
  // Without recovery, mpirun would kill the others when one dies, before they have sent their results.
  words.insert(words.end(),
               {"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--enable-recovery"});
  const auto set = [&](const char* name, const char* value) {
    words.insert(words.end(), {"--mca", name, value});
  };
  const auto add_ranks = [&](const std::string& machine, std::size_t count) {
    words.insert(words.end(), {"--host", fmt::format("{}:{}", machine, count), "-np", std::to_string(count),
                               "--wdir", "/", program, socket_name});
  };
  if (host_list.machines.empty()) {
    set("btl", "self,vader");
    set("oob_tcp_if_include", "lo");
  } else {
    // The machines need not be able to log in to each other, and no daemon depends on another's.
    set("plm_rsh_no_tree_spawn", "1");
    set("routed", "direct");
    set("orte_keep_fqdn_hostnames", "1");
  }
  add_ranks("localhost", host_list.machines.empty() ? host_list.workers + 1 : 1);
  for (auto first = host_list.machines.begin(); first != host_list.machines.end();) {
    const auto end = std::find_if(first, host_list.machines.end(),
                                  [&](const std::string& name) { return name != *first; });
    words.emplace_back(":");
    add_ranks(*first, end - first);
    first = end;
  }
  return std::make_unique<Subprocess>(words, options);
}

void become_rank() {
  const std::string program = sibling_program(kRankProgram);
  execl(program.c_str(), program.c_str(), nullptr);
  throw_errno("run " + program);
}

}  // namespace vgrid::cluster
