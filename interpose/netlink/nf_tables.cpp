#include "interpose/netlink/nf_tables.h"

#include <netinet/in.h>
// After <netinet/in.h>, whose definitions they would otherwise repeat.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/nfnetlink.h>

#include "interpose/netlink/xt_extensions.h"

namespace vgrid::netlink {
namespace {

std::string counter_attributes(const NfCounter& counter) {
  return big64_attribute(NFTA_COUNTER_BYTES, counter.bytes) +
         big64_attribute(NFTA_COUNTER_PACKETS, counter.packets);
}

std::string optional_attribute(int type, const std::string& value) {
  return value.empty() ? "" : attribute(type, value);
}

std::string chain_attributes(const NfChain& chain) {
  std::string bytes =
      text_attribute(NFTA_CHAIN_NAME, chain.name) + big64_attribute(NFTA_CHAIN_HANDLE, chain.handle);
  if (!chain.hook) return bytes;
  return bytes +
         attribute(NFTA_CHAIN_HOOK, big32_attribute(NFTA_HOOK_HOOKNUM, chain.hook->number) +
                                        big32_attribute(NFTA_HOOK_PRIORITY, chain.hook->priority)) +
         big32_attribute(NFTA_CHAIN_POLICY, chain.accepts ? NF_ACCEPT : NF_DROP) +
         text_attribute(NFTA_CHAIN_TYPE, "filter") +
         attribute(NFTA_CHAIN_COUNTERS, counter_attributes(chain.counter)) +
         big32_attribute(NFTA_CHAIN_FLAGS, NFT_CHAIN_BASE);
}

std::string rule_attributes(const NfChain& chain, const NfRule& rule) {
  std::string list;
  for (const NfExpression& expression : rule.expressions) {
    list +=
        attribute(NFTA_LIST_ELEM,
                  text_attribute(NFTA_EXPR_NAME, expression.name) +
                      attribute(NFTA_EXPR_DATA, expression.counter ? counter_attributes(*expression.counter)
                                                                   : expression.attributes));
  }
  return text_attribute(NFTA_RULE_CHAIN, chain.name) + big64_attribute(NFTA_RULE_HANDLE, rule.handle) +
         attribute(NFTA_RULE_EXPRESSIONS, list) + optional_attribute(NFTA_RULE_USERDATA, rule.user_data);
}

std::size_t uses_of(const NfChain& chain, const NfTable& table) {
  std::size_t uses = chain.rules.size();
  for (const NfChain& other : table.chains) {
    for (const NfRule& rule : other.rules)
      uses += std::ranges::count(rule.expressions, chain.name, &NfExpression::chain);
  }
  return uses;
}

/// Gives `add` the attributes of each thing of the kind that is asked for, but for its table's name.
void list_in(const NfTable& table, int type, const Attributes& given,
             const std::function<void(int, const std::string&)>& add) {
  const auto is_meant = [&](int attribute, const std::string& name) {
    return !given.has(attribute) || given.text(attribute) == name;
  };
  if (type == NFT_MSG_GETTABLE) {
    add(NFT_MSG_NEWTABLE, big32_attribute(NFTA_TABLE_FLAGS, 0) +
                              big32_attribute(NFTA_TABLE_USE, table.chains.size()) +
                              big64_attribute(NFTA_TABLE_HANDLE, table.handle) +
                              optional_attribute(NFTA_TABLE_USERDATA, table.user_data));
  }
  for (const NfChain& chain : table.chains) {
    if (type == NFT_MSG_GETCHAIN && is_meant(NFTA_CHAIN_NAME, chain.name))
      add(NFT_MSG_NEWCHAIN, chain_attributes(chain) + big32_attribute(NFTA_CHAIN_USE, uses_of(chain, table)));
    if (type != NFT_MSG_GETRULE || !is_meant(NFTA_RULE_CHAIN, chain.name)) continue;
    for (const NfRule& rule : chain.rules) {
      if (!given.has(NFTA_RULE_HANDLE) || given.big64(NFTA_RULE_HANDLE) == rule.handle)
        add(NFT_MSG_NEWRULE, rule_attributes(chain, rule));
    }
  }
  for (const NfSet& set : table.sets) {
    if ((type != NFT_MSG_GETSET && type != NFT_MSG_GETSETELEM) || !is_meant(NFTA_SET_NAME, set.name))
      continue;
    const std::string name = text_attribute(NFTA_SET_NAME, set.name);
    if (type == NFT_MSG_GETSET) {
      add(NFT_MSG_NEWSET, name + big64_attribute(NFTA_SET_HANDLE, set.handle) + set.attributes);
      continue;
    }
    for (const auto& [key, element] : set.elements)
      add(NFT_MSG_NEWSETELEM,
          name + attribute(NFTA_SET_ELEM_LIST_ELEMENTS, attribute(NFTA_LIST_ELEM, element.attributes)));
  }
}

}  // namespace

void NfTables::commit(NfBatch batch, const Request& opening) {
  // A program that has worked from an older list of the rules must read them again.
  const Attributes given = opening.attributes_after<nfgenmsg>();
  if (given.has(NFNL_BATCH_GENID) && given.big32(NFNL_BATCH_GENID) != 0 &&
      given.big32(NFNL_BATCH_GENID) != rules_.generation)
    throw CallError{ERESTART};
  rules_ = std::move(batch).finish();
  needs_state_ = false;
  for (const NfTable& table : rules_.tables) {
    for (const NfChain& chain : table.chains) {
      for (const NfRule& rule : chain.rules)
        needs_state_ = needs_state_ || std::ranges::any_of(rule.expressions, &NfExpression::needs_state);
    }
  }
  if (!std::exchange(is_installed_, true)) transport_.set_filter(this);
}

void NfTables::reboot() {
  rules_ = {};
  needs_state_ = is_installed_ = false;
  transport_.set_filter(nullptr);
}

Replies NfTables::describe(const Request& request) const {
  const int subsystem = NFNL_SUBSYS_ID(request.header.nlmsg_type);
  const int type = NFNL_MSG_TYPE(request.header.nlmsg_type);
  const std::uint8_t family = request.fixed<nfgenmsg>().nfgen_family;
  const Attributes given = request.attributes_after<nfgenmsg>();
  const auto reply = [&](int reply_type, int of_family, const std::string& attributes) {
    const nfgenmsg fixed{static_cast<std::uint8_t>(of_family), NFNETLINK_V0, htons(rules_.generation)};
    return Reply{subsystem << 8 | reply_type, std::string(bytes_of(fixed)) + attributes};
  };
  if (subsystem == NFNL_SUBSYS_NFT_COMPAT) {
    // One that is not modelled is said to exist, so that its rule is refused with the reason.
    const std::uint32_t asked = given.big32(NFTA_COMPAT_REV);
    if (revision_of_extension(given.text(NFTA_COMPAT_NAME)).value_or(asked) != asked)
      throw CallError{EPROTONOSUPPORT};
    return {reply(type, family, given.without({}))};
  }
  if (subsystem != NFNL_SUBSYS_NFTABLES) throw NotModelled{"netfilter other than its tables"};
  if (type == NFT_MSG_GETGEN)
    return {reply(NFT_MSG_NEWGEN, NFPROTO_UNSPEC, big32_attribute(NFTA_GEN_ID, rules_.generation))};
  Replies replies;
  // Each kind of thing has its table's name in the first attribute.
  for (const NfTable& table : rules_.tables) {
    if ((family != NFPROTO_UNSPEC && table.family != family) ||
        (given.has(NFTA_TABLE_NAME) && given.text(NFTA_TABLE_NAME) != table.name))
      continue;
    list_in(table, type, given, [&](int reply_type, const std::string& attributes) {
      replies.push_back(
          reply(reply_type, table.family, text_attribute(NFTA_TABLE_NAME, table.name) + attributes));
    });
  }
  if (replies.empty() && !request.is_dump()) throw CallError{ENOENT};
  return replies;
}

}  // namespace vgrid::netlink
