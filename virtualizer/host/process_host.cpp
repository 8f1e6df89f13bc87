#include "virtualizer/host/process_host.h"

#include <sstream>

#include <fmt/format.h>
#include <poll.h>

#include "core/errors.h"
#include "interpose/nfs/server.h"
#include "virtualizer/host/init/launch_request.h"

namespace vgrid {
namespace {

HostFacts facts_of(const Experiment& experiment, HostId id, const Spawner& spawner, double machine_speed) {
  const Grid& grid = experiment.grid;
  const HostSpec& spec = grid.spec_of(id);
  std::vector<DiskFacts> disks;
  for (const auto& [mount, disk] : spec.disks) disks.push_back({mount, disk.size});
  return {.id = id,
          .owner = owner_of(grid[id].node),
          .name = grid.name_of(id),
          .address = grid.node_of(id).address,
          .link_rate = grid[grid[id].site].lan.bandwidth,
          .net = spec.net,
          .cores = spec.cores,
          .speed = spec.speed.against(experiment.core_flop_rate) / machine_speed,
          .memory = spec.memory,
          .disks = std::move(disks),
          .file_systems = spawner.view().file_systems_of(id)};
}

}  // namespace

ProcessHost::ProcessHost(const Experiment& experiment, const Directory& directory, HostId id,
                         Interposer& interposer, Spawner& spawner, Transport& transport)
    : grid_(experiment.grid),
      skeleton_(spawner.skeleton(id)),
      core_flop_rate_(experiment.core_flop_rate),
      names_(grid_, directory, grid_[id].site),
      worker_(interposer.worker),
      events_(worker_.events),
      facts_(facts_of(experiment, id, spawner, worker_.settings.machine_speed)),
      cores_(events_, facts_.owner, facts_.cores, 1 - grid_.spec_of(id).load, worker_.settings.detail) {
  for (const auto& [mount, disk] : grid_.spec_of(id).disks)
    disks_.emplace_back(events_, facts_.owner, disk, worker_.settings.detail);
  GuestHost::Init init = spawner.make_host(id);
  init_ = init.pid;
  // The disk may have given the new host's files the inode numbers of files that guests have removed.
  for (const InodeKey& made : spawner.view().made_on_disk(id)) interposer.files.inodes.forget(made);
  guests_ = std::make_unique<GuestHost>(interposer, *this, transport, std::move(init));
  guests_->on_serving([this](std::uint16_t port) {
    if (on_serving) on_serving(port);
  });
  if (!spawner.keeps_ids()) return;
  for (const auto& entry : skeleton_.foreign_entries()) {
    struct stat copy {};
    if (lstat(outside_path(entry.path.string()).c_str(), &copy) < 0) continue;
    InodeFacts& facts = interposer.files.inodes[InodeKey::of(copy)];
    if (facts.remote_links) continue;
    facts.user = entry.status.st_uid;
    facts.group = entry.status.st_gid;
  }
}

std::string ProcessHost::outside_path(std::string_view path) const {
  return fmt::format("/proc/{}/root{}", init_, path);
}

void ProcessHost::launch(Launch launch, std::shared_ptr<ProcessTree> tree) {
  launches_.emplace_back(std::move(launch), std::move(tree));
  if (!control_) send_launches();
}

void ProcessHost::send_launches() {
  const bool is_watched = static_cast<bool>(control_);
  if (!is_watched) control_ = guests_->borrow_from_init(launch::kWorkersEnd);
  for (; !launches_.empty() && poll_now(control_.get(), POLLOUT) == POLLOUT; launches_.pop_front()) {
    guests_->expect(launches_.front().second);
    send_launch(launches_.front().first);
  }
  if (launches_.empty()) {
    control_watch_ = {};
    control_ = {};
  } else if (!is_watched) {
    control_watch_ = worker_.watcher.watch(control_.get(), POLLOUT, [this](unsigned) { send_launches(); });
  }
}

void ProcessHost::change(const Change& change) {
  if (change.speed) facts_.speed = change.speed->against(core_flop_rate_) / worker_.settings.machine_speed;
  if (change.load) cores_.set_available(1 - *change.load);
  guests_->change_clock(change.clock, change.drift);
}

void ProcessHost::change_disk(const std::string& mount, const Change& change) {
  disks_.at(std::ranges::find(facts_.disks, mount, &DiskFacts::mount) - facts_.disks.begin()).change(change);
}

double ProcessHost::joules() {
  const Uptime::Seconds seconds = uptime().until(events_.now());
  return grid_.spec_of(facts_.id).power.value().joules(
      seconds.up, seconds.loaded + to_seconds(cores_.given()) / facts_.cores);
}

void ProcessHost::end_at(Instant end) {
  cores_.end_at(end);
  guests_->end_at(end);
}

void ProcessHost::flush() const {
  guests_->flush();
  HostRecord record{facts_.id, cores_.history()};
  for (std::size_t i = 0; i < disks_.size(); ++i) record.disks[facts_.disks[i].mount] = disks_[i].history();
  if (const nfs::Server* server = guests_->file_server()) {
    for (const auto& [number, served] : server->exports()) record.file_systems[number] = served.history();
    record.serving_time = server->cpu_time();
  }
  record.shared_bytes = guests_->read_from_others();
  worker_.recorder.measured(std::move(record));
}

void ProcessHost::keep_served_files(const std::filesystem::path& folder) const {
  if (!guests_->file_server()) return;
  for (const auto& [number, served] : guests_->file_server()->exports()) {
    const FileSystemFacts& facts = served.facts();
    if (facts.servers.size() == 1) {
      served.copy_to(folder / std::filesystem::path(facts.mount).relative_path());
    } else {
      worker_.recorder.warn(
          fmt::format("cannot keep the files in {}, as they are striped; have a job copy them to /grid/work",
                      facts.mount));
    }
  }
}

void ProcessHost::crash() {
  launches_.clear();
  guests_->crash();
}

void ProcessHost::reboot() {
  guests_->reboot();
  cores_.restart_usage();
  std::ostringstream entries;
  for (const launch::RuntimeEntry& entry : skeleton_.runtime_entries()) entries << entry;
  const Fd file = memory_file("reboot", entries.str());
  checked(send_message(guests_->borrow_from_init(launch::kWorkersEnd).get(), launch::kReboot,
                       std::array{file.get()}, MSG_DONTWAIT),
          "ask " + facts_.name + " to reboot");
  guests_->wake_init();
}

void ProcessHost::send_launch(const Launch& launch) {
  const Fd file = memory_file("launch", launch.request(grid_, facts_.id));
  const std::array<Fd, 3> stdio = launch.make_stdio();
  for (const Fd& stream : stdio) {
    struct stat status {};
    checked(fstat(stream.get(), &status), "look at a program's output");
    guests_->note_stdio(InodeKey::of(status), launch.is_line_buffered && &stream == &stdio[1]);
  }
  const std::array fds{file.get(), stdio[0].get(), stdio[1].get(), stdio[2].get()};
  checked(send_message(control_.get(), "launch", fds, MSG_DONTWAIT),
          "ask " + facts_.name + " to start a program");
  guests_->wake_init();
}

}  // namespace vgrid
