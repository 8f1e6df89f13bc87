#include "interpose/netlink/nf_expressions.h"

#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/in.h>
// After <netinet/in.h>, whose definitions it would otherwise repeat.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>

#include <cstring>

#include "interpose/netlink/xt_extensions.h"

namespace vgrid::netlink {
namespace {

using Run = std::function<NfStep(NfPacket&)>;

/// Some bytes of the registers.
class Register {
 public:
  Register(std::uint32_t number, std::size_t size)
      : start_(number <= NFT_REG_4 ? number * NFT_REG_SIZE
                                   : NFT_REG_SIZE + (number - std::size_t{NFT_REG32_00}) * NFT_REG32_SIZE),
        size_(size) {
    constexpr std::size_t kAll = std::tuple_size_v<decltype(NfPacket::registers)>;
    if (number == NFT_REG_VERDICT || size == 0 || start_ > kAll || size > kAll - start_)
      throw CallError{ERANGE};
  }

  std::string_view read(const NfPacket& packet) const { return {&packet.registers[start_], size_}; }
  /// The rest of the last word becomes zero.
  NfStep write(NfPacket& packet, std::string_view bytes) const {
    std::memset(&packet.registers[start_], 0, NLA_ALIGN(size_));
    bytes.copy(&packet.registers[start_], size_);
    return {NFT_CONTINUE};
  }

