#include "coordinator/cluster/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "core/errors.h"
#include "core/interrupt.h"
#include "core/machine.h"
#include "core/version.h"

namespace vgrid::cluster {
namespace {

// Times are counted in these, so that they stand still while vgrid is suspended.
constexpr Duration kMoment = 100ms;
constexpr Duration kLongestLaunch = 60s;

}  // namespace

std::string unique_name() {
  std::random_device random;
  return fmt::format("vgrid-{:08x}{:08x}", random(), random());
}

Cluster::Cluster(const HostList& host_list)
    : host_list_(host_list), ranks_(host_list.workers + first_rank()) {
  const std::string name = unique_name();
  const Fd listener = ControlSocket::listen_as(name);
  launcher_ = launch_ranks(host_list, name, scratch_.path());
  await_control_socket(listener);
  try {
    greet();
  } catch (...) {
    shut_down();
    throw;
  }
}

void Cluster::await_control_socket(const Fd& listener) {
  for (Duration waited{}; !(control_ = ControlSocket::answer(listener, kMoment)); waited += kMoment) {
    throw_if_interrupted();
    if (!launcher_->ends_within(0s) && waited < kLongestLaunch) continue;
    const std::set machines(host_list_.machines.begin(), host_list_.machines.end());
    fail(machines.empty() ? "the workers did not start"
                          : fmt::format("the workers did not start. Each of {} must take ssh without a "
                                        "password, and have Open MPI and {}",
                                        fmt::join(machines, ", "), sibling_program("vgrid-worker").string()));
  }
}

void Cluster::greet() {
  std::set<std::string> strangers;
  for (std::size_t heard = 0; heard < ranks_.size();) {
    throw_if_interrupted();
    const auto message = control_->receive(kMoment);
    if (!message) quiet_time_ += kMoment;
    if (control_->is_closed() || quiet_time_ > kLongestLaunch) fail("the workers did not report");
    if (!message || message->type != MessageType::hello) continue;
    ++heard;
    const std::size_t end = message->bytes.find('\n');
    const std::string& machine = ranks_.at(message->rank).machine = message->bytes.substr(end + 1);
    if (const std::string theirs = message->bytes.substr(0, end); theirs != version())
      strangers.insert(fmt::format("{} has vgrid {}", machine, theirs));
  }
  quiet_time_ = {};
  if (strangers.empty()) return;
  throw MachineError(fmt::format("all machines need the same version. This is vgrid {}, but {}", version(),
                                 fmt::join(strangers, ", and ")));
}

std::string Cluster::title_of(std::size_t worker) const {
  const std::string& own = machine_of(worker);
  const bool has_alias = !host_list_.machines.empty() && host_list_.machines[worker] != own;
  return fmt::format("worker {} on {}{}", worker, own,
                     has_alias ? " (" + host_list_.machines[worker] + ")" : "");
}

std::string Cluster::describe_loss(std::size_t worker) const {
  return fmt::format("{} has been silent for {} s: it was killed, or its machine is down or cut off",
                     title_of(worker), kMostMissedHeartbeats * kHeartbeatPeriod / 1s);
}

void Cluster::send(std::size_t worker, MessageType type, std::string bytes) {
  if (control_ && !is_lost(worker))
    control_->send({static_cast<int>(worker) + first_rank(), type, std::move(bytes)});
}

// The other ranks' heartbeats come through rank 0. So they are counted against its heartbeats, and not
// against a clock.
std::optional<Cluster::Received> Cluster::receive() {
  auto message = control_->receive(kMoment);
  quiet_time_ = message ? 0s : quiet_time_ + kMoment;
  if (control_->is_closed() || quiet_time_ > kMostMissedHeartbeats * kHeartbeatPeriod)
    fail(fmt::format("{} on {} has ended or hangs", host_list_.rank ? "worker 0" : "the first MPI rank",
                     machine_name()));
  if (!message) return std::nullopt;
  int& missed = ranks_.at(message->rank).missed_heartbeats;
  if (missed > kMostMissedHeartbeats) return std::nullopt;
  if (message->type == MessageType::heartbeat && message->rank == 0) {
    for (WorkerRank& rank_state : ranks_) ++rank_state.missed_heartbeats;
  }
  missed = 0;
  if (message->type == MessageType::heartbeat) return std::nullopt;
  return Received{static_cast<std::size_t>(message->rank - first_rank()), message->type,
                  std::move(message->bytes)};
}

void Cluster::fail(const std::string& what) {
  control_.reset();
  launcher_->ends_within(1s);
  launcher_->end();
  const std::string words = launcher_->words();
  throw MachineError(words.empty() ? what : what + ". Open MPI says:\n" + words);
}

void Cluster::shut_down() {
  if (!control_) return;
  const bool in_order = std::ranges::none_of(ranks_, [](const WorkerRank& rank_state) {
    return rank_state.missed_heartbeats > kMostMissedHeartbeats;
  });
  // Rank 0 is told last, as it passes on the messages to the others.
  for (int rank = static_cast<int>(ranks_.size()); rank-- > 0;)
    control_->send({rank, MessageType::shutdown, std::string(in_order ? kInOrder : "")});
  for (Duration waited{}; !control_->is_closed() && waited < 5s; waited += kMoment)
    control_->receive(kMoment);
  control_.reset();
  launcher_->ends_within(in_order ? 10s : 1s);
}

}  // namespace vgrid::cluster
