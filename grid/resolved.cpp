#include "grid/resolved.h"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/stlemitter.h>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/yaml/variables.h"

namespace vgrid {
namespace {

using YAML::BeginMap;
using YAML::BeginSeq;
using YAML::EndMap;
using YAML::EndSeq;
using YAML::Flow;

std::string flop_text(double rate) { return fmt::format("{:.15g} Gflop/s", rate / 1e9); }

std::string speed_text(const Speed& speed) {
  return speed.flop_rate ? flop_text(*speed.flop_rate) : fmt::format("{}x", speed.factor);
}

template <class Quantity>
std::vector<std::string> texts_of(const BothWays<Quantity>& ways, std::string (*text_of)(Quantity)) {
  if (ways[0] == ways[1]) return {text_of(ways[0])};
  return {text_of(ways[0]), text_of(ways[1])};
}

class Writer {
 public:
  explicit Writer(const Experiment& experiment) : experiment_(experiment), grid_(experiment.grid) {}

  std::string write() {
    out_ << BeginMap << "vgrid" << 1;
    field("name", experiment_.name);
    out_ << "seed" << experiment_.seed;
    field("input", experiment_.input.string());
    write_time();
    out_ << "models" << Flow << BeginMap << "cpu" << to_text(experiment_.cpu) << "network"
         << to_text(experiment_.network);
    if (experiment_.has_random_schedule) field("schedule", "random");
    out_ << EndMap;
    write_calibration();
    out_ << "sites" << BeginMap;
    for (const Site& site : grid_.sites) {
      if (!site.parent) write_site(site);
    }
    out_ << EndMap;
    write_network();
    if (!experiment_.file_systems.empty()) write_file_systems();
    if (!experiment_.setup.empty()) write_tasks("setup", experiment_.setup, Task::Kind::step);
    write_tasks("services", experiment_.tasks, Task::Kind::service);
    write_tasks("jobs", experiment_.tasks, Task::Kind::job);
    write_list("events", experiment_.script.events);
    write_list("traces", experiment_.script.traces);
    write_list("traffic", experiment_.script.traffic);
    if (!experiment_.metrics.empty()) write_metrics();
    out_ << EndMap;
    return std::string(out_.c_str()) + "\n";
  }

 private:
  /// A size, unless it may have to follow a change of the link, or differs by direction.
  std::string queue_text(const LinkSpec& link) const {
    const bool may_change =
        link.back || !experiment_.script.events.empty() || !experiment_.script.traces.empty();
    if (const auto* time = std::get_if<Duration>(&link.queue); time && may_change) return to_text(*time);
    return may_change && link.queue.index() == 0 ? "auto" : to_text(link.queue_size());
  }

  void text(const std::string& text) {
    // Bare, "<<" would be a merge.
    if (text == "<<") out_ << YAML::DoubleQuoted;
    out_ << yaml::escape_variables(text);
  }

  void field(const std::string& key, const std::string& value) {
    text(key);
    text(value);
  }

  void write_calibration() {
    if (!experiment_.core_flop_rate && experiment_.call_costs.empty()) return;
    out_ << "calibration" << BeginMap;
    if (const auto rate = experiment_.core_flop_rate) field("core", flop_text(*rate));
    if (!experiment_.call_costs.empty()) {
      out_ << "calls" << BeginMap;
      for (const auto& [name, cost] : experiment_.call_costs) field(name.c_str(), to_text(cost));
      out_ << EndMap;
    }
    out_ << EndMap;
  }

  void write_time() {
    const TimeSpec& time = experiment_.time;
    out_ << "time" << BeginMap;
    field("limit", to_text(time.limit));
    field("start", to_text(time.start));
    field("pace", time.pace ? fmt::format("{}x", *time.pace) : "max");
    field("control_delay", to_text(time.control_delay));
    field("stop_timeout", to_text(time.stop_timeout));
    out_ << EndMap;
  }

  /// A list, unless there is just one value.
  void field(const std::string& key, const std::vector<std::string>& values) {
    if (values.size() == 1) return field(key, values[0]);
    text(key);
    out_ << Flow << BeginSeq;
    for (const std::string& value : values) text(value);
    out_ << EndSeq;
  }

