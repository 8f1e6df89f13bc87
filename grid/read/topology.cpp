#include "grid/read/topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <unordered_set>

#include "core/text.h"
#include "grid/addresses.h"
#include "grid/directory.h"
#include "grid/limits.h"
#include "grid/ranges.h"
#include "grid/read/attachment.h"
#include "grid/read/edge_rules.h"
#include "grid/read/fabric_spec.h"
#include "grid/read/specs.h"
#include "grid/routes.h"

namespace vgrid {
namespace {

using yaml::Fields;
using yaml::Value;

void check_label(const std::string& name, const Value& where) {
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '-' || letter == '_';
  };
  if (name.empty() || name.size() > 63 || name[0] == '-' || !std::ranges::all_of(name, allowed)) {
    where.fail(fmt::format("\"{}\" is not a valid name: use up to 63 letters, digits, - and _", name));
  }
  if (lower_case(name) == "all" || lower_case(name) == "localhost") {
    where.fail(fmt::format("the name \"{}\" is reserved", name));
  }
}

Fields site_fields(const Value& value) {
  return {value,
          {"hosts", "sites", "lan", "uplink", "defaults", "worker", "attach", "firewall", "nat", "fabric",
           "backplane"}};
}

/// Refuses a grid that is too large before any of it is made.
class Census {
 public:
  void count_sites(const std::vector<Value>& entries, std::size_t copies) {
    for (const Value& entry : entries) {
      const std::size_t sites = copies * entry.blame([&] { return range_size(entry.key()); });
      count_switches(sites, entry);
      const Fields fields = site_fields(entry);
      if (const auto hosts = fields.find("hosts")) count_hosts(*hosts, sites);
      if (const auto fabric = fields.find("fabric")) count_fabrics(*fabric, sites);
      count_sites(fields.entries("sites"), sites);
    }
  }

  void count_switches(std::size_t count, const Value& where) {
    if ((switches_ += count) > limits::kSitesAndRouters)
      where.fail(fmt::format("past the limit of {} sites and routers", limits::kSitesAndRouters));
  }

 private:
  void count_fabrics(const Value& value, std::size_t copies) {
    const FabricPlan plan = value.blame([&] { return plan_of(read_fabric(value, {})); });
    count_switches(copies * (plan.switches.size() - 1), value);
    if ((fabric_links_ += copies * plan.cables.size()) > limits::kFabricLinks)
      value.fail(fmt::format("past the limit of {} links in fabrics", limits::kFabricLinks));
  }

  void count_hosts(const Value& hosts, std::size_t copies) {
    const bool is_map = hosts.is(yaml::Tree::Kind::map);
    for (const Value& group : is_map ? hosts.entries() : hosts.items()) {
      hosts_ += copies * group.blame([&] { return range_size(is_map ? group.key() : group.text()); });
      if (hosts_ > limits::kHosts) group.fail(fmt::format("past the limit of {} hosts", limits::kHosts));
    }
  }

  std::size_t switches_ = 0;
  std::size_t hosts_ = 0;
  std::size_t fabric_links_ = 0;
};

class GridReader {
 public:
  Grid read(const std::vector<Fragment>& fragments) {
    Census census;
    for (const Fragment& fragment : fragments) {
      census.count_sites(fragment.top.entries("sites"), 1);
      for (const Value& router : fragment.top.items("routers"))
        census.count_switches(router.parsed(range_size), router);
    }
    std::vector<HostSpec> defaults;
    for (const Fragment& fragment : fragments) {
      defaults.push_back(with_defaults(fragment.top, fragment.use ? defaults[fragment.parent] : HostSpec()));
      read_sites(fragment.top.entries("sites"), std::nullopt, defaults.back());
    }
    if (grid_.hosts.empty()) fragments[0].top.require("sites").fail("the grid has no hosts");
    for (const Fragment& fragment : fragments) {
      for (const Value& router : fragment.top.items("routers")) {
        for (const std::string& name : router.parsed(expand_range))
          add_node(Node::Kind::router, name, {}, router);
      }
    }
    assign_addresses(grid_);
    const Directory directory(grid_);
    for (const Fragment& fragment : fragments) {
      for (const Value& link : fragment.top.entries("links"))
        read_link(link, fragment.full_name(link.key()), directory);
    }
    for (std::size_t i = 0; i < grid_.sites.size(); ++i) {
      grid_.sites[i].edge =
          read_site_edge(site_fields(site_values_[i]), static_cast<SiteId>(i), grid_, directory);
    }
    check_paths();
    settle_ipv6();
    return std::move(grid_);
  }

 private:
  static HostSpec with_defaults(const Fields& fields, const HostSpec& inherited) {
    const auto defaults = fields.find("defaults");
    return defaults ? read_host_spec(host_fields(*defaults), inherited) : inherited;
  }

