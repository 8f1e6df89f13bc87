#include "grid/import/simgrid/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/import/simgrid/element.h"
#include "grid/import/simgrid/topologies.h"
#include "grid/import/simgrid/units.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

using Routing = Platform::Zone::Routing;

/// Followed by a zone's id, it names the router by which a Vivaldi zone reaches that zone.
constexpr const char* kVivaldiGateway = "router_";

/// Adds to `hosts` without expanding any range, so that too many are refused at once.
void count_hosts(const Element& parent, std::uint64_t& hosts) {
  for (Element& child : parent.children()) {
    if (child.tag() == "zone") count_hosts(child, hosts);
    if (child.tag() == "host" || child.tag() == "peer") ++hosts;
    if (child.tag() == "cluster" || child.tag() == "cabinet") {
      if (child.text("prefix").size() + child.text("suffix").size() > 4 * limits::kHostNameLength) {
        child.fail("the prefix and suffix are too long for a host's name");
      }
      for (const RadicalSpan& span : child.parsed("radical", simgrid_radical)) {
        hosts = std::min<std::uint64_t>(hosts + span.last - span.first + 1, limits::kHosts + 1);
      }
    }
    if (hosts > limits::kHosts) child.fail(fmt::format("past the limit of {} hosts", limits::kHosts));
  }
}

std::array<double, 3> vivaldi_coordinates(std::string_view text) {
  std::array<double, 3> coordinates{};
  for (double& coordinate : coordinates) {
    const auto number = take_number(text);
    if (!number || std::abs(*number) > 1e7) throw InputError("expected three numbers of milliseconds");
    coordinate = *number;
  }
  return coordinates;
}

/// SimGrid has no memory of its own. The simulators that are built on it use such a property.
bool is_memory(Element& child) {
  const std::string id = child.tag() == "prop" ? lower_case(child.text("id")) : "";
  return id == "ram" || id == "ramsize" || id == "memory";
}

bool is_hardware(Element& child) { return child.tag() == "disk" || is_memory(child); }

class PlatformReader {
 public:
  explicit PlatformReader(Notes& notes) : notes_(notes) {}

  Platform read(Element root) {
    const std::string_view written = root.text("version");
    version_ = written.empty() ? 0 : as_number(written).value_or(-1);
    if (version_ < 0 || version_ >= 5)
      root.fail(fmt::format("version {} is not one of 0 to 4.1", shown(written)));
    // Files from before versions count in megabytes and megaflops.
    if (written.empty() && root.tag() == "platform") {
      version_ = 4.1;
      notes_.add("guessed: the file names no version, and is read as 4.1");
    }
    std::uint64_t hosts = 0;
    count_hosts(root, hosts);
    platform_.points.reserve(hosts + 1);
    points_.reserve(hosts);
    platform_.zones.emplace_back();
    platform_.points.push_back({{}, 0, 0});
    read_members(root, 0);
    if (hosts == 0) root.fail("it has no hosts; a deployment file is not a platform");
    for (auto& [element, zone] : references_) {
      if (element.tag() == "host_link") {
        read_host_link(element);
      } else {
        read_route(element, zone);
      }
      element.report_unread_attributes(notes_);
    }
    return std::move(platform_);
  }

 private:
  double bare_unit() const { return version_ < 1 ? 1e6 : 1; }

  void read_members(const Element& parent, std::size_t zone) {
    for (Element& child : parent.children()) {
      const std::string& tag = child.tag();
      if (tag == "route" || tag == "zoneroute" || tag == "bypassroute" || tag == "bypasszoneroute" ||
          tag == "host_link") {
        references_.emplace_back(child, zone);
      } else if (tag == "zone") {
        read_zone(child, zone);
      } else if (tag == "include") {
        child.fail("SimGrid has removed this element; put the other file's content in its place");
      } else if (tag == "foreach" || tag == "route:multi") {
        child.fail("SimGrid has removed this element; write out what it stands for");
      } else if (read_leaf(child, zone)) {
        child.report_unread_attributes(notes_);
        for (Element& inner : child.children()) {
          if (child.tag() == "link" || child.tag() == "router" || !is_hardware(inner))
            inner.report_dropped(notes_);
        }
      } else if (tag != "prop" || child.text("id") != "access_point") {
        child.report_dropped(notes_);
      }
    }
  }

  bool read_leaf(Element& element, std::size_t zone) {
    const std::string& tag = element.tag();
    if (tag == "host" || tag == "peer" || tag == "router") {
      read_point(element, zone);
    } else if (tag == "link") {
      read_link(element);
    } else if (tag == "backbone") {
      platform_.zones[zone].backbone = read_link(element);
    } else if (tag == "cluster") {
      read_cluster(element, zone);
    } else if (tag == "cabinet") {
      add_hosts(element, zone, {latency(element, "lat"), bandwidth(element, "bw")});
    } else {
      return false;
    }
    return true;
  }

