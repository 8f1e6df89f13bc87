#include "grid/import/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_set>

#include "core/errors.h"
#include "core/text.h"
#include "grid/import/names.h"
#include "grid/import/source.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

/// Leaves a site's name some of the 64 characters of a full name.
constexpr std::size_t kHostLabelLength = 48;
constexpr std::size_t kLabelLength = 63;

class Planner {
 public:
  Planner(const Sketch& sketch, Notes& notes) : sketch_(sketch), notes_(notes) {}

  Layout plan() {
    layout_.names.resize(sketch_.vertices.size());
    degrees_.resize(sketch_.vertices.size());
    for (const Edge& edge : sketch_.edges) {
      ++degrees_[edge.a];
      ++degrees_[edge.b];
    }
    gather_sites();
    if (layout_.sites.size() + layout_.routers.size() > limits::kSitesAndRouters) {
      throw InputError(
          fmt::format("it needs more than the limit of {} sites and routers", limits::kSitesAndRouters));
    }
    for (const Layout::Site& site : layout_.sites) name_hosts(site.hosts);
    for (std::size_t i = 0; i < layout_.sites.size(); ++i) name_site(layout_.sites[i], switches_[i]);
    for (const std::size_t router : layout_.routers) name_vertex(router, "router", kLabelLength);
    name_references();
    name_links();
    choose_ample();
    return std::move(layout_);
  }

 private:
  bool is_host(std::size_t vertex) const { return sketch_.vertices[vertex].kind == Vertex::Kind::host; }

  /// The host that has no other edge than this one, if it leads to something else than a host. A host of a
  /// fabric may have others.
  std::optional<std::size_t> leaf_of(const Edge& edge) const {
    const std::size_t end = is_host(edge.a) ? edge.a : edge.b;
    if (!edge.up || is_host(edge.a) == is_host(edge.b) ||
        (degrees_[end] > 1 && !sketch_.vertices[edge.across_from(end)].fabric))
      return std::nullopt;
    return end;
  }

  void gather_sites() {
    std::map<std::tuple<std::size_t, Figures, std::optional<BothWays<BitRate>>>, std::vector<std::size_t>>
        leaves;
    for (const Edge& edge : sketch_.edges) {
      if (const auto leaf = leaf_of(edge))
        leaves[{edge.across_from(*leaf), edge.figures, edge.bandwidths}].push_back(*leaf);
    }
    std::vector<bool> placed(sketch_.vertices.size());
    for (auto& [key, hosts] : leaves) {
      const auto& [hub, figures, bandwidths] = key;
      const Vertex& middle = sketch_.vertices[hub];
      if (hosts.size() == 1 && (placed[hub] || middle.kind != Vertex::Kind::site)) continue;
      // Behind a second switch, they would reach each other without crossing the backplane.
      if (placed[hub] && middle.backplane) continue;
      switches_.emplace_back(hub);
      if (placed[hub]) {
        // A site has one kind of LAN, so these hosts get a second switch that costs nothing to reach.
        switches_.back() = layout_.names.size();
        labels_of_added_.push_back(sketch_.vertices[hub].label);
        layout_.links.push_back({layout_.names.size(), hub});
        layout_.names.emplace_back();
      }
      for (const std::size_t host : hosts) placed[host] = true;
      layout_.sites.push_back({"", Edge{.figures = figures, .bandwidths = bandwidths}, std::move(hosts),
                               placed[hub] ? nullptr : &middle});
      placed[hub] = true;
    }
    for (const Edge& edge : sketch_.edges) {
      if (const auto leaf = leaf_of(edge); !leaf || !placed[*leaf]) layout_.links.push_back(edge);
    }
    for (std::size_t i = 0; i < sketch_.vertices.size(); ++i) {
      if (placed[i]) continue;
      if (is_host(i)) {
        layout_.sites.push_back({"", std::nullopt, {i}});
        switches_.emplace_back();
      } else if (sketch_.vertices[i].backplane) {
        layout_.sites.push_back({.hub = &sketch_.vertices[i]});
        switches_.emplace_back(i);
      } else if (sketch_.vertices[i].kind != Vertex::Kind::junction || degrees_[i] > 0) {
        layout_.routers.push_back(i);
      }
    }
  }

