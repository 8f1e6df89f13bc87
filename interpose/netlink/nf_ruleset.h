// A host's nftables: tables of chains of rules, and what they make of a packet. iptables writes its rules
// here too.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "core/packet_filter.h"

namespace vgrid::netlink {

struct NfTable;

/// What an expression says should happen next.
struct NfStep {
  /// One of NF_ACCEPT and NF_DROP, or of NFT_CONTINUE, NFT_BREAK, NFT_JUMP, NFT_GOTO and NFT_RETURN.
  int code;
  std::string chain;
  /// How a packet is dropped.
  PacketFilter::Verdict verdict{PacketFilter::Verdict::Action::drop};
};

/// A packet on its way through a rule.
struct NfPacket {
  const IpPacket& ip;
  /// Its IP header, as on the wire.
  std::string_view header;
  std::optional<Interface> in;
  std::optional<Interface> out;
  TrackedState state;
  const NfTable* table = nullptr;
  std::array<char, 80> registers{};
};

struct NfCounter {
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
};

struct NfExpression {
  /// As the guest has given them.
  std::string name;
  std::string attributes;
  std::function<NfStep(NfPacket& packet)> run;
  std::optional<NfCounter> counter;
  bool needs_state = false;
  /// What it refers to, or empty.
  std::string chain;
  std::string set;
};

struct NfRule {
  std::uint64_t handle;
  /// Names it within the batch that has made it.
  std::uint32_t id;
  std::vector<NfExpression> expressions;
  std::string user_data;
};

struct NfChain {
  struct Hook {
    std::uint32_t number;
    std::int32_t priority;
  };
  std::string name;
  std::uint64_t handle;
  /// Set for a base chain.
  std::optional<Hook> hook;
  bool accepts = true;
  /// What has reached its policy.
  NfCounter counter;
  std::vector<NfRule> rules;
};

struct NfSet {
  struct Element {
    std::string attributes;
    /// In a map.
    std::optional<NfStep> verdict;
  };
  /// Null if the key is not in it.
  const Element* find(const std::string& key) const;

  std::string name;
  std::uint64_t handle;
  std::uint32_t id;
  std::uint32_t flags;
  std::size_t key_size;
  std::string attributes;
  /// By key, and by whether it begins an interval. The end of an interval is the first key after it.
  std::map<std::pair<std::string, bool>, Element> elements;
};

struct NfTable {
  int family;
  std::string name;
  std::uint64_t handle;
  std::string user_data;
  std::vector<NfChain> chains;
  std::vector<NfSet> sets;
};

/// Null if there is none.
template <class Things>
auto* find_named(Things& things, std::string_view name) {
  const auto found = std::ranges::find_if(things, [&](const auto& thing) { return thing.name == name; });
  return found == things.end() ? nullptr : &*found;
}

struct NfRuleset {
  /// Counts the packets too. No chain may lead back to itself.
  PacketFilter::Verdict judge(const PacketRun& packets, PacketFilter::Direction direction,
                              Interface interface, TrackedState state);

  std::vector<NfTable> tables;
  std::uint64_t handles = 0;
  std::uint32_t generation = 1;
};

}  // namespace vgrid::netlink
