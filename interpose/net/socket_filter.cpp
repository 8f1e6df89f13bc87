#include "interpose/net/socket_filter.h"

#include <linux/filter.h>

#include <algorithm>
#include <cerrno>

#include "core/bytes.h"
#include "core/call_error.h"

namespace vgrid {
namespace {

// Linux gives negative offsets the meaning of facts about a packet, which the Unix sockets would get wrong.
bool reads_only_bytes(const sock_filter& step) {
  const bool is_load = BPF_CLASS(step.code) == BPF_LD || BPF_CLASS(step.code) == BPF_LDX;
  return !is_load || BPF_MODE(step.code) == BPF_IMM || static_cast<int>(step.k) >= 0;
}

}  // namespace

bool SocketFilter::is_changed_by(OptionName option) {
  return option.level == SOL_SOCKET &&
         (option == kAttach || option.name == SO_DETACH_FILTER || option.name == SO_LOCK_FILTER);
}

bool SocketFilter::change(OptionName option, std::string_view value) {
  const bool locks = option.name == SO_LOCK_FILTER && padded_header<int>(value) != 0;
  if (is_locked_ && !locks) throw CallError{EPERM};
  is_locked_ = locks;
  if (option.name == SO_DETACH_FILTER && !std::exchange(pair_, {}).first) throw CallError{ENOENT};
  if (option != kAttach) return true;
  std::vector<sock_filter> steps;
  for (std::size_t at = 0; at < value.size(); at += sizeof(sock_filter))
    steps.push_back(header_at<sock_filter>(value, at));
  if (!std::ranges::all_of(steps, reads_only_bytes)) return false;
  FdPair pair = socket_pair(SOCK_DGRAM);
  const sock_fprog program{static_cast<unsigned short>(steps.size()), steps.data()};
  if (setsockopt(pair.second.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) < 0)
    throw CallError{errno};
  pair_ = std::move(pair);
  return true;
}

std::size_t SocketFilter::kept_of(std::string_view packet) const {
  if (!*this) return packet.size();
  send(pair_.first.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  return std::max<ssize_t>(recv(pair_.second.get(), nullptr, 0, MSG_DONTWAIT | MSG_TRUNC), 0);
}

}  // namespace vgrid
