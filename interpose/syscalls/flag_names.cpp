#include "interpose/syscalls/flag_names.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <ctime>
#include <map>
#include <vector>

#define VGRID_NAMED(constant) \
  { constant, #constant }

namespace vgrid {
namespace {

struct Constants {
  using Names = std::vector<std::pair<int, const char*>>;
  /// The bits that hold one of `choices`. The others are `flags`.
  int mask;
  Names choices;
  Names flags;
};

const std::map<char, Constants>& constants() {
  static const std::map<char, Constants> by_kind{
      {'d', {-1, {VGRID_NAMED(AT_FDCWD)}, {}}},
      {'o',
       {O_ACCMODE,
        {VGRID_NAMED(O_RDONLY), VGRID_NAMED(O_WRONLY), VGRID_NAMED(O_RDWR)},
        {VGRID_NAMED(O_CREAT), VGRID_NAMED(O_EXCL), VGRID_NAMED(O_NOCTTY), VGRID_NAMED(O_TRUNC),
         VGRID_NAMED(O_APPEND), VGRID_NAMED(O_NONBLOCK), VGRID_NAMED(O_SYNC), VGRID_NAMED(O_DSYNC),
         VGRID_NAMED(O_DIRECT), VGRID_NAMED(O_TMPFILE), VGRID_NAMED(O_DIRECTORY), VGRID_NAMED(O_NOFOLLOW),
         VGRID_NAMED(O_NOATIME), VGRID_NAMED(O_CLOEXEC), VGRID_NAMED(O_PATH)}}},
      {'T',
       {0,
        {},
        {VGRID_NAMED(AT_SYMLINK_NOFOLLOW), VGRID_NAMED(AT_REMOVEDIR), VGRID_NAMED(AT_SYMLINK_FOLLOW),
         VGRID_NAMED(AT_NO_AUTOMOUNT), VGRID_NAMED(AT_EMPTY_PATH)}}},
      {'M',
       {0,
        {},
        {VGRID_NAMED(MSG_OOB), VGRID_NAMED(MSG_PEEK), VGRID_NAMED(MSG_TRUNC), VGRID_NAMED(MSG_DONTWAIT),
         VGRID_NAMED(MSG_WAITALL), VGRID_NAMED(MSG_ERRQUEUE), VGRID_NAMED(MSG_NOSIGNAL),
         VGRID_NAMED(MSG_MORE), VGRID_NAMED(MSG_WAITFORONE), VGRID_NAMED(MSG_CMSG_CLOEXEC)}}},
      {'F',
       {-1,
        {VGRID_NAMED(AF_UNIX), VGRID_NAMED(AF_INET), VGRID_NAMED(AF_INET6), VGRID_NAMED(AF_NETLINK),
         VGRID_NAMED(AF_PACKET)},
        {}}},
      {'S',
       {0xf,
        {VGRID_NAMED(SOCK_STREAM), VGRID_NAMED(SOCK_DGRAM), VGRID_NAMED(SOCK_RAW),
         VGRID_NAMED(SOCK_SEQPACKET)},
        {VGRID_NAMED(SOCK_CLOEXEC), VGRID_NAMED(SOCK_NONBLOCK)}}},
      {'L',
       {-1,
        {VGRID_NAMED(SOL_SOCKET), VGRID_NAMED(IPPROTO_IP), VGRID_NAMED(IPPROTO_TCP), VGRID_NAMED(IPPROTO_UDP),
         VGRID_NAMED(IPPROTO_IPV6)},
        {}}},
      {'H', {-1, {VGRID_NAMED(SHUT_RD), VGRID_NAMED(SHUT_WR), VGRID_NAMED(SHUT_RDWR)}, {}}},
      {'e',
       {0,
        {},
        {VGRID_NAMED(POLLIN), VGRID_NAMED(POLLPRI), VGRID_NAMED(POLLOUT), VGRID_NAMED(POLLERR),
         VGRID_NAMED(POLLHUP), VGRID_NAMED(POLLNVAL), VGRID_NAMED(POLLRDNORM), VGRID_NAMED(POLLWRNORM),
         VGRID_NAMED(POLLRDHUP)}}},
      {'c',
       {-1,
        {VGRID_NAMED(CLOCK_REALTIME), VGRID_NAMED(CLOCK_MONOTONIC), VGRID_NAMED(CLOCK_PROCESS_CPUTIME_ID),
         VGRID_NAMED(CLOCK_THREAD_CPUTIME_ID), VGRID_NAMED(CLOCK_MONOTONIC_RAW),
         VGRID_NAMED(CLOCK_REALTIME_COARSE), VGRID_NAMED(CLOCK_MONOTONIC_COARSE), VGRID_NAMED(CLOCK_BOOTTIME),
         VGRID_NAMED(CLOCK_TAI)},
        {}}},
      {'f',
       {FUTEX_CMD_MASK,
        {VGRID_NAMED(FUTEX_WAIT), VGRID_NAMED(FUTEX_WAKE), VGRID_NAMED(FUTEX_REQUEUE),
         VGRID_NAMED(FUTEX_CMP_REQUEUE), VGRID_NAMED(FUTEX_WAKE_OP), VGRID_NAMED(FUTEX_LOCK_PI),
         VGRID_NAMED(FUTEX_UNLOCK_PI), VGRID_NAMED(FUTEX_WAIT_BITSET), VGRID_NAMED(FUTEX_WAKE_BITSET)},
        {VGRID_NAMED(FUTEX_PRIVATE_FLAG), VGRID_NAMED(FUTEX_CLOCK_REALTIME)}}},
      {'n',
       {-1,
        {VGRID_NAMED(F_DUPFD), VGRID_NAMED(F_GETFD), VGRID_NAMED(F_SETFD), VGRID_NAMED(F_GETFL),
         VGRID_NAMED(F_SETFL), VGRID_NAMED(F_GETLK), VGRID_NAMED(F_SETLK), VGRID_NAMED(F_SETLKW),
         VGRID_NAMED(F_SETOWN), VGRID_NAMED(F_OFD_SETLK), VGRID_NAMED(F_OFD_SETLKW),
         VGRID_NAMED(F_DUPFD_CLOEXEC)},
        {}}},
      {'P', {0, {}, {VGRID_NAMED(PROT_READ), VGRID_NAMED(PROT_WRITE), VGRID_NAMED(PROT_EXEC)}}},
      {'K',
       {MAP_TYPE,
        {VGRID_NAMED(MAP_SHARED), VGRID_NAMED(MAP_PRIVATE)},
        {VGRID_NAMED(MAP_FIXED), VGRID_NAMED(MAP_ANONYMOUS), VGRID_NAMED(MAP_LOCKED),
         VGRID_NAMED(MAP_NORESERVE), VGRID_NAMED(MAP_POPULATE)}}},
      {'W',
       {0,
        {},
        {VGRID_NAMED(WNOHANG), VGRID_NAMED(WUNTRACED), VGRID_NAMED(WEXITED), VGRID_NAMED(WCONTINUED),
         VGRID_NAMED(WNOWAIT)}}},
  };
  return by_kind;
}

}  // namespace

std::optional<std::string> constant_text(char kind, int value) {
  if (const char* signal = kind == 'g' ? sigabbrev_np(value) : nullptr) return std::string("SIG") + signal;
  if (kind == 'g') return std::to_string(value);
  const auto found = constants().find(kind);
  if (found == constants().end()) return std::nullopt;
  const auto& [mask, choices, flags] = found->second;
  std::vector<std::string> words;
  if (mask != 0) {
    const auto choice = std::ranges::find(choices, value & mask, &Constants::Names::value_type::first);
    words.push_back(choice == choices.end() ? std::to_string(value & mask) : choice->second);
  }
  int rest = value & ~mask;
  for (const auto& [bits, name] : flags) {
    if ((rest & bits) != bits) continue;
    words.emplace_back(name);
    rest &= ~bits;
  }
  if (rest != 0) words.push_back(fmt::format("{:#x}", static_cast<unsigned>(rest)));
  return words.empty() ? "0" : fmt::to_string(fmt::join(words, "|"));
}

}  // namespace vgrid
