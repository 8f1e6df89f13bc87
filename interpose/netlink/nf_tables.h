// NETLINK_NETFILTER, by which nft and iptables list and change a host's filter rules.
#pragma once

#include "core/transport.h"
#include "interpose/netlink/nf_batch.h"

namespace vgrid::netlink {

class NfTables : public PacketFilter {
 public:
  explicit NfTables(Transport& transport) : transport_(transport) {}
  NfTables(const NfTables&) = delete;
  ~NfTables() override { transport_.set_filter(nullptr); }

  NfBatch begin() const { return {rules_, transport_.may_forward()}; }
  /// These two throw CallError or NotModelled. `opening` is the batch's first message.
  void commit(NfBatch batch, const Request& opening);
  Replies describe(const Request& request) const;
  void reboot();

  bool needs_state() const override { return needs_state_; }
  Verdict judge(const PacketRun& packets, Direction direction, Interface interface,
                TrackedState state) override {
    return rules_.judge(packets, direction, interface, state);
  }

 private:
  Transport& transport_;
  NfRuleset rules_;
  bool needs_state_ = false;
  bool is_installed_ = false;
};

}  // namespace vgrid::netlink