  std::size_t add_point(const Element& element, Vertex vertex, std::size_t zone) {
    const std::size_t point = platform_.points.size();
    if (!points_.emplace(vertex.label, point).second) element.fail(shown(vertex.label) + " is defined twice");
    platform_.points.push_back({std::move(vertex), zone});
    platform_.zones[zone].members.push_back(point);
    return point;
  }

  std::size_t add_zone(Element& element, std::size_t parent, Routing routing) {
    const std::size_t zone = platform_.zones.size();
    const std::size_t point = platform_.points.size();
    const std::string id = element.required("id");
    // A zone may have the name of a host, and two that no route names may have the same.
    if (!zones_.emplace(id, point).second) zones_[id] = std::nullopt;
    platform_.points.push_back({{Vertex::Kind::junction, id}, parent, zone});
    platform_.zones[parent].members.push_back(point);
    platform_.zones.push_back({routing, point});
    return zone;
  }

  void read_zone(Element& element, std::size_t parent) {
    static const std::map<std::string, Routing> routings{
        {"full", Routing::full},         {"none", Routing::full},    {"floyd", Routing::floyd},
        {"dijkstra", Routing::dijkstra}, {"cluster", Routing::star}, {"dijkstracache", Routing::dijkstra},
        {"vivaldi", Routing::vivaldi},   {"wifi", Routing::star}};
    const std::string routing = lower_case(element.required("routing"));
    if (!routings.contains(routing)) {
      element.fail(
          fmt::format("the routing {} is not one of Full, Floyd, Dijkstra, DijkstraCache, Cluster, "
                      "Vivaldi, Wifi and None",
                      shown(element.text("routing"))));
    }
    const std::size_t zone = add_zone(element, parent, routings.at(routing));
    const std::size_t first_link = platform_.links.size();
    read_members(element, zone);
    if (routing == "wifi" && platform_.links.size() > first_link) wire_stations(element, zone, first_link);
    if (routing == "vivaldi") find_gateways(zone);
    element.report_unread_attributes(notes_);
  }

  void find_gateways(std::size_t zone) {
    for (const std::size_t member : platform_.zones[zone].members) {
      Platform::Point& point = platform_.points[member];
      const auto router = points_.find(kVivaldiGateway + point.vertex.label);
      if (!point.inner_zone || router == points_.end()) continue;
      point.gateway = router->second;
      point.coordinates = platform_.points[router->second].coordinates;
    }
  }

  void wire_stations(const Element& element, std::size_t zone, std::size_t medium) {
    std::string access_point;
    for (Element& child : element.children()) {
      if (child.tag() == "prop" && child.text("id") == "access_point") access_point = child.text("value");
    }
    platform_.links[medium].one_for_each_host = true;
    for (const std::size_t member : platform_.zones[zone].members) {
      Platform::Point& point = platform_.points[member];
      if (point.vertex.label != access_point) point.spoke = {medium, medium};
    }
  }

  Duration latency(Element& element, std::string_view name) {
    return element.text(name).empty() ? 0s : element.parsed(name, simgrid_latency);
  }

  /// A Wi-Fi link lists several rates, and stations start at the first.
  BitRate bandwidth(Element& element, std::string_view name, bool listed = false) {
    return element.parsed(name, [&](std::string_view text) {
      return simgrid_bandwidth(listed ? text.substr(0, text.find_first_of(",;")) : text, bare_unit());
    });
  }

  /// For a cluster's optional links, which 0 leaves out too.
  BitRate bandwidth_if_any(Element& element, std::string_view name) {
    std::string_view text = element.text(name);
    return text.empty() || take_number(text) == 0 ? kUnlimited : bandwidth(element, name);
  }

  Hardware read_hardware(Element& element) {
    constexpr double kSlowestCore = 1e4;
    constexpr double kFastestCore = 1e16;
    const std::string id = shown(element.text("id"));
    const auto count = [&](std::string_view name, std::uint64_t otherwise) {
      return element.text(name).empty() ? otherwise : element.parsed(name, simgrid_count);
    };
    const std::uint64_t state = count("pstate", 0);
    const double speed = element.parsed("speed", [&](std::string_view text) {
      const auto states = split(text, ',');
      // "1,5Gf" would otherwise pass for two power states.
      if (states.size() > 1 && as_number(states[0]) && !as_number(states.back())) {
        throw InputError(
            "a comma separates power states, which each need a unit; write decimals with a point");
      }
      if (state >= states.size()) throw InputError(fmt::format("it has no pstate {}", state));
      if (states.size() > 1) notes_.add("dropped: all power states but the one at the start, of", id);
      return simgrid_speed(states[state], bare_unit());
    });
    const std::uint64_t cores = count("core", 1);
    if (cores == 0) element.fail("a host needs at least one core");
    Hardware hardware{static_cast<int>(std::min<std::uint64_t>(cores, limits::kCores)),
                      std::clamp(speed, kSlowestCore, kFastestCore)};
    if (cores > limits::kCores)
      notes_.add(fmt::format("changed: cut to the limit of {} cores", limits::kCores), id);
    if (hardware.flop_rate != speed) notes_.add("changed: speed brought within 10 kflop/s to 10 Pflop/s", id);
    for (Element& child : element.children()) {
      if (child.tag() == "disk") read_disk(child, hardware, id);
      if (is_memory(child)) read_memory(child, hardware, id);
    }
    return hardware;
  }

