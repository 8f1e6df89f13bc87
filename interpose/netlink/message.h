// Netlink's messages and attributes, as bytes.
#pragma once

#include <linux/netlink.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/call_error.h"

namespace vgrid::netlink {

/// A list of attributes in a guest's message. It refers to the message's bytes.
class Attributes {
 public:
  struct Attribute {
    int type;
    std::string_view value;
  };

  /// What is malformed ends the list, as in Linux.
  explicit Attributes(std::string_view bytes);

  const std::vector<Attribute>& all() const { return all_; }
  bool has(int type) const { return find(type).has_value(); }
  std::optional<std::string_view> find(int type) const;
  /// These three throw CallError{EINVAL} for one that is missing or too short.
  std::string_view operator[](int type) const;
  std::string text(int type) const;
  template <class Value>
  Value as(int type) const {
    if ((*this)[type].size() < sizeof(Value)) throw CallError{EINVAL};
    return header_at<Value>((*this)[type], 0);
  }
  /// For netfilter's numbers, which are in network byte order.
  std::uint32_t big32(int type) const;
  std::uint64_t big64(int type) const;
  /// Empty if it is missing.
  Attributes nested(int type) const { return Attributes(find(type).value_or("")); }
  /// The bytes of all but those of some types.
  std::string without(std::initializer_list<int> types) const;

 private:
  std::vector<Attribute> all_;
};

std::string attribute(int type, std::string_view value);
std::string text_attribute(int type, std::string_view text);
std::string big32_attribute(int type, std::uint32_t number);
std::string big64_attribute(int type, std::uint64_t number);
template <class Value>
std::string plain_attribute(int type, const Value& value) {
  return attribute(type, bytes_of(value));
}

struct Request {
  nlmsghdr header;
  std::string_view payload;

  bool has(int flag) const { return (header.nlmsg_flags & flag) != 0; }
  /// Only for a request that gets something, as the same bits mean other things in the rest.
  bool is_dump() const { return has(NLM_F_DUMP); }
  /// The struct with which the payload starts. Old programs send only its first field.
  template <class Fixed>
  Fixed fixed() const {
    return padded_header<Fixed>(payload);
  }
  template <class Fixed>
  Attributes attributes_after() const {
    return Attributes(payload.substr(std::min<std::size_t>(NLMSG_ALIGN(sizeof(Fixed)), payload.size())));
  }
};

std::vector<Request> requests_in(std::string_view datagram);

struct Reply {
  int type;
  std::string payload;
};
using Replies = std::vector<Reply>;

/// Fails a request that Linux would take, and that no model has. The run warns of it.
struct NotModelled {
  /// Such as "a route with a gateway".
  std::string what;
};

}  // namespace vgrid::netlink
