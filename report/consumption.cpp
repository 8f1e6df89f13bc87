#include "report/consumption.h"

namespace vgrid {
namespace {

constexpr double kSecondsInHour = 3600;

Consumption::Use use_of_cores(const HostSpec& host, Duration cpu_time) {
  return {host.power.value_or(Power()).joules(0, to_seconds(cpu_time) / host.cores),
          host.price.value_or(HostPrice()).core_hour * to_seconds(cpu_time) / kSecondsInHour};
}

Uptime::Seconds seconds_of(const Records& records, std::variant<HostId, LinkId> owner,
                           const Uptime& unchanged, Instant end) {
  const auto found = records.uptimes.find(owner);
  return (found == records.uptimes.end() ? unchanged : found->second).until(end);
}

void add_hosts(Consumption& all, const Grid& grid, Instant end, const Records& records) {
  for (const Site& site : grid.sites) {
    for (const HostId host : site.hosts) {
      const HostSpec& spec = grid.spec_of(host);
      if (!spec.power && !spec.price) continue;
      const auto [up, loaded] = seconds_of(records, host, {.load = spec.load}, end);
      all.hosts[host] = {spec.power.value_or(Power()).joules(up, loaded),
                         spec.price.value_or(HostPrice()).host_hour * up / kSecondsInHour};
      if (const auto record = records.hosts.find(host); record != records.hosts.end())
        all.hosts[host] += use_of_cores(spec, record->second.serving_time);
    }
  }
}

// A job's `cpu_time` includes what services have started for it, which ran on the services' hosts.
void add_instances(Consumption& all, const Grid& grid, const std::vector<Instance>& instances) {
  all.instances.resize(instances.size());
  const auto charge = [&](std::size_t instance, HostId host, Duration cpu_time) {
    const Consumption::Use use = use_of_cores(grid.spec_of(host), cpu_time);
    all.instances[instance] += use;
    if (all.hosts.contains(host)) all.hosts[host] += use;
  };
  std::vector<Duration> elsewhere(instances.size());
  for (const Instance& service : instances) {
    for (const auto& [job, usage] : service.for_jobs) {
      charge(index(job), service.host, usage.cpu_time);
      elsewhere[index(job)] += usage.cpu_time;
    }
  }
  for (std::size_t i = 0; i < instances.size(); ++i)
    charge(i, instances[i].host, std::max(instances[i].cpu_time - elsewhere[i], 0ns));
}

void add_links(Consumption& all, const Grid& grid, Instant end, const Records& records) {
  for (std::size_t i = 0; i < grid.links.size(); ++i) {
    const LinkSpec& spec = grid.links[i].spec;
    const auto link = static_cast<LinkId>(i);
    if (spec.power || spec.price)
      all.links[link].joules =
          spec.power.value_or(Power()).joules(seconds_of(records, link, {.is_up = spec.up}, end).up, 0);
  }
  for (const auto& [direction, by_worker] : records.links) {
    if (!all.links.contains(direction.first)) continue;
    const Link& link = grid[direction.first];
    for (const auto& [worker, record] : by_worker) {
      const Series::Levels carried = totals(record.traffic);
      const double bytes = std::max(carried[quantity::bits_per_second] / 8 - record.background_bytes, 0.0);
      const double busy = carried[quantity::use] / (link.kind == Link::Kind::backplane ? 1 : 2);
      all.links[direction.first] +=
          {link.spec.power.value_or(Power()).joules(0, busy), link.spec.price.value_or(0) * bytes / 1e9};
    }
  }
}

}  // namespace

Consumption Consumption::of(const Grid& grid, const RunReport& report, const Records& records) {
  Consumption all;
  add_hosts(all, grid, report.end, records);
  add_instances(all, grid, report.instances);
  add_links(all, grid, report.end, records);
  for (const auto& [host, use] : all.hosts) all.total += use;
  for (const auto& [link, use] : all.links) all.total += use;
  return all;
}

}  // namespace vgrid