  static LinkSpec link_under(const Fields& fields, std::string_view key, const LinkSpec& defaults) {
    const Value nothing(std::make_shared<yaml::Tree>());
    return read_link_spec(link_fields(fields.find(key).value_or(nothing)), defaults);
  }

  NodeId add_node(Node::Kind kind, const std::string& label, std::optional<SiteId> site, const Value& where) {
    check_label(label, where);
    std::string name = site ? label + "." + grid_.name_of(*site) : label;
    if (kind == Node::Kind::host && name.size() > limits::kHostNameLength) {
      where.fail(
          fmt::format("the full name {} is longer than Linux's limit of {}", name, limits::kHostNameLength));
    }
    if (!names_.insert(lower_case(name)).second) where.fail(fmt::format("the name {} is used twice", name));
    const auto id = next_id<NodeId>(grid_.nodes);
    grid_.nodes.push_back({.kind = kind, .name = std::move(name), .site = site});
    return id;
  }

  void read_sites(const std::vector<Value>& entries, std::optional<SiteId> parent, const HostSpec& defaults) {
    for (const Value& entry : entries) {
      for (const std::string& name : entry.blame([&] { return expand_range(entry.key()); })) {
        read_site(entry, name, parent, defaults);
      }
    }
  }

  void read_site(const Value& value, const std::string& name, std::optional<SiteId> parent,
                 const HostSpec& inherited) {
    const Fields fields = site_fields(value);
    const auto id = next_id<SiteId>(grid_.sites);
    const NodeId node = add_node(Node::Kind::site, name, parent, value);
    grid_.nodes.back().site = id;
    const LinkSpec lan = link_under(fields, "lan", {});
    const LinkSpec uplink = link_under(fields, "uplink", lan);
    grid_.sites.push_back({node, parent, lan, uplink, {}, {}, {}});
    site_values_.push_back(value);
    if (const auto worker = fields.find("worker")) {
      grid_.sites.back().worker = worker->integer(0, limits::kWorkers - 1);
    } else if (parent) {
      grid_.sites.back().worker = grid_[*parent].worker;
    }
    if (const auto attach = fields.find("attach"))
      grid_.sites.back().attachment = read_attachment(*attach, grid_);
    if (parent) {
      grid_.sites[index(*parent)].children.push_back(id);
      grid_.links.push_back(
          {Link::Kind::uplink, grid_[node].name + ":uplink", node, grid_[*parent].node, uplink});
    } else if (const auto stray = fields.find("uplink")) {
      stray->fail("only a nested site has an uplink; join top-level sites under `links`");
    }
    if (const auto backplane = fields.find("backplane")) add_backplane(*backplane, id);
    places_.clear();
    if (const auto fabric = fields.find("fabric")) add_fabric(*fabric, id);
    const HostSpec defaults = with_defaults(fields, inherited);
    if (const auto hosts = fields.find("hosts")) read_hosts(*hosts, id, defaults);
    read_sites(fields.entries("sites"), id, defaults);
  }

  void add_backplane(const Value& value, SiteId id) {
    Site& site = grid_.sites[index(id)];
    const Fields fields = link_fields(value);
    fields.require("bandwidth");
    const LinkSpec spec = read_link_spec(fields, {.latency = 0s});
    if (spec.back) value.fail("has only one direction, which all traffic shares");
    site.backplane = next_id<LinkId>(grid_.links);
    grid_.links.push_back(
        {Link::Kind::backplane, grid_.name_of(id) + ":backplane", site.node, site.node, spec});
  }

  void add_fabric(const Value& value, SiteId id) {
    Site& site = grid_.sites[index(id)];
    if (site.backplane)
      value.fail("takes the place of the one switch, so the site cannot have a `backplane` too");
    const FabricSpec& fabric = site.fabric.emplace(read_fabric(value, site.lan));
    const FabricPlan plan = plan_of(fabric);
    std::vector<NodeId> switches{site.node};
    for (std::size_t i = 1; i < plan.switches.size(); ++i)
      switches.push_back(add_node(Node::Kind::router, plan.switches[i], id, value));
    for (const auto& [a, b, copy, is_global] : plan.cables) {
      const std::string name = fmt::format("{}:{}:{}{}", grid_.name_of(id), plan.switches[a],
                                           plan.switches[b], copy == 0 ? "" : fmt::format(":{}", copy + 1));
      grid_.links.push_back(
          {Link::Kind::fabric, name, switches[a], switches[b], is_global ? fabric.global_link : fabric.link});
    }
    for (const std::size_t leaf : plan.leaves) places_.push_back(switches[leaf]);
  }

  /// For the site's next host.
  NodeId switch_for(const Site& site, const Value& where) const {
    if (!site.fabric) return site.node;
    const std::size_t place = site.hosts.size() / site.fabric->hosts_per_switch;
    if (place >= places_.size())
      where.fail(fmt::format("the site's fabric has room for only {}", counted(site.hosts.size(), "host")));
    return places_[place];
  }

