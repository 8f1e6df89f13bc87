// The matches and targets of iptables that have no form of their own in nftables, and travel as the old
// structs.
#pragma once

#include "interpose/netlink/message.h"
#include "interpose/netlink/nf_ruleset.h"

namespace vgrid::netlink {

/// The one revision that is known of an extension. Nothing if it is not modelled.
std::optional<std::uint32_t> revision_of_extension(const std::string& name);
/// Fills in a `match` or a `target`. Throws CallError or NotModelled.
void read_extension(const Attributes& given, NfExpression& expression);

}  // namespace vgrid::netlink
