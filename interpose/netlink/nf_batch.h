// One transaction of changes to a host's nftables, made on a copy.
#pragma once

#include "interpose/netlink/message.h"
#include "interpose/netlink/nf_ruleset.h"

namespace vgrid::netlink {

class NfBatch {
 public:
  /// `may_forward` is as in Transport.
  NfBatch(NfRuleset rules, bool may_forward) : rules_(std::move(rules)), may_forward_(may_forward) {}

  /// These two throw CallError or NotModelled.
  void apply(const Request& request);
  NfRuleset finish() &&;

 private:
  void change_table(const Request& request, const Attributes& given, bool deletes);
  void change_chain(const Request& request, const Attributes& given, NfTable& table, bool deletes);
  void add_rule(const Request& request, const Attributes& given, NfTable& table);
  void change_set(const Request& request, const Attributes& given, NfTable& table, bool deletes);

  NfRuleset rules_;
  bool may_forward_;
};

}  // namespace vgrid::netlink