 private:
  std::size_t start_;
  std::size_t size_;
};

std::string value_in(const Attributes& attributes, int type) {
  return std::string(attributes.nested(type)[NFTA_DATA_VALUE]);
}

Run read_payload(const Attributes& given) {
  // TCP's segments are judged in runs, by the fixed header of the first.
  constexpr std::size_t kTransportHeader = 20;
  const std::uint32_t base = given.big32(NFTA_PAYLOAD_BASE);
  const std::size_t offset = given.big32(NFTA_PAYLOAD_OFFSET);
  const std::size_t size = given.big32(NFTA_PAYLOAD_LEN);
  const bool is_of_ip = base == NFT_PAYLOAD_NETWORK_HEADER;
  if (!given.has(NFTA_PAYLOAD_DREG)) throw NotModelled{"a filter rule that changes packets"};
  if (offset + size > (is_of_ip                               ? ip_header_size(false)
                       : base == NFT_PAYLOAD_TRANSPORT_HEADER ? kTransportHeader
                                                              : 0))
    throw NotModelled{"a filter rule that looks at more than the headers of IP and its protocols"};
  return [=, to = Register(given.big32(NFTA_PAYLOAD_DREG), size)](NfPacket& packet) {
    const std::string_view bytes = is_of_ip ? packet.header : packet.ip.payload;
    return offset + size <= bytes.size() ? to.write(packet, bytes.substr(offset, size)) : go_on_if(false);
  };
}

std::string meta_value(std::uint32_t key, const NfPacket& packet) {
  const auto& interface = key == NFT_META_IIF || key == NFT_META_IIFNAME ? packet.in : packet.out;
  if (key == NFT_META_IIF || key == NFT_META_OIF) return interface ? std::string(bytes_of(*interface)) : "";
  if (key == NFT_META_IIFNAME || key == NFT_META_OIFNAME)
    return interface ? std::string(name_of(*interface)) : "";
  if (key == NFT_META_PROTOCOL)
    return std::string(bytes_of(htons(packet.ip.is_v4() ? ETHERTYPE_IP : ETHERTYPE_IPV6)));
  return {static_cast<char>(key == NFT_META_L4PROTO ? packet.ip.protocol
                            : packet.ip.is_v4()     ? +NFPROTO_IPV4
                                                    : +NFPROTO_IPV6)};
}

Run read_meta(const Attributes& given) {
  constexpr std::array<std::uint32_t, 7> kKnown{NFT_META_IIF,     NFT_META_OIF,      NFT_META_IIFNAME,
                                                NFT_META_OIFNAME, NFT_META_PROTOCOL, NFT_META_L4PROTO,
                                                NFT_META_NFPROTO};
  const std::uint32_t key = given.big32(NFTA_META_KEY);
  if (!given.has(NFTA_META_DREG) || std::ranges::count(kKnown, key) == 0)
    throw NotModelled{"a filter rule on other `meta` keys than protocols and interfaces"};
  const Register to(given.big32(NFTA_META_DREG),
                    key == NFT_META_IIFNAME || key == NFT_META_OIFNAME ? IFNAMSIZ : NFT_REG32_SIZE);
  return [=](NfPacket& packet) { return to.write(packet, meta_value(key, packet)); };
}

Run read_ct(const Attributes& given) {
  if (!given.has(NFTA_CT_DREG) || given.big32(NFTA_CT_KEY) != NFT_CT_STATE)
    throw NotModelled{"a filter rule on more of a connection than its state"};
  return [to = Register(given.big32(NFTA_CT_DREG), sizeof(TrackedState))](NfPacket& packet) {
    return to.write(packet, bytes_of(packet.state));
  };
}

Run read_comparison(const Attributes& given) {
  const std::string value = value_in(given, NFTA_CMP_DATA);
  const std::uint32_t operation = given.big32(NFTA_CMP_OP);
  if (operation > NFT_CMP_GTE) throw CallError{EINVAL};
  return [=, from = Register(given.big32(NFTA_CMP_SREG), value.size())](const NfPacket& packet) {
    const int order = from.read(packet).compare(value);
    // In the order of their numbers.
    return go_on_if(
        std::array{order == 0, order != 0, (order < 0), order <= 0, (order > 0), order >= 0}[operation]);
  };
}

Run read_range(const Attributes& given) {
  const std::string first = value_in(given, NFTA_RANGE_FROM_DATA);
  return [first, last = value_in(given, NFTA_RANGE_TO_DATA),
          is_inside = given.big32(NFTA_RANGE_OP) == NFT_RANGE_EQ,
          from = Register(given.big32(NFTA_RANGE_SREG), first.size())](const NfPacket& packet) {
    return go_on_if((from.read(packet) >= first && from.read(packet) <= last) == is_inside);
  };
}

Run read_bitwise(const Attributes& given) {
  if (!given.has(NFTA_BITWISE_MASK)) throw NotModelled{"a filter rule that shifts bits"};
  const std::string mask = value_in(given, NFTA_BITWISE_MASK);
  const std::string flips = value_in(given, NFTA_BITWISE_XOR);
  if (flips.size() != mask.size()) throw CallError{EINVAL};
  return [=, from = Register(given.big32(NFTA_BITWISE_SREG), mask.size()),
          to = Register(given.big32(NFTA_BITWISE_DREG), mask.size())](NfPacket& packet) {
    std::string bytes(from.read(packet));
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<char>((bytes[i] & mask[i]) ^ flips[i]);
    return to.write(packet, bytes);
  };
}

Run read_reject(const Attributes& given) {
  const std::uint32_t type = given.big32(NFTA_REJECT_TYPE);
  const auto code =
      type == NFT_REJECT_TCP_RST ? std::uint8_t{0} : given.as<std::uint8_t>(NFTA_REJECT_ICMP_CODE);
  if (type == NFT_REJECT_ICMPX_UNREACH && code > NFT_REJECT_ICMPX_MAX) throw CallError{EINVAL};
  return [=](const NfPacket& packet) -> NfStep {
    using Action = PacketFilter::Verdict::Action;
    constexpr std::array kOfEitherVersion{IcmpReason::no_route, IcmpReason::port_unreachable,
                                          IcmpReason::host_unreachable, IcmpReason::prohibited};
    if (type == NFT_REJECT_TCP_RST) return {NF_DROP, "", {Action::reset}};
    const bool is_v4 = packet.ip.is_v4();
    return {
        NF_DROP,
        "",
        {Action::reject, type == NFT_REJECT_ICMPX_UNREACH ? IcmpReason::of(kOfEitherVersion.at(code), is_v4)
                                                          : IcmpReason::unreachable(code, is_v4)}};
  };
}

void read_immediate(const Attributes& given, NfExpression& expression) {
  if (given.big32(NFTA_IMMEDIATE_DREG) != NFT_REG_VERDICT) {
    const std::string value = value_in(given, NFTA_IMMEDIATE_DATA);
    expression.run = [value, to = Register(given.big32(NFTA_IMMEDIATE_DREG), value.size())](
                         NfPacket& packet) { return to.write(packet, value); };
    return;
  }
  const NfStep step = read_verdict(given.nested(NFTA_IMMEDIATE_DATA));
  expression.chain = step.chain;
  expression.run = [step](NfPacket&) { return step; };
}

// Within its own batch, an anonymous set has only an id.
void read_lookup(const Attributes& given, const NfTable& table, NfExpression& expression) {
  const NfSet* set = find_named(table.sets, given.text(NFTA_LOOKUP_SET));
  for (const NfSet& other : table.sets) {
    if (!set && given.has(NFTA_LOOKUP_SET_ID) && other.id == given.big32(NFTA_LOOKUP_SET_ID)) set = &other;
  }
  if (!set) throw CallError{ENOENT};
  expression.set = set->name;
  expression.attributes =
      given.without({NFTA_LOOKUP_SET, NFTA_LOOKUP_SET_ID}) + text_attribute(NFTA_LOOKUP_SET, set->name);
  expression.run = [name = set->name, from = Register(given.big32(NFTA_LOOKUP_SREG), set->key_size),
                    maps = given.has(NFTA_LOOKUP_DREG),
                    inverts = given.has(NFTA_LOOKUP_FLAGS) &&
                              (given.big32(NFTA_LOOKUP_FLAGS) & NFT_LOOKUP_F_INV)](const NfPacket& packet) {
    const NfSet::Element* element =
        find_named(packet.table->sets, name)->find(std::string(from.read(packet)));
    return maps && element && element->verdict ? *element->verdict
                                               : go_on_if((element != nullptr) != inverts);
  };
}

}  // namespace

NfStep go_on_if(bool matches) { return {matches ? NFT_CONTINUE : NFT_BREAK}; }

NfStep read_verdict(const Attributes& data) {
  const Attributes verdict = data.nested(NFTA_DATA_VERDICT);
  const auto code = static_cast<int>(verdict.big32(NFTA_VERDICT_CODE));
  const bool leads_on = code == NFT_JUMP || code == NFT_GOTO;
  if (code > NF_ACCEPT || code < NFT_RETURN || (leads_on && !verdict.has(NFTA_VERDICT_CHAIN)))
    throw NotModelled{"a filter rule that queues packets or has a chain of its own"};
  return {code, leads_on ? verdict.text(NFTA_VERDICT_CHAIN) : ""};
}

NfExpression read_expression(const Attributes& element, const NfTable& table) {
  static const std::map<std::string, Run (*)(const Attributes&)> readers{
      {"payload", read_payload}, {"meta", read_meta},       {"ct", read_ct},        {"cmp", read_comparison},
      {"range", read_range},     {"bitwise", read_bitwise}, {"reject", read_reject}};
  NfExpression expression{element.text(NFTA_EXPR_NAME),
                          std::string(element.find(NFTA_EXPR_DATA).value_or(""))};
  const std::string& name = expression.name;
  const Attributes given = element.nested(NFTA_EXPR_DATA);
  expression.needs_state = name == "ct";
  if (readers.contains(name)) {
    expression.run = readers.at(name)(given);
  } else if (name == "immediate") {
    read_immediate(given, expression);
  } else if (name == "lookup") {
    read_lookup(given, table, expression);
  } else if (name == "match" || name == "target") {
    read_extension(given, expression);
  } else if (name == "counter") {
    const auto start = [&](int type) { return given.has(type) ? given.big64(type) : 0; };
    expression.counter = {start(NFTA_COUNTER_PACKETS), start(NFTA_COUNTER_BYTES)};
    expression.run = [](NfPacket&) { return go_on_if(true); };
  } else {
    throw NotModelled{"a filter rule with `" + name + "`"};
  }
  return expression;
}

}  // namespace vgrid::netlink
