#include "interpose/netlink/nf_batch.h"

#include <netinet/in.h>
// After <netinet/in.h>, whose definitions they would otherwise repeat.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/netfilter/nfnetlink.h>

#include <set>

#include "interpose/netlink/nf_expressions.h"

namespace vgrid::netlink {
namespace {

template <class Thing>
Thing& existing(Thing* thing) {
  if (!thing) throw CallError{ENOENT};
  return *thing;
}

/// Null if there is none.
template <class Thing>
Thing* find_by(std::vector<Thing>& things, const auto& key, auto member) {
  const auto found = std::ranges::find(things, key, member);
  return found == things.end() ? nullptr : &*found;
}

template <class Thing>
Thing* find_meant(std::vector<Thing>& things, const Attributes& given, int name, int handle) {
  return given.has(handle) ? find_by(things, given.big64(handle), &Thing::handle)
                           : find_named(things, given.text(name));
}

template <class Thing>
auto place_of(std::vector<Thing>& things, Thing* thing) {
  return things.begin() + (&existing(thing) - things.data());
}

void delete_rules(const Attributes& given, NfTable& table) {
  if (!given.has(NFTA_RULE_CHAIN)) {
    for (NfChain& chain : table.chains) chain.rules.clear();
    return;
  }
  std::vector<NfRule>& rules = existing(find_named(table.chains, given.text(NFTA_RULE_CHAIN))).rules;
  if (given.has(NFTA_RULE_HANDLE)) {
    rules.erase(place_of(rules, find_by(rules, given.big64(NFTA_RULE_HANDLE), &NfRule::handle)));
  } else if (given.has(NFTA_RULE_ID)) {
    rules.erase(place_of(rules, find_by(rules, given.big32(NFTA_RULE_ID), &NfRule::id)));
  } else {
    rules.clear();
  }
}

void change_elements(const Attributes& given, NfTable& table, bool deletes) {
  NfSet* named = find_named(table.sets, given.text(NFTA_SET_ELEM_LIST_SET));
  NfSet& set = existing(named || !given.has(NFTA_SET_ELEM_LIST_SET_ID)
                            ? named
                            : find_by(table.sets, given.big32(NFTA_SET_ELEM_LIST_SET_ID), &NfSet::id));
  if (deletes && !given.has(NFTA_SET_ELEM_LIST_ELEMENTS)) set.elements.clear();
  const Attributes list = given.nested(NFTA_SET_ELEM_LIST_ELEMENTS);
  for (const auto& [type, bytes] : list.all()) {
    const Attributes element(bytes);
    if (!element.without({NFTA_SET_ELEM_KEY, NFTA_SET_ELEM_FLAGS, NFTA_SET_ELEM_DATA, NFTA_SET_ELEM_USERDATA})
             .empty() ||
        !element.has(NFTA_SET_ELEM_KEY))
      throw NotModelled{"an element of a filter's set with more than a key and a verdict"};
    const bool ends =
        element.has(NFTA_SET_ELEM_FLAGS) && (element.big32(NFTA_SET_ELEM_FLAGS) & NFT_SET_ELEM_INTERVAL_END);
    const std::pair key{std::string(element.nested(NFTA_SET_ELEM_KEY)[NFTA_DATA_VALUE]), !ends};
    if (key.first.size() != set.key_size) throw CallError{EINVAL};
    if (!deletes) {
      set.elements[key] = {std::string(bytes),
                           element.has(NFTA_SET_ELEM_DATA)
                               ? std::optional(read_verdict(element.nested(NFTA_SET_ELEM_DATA)))
                               : std::nullopt};
    } else if (set.elements.erase(key) == 0) {
      throw CallError{ENOENT};
    }
  }
}

std::set<std::string> chains_reached_from(const NfChain& chain, const NfTable& table) {
  std::set<std::string> names;
  for (const NfRule& rule : chain.rules) {
    for (const NfExpression& expression : rule.expressions) {
      names.insert(expression.chain);
      if (expression.set.empty()) continue;
      const NfSet* set = find_named(table.sets, expression.set);
      if (!set) throw CallError{EBUSY};
      for (const auto& [key, element] : set->elements)
        names.insert(element.verdict ? element.verdict->chain : "");
    }
  }
  names.erase("");
  return names;
}

/// How many jumps can follow each other from a chain. Linux allows 16, which also rules out loops.
int depth_below(const NfChain& chain, const NfTable& table, std::map<std::string, int>& known, int above) {
  constexpr int kDeepest = 16;
  if (above > kDeepest) throw CallError{EMLINK};
  if (!known.contains(chain.name)) {
    int depth = 0;
    for (const std::string& name : chains_reached_from(chain, table)) {
      const NfChain* next = find_named(table.chains, name);
      if (!next || next->hook) throw CallError{next ? EOPNOTSUPP : EBUSY};
      depth = std::max(depth, 1 + depth_below(*next, table, known, above + 1));
    }
    known[chain.name] = depth;
  }
  return known[chain.name];
}

}  // namespace

void NfBatch::change_table(const Request& request, const Attributes& given, bool deletes) {
  const int family = request.fixed<nfgenmsg>().nfgen_family;
  const auto is_meant = [&](const NfTable& table) {
    return (family == NFPROTO_UNSPEC || table.family == family) &&
           (given.has(NFTA_TABLE_NAME)
                ? table.name == given.text(NFTA_TABLE_NAME)
                : !given.has(NFTA_TABLE_HANDLE) || table.handle == given.big64(NFTA_TABLE_HANDLE));
  };
  if (deletes) {
    if (std::erase_if(rules_.tables, is_meant) == 0 && !given.all().empty()) throw CallError{ENOENT};
    return;
  }
  if (family != NFPROTO_IPV4 && family != NFPROTO_IPV6 && family != NFPROTO_INET)
    throw NotModelled{"a filter table for anything but IP"};
  if (given.has(NFTA_TABLE_FLAGS) && given.big32(NFTA_TABLE_FLAGS) != 0)
    throw NotModelled{"a filter table with flags"};
  if (std::ranges::none_of(rules_.tables, is_meant)) {
    rules_.tables.push_back({family, given.text(NFTA_TABLE_NAME), ++rules_.handles,
                             std::string(given.find(NFTA_TABLE_USERDATA).value_or(""))});
  } else if (request.has(NLM_F_EXCL)) {
    throw CallError{EEXIST};
  }
}

void NfBatch::change_chain(const Request& request, const Attributes& given, NfTable& table, bool deletes) {
  NfChain* chain = find_meant(table.chains, given, NFTA_CHAIN_NAME, NFTA_CHAIN_HANDLE);
  if (deletes) {
    if (!existing(chain).rules.empty() && request.has(NLM_F_NONREC)) throw CallError{EBUSY};
    table.chains.erase(place_of(table.chains, chain));
    return;
  }
  if (chain && request.has(NLM_F_EXCL)) throw CallError{EEXIST};
  if (chain && given.has(NFTA_CHAIN_NAME) && given.text(NFTA_CHAIN_NAME) != chain->name)
    throw NotModelled{"renaming a filter's chain"};
  if (given.has(NFTA_CHAIN_TYPE) && given.text(NFTA_CHAIN_TYPE) != "filter")
    throw NotModelled{"a chain of the type " + given.text(NFTA_CHAIN_TYPE) + " on a host"};
  if (!chain) {
    chain = &table.chains.emplace_back(NfChain{given.text(NFTA_CHAIN_NAME), ++rules_.handles});
    if (const Attributes hook = given.nested(NFTA_CHAIN_HOOK); given.has(NFTA_CHAIN_HOOK))
      chain->hook = {hook.big32(NFTA_HOOK_HOOKNUM),
                     static_cast<std::int32_t>(hook.big32(NFTA_HOOK_PRIORITY))};
    if (chain->hook && chain->hook->number >= NF_INET_NUMHOOKS)
      throw NotModelled{"a filter at the `ingress` hook"};
  }
  if (given.has(NFTA_CHAIN_POLICY)) {
    if (!chain->hook) throw CallError{EOPNOTSUPP};
    chain->accepts = given.big32(NFTA_CHAIN_POLICY) == NF_ACCEPT;
  }
  if (const Attributes counts = given.nested(NFTA_CHAIN_COUNTERS); counts.has(NFTA_COUNTER_PACKETS))
    chain->counter = {counts.big64(NFTA_COUNTER_PACKETS), counts.big64(NFTA_COUNTER_BYTES)};
}

void NfBatch::add_rule(const Request& request, const Attributes& given, NfTable& table) {
  std::vector<NfRule>& rules = existing(find_named(table.chains, given.text(NFTA_RULE_CHAIN))).rules;
  NfRule rule{.handle = ++rules_.handles,
              .id = given.has(NFTA_RULE_ID) ? given.big32(NFTA_RULE_ID) : 0,
              .user_data = std::string(given.find(NFTA_RULE_USERDATA).value_or(""))};
  const Attributes list = given.nested(NFTA_RULE_EXPRESSIONS);
  for (const auto& [type, bytes] : list.all()) {
    const NfExpression& added = rule.expressions.emplace_back(read_expression(Attributes(bytes), table));
    if (!added.chain.empty()) existing(find_named(table.chains, added.chain));
  }
  const auto with_handle = [&](int type) { return find_by(rules, given.big64(type), &NfRule::handle); };
  if (given.has(NFTA_RULE_HANDLE)) {
    if (!request.has(NLM_F_REPLACE)) throw CallError{EEXIST};
    rule.handle = given.big64(NFTA_RULE_HANDLE);
    existing(with_handle(NFTA_RULE_HANDLE)) = std::move(rule);
    return;
  }
  const bool appends = request.has(NLM_F_APPEND);
  auto place = appends ? rules.end() : rules.begin();
  if (given.has(NFTA_RULE_POSITION)) {
    place = place_of(rules, with_handle(NFTA_RULE_POSITION)) + appends;
  } else if (given.has(NFTA_RULE_POSITION_ID)) {
    place = place_of(rules, find_by(rules, given.big32(NFTA_RULE_POSITION_ID), &NfRule::id)) + appends;
  }
  rules.insert(place, std::move(rule));
}

void NfBatch::change_set(const Request& request, const Attributes& given, NfTable& table, bool deletes) {
  NfSet* known = find_meant(table.sets, given, NFTA_SET_NAME, NFTA_SET_HANDLE);
  if (deletes) {
    table.sets.erase(place_of(table.sets, known));
    return;
  }
  if (known && request.has(NLM_F_EXCL)) throw CallError{EEXIST};
  if (known) return;
  const std::uint32_t flags = given.has(NFTA_SET_FLAGS) ? given.big32(NFTA_SET_FLAGS) : 0;
  if ((flags & ~(NFT_SET_ANONYMOUS | NFT_SET_CONSTANT | NFT_SET_INTERVAL | NFT_SET_MAP)) ||
      given.has(NFTA_SET_EXPR) ||
      ((flags & NFT_SET_MAP) && given.big32(NFTA_SET_DATA_TYPE) != NFT_DATA_VERDICT))
    throw NotModelled{"a filter's set with more than keys, intervals and verdicts"};
  std::string name = given.text(NFTA_SET_NAME);
  const std::uint64_t handle = ++rules_.handles;
  if (const std::size_t blank = name.find("%d"); blank != name.npos)
    name.replace(blank, 2, std::to_string(handle));
  table.sets.push_back({name, handle, given.has(NFTA_SET_ID) ? given.big32(NFTA_SET_ID) : 0, flags,
                        given.big32(NFTA_SET_KEY_LEN), given.without({NFTA_SET_NAME, NFTA_SET_ID})});
}

void NfBatch::apply(const Request& request) {
  const int type = NFNL_MSG_TYPE(request.header.nlmsg_type);
  const Attributes given = request.attributes_after<nfgenmsg>();
  if (NFNL_SUBSYS_ID(request.header.nlmsg_type) != NFNL_SUBSYS_NFTABLES) throw CallError{EINVAL};
  if (type == NFT_MSG_NEWTABLE || type == NFT_MSG_DELTABLE)
    return change_table(request, given, type == NFT_MSG_DELTABLE);
  // Each kind of thing has its table's name in the first attribute.
  const auto found = std::ranges::find_if(rules_.tables, [&](const NfTable& table) {
    return table.family == request.fixed<nfgenmsg>().nfgen_family &&
           table.name == given.text(NFTA_CHAIN_TABLE);
  });
  if (found == rules_.tables.end()) throw CallError{ENOENT};
  if (type == NFT_MSG_NEWCHAIN || type == NFT_MSG_DELCHAIN)
    return change_chain(request, given, *found, type == NFT_MSG_DELCHAIN);
  if (type == NFT_MSG_NEWRULE) return add_rule(request, given, *found);
  if (type == NFT_MSG_DELRULE) return delete_rules(given, *found);
  if (type == NFT_MSG_NEWSET || type == NFT_MSG_DELSET)
    return change_set(request, given, *found, type == NFT_MSG_DELSET);
  if (type == NFT_MSG_NEWSETELEM || type == NFT_MSG_DELSETELEM)
    return change_elements(given, *found, type == NFT_MSG_DELSETELEM);
  throw NotModelled{"a filter's named objects and flow tables"};
}

NfRuleset NfBatch::finish() && {
  for (NfTable& table : rules_.tables) {
    std::map<std::string, int> depths;
    std::set<std::string> used_sets;
    for (NfChain& chain : table.chains) {
      depth_below(chain, table, depths, 0);
      if (may_forward_ && chain.hook && chain.hook->number == NF_INET_FORWARD &&
          (!chain.accepts || !chain.rules.empty()))
        throw NotModelled{"filtering what a host with several links forwards"};
      for (NfRule& rule : chain.rules) {
        rule.id = 0;
        for (const NfExpression& expression : rule.expressions) used_sets.insert(expression.set);
      }
    }
    // An anonymous set goes with its rule.
    std::erase_if(table.sets, [&](const NfSet& set) {
      return (set.flags & NFT_SET_ANONYMOUS) && !used_sets.contains(set.name);
    });
    for (NfSet& set : table.sets) set.id = 0;
  }
  ++rules_.generation;
  return std::move(rules_);
}

}  // namespace vgrid::netlink