  void write_link_spec(const LinkSpec& link) {
    const LinkSpec back = link.way(false);
    const Change ways{.bandwidth = {{link.bandwidth, back.bandwidth}},
                      .latency = {{link.latency, back.latency}},
                      .loss = {{link.loss, back.loss}}};
    for (const auto& [key, values] : settings_of(ways)) field(key, values);
    field("jitter", to_text(link.jitter));
    field("queue", queue_text(link));
    field("qdisc", std::string(kQdiscNames.at(index(link.qdisc))));
    if (link.mtu) field("mtu", to_text(*link.mtu));
    field("state", link.up ? "up" : "down");
    write_power(link.power);
    if (link.price) write_texts("price", {{"gigabyte", fmt::to_string(*link.price)}});
    out_ << EndMap;
  }

  void write_group(const HostGroup& group) {
    const HostSpec& host = group.spec;
    out_ << group.pattern << Flow << BeginMap << "cores" << host.cores;
    field("speed", speed_text(host.speed));
    field("load", share_text(host.load));
    field("timezone", host.timezone);
    if (host.ip != IpVersions::v4) field("ip", std::string(kIpVersionNames.at(index(host.ip))));
    if (host.image && !host.image->step.empty()) {
      write_texts("root", {{"step", host.image->step}});
    } else if (host.root != "/") {
      field("root", host.image ? host.image->text() : host.root.string());
    }
    if (!host.mounts.empty()) write_texts("mounts", {host.mounts.begin(), host.mounts.end()});
    if (host.memory) field("memory", to_text(*host.memory));
    if (group.fixed_address) field("address", group.fixed_address->text());
    out_ << "tcp" << BeginMap;
    field("congestion", std::string(kCongestionNames.at(index(host.net.tcp_congestion_control))));
    if (host.mtu) field("mtu", to_text(*host.mtu));
    out_ << EndMap;
    write_sysctl(host.net);
    if (host.disks.contains("/")) write_disk("disk", host.disks.at("/"));
    if (host.disks.size() > host.disks.count("/")) {
      out_ << "disks" << BeginMap;
      for (const auto& [mount, disk] : host.disks) {
        if (mount != "/") write_disk(mount, disk);
      }
      out_ << EndMap;
    }
    if (host.is_vm) write_vm(host.vm);
    write_power(host.power);
    if (const auto price = host.price)
      write_texts("price", {{"core_hour", fmt::to_string(price->core_hour)},
                            {"host_hour", fmt::to_string(price->host_hour)}});
    out_ << EndMap;
  }

  void write_power(const std::optional<Power>& power) {
    if (power)
      write_texts("power",
                  {{"idle", fmt::format("{} W", power->idle)}, {"full", fmt::format("{} W", power->full)}});
  }

  void write_disk(const std::string& key, const DiskSpec& disk) {
    text(key);
    out_ << BeginMap;
    if (disk.read) field("read", to_text(*disk.read));
    if (disk.write) field("write", to_text(*disk.write));
    field("latency", to_text(disk.latency));
    if (disk.size) field("size", to_text(*disk.size));
    out_ << EndMap;
  }

  // Only what differs from stock Linux.
  void write_sysctl(const NetSettings& settings) {
    const NetSettings stock{.tcp_congestion_control = settings.tcp_congestion_control};
    if (settings == stock) return;
    out_ << "sysctl" << BeginMap;
    for (const std::string& name : NetSettings::names()) {
      std::string text = settings.get(name);
      if (text == stock.get(name)) continue;
      std::ranges::replace(text, '\t', ' ');
      field(name.c_str(), text);
    }
    out_ << EndMap;
  }

  void write_vm(const VmSpec& vm) {
    field("kind", "vm");
    out_ << "vm" << BeginMap;
    if (vm.kernel) field("kernel", *vm.kernel);
    if (vm.initrd) field("initrd", *vm.initrd);
    if (vm.disk) field("disk", *vm.disk);
    field("accel", std::string(kAccelNames.at(index(vm.accel))));
    out_ << EndMap;
  }

