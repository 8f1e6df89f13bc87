// Cores, or a disk, shared among those who have work for them, with a quantum too short to see.
//
// CoreShares gives the rates. Work with equal claims forms a group with one share counter, and each piece is
// done when that counter reaches its own value. So a piece comes and goes without a look at the others, and
// only the groups that its servers connect it to get new rates.
#pragma once

#include <map>

#include "core/measurements.h"
#include "interpose/task/host_model.h"

namespace vgrid {

class SharedResource {
 public:
  /// `available` is the part of each server's time that other load leaves.
  SharedResource(EventQueue& events, Owner owner, int servers, double available = 1,
                 std::size_t most_spans = 0)
      : events_(events),
        timer_(events, owner),
        shares_(servers),
        available_(available),
        history_(events.now(), most_spans) {}

  /// Calls `done` when `time` of one server has been given. `Duration::max()` never ends.
  std::unique_ptr<HostModel::Work> use(Duration time, std::function<void()> done,
                                       const CoreClaim& claim = {});
  /// Calls `done` when each user with this claim has been given `time` more.
  std::unique_ptr<HostModel::Work> mark(Duration time, std::function<void()> done,
                                        const CoreClaim& claim = {});

  void set_available(double available);
  /// Forgets the usage so far.
  void restart_usage();
  /// The run is over. Progress and history are from now on given as they stood at `end`.
  void end_at(Instant end) { end_ = end; }

  int users() const { return users_; }
  /// The rate of one more user with this claim, if it would have a whole server. Otherwise zero.
  double rate_of_free_server(const CoreClaim& claim = {}) const;
  CoreUsage usage();
  /// What all users together have had, ever.
  Duration given();
  /// The quantities are those of a host.
  Spans history() const;

 private:
  /// The share at which a piece of work is complete, and its place in the order of arrival.
  using Key = std::pair<long double, std::uint64_t>;
  class Piece;
  struct Group {
    CoreClaim claim;
    std::shared_ptr<ShareCounter> counter;
    std::map<Key, Piece*> pieces;
    int users = 0;
    /// Of a server, before other load.
    double rate = 1;
    /// When its first piece is complete.
    Instant due = kNever;
  };

  Group& group_for(const CoreClaim& claim);
  /// Leaves in `contest_` the groups with users whose rates depend on each other's and on one with `claim`.
  void find_contest(const CoreClaim& claim) const;
  /// Call once the users of a group have changed.
  void divide_anew(Group& changed);
  /// The same for a user that has left, and may be back before time moves.
  void divide_later(Group& left);
  void finish_dividing();
  void find_due(Group& group) const;
  Series::Levels levels() const;
  void catch_up();
  void plan();

  EventQueue& events_;
  Timer timer_;
  CoreShares shares_;
  double available_;
  std::vector<std::unique_ptr<Group>> groups_;
  /// The group that a user has just left, while the rates are still those from before.
  Group* just_left_ = nullptr;
  // Kept only to spare each turn their allocation.
  mutable std::vector<Group*> contest_;
  mutable std::vector<Group*> outside_;
  mutable std::vector<CoreShares::Group> rates_;
  int users_ = 0;
  /// Servers' worth, before other load.
  double in_use_ = 0;
  std::uint64_t arrivals_ = 0;
  Series history_;
  Instant caught_up_{};
  Instant end_ = kNever;
  /// In nanoseconds.
  long double busy_ = 0;
  long double given_ = 0;
  std::array<double, 3> load_averages_{};
};

}  // namespace vgrid
