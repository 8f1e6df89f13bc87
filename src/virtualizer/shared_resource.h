// Cores, or a disk, shared evenly among those who have work for them.
//
// This is round-robin with a quantum too short to see: with n users of k servers, each gets min(1, k/n) of
// one.
#pragma once

#include <map>

#include "core/measurements.h"
#include "interpose/host_model.h"

namespace vgrid {

class SharedResource {
 public:
  /// `available` is the part of each server's time that other load leaves.
  SharedResource(EventQueue& events, Owner owner, int servers, double available = 1,
                 std::size_t most_spans = 0)
      : events_(events),
        timer_(events, owner),
        servers_(servers),
        available_(available),
        history_(events.now(), most_spans) {}

  /// Calls `done` when `time` of one server has been given. `Duration::max()` never ends.
  std::unique_ptr<HostModel::Work> use(Duration time, std::function<void()> done);
  /// Calls `done` when each user has been given `time` more.
  std::unique_ptr<HostModel::Work> mark(Duration time, std::function<void()> done);

  void set_available(double available);
  /// Forgets the usage so far.
  void restart_usage();

  int users() const { return users_; }
  double rate_of_free_server() const { return users() < servers_ ? available_ : 0; }
  /// What a user that was always there would have had by now.
  Duration share_so_far() const;
  CoreUsage usage();
  /// The quantities are those of a host.
  Spans history() const;

 private:
  /// The share at which a claim is complete, and its place in the order of arrival.
  using Key = std::pair<long double, std::uint64_t>;
  class Claim;
  struct Entry {
    bool takes_share;
    std::function<void()> done;
  };

  std::unique_ptr<HostModel::Work> add(Duration time, Entry entry);
  /// Returns its callback, or none if it is complete.
  std::function<void()> remove(const Key& key);
  long double rate() const;
  Series::Levels levels() const;
  void catch_up();
  void plan();

  EventQueue& events_;
  Timer timer_;
  int servers_;
  double available_;
  std::map<Key, Entry> claims_;
  int users_ = 0;
  std::uint64_t arrivals_ = 0;
  Series history_;
  Instant caught_up_{};
  // In nanoseconds.
  long double share_ = 0;
  long double busy_ = 0;
  std::array<double, 3> load_averages_{};
};

}  // namespace vgrid
