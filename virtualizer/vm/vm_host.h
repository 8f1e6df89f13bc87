// A running host of `kind: vm`: a QEMU guest, whose programs an agent starts.
#pragma once

#include "virtualizer/host/running_host.h"
#include "virtualizer/host/site_names.h"
#include "virtualizer/host/spawner.h"
#include "virtualizer/vm/ethernet_edge.h"
#include "virtualizer/vm/hypervisor.h"
#include "virtualizer/vm/remote_stdio.h"

namespace vgrid::vm {

class VmHost : public RunningHost {
 public:
  /// Boots it, which takes no virtual time.
  VmHost(const Experiment& experiment, const Directory& directory, HostId id, Worker& worker,
         Spawner& spawner, Hypervisor& hypervisor, RawPort& port);

  void launch(Launch launch, std::shared_ptr<ProcessTree> tree) override;
  void kill(const ProcessTree& tree, int signal, Whom whom) override;
  /// Only for the end of the run, as the guest leaves virtual time to answer.
  Duration cpu_time(const Account& account) override;
  std::vector<ThreadReport> describe(const ProcessTree& tree, std::size_t& stacks_left) const override;
  bool await_port(std::uint16_t port) override;
  void change(const Change& change) override;
  void crash() override;
  void reboot() override;
  std::string outside_path(std::string_view path) const override;

 private:
  struct Program {
    std::shared_ptr<ProcessTree> tree;
    std::optional<RemoteStdio> stdio;
  };

  void boot();
  Duration longest_boot() const;
  void start_driver(Lines lines);
  /// Runs the guest outside virtual time until the agent says `last`. Returns false if it never does.
  bool run_until(Opcode last);
  void collect_usage();
  [[noreturn]] void give_up(std::string_view what);
  void say(Opcode opcode, std::uint32_t id, std::string_view bytes = {});
  void take(const Driver::Output& output);
  void take(const AgentMessage& received);
  void hear_of(Program& program, const AgentMessage& received);

  const Experiment& experiment_;
  HostId id_;
  const HostSpec& spec_;
  SiteNames names_;
  Worker& worker_;
  Hypervisor& hypervisor_;
  pid_t view_;
  EthernetEdge edge_;
  double speed_ = spec_.speed.factor;
  double load_ = spec_.load;
  /// Null while the host is down.
  std::unique_ptr<Driver> driver_;
  MessageParser listener_;
  std::map<std::uint32_t, Program> programs_;
  std::uint32_t launches_ = 0;
  bool has_told_usage_ = false;
};

}  // namespace vgrid::vm