  void write_fabric(const FabricSpec& fabric) {
    out_ << "fabric" << BeginMap;
    field("kind", std::string(kFabricNames.at(index(fabric.kind))));
    out_ << "hosts_per_switch" << fabric.hosts_per_switch;
    out_ << std::string(kFabricSizeKeys.at(index(fabric.kind))) << Flow << fabric.sizes;
    if (fabric.kind == FabricSpec::Kind::fat_tree) out_ << "up" << Flow << fabric.up;
    out_ << "parallel" << Flow << fabric.parallel << "link" << Flow << BeginMap;
    write_link_spec(fabric.link);
    if (fabric.kind == FabricSpec::Kind::dragonfly) {
      out_ << "groups" << fabric.groups << "global_link" << Flow << BeginMap;
      write_link_spec(fabric.global_link);
    }
    out_ << EndMap;
  }

  void write_firewall(const Firewall& firewall) {
    out_ << "firewall" << BeginMap;
    field("inbound", std::string(kPolicyNames.at(index(firewall.inbound))));
    field("outbound", std::string(kPolicyNames.at(index(firewall.outbound))));
    field("timeout", to_text(firewall.timeout));
    out_ << "allow" << BeginSeq;
    for (const Firewall::Rule& rule : firewall.allow) {
      out_ << Flow << BeginMap;
      if (!rule.from.names.empty()) field("from", rule.from.names);
      if (!rule.to.names.empty()) field("to", rule.to.names);
      if (rule.protocol) field("protocol", protocol_text(*rule.protocol));
      if (!rule.ports.empty()) field("port", ports_text(rule.ports));
      out_ << EndMap;
    }
    out_ << EndSeq << EndMap;
  }

  void write_nat(const Nat& nat) {
    if (!nat.is_on) return field("nat", "false");
    out_ << "nat" << BeginMap;
    field("timeout", to_text(nat.timeout));
    out_ << "forward" << BeginSeq;
    for (const Nat::Forward& forward : nat.forward) {
      out_ << Flow << BeginMap;
      field("port", ports_text({forward.ports}));
      field("to", grid_[forward.to].name);
      out_ << "to_port" << forward.to_port;
      if (forward.protocol) field("protocol", protocol_text(*forward.protocol));
      out_ << EndMap;
    }
    out_ << EndSeq << EndMap;
  }

  void write_edge(const SiteEdge& edge) {
    if (edge.firewall) write_firewall(*edge.firewall);
    if (edge.nat) write_nat(*edge.nat);
  }

  void write_site(const Site& site) {
    const std::string& name = grid_[site.node].name;
    out_ << name.substr(0, name.find('.')) << BeginMap << "lan" << Flow << BeginMap;
    write_link_spec(site.lan);
    if (site.parent) {
      out_ << "uplink" << Flow << BeginMap;
      write_link_spec(site.uplink);
    }
    if (site.backplane) {
      out_ << "backplane" << Flow << BeginMap;
      write_link_spec(grid_[*site.backplane].spec);
    }
    if (site.fabric) write_fabric(*site.fabric);
    write_edge(site.edge);
    if (site.worker) out_ << "worker" << *site.worker;
    if (site.attachment) {
      out_ << "attach" << Flow << BeginMap;
      field("interface", site.attachment->interface);
      field("addresses", site.attachment->addresses.text());
      out_ << EndMap;
    }
    if (!site.groups.empty()) {
      out_ << "hosts" << BeginMap;
      for (const HostGroup& group : site.groups) write_group(group);
      out_ << EndMap;
    }
    if (!site.children.empty()) {
      out_ << "sites" << BeginMap;
      for (const SiteId child : site.children) write_site(grid_[child]);
      out_ << EndMap;
    }
    out_ << EndMap;
  }

  void write_network() {
    out_ << "routers" << Flow << BeginSeq;
    for (const Node& node : grid_.nodes) {
      if (node.kind == Node::Kind::router && !node.site) out_ << node.name;
    }
    out_ << EndSeq << "links" << BeginMap;
    for (const Link& link : grid_.links) {
      if (link.kind != Link::Kind::declared) continue;
      text(link.name);
      out_ << Flow << BeginMap << "between" << BeginSeq << grid_[link.a].name << grid_[link.b].name << EndSeq;
      write_link_spec(link.spec);
    }
    out_ << EndMap;
  }

