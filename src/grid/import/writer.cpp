#include "grid/import/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <span>

#include "core/text.h"

namespace vgrid::importer {
namespace {

constexpr std::string_view kDigits = "0123456789";
/// Where a range or a list is broken. YAML limits the length of a key.
constexpr std::size_t kLineLength = 100;

/// A name or range, which has nothing to escape, in quotes where YAML would not take it for text.
std::string scalar(const std::string& name) {
  static const std::set<std::string> keywords{"null", "true", "false", "yes", "no", "on", "off"};
  const bool bare = std::isalpha(static_cast<unsigned char>(name[0])) &&
                    name.find('[') == std::string::npos && !keywords.contains(lower_case(name));
  return bare ? name : '"' + name + '"';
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

std::string hardware_text(const Hardware& hardware) {
  std::vector<std::string> keys;
  if (hardware.cores > 1) keys.push_back(fmt::format("cores: {}", hardware.cores));
  if (const auto rate = hardware.flop_rate) {
    keys.push_back(*rate < 1e9 ? fmt::format("speed: {:.12g} Mflop/s", *rate / 1e6)
                               : fmt::format("speed: {:.12g} Gflop/s", *rate / 1e9));
  }
  return fmt::format("{{{}}}", fmt::join(keys, ", "));
}

std::vector<std::string> host_entries(const Sketch& sketch, const Layout& layout,
                                      std::span<const std::size_t> hosts) {
  std::vector<std::string> entries;
  while (!hosts.empty()) {
    const Hardware& hardware = sketch.vertices[hosts[0]].hardware;
    NameRange range(layout.names[hosts[0]], layout.names[hosts[hosts.size() > 1 ? 1 : 0]]);
    do {
      hosts = hosts.subspan(1);
    } while (!hosts.empty() && sketch.vertices[hosts[0]].hardware == hardware &&
             range.extend(layout.names[hosts[0]]));
    entries.push_back(scalar(range.text()) + ": " + hardware_text(hardware));
  }
  return entries;
}

std::string link_keys(const Figures& figures, BitRate ample) {
  std::string keys = fmt::format("bandwidth: {}, latency: {}",
                                 bandwidth_text(figures.bandwidth == kUnlimited ? ample : figures.bandwidth),
                                 latency_text(figures.latency));
  if (figures.loss > 0) keys += fmt::format(", loss: {:.10g}%", figures.loss * 100);
  if (figures.jitter > 0s) keys += ", jitter: " + latency_text(figures.jitter);
  return keys;
}

std::string site_text(const Sketch& sketch, const Layout& layout, const Layout::Site& site) {
  const std::vector<std::string> hosts = host_entries(sketch, layout, site.hosts);
  const std::string lan = site.lan ? fmt::format("lan: {{{}}}", link_keys(*site.lan, layout.ample)) : "";
  if (hosts.size() == 1) {
    return fmt::format("  {}: {{hosts: {{{}}}{}{}}}\n", scalar(site.name), hosts[0], site.lan ? ", " : "",
                       lan);
  }
  return fmt::format("  {}:\n    {}\n    hosts:\n      {}\n", scalar(site.name), lan,
                     fmt::join(hosts, "\n      "));
}

std::string routers_text(const Layout& layout) {
  std::string text;
  std::string line = "routers: [";
  for (const std::size_t router : layout.routers) {
    if (router != layout.routers[0]) line += ", ";
    if (line.size() + layout.names[router].size() > kLineLength) {
      line.back() = '\n';
      text += line;
      line = "          ";
    }
    line += scalar(layout.names[router]);
  }
  return text + line + "]\n";
}

}  // namespace

std::string experiment_text(const Sketch& sketch, const Layout& layout) {
  std::string text = "# Made by `vgrid import`. Add `jobs:` at the end.\nvgrid: 1\n\nsites:\n";
  for (const Layout::Site& site : layout.sites) text += site_text(sketch, layout, site);
  if (!layout.routers.empty()) text += "\n" + routers_text(layout);
  if (!layout.links.empty()) text += "\nlinks:\n";
  for (const Edge& link : layout.links) {
    text += fmt::format("  {}: {{between: [{}, {}], {}{}}}{}{}\n", scalar(link.label),
                        scalar(layout.references[link.a]), scalar(layout.references[link.b]),
                        link_keys(link.figures, layout.ample), link.up ? "" : ", state: down",
                        link.remark.empty() ? "" : "  # ", link.remark);
  }
  return text;
}

}  // namespace vgrid::importer
