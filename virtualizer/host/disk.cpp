#include "virtualizer/host/disk.h"

namespace vgrid {

struct Disk::Request : Disks::Access {
  Request(Disk& its_disk, const DiskRequest& request, std::function<void(bool)> when_done)
      : disk(its_disk), left(request), done(std::move(when_done)), latency(disk.events_, disk.owner_) {
    disk.note_levels();
    ++disk.requests_;
  }
  Request(const Request&) = delete;
  ~Request() override {
    disk.note_levels();
    --disk.requests_;
    if (!place) return;
    disk.transfers_.erase(*place);
    disk.writes_ -= left.writes ? 1 : 0;
  }

  Disk& disk;
  DiskRequest left;
  std::function<void(bool)> done;
  Timer latency;
  std::optional<std::list<Request*>::iterator> place;
  /// What `left` takes on a disk that does nothing else.
  Duration time{};
  std::unique_ptr<HostModel::Work> transfer;
};

std::unique_ptr<Disks::Access> Disk::access(const DiskRequest& request, std::function<void(bool)> done) {
  auto access = std::make_unique<Request>(*this, request, std::move(done));
  access->latency.set(later(events_.now(), request.seeks ? spec_.latency : 0s),
                      [this, &begun = *access] { begin_transfer(begun); });
  return access;
}

void Disk::begin_transfer(Request& request) {
  note_levels();
  request.place = transfers_.insert(transfers_.end(), &request);
  writes_ += request.left.writes ? 1 : 0;
  charge_transfer(request);
}

void Disk::charge_transfer(Request& request) {
  const auto [writes, size] = std::pair(request.left.writes, request.left.size);
  const std::optional<BitRate> rate = writes ? spec_.write : spec_.read;
  if (!rate && works_)
    history_.count(writes ? quantity::bytes_written : quantity::bytes_read, static_cast<double>(size.count));
  request.time = rate && works_ ? rate->time_for(size) : 0s;
  request.transfer =
      time_.use(request.time, [done = request.done, has_failed = !works_] { done(has_failed); });
}

void Disk::change(const Change& change) {
  const auto set = [](std::optional<BitRate>& rate, std::optional<BitRate> to) {
    if (to) rate = to == kNoLimit ? std::nullopt : to;
  };
  note_levels();
  set(spec_.read, change.read);
  set(spec_.write, change.write);
  spec_.latency = change.disk_latency.value_or(spec_.latency);
  works_ = change.disk_works.value_or(works_);
  for (Request* request : transfers_) {
    if (request->time == 0s) continue;
    const double share_left = 1 - to_seconds(request->transfer->done()) / to_seconds(request->time);
    request->left.size.count =
        static_cast<std::uint64_t>(static_cast<double>(request->left.size.count) * std::max(share_left, 0.0));
    request->transfer.reset();
    charge_transfer(*request);
  }
}

Series::Levels Disk::levels() const {
  const auto all = static_cast<double>(transfers_.size());
  const auto bytes = [&](std::optional<BitRate> rate, double transfers) {
    return rate && all > 0 ? static_cast<double>(rate->per_second) / 8 * transfers / all : 0;
  };
  return {all > 0 ? 1.0 : 0.0, bytes(spec_.read, all - writes_), bytes(spec_.write, writes_),
          static_cast<double>(requests_)};
}

void Disk::note_levels() { history_.extend(events_.now(), levels()); }

Spans Disk::history() const {
  Series history = history_;
  history.extend(events_.now(), levels());
  return history.spans();
}

}  // namespace vgrid