  void write_file_systems() {
    out_ << "filesystems" << BeginMap;
    for (const FileSystem& system : experiment_.file_systems) {
      out_ << system.name << BeginMap << "server";
      write_names({.hosts = system.servers}, false);
      field("mount", system.mount);
      write_targets({.hosts = system.hosts});
      out_ << EndMap;
    }
    out_ << EndMap;
  }

  void write_texts(const char* key, const std::map<std::string, std::string>& texts) {
    if (texts.empty()) return;
    out_ << key << BeginMap;
    for (const auto& [name, value] : texts) field(name, value);
    out_ << EndMap;
  }

  void write_command(const std::vector<std::string>& arguments) {
    out_ << "run" << BeginSeq;
    for (const std::string& argument : arguments) text(argument);
    out_ << EndSeq;
  }

  void write_after(const std::vector<std::size_t>& after, const std::vector<Task>& tasks) {
    out_ << "after" << Flow << BeginSeq;
    for (const std::size_t before : after) out_ << tasks[before].name;
    out_ << EndSeq;
  }

  void write_conduct(const Task& task) {
    write_targets({{}, task.hosts});
    out_ << "count" << task.count;
    field("at", to_text(task.at.time_since_epoch()));
    field("user", task.user);
    if (task.timeout) field("timeout", to_text(*task.timeout));
    if (!task.is_service()) field("expect", task.expect ? std::to_string(*task.expect) : "any");
    if (task.ready_port) write_texts("ready", {{"port", std::to_string(*task.ready_port)}});
    if (task.ready_log) write_texts("ready", {{"log", *task.ready_log}});
    if (!task.ready_check.empty()) {
      out_ << "ready" << BeginMap;
      write_command(task.ready_check);
      out_ << EndMap;
    }
    if (task.restart != Task::Restart::no)
      write_texts("restart", {{"when", std::string(kRestartNames.at(index(task.restart)))},
                              {"delay", to_text(task.restart_delay)}});
    if (task.provisions) field("provisions", "true");
    if (task.limits_rss) field("limit_rss", "true");
  }

  void write_tasks(const char* key, const std::vector<Task>& tasks, Task::Kind kind) {
    out_ << key << BeginMap;
    for (const Task& task : tasks) {
      if (task.kind != kind) continue;
      out_ << task.name << BeginMap;
      if (kind != Task::Kind::step) write_conduct(task);
      if (task.base) field("root", task.base->text());
      task.playbook.empty() ? write_command(task.arguments) : field("playbook", task.playbook);
      write_after(task.after, tasks);
      write_texts("needs", task.needs);
      write_texts("env", task.environment);
      write_texts("files", task.files);
      out_ << EndMap;
    }
    out_ << EndMap;
  }

  void write_metrics() {
    out_ << "metrics" << BeginMap;
    for (const Metric& metric : experiment_.metrics) {
      text(metric.name);
      out_ << Flow << BeginMap;
      field("job", metric.task);
      if (metric.pattern) {
        field("pattern", *metric.pattern);
        field("from", metric.in_errors ? "stderr" : "stdout");
        field("take", std::string(kMetricChoiceNames.at(index(metric.take))));
        field("combine", std::string(kMetricChoiceNames.at(index(metric.combine))));
        field("unit", metric.unit);
      }
      if (metric.at_least) field("at_least", fmt::to_string(*metric.at_least));
      if (metric.at_most) field("at_most", fmt::to_string(*metric.at_most));
      field("better", metric.higher_is_better ? "higher" : "lower");
      out_ << EndMap;
    }
    out_ << EndMap;
  }

  void write_names(const Targets& targets, bool is_drawn) {
    if (is_drawn) out_ << BeginMap << "one_of";
    out_ << Flow << BeginSeq;
    for (const HostId host : targets.hosts) out_ << grid_.name_of(host);
    for (const LinkId link : targets.links) text(grid_[link].name);
    out_ << EndSeq;
    if (is_drawn) out_ << EndMap;
  }

  void write_targets(const Targets& targets, bool is_drawn = false) {
    if (!targets.sites.empty()) return field("site", grid_.name_of(targets.sites[0]));
    out_ << (targets.links.empty() ? "hosts" : "link");
    write_names(targets, is_drawn);
    if (!targets.disk.empty()) field("disk", targets.disk);
  }

