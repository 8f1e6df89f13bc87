// The expressions of nftables' rules that go by addresses, ports, protocols, interfaces and a connection's
// state.
#pragma once

#include "interpose/netlink/message.h"
#include "interpose/netlink/nf_ruleset.h"

namespace vgrid::netlink {

/// Throws CallError for a bad one, and NotModelled for any other kind.
NfExpression read_expression(const Attributes& element, const NfTable& table);
/// `data` has an NFTA_DATA_VERDICT.
NfStep read_verdict(const Attributes& data);
/// A step that goes on with the rule only if the packet matches.
NfStep go_on_if(bool matches);

}  // namespace vgrid::netlink
