#include "grid/read/attachment.h"

#include <fmt/format.h>
#include <net/if.h>

#include <charconv>

#include "core/text.h"

namespace vgrid {
namespace {

Subnet parse_subnet(std::string_view text) {
  const std::vector<std::string_view> parts = split(trimmed(text), '/');
  const auto first = parts.empty() ? std::nullopt : Ipv4::parse(std::string(parts[0]));
  const std::string_view digits = parts.size() == 2 ? parts[1] : parts.size() == 1 ? "32" : "";
  int prefix = 0;
  const bool is_number = std::from_chars(digits.begin(), digits.end(), prefix).ptr == digits.end();
  if (!first || !first->is_on_grid() || !is_number || prefix < kGridAddresses.prefix || prefix > 32)
    throw InputError(fmt::format("\"{}\" is not a part of 10.0.0.0/8, such as 10.200.0.0/16", text));
  return {{first->bits >> (32 - prefix) << (32 - prefix)}, prefix};
}

}  // namespace

Attachment read_attachment(const yaml::Value& value, const Grid& grid) {
  const yaml::Fields fields(value, {"interface", "addresses"});
  const yaml::Value name = fields.require("interface");
  Attachment attachment{name.text()};
  if (name.text().empty() || name.text().size() >= IFNAMSIZ)
    name.fail("an interface's name has 1 to 15 characters");
  fields.read("addresses", attachment.addresses, parse_subnet);
  for (const Site& site : grid.sites) {
    if (!site.attachment) continue;
    const std::string& other = grid[site.node].name;
    if (site.attachment->interface == attachment.interface)
      name.fail("site " + other + " has this interface already");
    if (site.attachment->addresses == attachment.addresses) {
      value.fail(
          fmt::format("{} is behind the interface of site {} already; give each site its own `addresses`",
                      attachment.addresses.text(), other));
    }
  }
  return attachment;
}

}  // namespace vgrid
