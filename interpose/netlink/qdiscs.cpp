#include "interpose/netlink/qdiscs.h"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

namespace vgrid::netlink {
namespace {

/// The unit of time in the older fields.
constexpr Duration kSchedulerTick = 64ns;

double as_share(std::uint32_t probability) { return probability / static_cast<double>(UINT32_MAX); }

/// A rate that does not fit into 32 bits has an attribute of its own. Both count bytes.
BitRate rate_in(const Attributes& options, int wide_type, std::uint32_t narrow) {
  return {8 * (options.has(wide_type) ? options.as<std::uint64_t>(wide_type) : narrow)};
}

void refuse_if_set(const Attributes& options, int type, const char* what) {
  if (options.find(type).value_or("").find_first_not_of('\0') != std::string_view::npos)
    throw NotModelled{what};
}

Shaping::Netem read_netem(std::string_view bytes) {
  if (bytes.size() < sizeof(tc_netem_qopt)) throw CallError{EINVAL};
  const auto fixed = header_at<tc_netem_qopt>(bytes, 0);
  const Attributes options(bytes.substr(sizeof fixed));
  refuse_if_set(options, TCA_NETEM_CORR, "netem with a correlation");
  refuse_if_set(options, TCA_NETEM_CORRUPT, "netem's `corrupt`");
  refuse_if_set(options, TCA_NETEM_LOSS, "netem's models of loss");
  refuse_if_set(options, TCA_NETEM_ECN, "netem's `ecn`");
  refuse_if_set(options, TCA_NETEM_SLOT, "netem's `slot`");
  const auto time = [&](int wide_type, std::uint32_t ticks) {
    return options.has(wide_type) ? Duration(options.as<std::int64_t>(wide_type)) : ticks * kSchedulerTick;
  };
  const auto reorder = padded_header<tc_netem_reorder>(options.find(TCA_NETEM_REORDER).value_or(""));
  const auto rate = padded_header<tc_netem_rate>(options.find(TCA_NETEM_RATE).value_or(""));
  if (fixed.gap > 1 || reorder.correlation != 0)
    throw NotModelled{"netem's `reorder` with a gap or a correlation"};
  if (rate.packet_overhead != 0 || rate.cell_size != 0) throw NotModelled{"netem's `rate` with overheads"};
  Shaping::Netem netem{.delay = time(TCA_NETEM_LATENCY64, fixed.latency),
                       .jitter = time(TCA_NETEM_JITTER64, fixed.jitter),
                       .loss = as_share(fixed.loss),
                       .duplication = as_share(fixed.duplicate),
                       .reordering = as_share(reorder.probability),
                       .most_packets = fixed.limit};
  if (rate.rate != 0) netem.rate = rate_in(options, TCA_NETEM_RATE64, rate.rate);
  const std::string_view table = options.find(TCA_NETEM_DELAY_DIST).value_or("");
  for (std::size_t at = 0; at + 2 <= table.size(); at += 2)
    netem.distribution.push_back(header_at<std::int16_t>(table, at));
  return netem;
}

Shaping::Bucket read_bucket(const Attributes& options) {
  const auto fixed = options.as<tc_tbf_qopt>(TCA_TBF_PARMS);
  if (fixed.peakrate.rate != 0 || fixed.rate.overhead != 0 || fixed.rate.mpu != 0 ||
      fixed.rate.linklayer == TC_LINKLAYER_ATM)
    throw NotModelled{"tbf with a peak rate or overheads"};
  const BitRate rate = rate_in(options, TCA_TBF_RATE64, fixed.rate.rate);
  if (rate.per_second == 0) throw CallError{EINVAL};
  return {rate,
          options.has(TCA_TBF_BURST) ? Bytes{options.as<std::uint32_t>(TCA_TBF_BURST)}
                                     : rate.carried_in(fixed.buffer * kSchedulerTick),
          {fixed.limit}};
}

}  // namespace

void Qdiscs::change(const Request& request, HostNetwork& network) {
  constexpr std::uint32_t kFirstHandle = 0x8001'0000;
  const auto fixed = request.fixed<tcmsg>();
  const auto interface = interface_numbered(fixed.tcm_ifindex);
  if (!interface) throw CallError{ENODEV};
  Root& root = roots_[*interface];
  if (request.header.nlmsg_type == RTM_DELQDISC) {
    if (fixed.tcm_parent != TC_H_ROOT || root.handle == 0) throw CallError{ENOENT};
    root = {};
    network.shaping[*interface] = {};
    return;
  }
  if (fixed.tcm_parent != TC_H_ROOT) throw NotModelled{"a queueing discipline that is not at the root"};
  const Attributes attributes = request.attributes_after<tcmsg>();
  const std::string kind = attributes.text(TCA_KIND);
  if (kind != "netem" && kind != "tbf") throw NotModelled{"the queueing discipline " + kind};
  if (root.handle != 0 && request.has(NLM_F_EXCL)) throw CallError{EEXIST};
  if (root.kind != kind && !request.has(NLM_F_CREATE)) throw CallError{root.handle == 0 ? ENOENT : EINVAL};
  const std::string_view options = attributes[TCA_OPTIONS];
  network.shaping[*interface] = kind == "tbf" ? Shaping{.bucket = read_bucket(Attributes(options))}
                                              : Shaping{.netem = read_netem(options)};
  root = {kind,
          fixed.tcm_handle != 0 ? fixed.tcm_handle
          : root.handle != 0    ? root.handle
                                : kFirstHandle,
          std::string(options)};
}

std::string Qdiscs::message(Interface interface, const InterfaceCounters& counters) const {
  const Root& root = roots_[interface];
  const tcmsg fixed{.tcm_ifindex = static_cast<int>(interface),
                    .tcm_handle = root.handle,
                    .tcm_parent = TC_H_ROOT,
                    .tcm_info = 2};
  const tc_stats statistics{counters.sent.bytes, static_cast<std::uint32_t>(counters.sent.packets),
                            static_cast<std::uint32_t>(counters.dropped)};
  // The struct's padding must not show.
  const std::string shown(
      bytes_of(statistics).substr(0, offsetof(tc_stats, backlog) + sizeof statistics.backlog));
  return std::string(bytes_of(fixed)) + text_attribute(TCA_KIND, root.kind) +
         (root.handle == 0 ? "" : attribute(TCA_OPTIONS, root.options) + attribute(TCA_STATS, shown));
}

}  // namespace vgrid::netlink
