// A host that is running: its namespaces and guests, and the models of its cores and disk.
#pragma once

#include "grid/directory.h"
#include "virtualizer/shared_resource.h"
#include "virtualizer/spawner.h"

namespace vgrid {

class VirtualHost : public HostModel {
 public:
  struct Launch {
    const Task& task;
    /// Index among the task's instances.
    std::size_t rank;
    bool on_terminal;
    std::function<std::array<Fd, 3>()> make_stdio;
  };

  VirtualHost(const Experiment& experiment, const Directory& directory, HostId id, Worker& worker,
              Spawner& spawner, Transport& transport);

  GuestHost& guests() const { return *guests_; }
  /// The program starts at the present virtual time.
  void launch(Launch launch, std::shared_ptr<Lineage> lineage);
  /// Takes on a new speed or load.
  void change(const Change& change);
  /// Kills every guest, and forgets the launches that have not begun.
  void crash();
  /// Clears what does not outlast a crash. The host's disk does.
  void reboot();
  /// Where the worker finds a path of the host's view.
  std::string outside_path(std::string_view path) const;

  const HostFacts& facts() const override { return facts_; }
  std::unique_ptr<Work> compute(Duration time, std::function<void()> done) override {
    return cores_.use(time, std::move(done));
  }
  std::unique_ptr<Work> access_disk(DiskAccess access, Bytes size, std::function<void()> done) override;
  Duration share_so_far() override { return cores_.share_so_far(); }
  int running() const override { return cores_.users(); }
  CoreUsage usage() override { return cores_.usage(); }
  std::optional<Name> look_up(std::string_view name) const override;
  std::optional<Name> look_up(Ipv4 address) const override;

 private:
  void send_launches();
  void send_launch(const Launch& launch);
  std::optional<Name> name_of(std::optional<NodeId> node) const;

  const Grid& grid_;
  std::optional<double> core_flop_rate_;
  const Directory& directory_;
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
