#include "grid/real_stacks.h"

#include <fmt/format.h>

#include <set>

#include "core/errors.h"

namespace vgrid {
namespace {

/// What QEMU's PC can have.
constexpr int kMostVmCores = 255;

[[noreturn]] void refuse_vm(const Experiment& experiment, HostId host, std::string_view reason) {
  throw InputError(fmt::format("host {} is a virtual machine, {}", experiment.grid.name_of(host), reason));
}

void check_vm_change(const Experiment& experiment, HostId host, const Change& change) {
  const HostSpec& spec = experiment.grid.spec_of(host);
  if (!spec.is_vm) return;
  if (change.clock || change.drift) refuse_vm(experiment, host, "whose clock only its own kernel can change");
  if (change.speed && change.speed->flop_rate)
    refuse_vm(experiment, host,
              "whose speed is a share of 10^9 instructions a second, such as 0.5x, and no flop rate");
  const double speed = change.speed.value_or(Speed()).factor;
  if (speed > 1)
    refuse_vm(experiment, host, "whose speed is at most 1x: QEMU takes 1 ns or more for an instruction");
  if (speed * (1 - change.load.value_or(0)) < 0.01)
    refuse_vm(experiment, host, "whose kernel cannot keep up with its own timer at less than 0.01x");
  if (!spec.vm.is_stepped() && (speed != 1 || change.load.value_or(0) != 0))
    refuse_vm(experiment, host, "and can have a speed or load only with `accel: tcg`");
}

void check_vm(const Experiment& experiment, HostId host) {
  const HostSpec& spec = experiment.grid.spec_of(host);
  if (experiment.network == NetworkModel::flow)
    refuse_vm(experiment, host, "which sends packets, but `network: flow` has none; use the packet model");
  if (!spec.disks.empty())
    refuse_vm(experiment, host, "for which the rates of `disk` are not modelled; take them off this host");
  if (spec.ip != IpVersions::v4) refuse_vm(experiment, host, "which has only IPv4; give this host `ip: v4`");
  if (spec.cores > kMostVmCores)
    refuse_vm(experiment, host, fmt::format("which can have {} cores at most", kMostVmCores));
  check_vm_change(experiment, host, {.speed = spec.speed, .load = spec.load});
}

void check_attachment(const Experiment& experiment, const Site& site) {
  const std::string start =
      fmt::format("site {} has an outside interface, ", experiment.grid[site.node].name);
  if (experiment.network == NetworkModel::flow)
    throw InputError(start + "which carries packets, but `network: flow` has none; use the packet model");
  if (!experiment.time.pace) throw InputError(start + "so the run must be paced: set `time: {pace: 1x}`");
}

}  // namespace

void check_real_stacks(const Experiment& experiment, const Event& event) {
  for (const HostId host : event.targets.hosts) check_vm_change(experiment, host, event.change);
}

void check_real_stacks(const Experiment& experiment) {
  bool has_vms = false;
  for (const Site& site : experiment.grid.sites) {
    if (site.attachment) check_attachment(experiment, site);
    for (const HostId host : site.hosts) {
      if (!experiment.grid.spec_of(host).is_vm) continue;
      has_vms = true;
      check_vm(experiment, host);
    }
  }
  if (!has_vms) return;
  for (const Event& event : experiment.script.events) check_real_stacks(experiment, event);
  for (const Trace& trace : experiment.script.traces) {
    for (const HostId host : trace.targets.hosts) {
      if (!experiment.grid.spec_of(host).is_vm) continue;
      for (const Trace::Point& point : trace.points) check_vm_change(experiment, host, point.change);
    }
  }
}

std::vector<HostId> vms_in_use(const Experiment& experiment) {
  std::set<HostId> used;
  for (const Task& task : experiment.tasks) {
    for (const HostId host : task.hosts) {
      if (experiment.grid.spec_of(host).is_vm) used.insert(host);
    }
  }
  return {used.begin(), used.end()};
}

}  // namespace vgrid