  void read_disk(Element& disk, Hardware& hardware, const std::string& host) {
    if (hardware.disk) return notes_.add("dropped: all disks but the first, of", host);
    hardware.disk = {std::min(bandwidth(disk, "read_bw"), kFastest),
                     std::min(bandwidth(disk, "write_bw"), kFastest)};
    for (const Element& inner : disk.children()) inner.report_dropped(notes_);
  }

  void read_memory(Element& property, Hardware& hardware, const std::string& host) {
    const std::string value(property.text("value"));
    try {
      hardware.memory = parse_size(value + (as_number(value) ? " B" : ""));
    } catch (const InputError&) {
      // A property is free text.
    }
    if (hardware.memory >= Bytes{1 << 20}) return;
    hardware.memory.reset();
    notes_.add("dropped: memory that is not a size of 1 MiB or more, of", host);
  }

  void read_point(Element& element, std::size_t zone) {
    Vertex vertex{Vertex::Kind::router, element.required("id")};
    if (element.tag() != "router") vertex = {Vertex::Kind::host, vertex.label, read_hardware(element)};
    Platform::Point& point = platform_.points[add_point(element, vertex, zone)];
    if (platform_.zones[zone].routing == Routing::vivaldi ||
        (vertex.label.starts_with(kVivaldiGateway) && !element.text("coordinates").empty())) {
      point.coordinates = element.parsed("coordinates", vivaldi_coordinates);
    }
    if (element.tag() == "peer") {
      point.spoke = {add_link({"", {0s, bandwidth(element, "bw_out")}}),
                     add_link({"", {0s, bandwidth(element, "bw_in")}})};
    }
  }

  std::size_t add_link(Platform::Link link) {
    platform_.links.push_back(std::move(link));
    return platform_.links.size() - 1;
  }

  /// Returns the policy in lower case.
  std::string note_sharing(Element& element, std::string_view name, const char* otherwise) {
    const std::string id = shown(element.text("id"));
    std::string policy = lower_case(element.text(name).empty() ? otherwise : element.text(name));
    if (policy == "shared") {
      notes_.add(
          "changed: links between two points are full duplex, while the two directions of a SHARED link "
          "share its bandwidth");
    } else if (policy == "fatpipe") {
      notes_.add("dropped: FATPIPE, so flows share the bandwidth that SimGrid gives to each, on", id);
    } else if (policy == "wifi") {
      notes_.add("dropped: Wi-Fi's shared medium, so each station has a wire at the first rate, on", id);
    } else if (policy != "splitduplex" && policy != "fullduplex") {
      element.fail(fmt::format("{} is not a sharing policy", shown(element.text(name))));
    }
    return policy;
  }

  std::size_t read_link(Element& element) {
    const std::string id = element.required("id");
    const std::string policy = note_sharing(element, "sharing_policy", "shared");
    const std::size_t link =
        add_link({id,
                  {latency(element, "latency"), bandwidth(element, "bandwidth", policy == "wifi")},
                  false,
                  policy == "fatpipe"});
    if (!links_.emplace(id, link).second) element.fail(shown(id) + " is defined twice");
    if (policy.ends_with("duplex")) {
      for (const char* direction : {"_UP", "_DOWN"}) links_.emplace(id + direction, link);
    }
    return link;
  }

  void add_hosts(Element& element, std::size_t zone, const Figures& figures) {
    const Hardware hardware = read_hardware(element);
    const std::size_t link = add_link({"", figures, true});
    const std::string_view prefix = element.text("prefix");
    const std::string_view suffix = element.text("suffix");
    for (const RadicalSpan& span : element.parsed("radical", simgrid_radical)) {
      for (std::uint64_t number = span.first; number <= span.last; ++number) {
        const std::size_t host = add_point(
            element, {Vertex::Kind::host, fmt::format("{}{}{}", prefix, number, suffix), hardware}, zone);
        platform_.points[host].spoke = {link, link};
      }
    }
  }

