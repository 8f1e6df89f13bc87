#include "grid/packed_experiment.h"

#include "core/packing.h"
#include "grid/packed_vm_spec.h"

namespace vgrid {

template <class Archive>
void serialize(Archive& archive, NetSettings& settings) {
  static_assert(std::is_trivially_copyable_v<NetSettings>);
  archive(cereal::binary_data(&settings, sizeof settings));
}

VGRID_FIELDS(Power, idle, full)
VGRID_FIELDS(HostPrice, core_hour, host_hour)
VGRID_FIELDS(LinkSpec::Back, bandwidth, latency, loss)
VGRID_FIELDS(LinkSpec, bandwidth, latency, jitter, loss, queue, qdisc, mtu, up, back, power, price)
VGRID_FIELDS(PortRange, first, last)
VGRID_FIELDS(Parties, names, nodes, subnets)
VGRID_FIELDS(Firewall::Rule, from, to, protocol, ports)
VGRID_FIELDS(Firewall, inbound, outbound, allow, timeout)
VGRID_FIELDS(Nat::Forward, protocol, ports, to, to_port)
VGRID_FIELDS(Nat, is_on, forward, timeout)
VGRID_FIELDS(SiteEdge, firewall, nat)
VGRID_FIELDS(FabricSpec, kind, hosts_per_switch, sizes, up, parallel, groups, link, global_link)
VGRID_FIELDS(Speed, factor, flop_rate)
VGRID_FIELDS(Targets, links, hosts, sites, disk)
VGRID_FIELDS(Change, bandwidth, latency, jitter, loss, speed, load, up, clock, drift, read, write,
             disk_latency, disk_works)
VGRID_FIELDS(TaskAction, task, to_service, kind, signal, is_for_main)
VGRID_FIELDS(HostPartition, groups, is_one_way, drawn_group)
VGRID_FIELDS(Event::Period, length, is_mean)
VGRID_FIELDS(Event, at, after, every, until, lasts, draws_target, targets, change, action, edge, partition)
VGRID_FIELDS(Trace::Point, at, change)
VGRID_FIELDS(Trace, targets, key, file, points, period)
VGRID_FIELDS(Traffic, from, to, rate, at, until)
VGRID_FIELDS(Script, events, traces, traffic)
VGRID_FIELDS(DiskSpec, read, write, latency, size)
VGRID_FIELDS(Image, path, tag, step)
VGRID_FIELDS(HostSpec, cores, speed, load, memory, disks, timezone, net, ip, mtu, root, image, environment,
             mounts, is_vm, vm, power, price)
VGRID_FIELDS(Node, kind, name, address, host, site, ip)
VGRID_FIELDS(Link, kind, name, a, b, spec)
VGRID_FIELDS(Host, node, site, group, lan)
VGRID_FIELDS(HostGroup, pattern, spec, fixed_address)
VGRID_FIELDS(Attachment, interface, addresses)
VGRID_FIELDS(Site, node, parent, lan, uplink, groups, hosts, children, worker, attachment, edge, fabric,
             backplane)
VGRID_FIELDS(Grid, nodes, links, sites, hosts)
VGRID_FIELDS(FileSystem, name, servers, mount, hosts)
VGRID_FIELDS(Task, kind, name, hosts, count, arguments, after, at, files, environment, user, timeout, expect,
             ready_port, ready_log, ready_check, restart, restart_delay, needs, provisions, limits_rss, base,
             playbook)
VGRID_FIELDS(Metric, name, task, pattern, in_errors, take, combine, unit, higher_is_better, at_least, at_most)
VGRID_FIELDS(TimeSpec, limit, start, starts_now, pace, control_delay, stop_timeout)
VGRID_FIELDS(Experiment, name, seed, input, time, cpu, network, has_random_schedule, core_flop_rate,
             call_costs, grid, file_systems, tasks, setup, script, metrics, is_recorded)

std::string pack_experiment(const Experiment& experiment) { return pack(experiment); }
Experiment unpack_experiment(std::string bytes) { return unpack<Experiment>(std::move(bytes)); }

std::string pack_events(const std::vector<Event>& events) { return pack(events); }
std::vector<Event> unpack_events(std::string bytes) { return unpack<std::vector<Event>>(std::move(bytes)); }

}  // namespace vgrid
