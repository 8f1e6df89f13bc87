#include "grid/addresses.h"

#include <unordered_set>

#include "core/random.h"
#include "core/text.h"

namespace vgrid {
namespace {

constexpr std::uint32_t kBlocks = 1 << 16;
/// The last address of a site's first block is its switch's; a router has a block to itself.
constexpr std::uint32_t kSwitch = 254;

class Blocks {
 public:
  explicit Blocks(const Grid& grid) {
    for (const Node& node : grid.nodes) {
      if (!node.address.is_any()) fixed_.insert(node.address.bits);
    }
  }

  /// The first address of a block that is not yet taken.
  std::uint32_t take(const std::string& name) {
    for (std::uint64_t attempt = 0;; ++attempt) {
      const std::uint32_t base = 10 << 24 | stable_hash(lower_case(name), attempt) % kBlocks << 8;
      if (!is_fixed(base + kSwitch) && taken_.insert(base).second) return base;
    }
  }

  bool is_fixed(std::uint32_t address) const { return fixed_.contains(address); }

 private:
  std::unordered_set<std::uint32_t> fixed_;
  std::unordered_set<std::uint32_t> taken_;
};

}  // namespace

void assign_addresses(Grid& grid) {
  Blocks blocks(grid);
  for (const Site& site : grid.sites) {
    Node& site_switch = grid.nodes[index(site.node)];
    std::uint32_t address = blocks.take(site_switch.name);
    site_switch.address = {address + kSwitch};
    for (const HostId host : site.hosts) {
      Node& node = grid.nodes[index(grid[host].node)];
      while (node.address.is_any()) {
        if (++address % 256 == kSwitch) address = blocks.take(node.name) + 1;
        if (!blocks.is_fixed(address)) node.address = {address};
      }
    }
  }
  for (Node& node : grid.nodes) {
    if (node.kind == Node::Kind::router) node.address = {blocks.take(node.name) + kSwitch};
  }
}

}  // namespace vgrid
