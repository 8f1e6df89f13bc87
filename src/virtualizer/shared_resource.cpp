#include "virtualizer/shared_resource.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vgrid {

class SharedResource::Claim : public HostModel::Work {
 public:
  Claim(SharedResource& resource, Key key) : resource_(resource), key_(std::move(key)) {}
  Claim(const Claim&) = delete;
  ~Claim() override { resource_.remove(key_); }

 private:
  SharedResource& resource_;
  Key key_;
};

std::unique_ptr<HostModel::Work> SharedResource::use(Duration time, std::function<void()> done) {
  return add(time, {true, std::move(done)});
}

std::unique_ptr<HostModel::Work> SharedResource::mark(Duration time, std::function<void()> done) {
  return add(time, {false, std::move(done)});
}

std::unique_ptr<HostModel::Work> SharedResource::add(Duration time, Entry entry) {
  catch_up();
  const Key key{time == Duration::max() ? HUGE_VALL : share_ + time.count(), arrivals_++};
  users_ += entry.takes_share;
  claims_.emplace(key, std::move(entry));
  plan();
  return std::make_unique<Claim>(*this, key);
}

std::function<void()> SharedResource::remove(const Key& key) {
  catch_up();
  auto claim = claims_.extract(key);
  if (!claim) return nullptr;
  users_ -= claim.mapped().takes_share;
  plan();
  return std::move(claim.mapped().done);
}

void SharedResource::set_available(double available) {
  catch_up();
  available_ = available;
  plan();
}

void SharedResource::restart_usage() {
  catch_up();
  busy_ = 0;
  load_averages_ = {};
}

long double SharedResource::rate() const {
  return users() > servers_ ? static_cast<long double>(available_) * servers_ / users() : available_;
}

Series::Levels SharedResource::levels() const {
  Series::Levels levels{};
  levels[quantity::busy_cores] = available_ * std::min(users(), servers_) + (1 - available_) * servers_;
  levels[quantity::run_queue] = std::max(users() - servers_, 0);
  return levels;
}

Spans SharedResource::history() const {
  Series copy = history_;
  copy.extend(events_.now(), levels());
  return copy.spans();
}

void SharedResource::catch_up() {
  const Duration passed = events_.now() - std::exchange(caught_up_, events_.now());
  if (passed == 0s) return;
  history_.extend(events_.now(), levels());
  const double others = (1 - available_) * servers_;
  if (users() > 0) share_ += rate() * passed.count();
  busy_ += (rate() * users() + others) * passed.count();
  constexpr std::array<Duration, 3> kWindows{1min, 5min, 15min};
  for (std::size_t i = 0; i < kWindows.size(); ++i) {
    load_averages_[i] -=
        (users() + others - load_averages_[i]) * std::expm1(-to_seconds(passed) / to_seconds(kWindows[i]));
  }
}

void SharedResource::plan() {
  // A hair less, so that rounding does not add a nanosecond to a time that is whole.
  const long double wait =
      claims_.empty() ? HUGE_VALL : std::ceil((claims_.begin()->first.first - share_) / rate() - 1e-3L);
  const Instant due =
      wait < 9e18L ? later(events_.now(), Duration(std::max(std::llround(wait), 0LL))) : kNever;
  timer_.set(due, [this] { remove(Key(claims_.begin()->first))(); });
}

// To catch up would round, and then a look could change the run.
Duration SharedResource::share_so_far() const {
  const Duration passed = users() > 0 ? events_.now() - caught_up_ : 0s;
  return Duration(static_cast<std::int64_t>(share_ + rate() * passed.count()));
}

CoreUsage SharedResource::usage() {
  catch_up();
  return {Duration(static_cast<std::int64_t>(std::min(busy_, 9e18L))), load_averages_};
}

}  // namespace vgrid
