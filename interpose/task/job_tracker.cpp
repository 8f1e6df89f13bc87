#include "interpose/task/job_tracker.h"

#include <fmt/format.h>

#include "core/text.h"
#include "interpose/task/stand_in.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

InodeKey running_program(const Process& process) {
  struct stat status {};
  stat(fmt::format("/proc/{}/exe", process.pid).c_str(), &status);
  return InodeKey::of(status);
}

std::string_view value_in(std::string_view environment, std::string_view prefix) {
  for (const std::string_view variable : split(environment, '\0')) {
    if (variable.starts_with(prefix)) return variable.substr(prefix.size());
  }
  return {};
}

}  // namespace

void JobTracker::add(const JobConnection& connection) {
  if (is_here(connection.server)) {
    clients_[{connection.server, connection.ends}] = connection.job;
  } else {
    remote_.push_back(connection);
  }
}

std::optional<InstanceId> JobTracker::take_client(Ipv4 server, const FourTuple& ends) {
  const auto entry = clients_.extract({server, ends});
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

void JobTracker::forked(const Thread& parent, Process& child) {
  const auto connection = parent.last_connection.lock();
  if (const auto job = connection && child.tree->is_service ? connection->client() : std::nullopt)
    child.request = {*job, running_program(child)};
}

std::optional<InstanceId> JobTracker::client_after_exec(const Process& process) const {
  const std::string environment = read_file(fmt::format("/proc/{}/environ", process.pid)).value_or("");
  const auto rank = to_number(value_in(environment, "VGRID_RANK="));
  if (rank && *rank >= 0 && *rank < INT32_MAX) {
    if (const auto job = find_job(value_in(environment, "VGRID_JOB="), static_cast<std::size_t>(*rank)))
      return job;
  }
  const bool serves_request = process.request && process.request->server_program != running_program(process);
  return serves_request ? process.request->job : process.client;
}

}  // namespace vgrid
