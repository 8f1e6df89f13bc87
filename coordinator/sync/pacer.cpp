#include "coordinator/sync/pacer.h"

#include <poll.h>

#include <algorithm>

#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

constexpr Duration kLongestWait = 100ms;
/// A run that has fallen further behind does not race to make all of it up.
constexpr Duration kLongestLag = 1s;
constexpr Duration kLongestLagWithOutside = 100ms;

}  // namespace

Pacer::Pacer(Worker& worker, const Experiment& experiment, Console* console)
    : worker_(worker),
      pace_(experiment.time.pace),
      console_(console),
      has_outside_(std::ranges::any_of(experiment.grid.sites,
                                       [](const Site& site) { return site.attachment.has_value(); })) {}

// Unpaced, time would race to the limit while a program waits for what the user is still typing.
std::optional<double> Pacer::rate_until(Instant time) const {
  if (pace_ || !expects_input() || time - worker_.events.now() < 1ms) return pace_;
  return worker_.events.next_time() == kNever || console_->is_awaited() ? std::optional(1.0) : std::nullopt;
}

bool Pacer::input_came(Duration within) const {
  // A terminal's output reaches its master a little after the turn that wrote it.
  std::array<pollfd, 2> fds{
      {{console_ ? console_->source() : -1, POLLIN, 0}, {worker_.watcher.fd(), POLLIN, 0}}};
  const timespec timeout = to_timespec(within);
  ppoll(fds.data(), fds.size(), &timeout, nullptr);
  return fds[0].revents != 0;
}

bool Pacer::await(Instant time) {
  if (!pace_ && !console_) return true;
  EventQueue& events = worker_.events;
  const std::optional<double> rate = rate_until(time);
  const auto allowed = [&] {
    return later(anchor_->second, scaled(RealClock::now() - anchor_->first, *rate));
  };
  Duration wait{};
  if (!rate) {
    anchor_.reset();
  } else {
    if (!anchor_) anchor_ = {RealClock::now(), events.now()};
    if (allowed() - time > scaled(has_outside_ ? kLongestLagWithOutside : kLongestLag, *rate)) {
      if (pace_) {
        worker_.recorder.warn(std::string("this machine cannot keep the run's pace; ") +
                              (has_outside_ ? "to machines outside, the grid seems slower than it is"
                                            : "virtual time is right, but runs slower"));
      }
      anchor_ = {RealClock::now(), time};
    }
    wait = std::clamp(scaled(time - allowed(), 1 / *rate), 0ns, kLongestWait);
  }
  if (wait == 0s && RealClock::now() < next_look_) return true;
  next_look_ = RealClock::now() + 1ms;

  const bool has_input = input_came(wait);
  if (wait > 0s) events.skip_to(std::min(allowed(), time));
  if (has_input) console_->feed();
  if (console_) console_->follow_size();
  worker_.watcher.dispatch();
  return false;
}

}  // namespace vgrid
