// An experiment as plain structs, with every default and variable filled in.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/address.h"
#include "core/call_costs.h"
#include "core/cpu_mode.h"
#include "core/ids.h"
#include "core/net_settings.h"
#include "core/units.h"
#include "grid/fabric.h"
#include "grid/link_spec.h"
#include "grid/script.h"
#include "grid/vm_spec.h"

namespace vgrid {

struct DiskSpec {
  std::optional<BitRate> read;
  std::optional<BitRate> write;
  Duration latency{};
  std::optional<Bytes> size;
};

constexpr std::array<std::string_view, 3> kIpVersionNames{"v4", "v6", "dual"};

/// An archive of a root, or an OCI layout.
struct Image {
  /// False for a plain folder, which only a step's `base` can be.
  bool is_packed() const {
    std::error_code ignored;
    return is_regular_file(path, ignored) || exists(path / "oci-layout", ignored);
  }

  std::filesystem::path path;
  /// Which of its images is meant, or empty.
  std::string tag;
  /// The set-up step that makes it, in which case `path` is not known before that has run.
  std::string step;

  std::string text() const {
    return !step.empty() ? "of step " + step : tag.empty() ? path.string() : path.string() + ":" + tag;
  }
};

struct HostSpec {
  int cores = 1;
  Speed speed;
  double load = 0;
  std::optional<Bytes> memory;
  /// By their mount points. That of the key `disk` is at "/".
  std::map<std::string, DiskSpec> disks;
  std::string timezone = "UTC";
  NetSettings net;
  IpVersions ip = IpVersions::v4;
  /// Unset: that of its LAN, or else Ethernet's.
  std::optional<Bytes> mtu;
  /// The folder of the machine that it sees as its file system.
  std::filesystem::path root = "/";
  /// If it has one, `root` and `environment` come from this once it has been unpacked.
  std::optional<Image> image;
  std::map<std::string, std::string> environment;
  /// More folders of the machine, by where it sees them.
  std::map<std::string, std::filesystem::path> mounts;
  bool is_vm = false;
  VmSpec vm;
  std::optional<Power> power;
  std::optional<HostPrice> price;
};

struct Node {
  enum class Kind { host, site, router };
  Kind kind;
  std::string name;  ///< In full.
  Ipv4 address;
  std::optional<HostId> host;
  /// That of a host, or of a switch. A router has none.
  std::optional<SiteId> site;
  IpVersions ip = IpVersions::dual;

  /// Its IPv4 address, unless it has only IPv6.
  IpAddress main_address() const { return ip == IpVersions::v6 ? ipv6_of(address) : address; }
};

struct Link {
  /// A host's link to its switch, a nested site's to its parent, one from `links`, or one between the
  /// switches of a fabric. A backplane leads from a switch to itself, and all that comes to that switch
  /// crosses it.
  enum class Kind { lan, uplink, declared, fabric, backplane };
  Kind kind;
  std::string name;
  NodeId a;
  NodeId b;
  LinkSpec spec;

  NodeId across_from(NodeId end) const { return end == a ? b : a; }
};

struct Host {
  NodeId node;
  SiteId site;
  std::size_t group;  ///< Index into its site's `groups`.
  LinkId lan;
};

/// Hosts written as one name or range.
struct HostGroup {
  std::string pattern;
  HostSpec spec;
  std::optional<Ipv4> fixed_address;
};

/// An interface of the machine that is plugged into a site's switch.
struct Attachment {
  std::string interface;
  /// Those of these that no node has are outside, behind the interface.
  Subnet addresses = kGridAddresses;
};

struct Site {
  NodeId node;
  std::optional<SiteId> parent;
  LinkSpec lan;
  LinkSpec uplink;
  std::vector<HostGroup> groups;
  std::vector<HostId> hosts;
  std::vector<SiteId> children;
  /// The worker that it is pinned to, by its own key or by a parent's.
  std::optional<std::size_t> worker;
  std::optional<Attachment> attachment;
  SiteEdge edge;
  std::optional<FabricSpec> fabric;
  std::optional<LinkId> backplane;
};

struct Grid {
  std::vector<Node> nodes;
  std::vector<Link> links;
  std::vector<Site> sites;
  std::vector<Host> hosts;

  const Node& operator[](NodeId id) const { return nodes[index(id)]; }
  const Link& operator[](LinkId id) const { return links[index(id)]; }
  const Site& operator[](SiteId id) const { return sites[index(id)]; }
  const Host& operator[](HostId id) const { return hosts[index(id)]; }

