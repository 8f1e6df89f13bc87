// A running host of `kind: process`: its namespaces and guests, and the models of its cores and disk.
#pragma once

#include "virtualizer/running_host.h"
#include "virtualizer/shared_resource.h"
#include "virtualizer/site_names.h"
#include "virtualizer/spawner.h"

namespace vgrid {

class ProcessHost : public RunningHost, public HostModel {
 public:
  ProcessHost(const Experiment& experiment, const Directory& directory, HostId id, Worker& worker,
              Spawner& spawner, Transport& transport);

  void launch(Launch launch, std::shared_ptr<Lineage> lineage) override;
  void kill(const Lineage& lineage, int signal, Whom whom) override { guests_->kill(lineage, signal, whom); }
  Duration cpu_time(const Account& account) override { return guests_->cpu_time(account); }
  void check() const override { guests_->processes.check_init(); }
  std::vector<std::string> describe(const Lineage& lineage) const override {
    return guests_->describe(lineage);
  }
  bool await_port(std::uint16_t port) override { return guests_->sockets.serves(port); }
  void change(const Change& change) override;
  void end_at(Instant end) override;
  void hand_in() const override;
  void crash() override;
  void reboot() override;
  std::string outside_path(std::string_view path) const override;
  bool may_await(const InodeKey& input) const override { return guests_->awaits(input); }
  void terminal_changed(const GuestFile& master) override;
  void input_came() override;

  GuestHost* guests() const { return guests_.get(); }

  const HostFacts& facts() const override { return facts_; }
  std::unique_ptr<Work> compute(const CoreClaim& claim, Duration time, std::function<void()> done) override {
    return cores_.use(time, std::move(done), claim);
  }
  std::unique_ptr<Work> mark(const CoreClaim& claim, Duration time, std::function<void()> done) override {
    return cores_.mark(time, std::move(done), claim);
  }
  std::unique_ptr<DiskWork> access_disk(DiskAccess access, Bytes size, std::function<void()> done) override;
  int running() const override { return cores_.users(); }
  double rate_of_free_core(const CoreClaim& claim) const override {
    return cores_.rate_of_free_server(claim);
  }
  CoreUsage usage() override { return cores_.usage(); }
  const NameSource& names() const override { return names_; }

 private:
  void send_launches();
  void send_launch(const Launch& launch);

  const Grid& grid_;
  const setup::Skeleton& skeleton_;
  std::optional<double> core_flop_rate_;
  SiteNames names_;
  EventQueue& events_;
  HostFacts facts_;
  SharedResource cores_;
  SharedResource disk_;
  pid_t init_ = 0;
  /// Those that init's socket has no room for yet, each with its lineage.
  std::deque<std::pair<Launch, std::shared_ptr<Lineage>>> launches_;
  /// Borrowed only while there are such.
  Fd control_;
  Watcher::Watch control_watch_;
  std::unique_ptr<GuestHost> guests_;
};

}  // namespace vgrid
