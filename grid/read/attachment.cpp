#include "grid/read/attachment.h"

#include <fmt/format.h>
#include <net/if.h>

#include "core/text.h"

namespace vgrid {
namespace {

Subnet parse_subnet(std::string_view text) {
  const auto subnet = Subnet::parse(trimmed(text));
  if (!subnet || !kGridAddresses.has(subnet->address) || subnet->prefix < kGridAddresses.prefix)
    throw InputError(fmt::format("\"{}\" is not a part of 10.0.0.0/8, such as 10.200.0.0/16", text));
  return {subnet->first(), subnet->prefix};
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
