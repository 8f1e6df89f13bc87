// A network on its way from a foreign file to an experiment file: a plain graph, with the file's own labels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/units.h"
#include "grid/fabric.h"

namespace vgrid::importer {

constexpr BitRate kUnlimited{UINT64_MAX};
constexpr BitRate kFastest{1'000'000'000'000'000};

/// What a link or a route does to traffic. The default does nothing.
struct Figures {
  Duration latency{};
  BitRate bandwidth = kUnlimited;
  double loss = 0;
  Duration jitter{};
  auto operator<=>(const Figures&) const = default;
};

Figures in_series(const Figures& first, const Figures& second);
/// Two of these in series give `whole`.
Figures half_of(const Figures& whole);
/// The same in both directions, with the round trip of the two and the lesser bandwidth.
Figures both_ways(const Figures& there, const Figures& back);
/// In latency and bandwidth, but for rounding.
bool alike(const Figures& one, const Figures& other);

/// These throw an InputError for a value that no link can have.
Duration latency_of(double seconds);
BitRate bandwidth_of(double bits_per_second);

std::string latency_text(Duration latency);
std::string bandwidth_text(BitRate bandwidth);

struct Hardware {
  int cores = 1;
  std::optional<double> flop_rate;
  std::optional<Bytes> memory;
  /// Reading, and writing.
  std::optional<std::array<BitRate, 2>> disk;
  bool operator==(const Hardware&) const = default;
};

struct Vertex {
  /// A junction is only a place where links meet, and may be simplified away.
  enum class Kind { junction, router, site, host };
  Kind kind = Kind::junction;
  std::string label;
  Hardware hardware;
  /// For a site: the rate that all traffic across it shares, and the switches in its place.
  std::optional<BitRate> backplane;
  std::optional<FabricSpec> fabric;
};

struct Edge {
  std::size_t a;
  std::size_t b;
  Figures figures;
  std::string label;
  /// A comment for the output. It never holds a file's text.
  std::string remark;
  bool up = true;
  /// From `a` and back, if they differ. `figures` has the lesser.
  std::optional<BothWays<BitRate>> bandwidths;

  void set_bandwidths(const std::optional<BothWays<BitRate>>& ways) {
    if (ways && (*ways)[0] != (*ways)[1]) bandwidths = ways;
  }
  std::size_t across_from(std::size_t end) const { return end == a ? b : a; }
};

/// The label of an edge that stands for two in series.
std::string joined_labels(const std::string& first, const std::string& second);

struct Sketch {
  std::vector<Vertex> vertices;
  std::vector<Edge> edges;

  std::size_t add(Vertex vertex) {
    vertices.push_back(std::move(vertex));
    return vertices.size() - 1;
  }
};

}  // namespace vgrid::importer