  void write_times(const Event& event) {
    if (!event.after.empty()) write_after(event.after, experiment_.tasks);
    field("at", to_text(event.at.time_since_epoch()));
    if (event.every && event.every->is_mean) write_texts("every", {{"mean", to_text(event.every->length)}});
    if (event.every && !event.every->is_mean) field("every", to_text(event.every->length));
    if (event.until != kNever) field("until", to_text(event.until.time_since_epoch()));
    if (event.lasts) field("for", to_text(*event.lasts));
  }

  void write_partition(const HostPartition& partition) {
    out_ << "partition" << (partition.is_one_way ? BeginMap : BeginSeq);
    for (std::size_t i = 0; i < partition.groups.size(); ++i) {
      if (partition.is_one_way) out_ << (i == 0 ? "from" : "to");
      write_names({.hosts = partition.groups[i]}, i == partition.drawn_group);
    }
    out_ << (partition.is_one_way ? EndMap : EndSeq);
  }

  void write_action(const TaskAction& action) {
    field(action.to_service ? "service" : "job", action.task);
    if (action.kind != TaskAction::Kind::signal)
      return field("do", std::string(kTaskActionNames.at(index(action.kind))));
    out_ << "signal" << action.signal;
    if (action.is_for_main) field("to", "main");
  }

  void write_item(const Event& event) {
    write_times(event);
    if (event.partition) return write_partition(*event.partition);
    write_targets(event.targets, event.draws_target);
    if (event.action) return write_action(*event.action);
    out_ << "set" << BeginMap;
    for (const auto& [key, value] : settings_of(event.change)) field(key, value);
    write_edge(event.edge);
    out_ << EndMap;
  }

  void write_item(const Trace& trace) {
    write_targets(trace.targets);
    field("set", trace.key);
    field("file", trace.file);
    field("repeat", trace.period ? to_text(*trace.period) : "false");
  }

  void write_item(const Traffic& traffic) {
    field("from", grid_[traffic.from].name);
    field("to", grid_[traffic.to].name);
    field("rate", to_text(traffic.rate));
    field("at", to_text(traffic.at.time_since_epoch()));
    if (traffic.until != kNever) field("until", to_text(traffic.until.time_since_epoch()));
  }

  template <class Item>
  void write_list(const char* key, const std::vector<Item>& items) {
    if (items.empty()) return;
    out_ << key << BeginSeq;
    for (const Item& item : items) {
      out_ << Flow << BeginMap;
      write_item(item);
      out_ << EndMap;
    }
    out_ << EndSeq;
  }

  const Experiment& experiment_;
  const Grid& grid_;
  YAML::Emitter out_;
};

}  // namespace

std::vector<std::pair<std::string, std::vector<std::string>>> settings_of(const Change& change) {
  std::vector<std::pair<std::string, std::vector<std::string>>> settings;
  if (change.bandwidth) settings.emplace_back("bandwidth", texts_of(*change.bandwidth, to_text));
  if (change.latency) settings.emplace_back("latency", texts_of(*change.latency, to_text));
  if (change.jitter) settings.push_back({"jitter", {to_text(*change.jitter)}});
  if (change.loss) settings.emplace_back("loss", texts_of(*change.loss, share_text));
  if (change.speed) settings.push_back({"speed", {speed_text(*change.speed)}});
  if (change.load) settings.push_back({"load", {share_text(*change.load)}});
  if (change.up) settings.push_back({"state", {*change.up ? "up" : "down"}});
  if (const auto step = change.clock)
    settings.push_back({"clock", {(*step < 0s ? "-" : "+") + to_text(std::chrono::abs(*step))}});
  if (change.drift) settings.push_back({"drift", {fmt::format("{} ppm", *change.drift)}});
  for (const auto& [key, rate] : {std::pair("read", change.read), std::pair("write", change.write)}) {
    if (rate) settings.push_back({key, {rate == kNoLimit ? "without limit" : to_text(*rate)}});
  }
  if (change.disk_latency) settings.push_back({"latency", {to_text(*change.disk_latency)}});
  if (change.disk_works) settings.push_back({"state", {*change.disk_works ? "up" : "down"}});
  return settings;
}

std::string resolved_yaml(const Experiment& experiment) { return Writer(experiment).write(); }

}  // namespace vgrid
