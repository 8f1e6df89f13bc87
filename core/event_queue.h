// Virtual time: the one queue of everything that will happen on a worker, ns-3's events included.
//
// Events run in the order (time, the owner that made them, that owner's own count). An owner's count
// moves only with its own activity, so the order of two events never depends on an unrelated site.
#pragma once

#include <functional>
#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace vgrid {

/// Whom an event belongs to: the coordinator, or a node of the network. `job_runner` owns no events, but is
/// the maker of those that start and stop tasks, and numbers them itself. Among the events of one instant
/// these come last, so that one host gets going while spare cores make the next.
enum class Owner : std::uint32_t { coordinator, job_runner = UINT32_MAX };

constexpr Owner owner_of(NodeId node) { return static_cast<Owner>(index(node) + 1); }

class EventQueue {
 public:
  using Action = std::function<void()>;

  struct Key {
    Instant time = kNever;
    Owner maker{};
    std::uint64_t number = 0;
    auto operator<=>(const Key&) const = default;
  };

  /// Names an event for as long as it is pending.
  enum class Handle : std::uint32_t {};

  Instant now() const { return now_; }
  /// The owner of the event that is running.
  Owner owner() const { return owner_; }
  Instant next_time() const { return heap_.empty() ? kNever : heap_.front().key.time; }

  /// How many Timers are set, other than those in the background.
  std::size_t timers_set() const { return timers_set_; }

  /// Runs `action` as `owner` at `time`, or at once if that has passed.
  Handle schedule(Instant time, Owner owner, Action action);
  /// The same in two steps, so that an event has one place in the order whichever worker runs it.
  Key next_key(Instant time, Owner maker);
  Handle insert(const Key& key, Owner owner, Action action);
  void cancel(Handle handle);

  void run_next();
  /// Moves the clock over a stretch in which no event lies.
  void skip_to(Instant time);

 private:
  friend class Timer;
  struct Event {
    Owner owner;
    Action action;
    /// Where it is in the heap.
    std::size_t place;
  };
  struct Entry {
    Key key;
    Handle handle;
  };

  void put(std::size_t place, const Entry& entry);
  /// Fills the hole at `place`, moving other entries as the order needs.
  void settle(std::size_t place, const Entry& entry);

  /// A binary heap. The standard one could not take a cancelled event out of its middle.
  std::vector<Entry> heap_;
  /// By handle. The unused ones are used again.
  std::vector<Event> events_;
  std::vector<Handle> unused_;
  std::vector<std::uint64_t> made_;
  std::size_t timers_set_ = 0;
  Instant now_{};
  Owner owner_ = Owner::coordinator;
};

/// At most one pending event, which goes when the timer does.
class Timer {
 public:
  /// A timer in the `background` may be set again for ever without anything coming of it.
  Timer(EventQueue& queue, Owner owner, bool background = false)
      : queue_(queue), owner_(owner), weight_(background ? 0 : 1) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  /// Replaces what was pending. `kNever` leaves the timer idle.
  void set(Instant time, EventQueue::Action action);
  void cancel();
  bool pending() const { return time_ != kNever; }
  Instant time() const { return time_; }

 private:
  EventQueue& queue_;
  Owner owner_;
  std::size_t weight_;
  Instant time_ = kNever;
  EventQueue::Handle handle_{};
  EventQueue::Action action_;
};

}  // namespace vgrid
