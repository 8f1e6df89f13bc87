#include "interpose/netlink/netlink_socket.h"

#include <linux/netfilter/nfnetlink.h>

#include "interpose/net/control_messages.h"
#include "interpose/netlink/sock_diag.h"
#include "interpose/task/process.h"
#include "interpose/task/transfer.h"

namespace vgrid::netlink {
namespace {

/// Some readers have no larger buffer than a page.
constexpr std::size_t kDumpPiece = 3776;
constexpr std::uint32_t kGroups = 64;

sockaddr_nl netlink_address(std::string_view bytes) {
  const auto address = padded_header<sockaddr_nl>(bytes);
  if (bytes.size() < sizeof address || address.nl_family != AF_NETLINK) throw CallError{EINVAL};
  return address;
}

}  // namespace

void NetlinkSocket::on_guest(unsigned events) {
  MessageSocket::on_guest(events);
  if (is_retired()) unbind();
}

void NetlinkSocket::unbind() { netlink_.bound.erase({kind_.protocol, std::exchange(port_, 0)}); }

// A process's first socket has its pid, and further ones have negative numbers.
void NetlinkSocket::take_port(const Call& call, std::uint32_t wanted) {
  if (port_ != 0 && wanted != 0 && wanted != port_) throw CallError{EINVAL};
  if (port_ != 0) return;
  std::uint32_t port = wanted != 0 ? wanted : call.process().guest_pid;
  for (std::uint32_t spare = -4097U; !netlink_.bound.try_emplace({kind_.protocol, port}, this).second;
       port = spare--) {
    if (wanted != 0) throw CallError{EADDRINUSE};
  }
  port_ = port;
}

void NetlinkSocket::bind(const Call& call, std::string_view bytes) {
  const sockaddr_nl address = netlink_address(bytes);
  take_port(call, address.nl_pid);
  groups_ = groups_ >> 32 << 32 | address.nl_groups;
}

void NetlinkSocket::connect(const Call& call, std::string_view address) {
  if (netlink_address(address).nl_pid != 0) throw CallError{EPERM};
  take_port(call, 0);
}

std::string NetlinkSocket::name() const {
  return std::string(bytes_of(sockaddr_nl{AF_NETLINK, 0, port_, static_cast<std::uint32_t>(groups_)}));
}

void NetlinkSocket::set_option(OptionName option, std::string_view value) {
  if (option.level != SOL_NETLINK) return MessageSocket::set_option(option, value);
  // With this, a program would count on dumps that hold only what it has asked for.
  if (option.name == NETLINK_GET_STRICT_CHK) throw CallError{ENOPROTOOPT};
  if (option.name != NETLINK_ADD_MEMBERSHIP && option.name != NETLINK_DROP_MEMBERSHIP)
    return keep(option, value);
  const auto group = padded_header<std::uint32_t>(value);
  if (group == 0 || group > kGroups) throw CallError{EINVAL};
  const std::uint64_t bit = 1ULL << (group - 1);
  groups_ = option.name == NETLINK_ADD_MEMBERSHIP ? groups_ | bit : groups_ & ~bit;
}

std::string NetlinkSocket::get_option(OptionName option, std::string_view given) {
  if (option == OptionName{SOL_NETLINK, NETLINK_LIST_MEMBERSHIPS}) return std::string(bytes_of(groups_));
  return MessageSocket::get_option(option, given);
}

void NetlinkSocket::deliver(std::string datagram, std::uint32_t group) {
  std::string control;
  if (option({SOL_NETLINK, NETLINK_PKTINFO}))
    add_control_message(control, SOL_NETLINK, NETLINK_PKTINFO, bytes_of(group));
  if (option({SOL_SOCKET, SO_PASSCRED}))
    add_control_message(control, SOL_SOCKET, SCM_CREDENTIALS, bytes_of(ucred{}));
  const sockaddr_nl kernel{.nl_family = AF_NETLINK, .nl_groups = group == 0 ? 0 : 1U << (group - 1)};
  queue({std::move(datagram), std::string(bytes_of(kernel)), std::move(control)});
}

std::string NetlinkSocket::message_for(const Request& request, int type, int flags,
                                       std::string_view payload) const {
  std::string bytes(bytes_of(nlmsghdr{static_cast<std::uint32_t>(NLMSG_LENGTH(payload.size())),
                                      static_cast<std::uint16_t>(type), static_cast<std::uint16_t>(flags),
                                      request.header.nlmsg_seq, port_}));
  bytes.append(payload).resize(NLMSG_SPACE(payload.size()));
  return bytes;
}

// An error quotes the whole request, unless the socket has asked for less.
void NetlinkSocket::acknowledge(const Request& request, int error, const std::string& reason) {
  const bool is_capped = error == 0 || option({SOL_NETLINK, NETLINK_CAP_ACK});
  const bool explains = !reason.empty() && option({SOL_NETLINK, NETLINK_EXT_ACK});
  std::string payload(bytes_of(nlmsgerr{-error, request.header}));
  if (!is_capped)
    payload.append(request.payload).resize(NLMSG_ALIGN(sizeof(nlmsgerr) + request.payload.size()));
  if (explains) payload += text_attribute(NLMSGERR_ATTR_MSG, reason);
  deliver(message_for(request, NLMSG_ERROR, (is_capped ? NLM_F_CAPPED : 0) | (explains ? NLM_F_ACK_TLVS : 0),
                      payload));
}

bool NetlinkSocket::answer(const Call& call, const Request& request, bool may_dump,
                           const std::function<Replies()>& work) {
  Replies replies;
  try {
    if (request.has(NLM_F_REQUEST) && request.header.nlmsg_type >= NLMSG_MIN_TYPE) replies = work();
  } catch (const CallError& error) {
    acknowledge(request, error.number);
    return false;
  } catch (const NotModelled& refusal) {
    host_.warn(call.process(), refusal.what + " is not supported; it fails as on a kernel without it");
    acknowledge(request, EOPNOTSUPP, "vgrid does not support " + refusal.what);
    return false;
  }
  const bool is_dump = may_dump && request.is_dump();
  std::string piece;
  for (const auto& [type, payload] : replies) {
    const std::string message = message_for(request, type, is_dump ? NLM_F_MULTI : 0, payload);
    if (!piece.empty() && piece.size() + message.size() > kDumpPiece) deliver(std::exchange(piece, {}));
    piece += message;
  }
  if (!piece.empty()) deliver(std::move(piece));
  if (is_dump) deliver(message_for(request, NLMSG_DONE, NLM_F_MULTI, bytes_of(0)));
  if (!is_dump && request.has(NLM_F_ACK)) acknowledge(request, 0);
  return true;
}

void NetlinkSocket::answer_route(const Call& call, const Request& request) {
  const bool is_question = Rtnetlink::is_question(request);
  answer(call, request, is_question, [&] {
    if (is_question) return netlink_.routes.describe(request);
    if (!is_privileged_(call)) throw CallError{EPERM};
    const Rtnetlink::Effect effect = netlink_.routes.change(request);
    busy_until_ = std::max(busy_until_, effect.known_at);
    for (const auto& [group, notice] : effect.notices) {
      for (const auto& [name, listener] : netlink_.bound) {
        if (name.first == NETLINK_ROUTE && (listener->groups_ >> (group - 1) & 1))
          listener->deliver(message_for(request, notice.type, 0, notice.payload), group);
      }
    }
    return Replies();
  });
}

// A batch takes effect whole, or not at all.
void NetlinkSocket::answer_batch(const Call& call, std::span<const Request> requests) {
  if (!is_privileged_(call)) return acknowledge(requests.front(), EPERM);
  NfBatch batch = netlink_.filters.begin();
  bool is_sound = true;
  for (const Request& request : requests.subspan(1)) {
    if (request.header.nlmsg_type == NFNL_MSG_BATCH_END) {
      if (is_sound)
        answer(call, requests.front(), false,
               [&] { return netlink_.filters.commit(std::move(batch), requests.front()), Replies(); });
      return;
    }
    is_sound = answer(call, request, false, [&] { return batch.apply(request), Replies(); }) && is_sound;
  }
}

std::optional<long> NetlinkSocket::send(Call& call, GuestFile&, const Transfer& transfer) {
  take_port(call, 0);
  const std::string datagram = gathered(call, transfer);
  const std::vector<Request> requests = requests_in(datagram);
  if (kind_.protocol == NETLINK_NETFILTER && !requests.empty() &&
      requests[0].header.nlmsg_type == NFNL_MSG_BATCH_BEGIN) {
    answer_batch(call, requests);
    return transfer.size;
  }
  for (const Request& request : requests) {
    if (kind_.protocol == NETLINK_ROUTE) {
      answer_route(call, request);
      continue;
    }
    answer(call, request, true, [&] {
      if (kind_.protocol == NETLINK_SOCK_DIAG) return diagnose_sockets(netlink_.sockets, request);
      if (!is_privileged_(call)) throw CallError{EPERM};
      return netlink_.filters.describe(request);
    });
  }
  return transfer.size;
}

}  // namespace vgrid::netlink
