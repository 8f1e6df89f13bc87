#include "grid/import/writer.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

#include "core/ids.h"
#include "core/quantity.h"
#include "core/text.h"

namespace vgrid::importer {
namespace {

constexpr std::string_view kDigits = "0123456789";
/// Where a range is broken. YAML limits the length of a key.
constexpr std::size_t kLineLength = 100;

/// A name or range. yaml-cpp would leave out the quotes from one that reads as a number or a truth value.
struct Name {
  std::string text;
};

YAML::Emitter& operator<<(YAML::Emitter& out, const Name& name) {
  static const std::set<std::string> keywords{"null", "true", "false", "yes", "no", "on", "off"};
  const bool is_bare = std::isalpha(static_cast<unsigned char>(name.text[0])) &&
                       name.text.find('[') == std::string::npos && !keywords.contains(lower_case(name.text));
  return (is_bare ? out : out << YAML::DoubleQuoted) << name.text;
}

/// Names that differ in one number, written as one.
class NameRange {
 public:
  /// The number is the one in which `first` differs from `second`.
  NameRange(std::string_view first, std::string_view second) : first_(first) {
    const std::size_t shared = std::ranges::mismatch(first, second).in1 - first.begin();
    prefix_ = first.substr(0, first.substr(0, shared).find_last_not_of(kDigits) + 1);
    suffix_ = first.substr(std::min(first.find_first_not_of(kDigits, prefix_.size()), first.size()));
    open_ = take(first);
  }

  bool extend(std::string_view name) { return open_ && closed_spans_.size() < kLineLength && take(name); }

  std::string text() const {
    if (closed_spans_.empty() && from_ == to_) return std::string(first_);
    return fmt::format("{}[{}{}]{}", prefix_, closed_spans_, last_span(), suffix_);
  }

 private:
  std::string last_span() const { return from_ == to_ ? from_ : from_ + "-" + to_; }

  bool take(std::string_view name) {
    constexpr std::size_t kMostDigits = 15;
    const std::size_t fixed = prefix_.size() + suffix_.size();
    if (name.size() <= fixed || !name.starts_with(prefix_) || !name.ends_with(suffix_)) return false;
    const std::string digits(name.substr(prefix_.size(), name.size() - fixed));
    if (digits.size() > kMostDigits || digits.find_first_not_of(kDigits) != std::string::npos) return false;
    if (from_.empty() || digits != fmt::format("{:0{}}", std::stoull(to_) + 1, from_.size())) {
      if (!from_.empty()) closed_spans_ += last_span() + ",";
      from_ = digits;
    }
    to_ = digits;
    return true;
  }

