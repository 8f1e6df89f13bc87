#include "interpose/task/host_context.h"

#include <fmt/format.h>

#include "interpose/task/thread.h"

namespace vgrid {

HostContext::HostContext(Worker& shared, HostModel& host_model, dev_t device_of_proc)
    : worker(shared),
      model(host_model),
      clocks(shared.settings.start),
      random(shared.settings.seed, "guests of " + facts().name),
      proc_device(device_of_proc),
      fixed_accounting_(RandomStream(shared.settings.seed, "turns of " + facts().name)) {
  if (!worker.settings.record) return;
  log.emplace(*worker.settings.record / (facts().name + ".gz"), worker.settings.is_replay,
              [this] { return fmt::format("at {:.9f} s on {}", to_seconds(now()), facts().name); });
}

double HostContext::rate_of(const Thread& thread) const {
  constexpr double kLeastRate = 1e-3;
  const CoreClaim claim = thread.claim();
  if (const double rate = thread.work ? 0 : model.rate_of_free_core(claim); rate > 0) return rate;
  const auto trial = thread.work ? nullptr : model.compute(claim, Duration::max(), nullptr);
  return std::max(static_cast<double>((trial ? trial : thread.work)->counter()->rate()), kLeastRate);
}

CpuAccounting& HostContext::accounting_for(const Thread& thread) {
  return thread.switched_by_force ? worker.measured_accounting : accounting();
}

void HostContext::warn(const Process& process, const std::string& text) const {
  const std::string program = process.program();
  if (worker.warned.emplace(text, program).second)
    worker.recorder.warn(fmt::format("{} on {}: {}", program, facts().name, text));
}

}  // namespace vgrid
