#include "virtualizer/host/shared_resource.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vgrid {
namespace {

/// In nanoseconds. This margin keeps rounding errors from moving a whole number of them up or down by one.
constexpr long double kHair = 1e-3L;

}  // namespace

class SharedResource::Piece : public HostModel::Work {
 public:
  Piece(SharedResource& resource, const CoreClaim& claim, Duration time, bool takes_share,
        std::function<void()> when_done)
      : resource_(resource), time_(time), takes_share_(takes_share), when_done_(std::move(when_done)) {
    join(claim);
  }
  Piece(const Piece&) = delete;
  ~Piece() override { leave(); }

  Duration done() const override {
    if (!group_) return time_;
    const long double had = had_before_ + std::max(share_now() - share_at_start_, 0.0L);
    return std::min(Duration(static_cast<std::int64_t>(std::min(had + kHair, 9e18L))), time_);
  }

  void set_claim(const CoreClaim& claim) override {
    if (!group_ || group_->claim == claim) return;
    had_before_ += share_now() - share_at_start_;
    leave();
    join(claim);
  }

  std::shared_ptr<const ShareCounter> counter() const override { return group_ ? group_->counter : nullptr; }

  void complete() {
    leave();
    // The callback may destroy this piece.
    std::exchange(when_done_, nullptr)();
  }

 private:
  long double share_now() const {
    return group_->counter->at(std::min(resource_.events_.now(), resource_.end_));
  }

  void join(const CoreClaim& claim) {
    resource_.catch_up();
    const bool is_back = takes_share_ && resource_.just_left_ && resource_.just_left_->claim == claim;
    if (!is_back) resource_.finish_dividing();
    group_ = is_back ? std::exchange(resource_.just_left_, nullptr) : &resource_.group_for(claim);
    share_at_start_ = share_now();
    key_ = {time_ == Duration::max() ? HUGE_VALL : share_at_start_ + time_.count() - had_before_,
            resource_.arrivals_++};
    group_->pieces.emplace(key_, this);
    group_->users += takes_share_;
    resource_.users_ += takes_share_;
    takes_share_ && !is_back ? resource_.divide_anew(*group_) : keep_rates(*group_);
  }

  void leave() {
    if (!group_) return;
    resource_.catch_up();
    resource_.finish_dividing();
    group_->pieces.erase(key_);
    group_->users -= takes_share_;
    resource_.users_ -= takes_share_;
    Group& left = *std::exchange(group_, nullptr);
    takes_share_ ? resource_.divide_later(left) : keep_rates(left);
  }

  void keep_rates(Group& group) {
    resource_.find_due(group);
    resource_.plan();
  }

  SharedResource& resource_;
  Duration time_;
  bool takes_share_;
  std::function<void()> when_done_;
  /// Null once it is complete.
  Group* group_ = nullptr;
  Key key_;
  long double share_at_start_ = 0;
  /// Under earlier claims.
  long double had_before_ = 0;
};

std::unique_ptr<HostModel::Work> SharedResource::use(Duration time, std::function<void()> done,
                                                     const CoreClaim& claim) {
  return std::make_unique<Piece>(*this, claim, time, true, std::move(done));
}

std::unique_ptr<HostModel::Work> SharedResource::mark(Duration time, std::function<void()> done,
                                                      const CoreClaim& claim) {
  return std::make_unique<Piece>(*this, claim, time, false, std::move(done));
}

// An empty group is kept until a new one is needed, as its thread is usually back after one turn.
SharedResource::Group& SharedResource::group_for(const CoreClaim& claim) {
  for (const auto& group : groups_) {
    if (group->claim == claim) return *group;
  }
  std::erase_if(groups_, [](const auto& group) { return group->pieces.empty(); });
  Group& group = *groups_.emplace_back(
      std::make_unique<Group>(Group{claim, std::make_shared<ShareCounter>(events_.now())}));
  group.counter->restart(events_.now(), available_);
  return group;
}

void SharedResource::find_contest(const CoreClaim& claim) const {
  contest_.clear();
  outside_.clear();
  for (const auto& group : groups_) {
    if (group->users > 0)
      (overlap(group->claim.cores, claim.cores) ? contest_ : outside_).push_back(group.get());
  }
  for (std::size_t next = 0; next < contest_.size(); ++next) {
    const CoreSet& cores = contest_[next]->claim.cores;
    if (cores == claim.cores) continue;
    std::erase_if(outside_, [&](Group* group) {
      if (!overlap(group->claim.cores, cores)) return false;
      contest_.push_back(group);
      return true;
    });
  }
  rates_.clear();
  for (const Group* group : contest_) rates_.push_back({&group->claim, group->users});
}