  std::string_view first_;
  std::string_view prefix_;
  std::string_view suffix_;
  std::string closed_spans_;
  std::string from_;
  std::string to_;
  bool open_;
};

void write_hardware(YAML::Emitter& out, const Hardware& hardware) {
  out << YAML::Flow << YAML::BeginMap;
  if (hardware.cores > 1) out << "cores" << hardware.cores;
  if (const auto rate = hardware.flop_rate) {
    out << "speed"
        << (*rate < 1e9 ? fmt::format("{:.12g} Mflop/s", *rate / 1e6)
                        : fmt::format("{:.12g} Gflop/s", *rate / 1e9));
  }
  if (hardware.memory) out << "memory" << to_text(*hardware.memory);
  if (const auto& disk = hardware.disk)
    out << "disk" << YAML::BeginMap << "read" << bandwidth_text((*disk)[0]) << "write"
        << bandwidth_text((*disk)[1]) << YAML::EndMap;
  out << YAML::EndMap;
}

std::vector<std::pair<Name, Hardware>> host_ranges(const Sketch& sketch, const Layout& layout,
                                                   std::span<const std::size_t> hosts) {
  std::vector<std::pair<Name, Hardware>> ranges;
  while (!hosts.empty()) {
    const Hardware& hardware = sketch.vertices[hosts[0]].hardware;
    NameRange range(layout.names[hosts[0]], layout.names[hosts[hosts.size() > 1 ? 1 : 0]]);
    do {
      hosts = hosts.subspan(1);
    } while (!hosts.empty() && sketch.vertices[hosts[0]].hardware == hardware &&
             range.extend(layout.names[hosts[0]]));
    ranges.emplace_back(Name{range.text()}, hardware);
  }
  return ranges;
}

void write_link_keys(YAML::Emitter& out, const Edge& edge, BitRate ample) {
  const Figures& figures = edge.figures;
  const auto text = [&](BitRate bandwidth) {
    return bandwidth_text(bandwidth == kUnlimited ? ample : bandwidth);
  };
  if (const auto& ways = edge.bandwidths) {
    out << "bandwidth" << std::vector{text((*ways)[0]), text((*ways)[1])};
  } else {
    out << "bandwidth" << text(figures.bandwidth);
  }
  out << "latency" << latency_text(figures.latency);
  if (figures.loss > 0) out << "loss" << fmt::format("{:.10g}%", figures.loss * 100);
  if (figures.jitter > 0s) out << "jitter" << latency_text(figures.jitter);
}

void write_fabric(YAML::Emitter& out, const FabricSpec& fabric, BitRate ample) {
  out << "fabric" << YAML::Flow << YAML::BeginMap << "kind"
      << std::string(kFabricNames.at(index(fabric.kind)));
  if (fabric.kind == FabricSpec::Kind::dragonfly) out << "groups" << fabric.groups;
  out << "hosts_per_switch" << fabric.hosts_per_switch << std::string(kFabricSizeKeys.at(index(fabric.kind)))
      << fabric.sizes;
  if (!fabric.up.empty()) out << "up" << fabric.up;
  if (std::ranges::max(fabric.parallel) > 1) out << "parallel" << fabric.parallel;
  write_link_keys(out << "link" << YAML::BeginMap, {.figures = {fabric.link.latency, fabric.link.bandwidth}},
                  ample);
  out << YAML::EndMap << YAML::EndMap;
}

void write_site(YAML::Emitter& out, const Sketch& sketch, const Layout& layout, const Layout::Site& site) {
  const auto ranges = host_ranges(sketch, layout, site.hosts);
  out << Name{site.name} << (ranges.size() == 1 && !(site.hub && site.hub->fabric) ? YAML::Flow : YAML::Block)
      << YAML::BeginMap;
  if (!ranges.empty()) {
    out << "hosts" << YAML::BeginMap;
    for (const auto& [name, hardware] : ranges) write_hardware(out << name, hardware);
    out << YAML::EndMap;
  }
  if (site.hub && site.hub->fabric) write_fabric(out, *site.hub->fabric, layout.ample);
  if (site.hub && site.hub->backplane)
    out << "backplane" << YAML::Flow << YAML::BeginMap << "bandwidth" << bandwidth_text(*site.hub->backplane)
        << YAML::EndMap;
  if (site.lan) {
    write_link_keys(out << "lan" << YAML::Flow << YAML::BeginMap, *site.lan, layout.ample);
    out << YAML::EndMap;
  }
  out << YAML::EndMap;
}

void write_link(YAML::Emitter& out, const Layout& layout, const Edge& link) {
  out << Name{link.label} << YAML::Flow << YAML::BeginMap;
  out << "between" << YAML::BeginSeq << Name{layout.references[link.a]} << Name{layout.references[link.b]}
      << YAML::EndSeq;
  write_link_keys(out, link, layout.ample);
  if (!link.up)
    out << "state"
        << "down";
  out << YAML::EndMap;
  if (!link.remark.empty()) out << YAML::Comment(link.remark);
}

}  // namespace

std::string experiment_text(const Sketch& sketch, const Layout& layout) {
  constexpr std::size_t kMostRoutersOnLine = 8;
  YAML::Emitter out;
  out << YAML::Comment("Made by `vgrid import`. Add `jobs:` at the end.") << YAML::BeginMap << "vgrid" << 1;
  out << "sites" << YAML::BeginMap;
  for (const Layout::Site& site : layout.sites) write_site(out, sketch, layout, site);
  out << YAML::EndMap;
  if (!layout.routers.empty()) {
    out << "routers" << (layout.routers.size() <= kMostRoutersOnLine ? YAML::Flow : YAML::Block)
        << YAML::BeginSeq;
    for (const std::size_t router : layout.routers) out << Name{layout.names[router]};
    out << YAML::EndSeq;
  }
  if (!layout.links.empty()) {
    out << "links" << YAML::BeginMap;
    for (const Edge& link : layout.links) write_link(out, layout, link);
    out << YAML::EndMap;
  }
  out << YAML::EndMap;
  return std::string(out.c_str()) + "\n";
}

}  // namespace vgrid::importer
