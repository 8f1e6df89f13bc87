#include "interpose/netlink/message.h"

#include <endian.h>

#include <algorithm>

namespace vgrid::netlink {

Attributes::Attributes(std::string_view bytes) {
  while (bytes.size() >= sizeof(nlattr)) {
    const auto header = header_at<nlattr>(bytes, 0);
    if (header.nla_len < sizeof header || header.nla_len > bytes.size()) return;
    all_.push_back(
        {header.nla_type & NLA_TYPE_MASK, bytes.substr(sizeof header, header.nla_len - sizeof header)});
    bytes.remove_prefix(std::min<std::size_t>(NLA_ALIGN(header.nla_len), bytes.size()));
  }
}

std::optional<std::string_view> Attributes::find(int type) const {
  const auto found = std::ranges::find(all_, type, &Attribute::type);
  return found == all_.end() ? std::nullopt : std::optional(found->value);
}

std::string_view Attributes::operator[](int type) const {
  const auto value = find(type);
  if (!value) throw CallError{EINVAL};
  return *value;
}

std::string Attributes::text(int type) const {
  const std::string_view value = (*this)[type];
  return std::string(value.substr(0, value.find('\0')));
}

std::uint32_t Attributes::big32(int type) const { return be32toh(as<std::uint32_t>(type)); }

std::uint64_t Attributes::big64(int type) const { return be64toh(as<std::uint64_t>(type)); }

std::string Attributes::without(std::initializer_list<int> types) const {
  std::string bytes;
  for (const auto& [type, value] : all_) {
    if (std::ranges::count(types, type) == 0) bytes += attribute(type, value);
  }
  return bytes;
}

std::string attribute(int type, std::string_view value) {
  std::string bytes(bytes_of(
      nlattr{static_cast<std::uint16_t>(sizeof(nlattr) + value.size()), static_cast<std::uint16_t>(type)}));
  bytes.append(value).resize(NLA_ALIGN(sizeof(nlattr) + value.size()));
  return bytes;
}

std::string text_attribute(int type, std::string_view text) {
  return attribute(type, std::string(text) + '\0');
}

std::string big32_attribute(int type, std::uint32_t number) { return plain_attribute(type, htobe32(number)); }

std::string big64_attribute(int type, std::uint64_t number) { return plain_attribute(type, htobe64(number)); }

std::vector<Request> requests_in(std::string_view datagram) {
  std::vector<Request> requests;
  while (datagram.size() >= sizeof(nlmsghdr)) {
    const auto header = header_at<nlmsghdr>(datagram, 0);
    if (header.nlmsg_len < sizeof header || header.nlmsg_len > datagram.size()) break;
    requests.push_back({header, datagram.substr(sizeof header, header.nlmsg_len - sizeof header)});
    datagram.remove_prefix(std::min<std::size_t>(NLMSG_ALIGN(header.nlmsg_len), datagram.size()));
  }
  return requests;
}

}  // namespace vgrid::netlink
