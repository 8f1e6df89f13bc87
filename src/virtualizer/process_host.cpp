#include "virtualizer/process_host.h"

#include <sstream>

#include <fmt/format.h>
#include <poll.h>

#include "core/errors.h"
#include "interpose/terminals.h"
#include "virtualizer/init/launch_request.h"

namespace vgrid {
namespace {

HostFacts facts_of(const Experiment& experiment, HostId id, double machine_speed) {
  const Grid& grid = experiment.grid;
  const HostSpec& spec = grid.spec_of(id);
  return {.id = id,
          .owner = owner_of(grid[id].node),
          .name = grid.name_of(id),
          .address = grid.node_of(id).address,
          .link_rate = grid[grid[id].site].lan.bandwidth,
          .tcp = spec.tcp,
          .cores = spec.cores,
          .speed = spec.speed.against(experiment.core_flop_rate) / machine_speed,
          .memory = spec.memory,
          .has_disk = spec.disk.has_value()};
}

/// The latency passes for all requests side by side. Then each has its share of the disk's time.
struct DiskRequest : HostModel::DiskWork {
  DiskRequest(EventQueue& events, Owner owner) : latency(events, owner) {}
  Timer latency;
  std::unique_ptr<HostModel::Work> transfer;
};

}  // namespace

ProcessHost::ProcessHost(const Experiment& experiment, const Directory& directory, HostId id, Worker& worker,
                         Spawner& spawner, Transport& transport)
    : grid_(experiment.grid),
      skeleton_(spawner.skeleton(id)),
      core_flop_rate_(experiment.core_flop_rate),
      names_(grid_, directory, grid_[id].site),
      events_(worker.events),
      facts_(facts_of(experiment, id, worker.settings.machine_speed)),
      cores_(events_, facts_.owner, facts_.cores, 1 - grid_.spec_of(id).load, worker.settings.detail),
      disk_(events_, facts_.owner, 1) {
  GuestHost::Init init = spawner.make_host(id);
  init_ = init.pid;
  guests_ = std::make_unique<GuestHost>(worker, *this, transport, std::move(init));
  guests_->sockets.on_serving = [this](std::uint16_t port) {
    if (on_serving) on_serving(port);
  };
  // The disk may have given them the inode numbers of files that guests have removed.
  for (const InodeKey& made : spawner.view().made_on_disk(id)) worker.inodes.forget(made);
  if (!spawner.keeps_ids()) return;
  for (const auto& entry : skeleton_.foreign_entries()) {
    struct stat copy {};
    if (lstat(outside_path(entry.path.string()).c_str(), &copy) < 0) continue;
    InodeFacts& facts = worker.inodes[InodeKey::of(copy)];
    facts.user = entry.status.st_uid;
    facts.group = entry.status.st_gid;
  }
}

std::string ProcessHost::outside_path(std::string_view path) const {
  return fmt::format("/proc/{}/root{}", init_, path);
}

void ProcessHost::launch(Launch launch, std::shared_ptr<Lineage> lineage) {
  launches_.emplace_back(std::move(launch), std::move(lineage));
  if (!control_) send_launches();
}

void ProcessHost::send_launches() {
  const bool is_watched = static_cast<bool>(control_);
  if (!is_watched) control_ = guests_->borrow_from_init(launch::kWorkersEnd);
  for (; !launches_.empty() && poll_now(control_.get(), POLLOUT) == POLLOUT; launches_.pop_front()) {
    guests_->processes.expect(launches_.front().second);
    send_launch(launches_.front().first);
  }
  if (launches_.empty()) {
    control_watch_ = {};
    control_ = {};
  } else if (!is_watched) {
    control_watch_ =
        guests_->worker.watcher.watch(control_.get(), POLLOUT, [this](unsigned) { send_launches(); });
  }
}

void ProcessHost::change(const Change& change) {
  if (change.speed)
    facts_.speed = change.speed->against(core_flop_rate_) / guests_->worker.settings.machine_speed;
  if (change.load) cores_.set_available(1 - *change.load);
}

void ProcessHost::end_at(Instant end) {
  cores_.end_at(end);
  guests_->scheduler.end_at(end);
  guests_->chronicle.end_at(end);
}

void ProcessHost::hand_in() const {
  guests_->chronicle.hand_in();
  guests_->worker.recorder.measured(HostRecord{facts_.id, cores_.history()});
}

void ProcessHost::terminal_changed(const GuestFile& master) {
  guests_->uses_terminals = true;
  await_terminal_delivery(*guests_, master);
}

void ProcessHost::input_came() {
  guests_->scheduler.activity();
  guests_->scheduler.settle();
}

void ProcessHost::crash() {
  launches_.clear();
  guests_->kill_all();
}

void ProcessHost::reboot() {
  guests_->clocks.reboot(events_.now());
  cores_.restart_usage();
  guests_->cpu_usage.reboot();
  guests_->ipc_times = {};
  std::ostringstream entries;
  for (const launch::RuntimeEntry& entry : skeleton_.runtime_entries()) entries << entry;
  const Fd file = memory_file("reboot", entries.str());
  checked(send_message(guests_->borrow_from_init(launch::kWorkersEnd).get(), launch::kReboot,
                       std::array{file.get()}, MSG_DONTWAIT),
          "ask " + facts_.name + " to reboot");
  guests_->worker.watcher.touch();
}

void ProcessHost::send_launch(const Launch& launch) {
  const Fd file = memory_file("launch", launch.request(grid_, facts_.id));
  const std::array<Fd, 3> stdio = launch.make_stdio();
  for (const Fd& stream : stdio) {
    struct stat status {};
    checked(fstat(stream.get(), &status), "look at a program's output");
    guests_->stdio_inodes.insert(status.st_ino);
    if (launch.is_line_buffered && &stream == &stdio[1]) guests_->line_buffered.insert(InodeKey::of(status));
  }
  const std::array fds{file.get(), stdio[0].get(), stdio[1].get(), stdio[2].get()};
  checked(send_message(control_.get(), "launch", fds, MSG_DONTWAIT),
          "ask " + facts_.name + " to start a program");
  guests_->worker.watcher.touch();
}

std::unique_ptr<HostModel::DiskWork> ProcessHost::access_disk(DiskAccess access, Bytes size,
                                                              std::function<void()> done) {
  const DiskSpec& disk = grid_.spec_of(facts_.id).disk.value();
  const std::optional<BitRate> rate = access == DiskAccess::read ? disk.read : disk.write;
  auto request = std::make_unique<DiskRequest>(events_, facts_.owner);
  request->latency.set(later(events_.now(), disk.latency),
                       [this, &transfer = request->transfer, time = rate ? rate->time_for(size) : 0s,
                        done = std::move(done)] { transfer = disk_.use(time, done); });
  return request;
}

}  // namespace vgrid
