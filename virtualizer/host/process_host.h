// A running host of `kind: process`: its namespaces and guests, and the models of its cores and disks.
#pragma once

#include "interpose/host/guest_host.h"
#include "virtualizer/host/disk.h"
#include "virtualizer/host/running_host.h"
#include "virtualizer/host/site_names.h"
#include "virtualizer/host/spawner.h"

namespace vgrid {

class ProcessHost : public RunningHost, public HostModel {
 public:
  ProcessHost(const Experiment& experiment, const Directory& directory, HostId id, Interposer& interposer,
              Spawner& spawner, Transport& transport);

  void launch(Launch launch, std::shared_ptr<ProcessTree> tree) override;
  void kill(const ProcessTree& tree, int signal, Whom whom) override { guests_->kill(tree, signal, whom); }
  Duration cpu_time(const Account& account) override { return guests_->cpu_time(account); }
  void check() const override { guests_->check_init(); }
  std::vector<ThreadReport> describe(const ProcessTree& tree, std::size_t& stacks_left) const override {
    return guests_->describe(tree, stacks_left);
  }
  void check_output(std::string_view bytes, const Task& task) const override {
    if (worker_.settings.record) guests_->check_output(bytes, task.title());
  }
  void close() const override { guests_->close_log(); }
  bool await_port(std::uint16_t port) override { return guests_->serves(port); }
  void change(const Change& change) override;
  void end_at(Instant end) override;
  void flush() const override;
  void crash() override;
  void reboot() override;
  std::string outside_path(std::string_view path) const override;
  bool may_await(const InodeKey& input) const override { return guests_->awaits(input); }
  void terminal_changed(const GuestFile& master) override { guests_->terminal_changed(master); }
  void input_came() override { guests_->wake_affected(); }

  void change_disk(const std::string& mount, const Change& change);
  /// Copies the shared file systems that it serves, each to its mount point under `folder`.
  void keep_served_files(const std::filesystem::path& folder) const;
  GuestHost& guests() const { return *guests_; }
  pid_t init() const { return init_; }

  const HostFacts& facts() const override { return facts_; }
  std::unique_ptr<Work> compute(const CoreClaim& claim, Duration time, std::function<void()> done) override {
    return cores_.use(time, std::move(done), claim);
  }
  std::unique_ptr<Work> mark(const CoreClaim& claim, Duration time, std::function<void()> done) override {
    return cores_.mark(time, std::move(done), claim);
  }
  std::unique_ptr<Access> access(std::size_t disk, const DiskRequest& request,
                                 std::function<void(bool)> done) override {
    return disks_.at(disk).access(request, std::move(done));
  }
  int running() const override { return cores_.users(); }
  double rate_of_free_core(const CoreClaim& claim) const override {
    return cores_.rate_of_free_server(claim);
  }
  CoreUsage usage() override { return cores_.usage(); }
  double joules() override;
  const NameSource& names() const override { return names_; }

  /// It began before the host was made.
  std::function<Uptime()> uptime;

 private:
  void send_launches();
  void send_launch(const Launch& launch);

  const Grid& grid_;
  const setup::Skeleton& skeleton_;
  std::optional<double> core_flop_rate_;
  SiteNames names_;
  Worker& worker_;
  EventQueue& events_;
  HostFacts facts_;
  SharedResource cores_;
  std::deque<Disk> disks_;
  pid_t init_ = 0;
  /// The launches that init's socket has no room for yet, each with its process tree.
  std::deque<std::pair<Launch, std::shared_ptr<ProcessTree>>> launches_;
  /// That socket, which is borrowed only while launches wait.
  Fd control_;
  Watcher::Watch control_watch_;
  std::unique_ptr<GuestHost> guests_;
};

}  // namespace vgrid