  void read_cluster(Element& element, std::size_t parent) {
    const std::size_t zone = add_zone(element, parent, Routing::star);
    const std::string id = element.required("id");
    note_sharing(element, "sharing_policy", "splitduplex");
    const BitRate limiter = bandwidth_if_any(element, "limiter_link");
    if (limiter != kUnlimited)
      notes_.add("changed: limiter_link holds each direction, not their sum, in", shown(id));
    const Figures cable{latency(element, "lat"), bandwidth(element, "bw")};
    const auto fabric = platform_.points[platform_.zones[zone].point].vertex.fabric =
        read_topology(element, cable, notes_);
    // In SimGrid's torus, the hosts themselves are the switches.
    const Figures lan = fabric && fabric->kind == FabricSpec::Kind::torus ? Figures{} : cable;
    add_hosts(element, zone, {lan.latency, std::min(lan.bandwidth, limiter)});
    if (const Figures backbone{latency(element, "bb_lat"), bandwidth_if_any(element, "bb_bw")};
        backbone != Figures{} && !fabric) {
      const bool is_fat_pipe = note_sharing(element, "bb_sharing_policy", "shared") == "fatpipe";
      platform_.zones[zone].backbone = add_link({id + "_backbone", backbone, false, is_fat_pipe});
      links_.emplace(id + "_backbone", platform_.links.size() - 1);
    }
    std::string router(element.text("router_id"));
    if (router.empty())
      router = fmt::format("{}{}_router{}", element.text("prefix"), id, element.text("suffix"));
    add_point(element, {Vertex::Kind::junction, router}, zone);
  }

  static std::size_t named(Element& element, std::string_view attribute,
                           const std::unordered_map<std::string, std::size_t>& known, const char* kind) {
    return element.parsed(attribute, [&](const std::string& id) {
      const auto found = known.find(id);
      if (found == known.end()) throw InputError(fmt::format("no {} has this id", kind));
      return found->second;
    });
  }

  void read_host_link(Element& element) {
    platform_.points[named(element, "id", points_, "host")].spoke = {named(element, "up", links_, "link"),
                                                                     named(element, "down", links_, "link")};
  }

  /// The member that a route names, and the host or router at which its links end.
  std::pair<std::size_t, std::size_t> read_end(Element& element, const std::string& end) {
    const std::string id = element.required(end);
    const auto zone = zones_.find(id);
    if (zone == zones_.end() || (!element.tag().ends_with("zoneroute") && points_.contains(id))) {
      const std::size_t point = named(element, end, points_, "host, router or zone");
      return {point, point};
    }
    const std::optional<std::size_t> point = zone->second;
    if (!point) element.fail(fmt::format("two zones have the id {}", shown(id)));
    return {*point, named(element, "gw_" + end, points_, "host or router")};
  }

  void read_route(Element& element, std::size_t zone) {
    const auto [source, from] = read_end(element, "src");
    const auto [target, to] = read_end(element, "dst");
    Platform::Route route{from, to};
    for (Element& child : element.children()) {
      if (child.tag() != "link_ctn") child.fail("a route holds only link_ctn");
      route.links.push_back(named(child, "id", links_, "link"));
    }
    const bool bypass = element.tag().starts_with("bypass");
    const std::string symmetry = lower_case(element.text("symmetrical"));
    if (!symmetry.empty() && symmetry != "yes" && symmetry != "no")
      element.fail("symmetrical must be YES or NO");
    std::map<std::size_t, std::size_t>& mentions = platform_.zones[zone].mentions;
    for (const std::size_t member : {source, target}) mentions.emplace(member, mentions.size());
    if (source == target) {
      notes_.add("dropped: the route to itself, which costs nothing in vgrid, of",
                 shown(element.text("src")));
      return;
    }
    Platform::RouteTable& table = bypass ? platform_.zones[zone].bypasses : platform_.zones[zone].routes;
    const auto [entry, fresh] = table.try_emplace({source, target}, route);
    if (entry->second.implied) {
      entry->second = route;
    } else if (!fresh && entry->second.links != route.links) {
      element.fail(fmt::format("a second route from {} to {}", shown(element.text("src")),
                               shown(element.text("dst"))));
    }
    if (symmetry.empty() ? version_ >= 3 && !bypass : symmetry == "yes") {
      table.try_emplace({target, source},
                        Platform::Route{to, from, {route.links.rbegin(), route.links.rend()}, true});
    }
  }

  Notes& notes_;
  Platform platform_;
  double version_ = 0;
  std::unordered_map<std::string, std::size_t> points_;
  std::unordered_map<std::string, std::size_t> links_;
  std::unordered_map<std::string, std::optional<std::size_t>> zones_;
  /// Elements that name others, each with its zone. They are read last.
  std::vector<std::pair<Element, std::size_t>> references_;
};

}  // namespace

Platform read_platform(const Source& source, pugi::xml_node root, Notes& notes) {
  return PlatformReader(notes).read(Element(source, root));
}

}  // namespace vgrid::importer