  void read_hosts(const Value& hosts, SiteId site, const HostSpec& defaults) {
    if (!hosts.is(yaml::Tree::Kind::map)) {
      for (const Value& name : hosts.items()) add_group({name.text(), defaults, {}}, site, name);
      return;
    }
    for (const Value& entry : hosts.entries()) {
      const Fields fields = host_fields(entry, {"address"});
      HostGroup group{entry.key(), read_host_spec(fields, defaults), {}};
      if (const auto vm = fields.find("vm"); vm && !group.spec.is_vm) vm->fail("needs `kind: vm`");
      fields.read("address", group.fixed_address, [this](const std::string& text) { return claim(text); });
      add_group(group, site, entry);
    }
  }

  Ipv4 claim(const std::string& text) {
    const auto address = Ipv4::parse(text);
    if (!address || !address->is_on_grid() || address->bits == 0x0a000000 || address->bits == 0x0affffff) {
      throw InputError(fmt::format("\"{}\" is not a host address in 10.0.0.0/8", text));
    }
    if (!fixed_addresses_.insert(*address).second) throw InputError(text + " is given to two hosts");
    return *address;
  }

  void add_group(const HostGroup& group, SiteId id, const Value& where) {
    const std::vector<std::string> names = where.blame([&] { return expand_range(group.pattern); });
    if (group.fixed_address && names.size() > 1) where.fail("a range of hosts cannot share one address");
    Site& site = grid_.sites[index(id)];
    for (const std::string& name : names) {
      const NodeId node = add_node(Node::Kind::host, name, id, where);
      grid_.nodes.back().address = group.fixed_address.value_or(Ipv4{});
      grid_.nodes.back().host = next_id<HostId>(grid_.hosts);
      grid_.nodes.back().ip = group.spec.ip;
      grid_.links.push_back(
          {Link::Kind::lan, grid_[node].name + ":lan", node, switch_for(site, where), site.lan});
      site.hosts.push_back(next_id<HostId>(grid_.hosts));
      grid_.hosts.push_back({node, id, site.groups.size(), static_cast<LinkId>(grid_.links.size() - 1)});
    }
    site.groups.push_back(group);
  }

  void read_link(const Value& value, const std::string& name, const Directory& directory) {
    if (!link_names_.insert(name).second) value.fail(fmt::format("the name {} is used twice", name));
    if (value.key().find(':') != std::string::npos) value.fail("a link's name cannot hold a colon");
    const Fields fields = link_fields(value, {"between"});
    const Value between = fields.require("between");
    std::vector<NodeId> ends;
    for (const Value& end : between.items()) {
      ends.push_back(end.parsed([&](std::string_view text) { return directory.node(text); }));
    }
    if (ends.size() != 2 || ends[0] == ends[1])
      between.fail("must list two different sites, routers or hosts");
    grid_.links.push_back({Link::Kind::declared, name, ends[0], ends[1], read_whole_link_spec(fields)});
  }

  // Switches and routers speak it only if a host does.
  void settle_ipv6() {
    constexpr Bytes kLeast{1280};
    const auto host = std::ranges::find_if(
        grid_.nodes, [](const Node& node) { return node.host && node.ip != IpVersions::v4; });
    if (host == grid_.nodes.end()) {
      for (Node& node : grid_.nodes) node.ip = IpVersions::v4;
      return;
    }
    const auto refuse = [&](const std::string& what) {
      site_values_[index(host->site.value())].fail(fmt::format(
          "{} has IPv6, which needs an MTU of at least {}, but {} has less", host->name, kLeast.count, what));
    };
    for (const Link& link : grid_.links) {
      if (link.spec.mtu.value_or(kLeast) < kLeast) refuse("link " + link.name);
    }
    for (const Node& node : grid_.nodes) {
      if (node.host && node.ip != IpVersions::v4 && grid_.mtu_of(*node.host) < kLeast) refuse(node.name);
    }
  }

  void check_paths() {
    Routes routes(grid_);
    const HostId first{0};
    for (std::size_t i = 0; i < grid_.sites.size(); ++i) {
      const std::vector<HostId>& hosts = grid_.sites[i].hosts;
      if (hosts.empty() || hosts[0] == first || routes.next_link(grid_[hosts[0]].node, grid_[first].node))
        continue;
      site_values_[i].fail(fmt::format("no path between the hosts {} and {}; join their sites under `links`",
                                       grid_.name_of(hosts[0]), grid_.name_of(first)));
    }
  }

  Grid grid_;
  std::vector<Value> site_values_;
  std::unordered_set<std::string> names_;
  std::unordered_set<std::string> link_names_;
  std::set<Ipv4> fixed_addresses_;
  /// The switches that take hosts, in the fabric of the site that is being read.
  std::vector<NodeId> places_;
};

}  // namespace

Grid read_grid(const std::vector<Fragment>& fragments) { return GridReader().read(fragments); }

}  // namespace vgrid