void SharedResource::divide_anew(Group& changed) {
  const auto set_rate = [this](Group& group, double rate) {
    group.rate = rate;
    group.counter->restart(events_.now(), static_cast<long double>(available_) * rate);
    find_due(group);
  };
  find_contest(changed.claim);
  shares_.divide(rates_);
  for (std::size_t i = 0; i < contest_.size(); ++i) set_rate(*contest_[i], rates_[i].rate);
  // A mark must come even if the work that it was a part of has gone.
  if (changed.users == 0) set_rate(changed, 1);
  plan();
}

// A thread gives up its core for each turn, and mostly claims it again at the same instant. Where many groups
// contest the cores, dividing them twice would cost far more than the turn.
void SharedResource::divide_later(Group& left) {
  constexpr int kFewGroups = 4;
  const auto contests = [&](const auto& group) {
    return group->users > 0 && overlap(group->claim.cores, left.claim.cores);
  };
  if (std::ranges::count_if(groups_, contests) <= kFewGroups) return divide_anew(left);
  just_left_ = &left;
  timer_.set(events_.now(), [this] { finish_dividing(); });
}

void SharedResource::finish_dividing() {
  if (just_left_) divide_anew(*std::exchange(just_left_, nullptr));
}

double SharedResource::rate_of_free_server(const CoreClaim& claim) const {
  if (users_ < shares_.count(claim.cores)) return available_;
  const auto if_whole = [this](double rate) { return rate > 1 - 1e-9 ? available_ : 0; };
  if (just_left_ && just_left_->claim == claim) return if_whole(just_left_->rate);
  find_contest(claim);
  auto own = std::ranges::find_if(rates_, [&](const auto& group) { return *group.claim == claim; });
  if (own == rates_.end()) own = rates_.insert(own, {&claim, 0});
  ++own->threads;
  shares_.divide(rates_);
  return if_whole(own->rate);
}

void SharedResource::set_available(double available) {
  catch_up();
  finish_dividing();
  available_ = available;
  for (const auto& group : groups_) {
    group->counter->set_rate(events_.now(), static_cast<long double>(available) * group->rate);
    find_due(*group);
  }
  plan();
}

void SharedResource::restart_usage() {
  catch_up();
  busy_ = 0;
  load_averages_ = {};
}

Series::Levels SharedResource::levels() const {
  Series::Levels levels{};
  levels[quantity::busy_cores] = available_ * in_use_ + (1 - available_) * shares_.cores();
  levels[quantity::run_queue] = users_ - in_use_;
  return levels;
}

Spans SharedResource::history() const {
  Series copy = history_;
  copy.extend(std::min(events_.now(), end_), levels());
  Spans spans = copy.spans();
  std::erase_if(spans, [this](const Series::Span& span) { return span.start >= end_; });
  if (!spans.empty()) spans.back().end = std::min(spans.back().end, end_);
  return spans;
}

void SharedResource::catch_up() {
  const Duration passed = events_.now() - std::exchange(caught_up_, events_.now());
  if (passed == 0s) return;
  history_.extend(events_.now(), levels());
  const double others = (1 - available_) * shares_.cores();
  busy_ += (static_cast<long double>(available_) * in_use_ + others) * passed.count();
  given_ += static_cast<long double>(available_) * in_use_ * passed.count();
  constexpr std::array<Duration, 3> kWindows{1min, 5min, 15min};
  for (std::size_t i = 0; i < kWindows.size(); ++i) {
    load_averages_[i] -=
        (users() + others - load_averages_[i]) * std::expm1(-to_seconds(passed) / to_seconds(kWindows[i]));
  }
}

void SharedResource::find_due(Group& group) const {
  group.due = kNever;
  if (group.pieces.empty() || group.counter->rate() <= 0) return;
  const long double goal = group.pieces.begin()->first.first;
  if (goal == HUGE_VALL) return;
  const long double wait =
      std::ceil((goal - group.counter->at(events_.now())) / group.counter->rate() - kHair);
  if (wait < 9e18L) group.due = later(events_.now(), Duration(std::max(std::llround(wait), 0LL)));
}

// Pieces that are complete at one instant end in the order of their arrival.
void SharedResource::plan() {
  const auto arrival = [](const Group& group) { return group.pieces.begin()->first.second; };
  const Group* first = nullptr;
  double in_use = 0;
  for (const auto& group : groups_) {
    in_use += group->users * group->rate;
    if (group->due == kNever) continue;
    if (!first || group->due < first->due || (group->due == first->due && arrival(*group) < arrival(*first)))
      first = group.get();
  }
  // No server idles while a user could have it, so the sum is whole but for rounding.
  in_use_ = std::round(in_use);
  timer_.set(first ? first->due : kNever, [first] { first->pieces.begin()->second->complete(); });
}

CoreUsage SharedResource::usage() {
  catch_up();
  return {Duration(static_cast<std::int64_t>(std::min(busy_, 9e18L))), load_averages_};
}

Duration SharedResource::given() {
  catch_up();
  return Duration(static_cast<std::int64_t>(std::min(given_, 9e18L)));
}

}  // namespace vgrid