  /// A label without its DNS domain. What follows a number, as in an IP address, is no domain.
  std::string_view first_label(std::size_t host) const {
    const std::string_view label = sketch_.vertices[host].label;
    const std::string_view first = label.substr(0, label.find('.'));
    return first.empty() || as_number(label.substr(label.rfind('.') + 1)) ? label : first;
  }

  void name_hosts(const std::vector<std::size_t>& hosts) {
    std::unordered_set<std::string_view> firsts;
    for (const std::size_t host : hosts) firsts.insert(first_label(host));
    NameSpace in_site;
    for (const std::size_t host : hosts) {
      const std::string_view label = sketch_.vertices[host].label;
      const std::string_view kept = firsts.size() == hosts.size() ? first_label(host) : label;
      const std::string plain = plain_name(kept);
      const std::string& name = layout_.names[host] =
          in_site.claim(plain.empty() ? "host" : plain, kHostLabelLength);
      if (name != kept) {
        notes_.add("renamed", fmt::format("{} to {}", shown(label), name));
      } else if (kept != label) {
        notes_.add("renamed: hosts end in their site's name, in place of", shown(label.substr(kept.size())));
      }
      if (++hosts_named_[lower_case(name)] == 1) top_.reserve(name);
    }
  }

  void name_vertex(std::size_t vertex, const char* otherwise, std::size_t length) {
    const bool added = vertex >= sketch_.vertices.size();
    const std::string& label =
        added ? labels_of_added_[vertex - sketch_.vertices.size()] : sketch_.vertices[vertex].label;
    const std::string plain = plain_name(label);
    const std::string& name = layout_.names[vertex] = top_.claim(plain.empty() ? otherwise : plain, length);
    if (!added && sketch_.vertices[vertex].kind != Vertex::Kind::junction && name != label) {
      notes_.add("renamed", fmt::format("{} to {}", shown(label), name));
    }
  }

  void name_site(Layout::Site& site, std::optional<std::size_t> own_switch) {
    std::size_t longest = 0;
    for (const std::size_t host : site.hosts) longest = std::max(longest, layout_.names[host].size());
    const std::size_t length = limits::kHostNameLength - 1 - longest;
    if (own_switch) {
      name_vertex(*own_switch, "site", length);
      site.name = layout_.names[*own_switch];
    } else {
      site.name = top_.claim(plain_name(sketch_.vertices[site.hosts[0]].label + "-site"), length);
    }
  }

  void name_references() {
    layout_.references = layout_.names;
    for (const Layout::Site& site : layout_.sites) {
      for (const std::size_t host : site.hosts) {
        if (hosts_named_[lower_case(layout_.names[host])] > 1) layout_.references[host] += "." + site.name;
      }
    }
  }

  void name_links() {
    NameSpace links;
    for (Edge& link : layout_.links) {
      const std::string plain = plain_name(link.label);
      link.label = links.claim(plain.empty() ? layout_.names[link.a] + "--" + layout_.names[link.b] : plain,
                               2 * kLabelLength);
    }
  }

  void choose_ample() {
    double total = 0;
    for (const Edge& edge : sketch_.edges) {
      if (edge.figures.bandwidth != kUnlimited)
        total += static_cast<double>(edge.figures.bandwidth.per_second);
    }
    BitRate& ample = layout_.ample = {1'000'000'000'000};
    while (ample < kFastest && static_cast<double>(ample.per_second) < total) ample.per_second *= 10;
    const auto unlimited = [](const Edge& edge) { return edge.figures.bandwidth == kUnlimited; };
    if (std::ranges::any_of(sketch_.edges, unlimited) || std::ranges::any_of(layout_.links, unlimited)) {
      notes_.add(fmt::format("guessed: {} where the file sets no limit on bandwidth", bandwidth_text(ample)));
    }
  }

  const Sketch& sketch_;
  Notes& notes_;
  Layout layout_;
  std::vector<std::size_t> degrees_;
  /// For each site, the vertex that is its switch.
  std::vector<std::optional<std::size_t>> switches_;
  /// For the switches that are numbered after the sketch's vertices.
  std::vector<std::string> labels_of_added_;
  std::unordered_map<std::string, std::size_t> hosts_named_;
  /// Sites and routers. They avoid the hosts' names too, or `between` could mean either.
  NameSpace top_;
};

}  // namespace

Layout lay_out(const Sketch& sketch, Notes& notes) { return Planner(sketch, notes).plan(); }

}  // namespace vgrid::importer
