#include "grid/resolved.h"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>

#include "core/quantity.h"
#include "grid/yaml/variables.h"

namespace vgrid {
namespace {

using YAML::BeginMap;
using YAML::BeginSeq;
using YAML::EndMap;
using YAML::EndSeq;
using YAML::Flow;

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
         << "packet" << EndMap;
    if (const auto rate = experiment_.core_flop_rate) {
      out_ << "calibration" << Flow << BeginMap << "core" << flop_text(*rate) << EndMap;
    }
    out_ << "sites" << BeginMap;
    for (const Site& site : grid_.sites) {
      if (!site.parent) write_site(site);
    }
    out_ << EndMap;
    write_network();
    if (!experiment_.setup.empty()) write_tasks("setup", experiment_.setup, Task::Kind::step);
    write_tasks("services", experiment_.tasks, Task::Kind::service);
    write_tasks("jobs", experiment_.tasks, Task::Kind::job);
    out_ << EndMap;
    return std::string(out_.c_str()) + "\n";
  }

 private:
  static std::string flop_text(double rate) { return fmt::format("{:.15g} Gflop/s", rate / 1e9); }

  void text(const std::string& text) {
    // Bare, "<<" would be a merge.
    if (text == "<<") out_ << YAML::DoubleQuoted;
    out_ << yaml::escape_variables(text);
  }

  void field(const std::string& key, const std::string& value) {
    text(key);
    text(value);
  }

  void write_time() {
    const TimeSpec& time = experiment_.time;
    out_ << "time" << BeginMap;
    field("limit", to_text(time.limit));
    field("start", to_text(time.start));
    field("pace", time.pace ? fmt::format("{}x", *time.pace) : "max");
    field("control_delay", to_text(time.control_delay));
    out_ << EndMap;
  }

  void write_link_spec(const LinkSpec& link) {
    field("bandwidth", to_text(link.bandwidth));
    field("latency", to_text(link.latency));
    field("loss", share_text(link.loss));
    field("queue", to_text(link.queue));
    out_ << EndMap;
  }

  void write_group(const HostGroup& group) {
    const HostSpec& host = group.spec;
    out_ << group.pattern << Flow << BeginMap << "cores" << host.cores;
    field("speed", host.flop_rate ? flop_text(*host.flop_rate) : fmt::format("{}x", host.speed));
    field("load", share_text(host.load));
    field("timezone", host.timezone);
    if (host.root != "/") field("root", host.root);
    if (host.memory) field("memory", to_text(*host.memory));
    if (group.fixed_address) field("address", group.fixed_address->text());
    if (host.disk) {
      out_ << "disk" << BeginMap;
      if (host.disk->read) field("read", to_text(*host.disk->read));
      if (host.disk->write) field("write", to_text(*host.disk->write));
      field("latency", to_text(host.disk->latency));
      out_ << EndMap;
    }
    out_ << EndMap;
  }

  void write_site(const Site& site) {
    const std::string& name = grid_[site.node].name;
    out_ << name.substr(0, name.find('.')) << BeginMap << "lan" << Flow << BeginMap;
    write_link_spec(site.lan);
    if (site.parent) {
      out_ << "uplink" << Flow << BeginMap;
      write_link_spec(site.uplink);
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
      if (node.kind == Node::Kind::router) out_ << node.name;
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

  void write_texts(const char* key, const std::map<std::string, std::string>& texts) {
    if (texts.empty()) return;
    out_ << key << BeginMap;
    for (const auto& [name, value] : texts) field(name, value);
    out_ << EndMap;
  }

  void write_conduct(const Task& task) {
    out_ << "hosts" << Flow << BeginSeq;
    for (const HostId host : task.hosts) out_ << grid_.name_of(host);
    out_ << EndSeq << "count" << task.count;
    field("at", to_text(task.at.time_since_epoch()));
    field("user", task.user);
    if (task.timeout) field("timeout", to_text(*task.timeout));
    if (!task.is_service()) field("expect", task.expect ? std::to_string(*task.expect) : "any");
    if (task.ready_port) write_texts("ready", {{"port", std::to_string(*task.ready_port)}});
    if (task.ready_log) write_texts("ready", {{"log", *task.ready_log}});
    if (task.provisions) field("provisions", "true");
  }

  void write_tasks(const char* key, const std::vector<Task>& tasks, Task::Kind kind) {
    out_ << key << BeginMap;
    for (const Task& task : tasks) {
      if (task.kind != kind) continue;
      out_ << task.name << BeginMap;
      if (kind != Task::Kind::step) write_conduct(task);
      out_ << "run" << BeginSeq;
      for (const std::string& argument : task.arguments) text(argument);
      out_ << EndSeq << "after" << Flow << BeginSeq;
      for (const std::size_t before : task.after) out_ << tasks[before].name;
      out_ << EndSeq;
      write_texts("needs", task.needs);
      write_texts("env", task.environment);
      write_texts("files", task.files);
      out_ << EndMap;
    }
    out_ << EndMap;
  }

  const Experiment& experiment_;
  const Grid& grid_;
  YAML::Emitter out_;
};

}  // namespace

std::string resolved_yaml(const Experiment& experiment) { return Writer(experiment).write(); }

}  // namespace vgrid