  const Node& node_of(HostId id) const { return (*this)[(*this)[id].node]; }
  const std::string& name_of(HostId id) const { return node_of(id).name; }
  const std::string& name_of(SiteId id) const { return (*this)[(*this)[id].node].name; }
  const HostSpec& spec_of(HostId id) const {
    return (*this)[(*this)[id].site].groups[(*this)[id].group].spec;
  }
  /// Whether the node is in the site, or in one nested in it.
  bool is_within(NodeId node, SiteId site) const {
    std::optional<SiteId> around = (*this)[node].site;
    while (around && *around != site) around = (*this)[*around].parent;
    return around.has_value();
  }
  /// Whether any host or link has a `power`, or a `price`.
  bool has_power() const {
    return has([](const auto& spec) { return spec.power.has_value(); });
  }
  bool has_prices() const {
    return has([](const auto& spec) { return spec.price.has_value(); });
  }
  template <class Test>
  bool has(const Test& test) const {
    const auto in_site = [&](const Site& site) {
      return std::ranges::any_of(site.groups, test, &HostGroup::spec);
    };
    return std::ranges::any_of(sites, in_site) || std::ranges::any_of(links, test, &Link::spec);
  }
  Bytes mtu_of(HostId id) const {
    const std::optional<Bytes> lan = (*this)[(*this)[id].site].lan.mtu;
    return std::min(spec_of(id).mtu.value_or(lan.value_or(kEthernetMtu)), lan.value_or(kLargestMtu));
  }
};

/// A folder that some hosts share over the network.
struct FileSystem {
  bool is_on(HostId host) const { return std::ranges::binary_search(hosts, host); }

  std::string name;
  /// The first has the names and attributes, and each has its stripes of the data.
  std::vector<HostId> servers;
  std::string mount;
  /// In order, with the servers.
  std::vector<HostId> hosts;
};

/// A job, a service, or a step of the set-up.
struct Task {
  enum class Kind { job, service, step };
  Kind kind = Kind::job;
  std::string name;
  std::vector<HostId> hosts;
  int count = 1;
  std::vector<std::string> arguments;
  std::vector<std::size_t> after;  ///< Indexes into the list that it is in.
  Instant at{};
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> environment;
  std::string user = "root";
  std::optional<Duration> timeout;
  std::optional<int> expect = 0;  ///< Unset: any status.
  std::optional<std::uint16_t> ready_port;
  std::optional<std::string> ready_log;
  /// A command that succeeds once the service is ready, or none.
  std::vector<std::string> ready_check;
  /// After which of its ends a service is started again, and how soon. The default delay is systemd's.
  enum class Restart { no, on_failure, always } restart = Restart::no;
  Duration restart_delay = 100ms;
  /// Packages, each with a file that shows it to be installed.
  std::map<std::string, std::string> needs;
  /// A job that makes hosts usable, so that `exec` and `shell` run it too.
  bool provisions = false;
  /// RLIMIT_RSS, which Linux ignores, limits the memory of its processes.
  bool limits_rss = false;
  /// For a step that makes a root: the one that it starts from, and the playbook that it runs there if any.
  std::optional<Image> base;
  std::string playbook;

  bool is_service() const { return kind == Kind::service; }
  /// "job fetch".
  std::string title() const {
    return (kind == Kind::step ? "set-up step " : is_service() ? "service " : "job ") + name;
  }
};

constexpr std::array<std::string_view, 3> kRestartNames{"no", "on-failure", "always"};

/// For each step of the set-up, the folder of the machine with what it made.
using StepFolders = std::map<std::string, std::filesystem::path>;
/// In the folder of a step that makes a root. It has the root's archive and environment, and no host sees it.
constexpr const char* kRootOfStep = ".root";

/// A number that a run yields: from a task's output, or else the time that the task took.
struct Metric {
  enum class Choice { last, first, mean, sum, min, max };
  std::string name;
  std::string task;
  /// A regular expression with one group.
  std::optional<std::string> pattern;
  bool in_errors = false;
  /// Among one instance's matches, and then among the instances.
  Choice take = Choice::last;
  Choice combine = Choice::mean;
  std::string unit;
  bool higher_is_better = false;
  /// A run fails unless it has a value within these.
  std::optional<double> at_least;
  std::optional<double> at_most;
};

constexpr std::array<std::string_view, 6> kMetricChoiceNames{"last", "first", "mean", "sum", "min", "max"};

struct TimeSpec {
  Duration limit = 7 * 24h;
  Date start = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);
  /// `start` was taken from the machine's clock.
  bool starts_now = false;
  /// Virtual seconds per real second, at most.
  std::optional<double> pace;
  Duration control_delay = 1ms;
  /// From a service's SIGTERM to its SIGKILL. The default is systemd's.
  Duration stop_timeout = 90s;
};

enum class NetworkModel { packet, flow };
constexpr const char* to_text(NetworkModel model) { return model == NetworkModel::flow ? "flow" : "packet"; }

struct Experiment {
  std::string name;
  std::uint64_t seed = 1;
  std::filesystem::path input;
  TimeSpec time;
  CpuMode cpu = CpuMode::measured;
  NetworkModel network = NetworkModel::packet;
  /// The seed chooses among the threads that can run.
  bool has_random_schedule = false;
  /// The flop rate of a host of speed 1x, once it is known.
  std::optional<double> core_flop_rate;
  /// Those that the file gives, and in a run under `cpu: measured` the rest too.
  CallCosts::ByName call_costs;
  Grid grid;
  std::vector<FileSystem> file_systems;
  /// The services, and then the jobs.
  std::vector<Task> tasks;
  /// Steps that make files before time 0. They have no hosts.
  std::vector<Task> setup;
  Script script;
  std::vector<Metric> metrics;
  /// The run is recorded, or is a replay. This is no part of the file.
  bool is_recorded = false;

  /// Whether guests must see nothing that differs from run to run.
  bool must_repeat() const { return cpu == CpuMode::fixed || is_recorded; }
};

}  // namespace vgrid
