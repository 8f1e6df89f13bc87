#include "interpose/net/name_server.h"

#include <arpa/nameser.h>
#include <netinet/in.h>
#include <resolv.h>

#include "core/text.h"
#include "interpose/net/packets.h"
#include "interpose/trace/guest_memory.h"

namespace vgrid {
namespace {

constexpr std::string_view kReverseZone = ".in-addr.arpa";
constexpr std::string_view kReverseZone6 = ".ip6.arpa";

std::string word(std::size_t value) { return std::string(bytes_of(htons(value))); }

std::string encoded(const std::string& name) {
  std::array<unsigned char, NS_MAXCDNAME> bytes{};
  const int size = dn_comp(name.c_str(), bytes.data(), bytes.size(), nullptr, nullptr);
  return {bytes.begin(), bytes.begin() + std::max(size, 0)};
}

std::string record(const std::string& name, ns_type type, std::string_view data) {
  constexpr std::uint32_t kSecondsToLive = 3600;
  return (encoded(name) + word(type) + word(ns_c_in))
      .append(bytes_of(htonl(kSecondsToLive)))
      .append(word(data.size()))
      .append(data);
}

/// The name has the address's bytes, or in IPv6 its hexadecimal digits, from the last to the first.
std::optional<IpAddress> address_in(const std::string& name) {
  if (name.ends_with(kReverseZone)) {
    const auto reversed = Ipv4::parse(name.substr(0, name.size() - kReverseZone.size()));
    return reversed ? std::optional<IpAddress>(Ipv4{__builtin_bswap32(reversed->bits)}) : std::nullopt;
  }
  const auto digits = split(std::string_view(name).substr(0, name.size() - kReverseZone6.size()), '.');
  std::string text;
  for (std::size_t i = 0; i < digits.size(); ++i)
    text.append(i > 0 && i % 4 == 0 ? ":" : "").append(digits[digits.size() - 1 - i]);
  return digits.size() == 32 ? IpAddress::parse(text) : std::nullopt;
}

/// Nothing if there is no such name.
std::optional<std::vector<std::string>> records_for(const NameSource& names, const std::string& name,
                                                    int type) {
  std::vector<std::string> records;
  if (const std::string lower = lower_case(name);
      lower.ends_with(kReverseZone) || lower.ends_with(kReverseZone6)) {
    const auto address = address_in(lower);
    const auto found = address ? names.look_up(*address) : std::nullopt;
    if (!found) return std::nullopt;
    if (type == ns_t_ptr) records.push_back(record(name, ns_t_ptr, encoded(found->full)));
    return records;
  }
  const auto found = names.look_up(name);
  if (!found) return std::nullopt;
  if (found->ip != IpVersions::v6 && (type == ns_t_a || type == ns_t_any))
    records.push_back(record(found->full, ns_t_a, IpAddress(found->address).bytes()));
  if (found->ip != IpVersions::v4 && (type == ns_t_aaaa || type == ns_t_any))
    records.push_back(record(found->full, ns_t_aaaa, ipv6_of(found->address).bytes()));
  // A short name is an alias, so that the canonical name is the full one.
  if (!records.empty() && lower_case(name) != lower_case(found->full))
    records.insert(records.begin(), record(name, ns_t_cname, encoded(found->full)));
  return records;
}

}  // namespace

std::optional<std::string> answer_name_query(const NameSource& names, const std::string& query) {
  if (query.size() < sizeof(HEADER)) return std::nullopt;
  auto header = header_at<HEADER>(query, 0);
  const auto* start = reinterpret_cast<const unsigned char*>(query.data());
  std::array<char, NS_MAXDNAME> name{};
  const int name_size =
      dn_expand(start, start + query.size(), start + sizeof header, name.data(), name.size());
  const std::size_t question_size = name_size + NS_QFIXEDSZ;
  if (header.qr || ntohs(header.qdcount) != 1 || name_size < 0 ||
      sizeof header + question_size > query.size()) {
    return std::nullopt;
  }
  const auto records =
      records_for(names, name.data(), ntohs(header_at<std::uint16_t>(query, sizeof header + name_size)));
  header.qr = header.aa = header.ra = 1;
  header.ad = 0;
  header.rcode = records ? ns_r_noerror : ns_r_nxdomain;
  header.ancount = htons(records ? records->size() : 0);
  header.nscount = header.arcount = 0;
  std::string answer = std::string(bytes_of(header)) + query.substr(sizeof header, question_size);
  for (const std::string& bytes : records.value_or(std::vector<std::string>())) answer += bytes;
  return answer;
}

}  // namespace vgrid
