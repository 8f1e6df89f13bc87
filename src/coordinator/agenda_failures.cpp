// What crashes, reboots and signals mean for the jobs and services of an Agenda.
#include <fmt/format.h>

#include <algorithm>

#include "coordinator/agenda.h"

namespace vgrid {

void Agenda::crash(HostId id) {
  HostState& state = host_states_[id];
  if (std::exchange(state.down, true)) return;
  state.booting.clear();
  for (const InstanceId instance : state.started) running_.at(instance).crashed = true;
  if (RunningHost* host = hosts_.find(id)) host->crash();
  for (const InstanceId instance : state.started) {
    running_.at(instance).is_ready = false;
    if ((*this)[instance].end || (*this)[instance].task->is_service()) continue;
    (*this)[instance].exit = 128 + SIGKILL;
    end_by_crash(instance, "died when its host crashed");
  }
  std::erase_if(awaiting_port_, [&](const auto& entry) { return entry.first.first == id; });
}

void Agenda::end_by_crash(InstanceId id, const std::string& what) {
  end(id);
  if ((*this)[id].task->expect) {
    fail(id, what);
  } else {
    give_notice(id);
  }
}

void Agenda::reboot(HostId id) {
  HostState& state = host_states_[id];
  if (!std::exchange(state.down, false)) return;
  if (RunningHost* host = hosts_.find(id)) host->reboot();
  for (const InstanceId instance : state.started) {
    if ((*this)[instance].task->is_service()) state.booting.push_back(instance);
  }
  state.booting.insert(state.booting.end(), state.put_off.begin(), state.put_off.end());
  // The script may have more to say about the host at this instant.
  plan(worker_.events.now(), owner_of_host(id), [this, id] { boot_on(id); });
}

// A service waits for those on its host that were ready when it first started. That includes all that it is
// `after`, through any chain of jobs and hosts.
void Agenda::boot_on(HostId id) {
  HostState& state = host_states_[id];
  while (!state.booting.empty()) {
    const InstanceId next = state.booting.front();
    const auto is_awaited = [&](InstanceId other) {
      const auto& ready = (*this)[other].ready;
      return ready && ready < (*this)[next].start.value_or(kNever) && !running_.at(other).is_ready;
    };
    if (std::ranges::any_of(state.started, is_awaited)) return;
    state.booting.pop_front();
    std::erase(state.put_off, next);
    launch(next);
  }
}

void Agenda::signal(const TaskSignal& signal, const std::vector<HostId>& hosts) {
  bool sent = false;
  for (const HostId host : hosts) {
    for (const InstanceId id : host_states_[host].started) {
      Running& running = running_.at(id);
      if ((*this)[id].task->name != signal.task || running.lineage->alive == 0) continue;
      sent = true;
      running.signalled_at[signal.number] = worker_.events.now();
      hosts_[host].kill(*running.lineage, signal.number, Whom::all);
    }
  }
  const std::size_t here = std::ranges::count_if(hosts, [this](HostId host) { return is_here(host); });
  if (sent || here == 0) return;
  worker_.recorder.warn(fmt::format("{} had no process{} at {:g} s, when it was to get a signal", signal.task,
                                    here < hosts.size() ? " on some of its hosts" : "",
                                    to_seconds(worker_.events.now())));
}

}  // namespace vgrid
