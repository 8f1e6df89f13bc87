#include "coordinator/crew/crew.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "core/errors.h"
#include "core/interrupt.h"
#include "core/machine.h"
#include "core/version.h"

namespace vgrid::crew {
namespace {

// Times are counted in these, so that they stand still while vgrid is suspended.
constexpr Duration kMoment = 100ms;
constexpr Duration kLongestLaunch = 60s;

}  // namespace

std::string unique_name() {
  std::random_device random;
  return fmt::format("vgrid-{:08x}{:08x}", random(), random());
}

Crew::Crew(const Roster& roster) : roster_(roster), members_(roster.workers + first_rank()) {
  const std::string name = unique_name();
  const Fd listener = Line::listen_as(name);
  launcher_ = launch_members(roster, name, scratch_.path());
  await_line(listener);
  try {
    greet();
  } catch (...) {
    dismiss();
    throw;
  }
}

void Crew::await_line(const Fd& listener) {
  for (Duration waited{}; !(line_ = Line::answer(listener, kMoment)); waited += kMoment) {
    throw_if_interrupted();
    if (!launcher_->ends_within(0s) && waited < kLongestLaunch) continue;
    const std::set machines(roster_.machines.begin(), roster_.machines.end());
    fail(machines.empty() ? "the workers did not start"
                          : fmt::format("the workers did not start. Each of {} must take ssh without a "
                                        "password, and have Open MPI and {}",
                                        fmt::join(machines, ", "), sibling_program("vgrid-worker").string()));
  }
}

void Crew::greet() {
  std::set<std::string> strangers;
  for (std::size_t heard = 0; heard < members_.size();) {
    throw_if_interrupted();
    const auto letter = line_->receive(kMoment);
    if (!letter) silence_ += kMoment;
    if (line_->is_closed() || silence_ > kLongestLaunch) fail("the workers did not report");
    if (!letter || letter->topic != Topic::hello) continue;
    ++heard;
    const std::size_t end = letter->bytes.find('\n');
    const std::string& machine = members_.at(letter->rank).machine = letter->bytes.substr(end + 1);
    if (const std::string theirs = letter->bytes.substr(0, end); theirs != version())
      strangers.insert(fmt::format("{} has vgrid {}", machine, theirs));
  }
  silence_ = {};
  if (strangers.empty()) return;
  throw MachineError(fmt::format("all machines need the same version. This is vgrid {}, but {}", version(),
                                 fmt::join(strangers, ", and ")));
}

std::string Crew::title_of(std::size_t worker) const {
  const std::string& own = machine_of(worker);
  const bool has_alias = !roster_.machines.empty() && roster_.machines[worker] != own;
  return fmt::format("worker {} on {}{}", worker, own,
                     has_alias ? " (" + roster_.machines[worker] + ")" : "");
}

std::string Crew::describe_loss(std::size_t worker) const {
  return fmt::format("{} has been silent for {} s: it was killed, or its machine is down or cut off",
                     title_of(worker), kMostMissedBeats * kBeatPeriod / 1s);
}

void Crew::send(std::size_t worker, Topic topic, std::string bytes) {
  if (line_ && !is_lost(worker))
    line_->send({static_cast<int>(worker) + first_rank(), topic, std::move(bytes)});
}

// The others' silence is counted in the beats of rank 0, which come through the same line.
std::optional<Crew::Mail> Crew::receive() {
  auto letter = line_->receive(kMoment);
  silence_ = letter ? 0s : silence_ + kMoment;
  if (line_->is_closed() || silence_ > kMostMissedBeats * kBeatPeriod)
    fail(fmt::format("{} on {} has ended or hangs", roster_.rank ? "worker 0" : "the first MPI rank",
                     machine_name()));
  if (!letter) return std::nullopt;
  int& missed = members_.at(letter->rank).missed_beats;
  if (missed > kMostMissedBeats) return std::nullopt;
  if (letter->topic == Topic::beat && letter->rank == 0) {
    for (Member& member : members_) ++member.missed_beats;
  }
  missed = 0;
  if (letter->topic == Topic::beat) return std::nullopt;
  return Mail{static_cast<std::size_t>(letter->rank - first_rank()), letter->topic, std::move(letter->bytes)};
}

void Crew::fail(const std::string& what) {
  line_.reset();
  launcher_->ends_within(1s);
  launcher_->end();
  const std::string words = launcher_->words();
  throw MachineError(words.empty() ? what : what + ". Open MPI says:\n" + words);
}

void Crew::dismiss() {
  if (!line_) return;
  const bool in_order = std::ranges::none_of(
      members_, [](const Member& member) { return member.missed_beats > kMostMissedBeats; });
  // Rank 0 is last, as it passes on the others'.
  for (int rank = static_cast<int>(members_.size()); rank-- > 0;)
    line_->send({rank, Topic::dismissal, std::string(in_order ? kInOrder : "")});
  for (Duration waited{}; !line_->is_closed() && waited < 5s; waited += kMoment) line_->receive(kMoment);
  line_.reset();
  launcher_->ends_within(in_order ? 10s : 1s);
}

}  // namespace vgrid::crew
