#include "interpose/task/transfer.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include <cerrno>
#include <climits>

#include "core/bytes.h"

namespace vgrid {
namespace {

/// The most that Linux moves in one call.
constexpr std::size_t kLargestTransfer = 0x7ffff000;

GuestPtr<char> guest_pointer(const void* address) { return {reinterpret_cast<std::uint64_t>(address)}; }

}  // namespace

Transfer Transfer::of_buffer(GuestPtr<char> start, std::size_t size) {
  size = std::min(size, kLargestTransfer);
  return {{{start, size}}, size};
}

Transfer Transfer::of_vector(const Call& call, GuestPtr<GuestSpan> parts, std::size_t count) {
  if (count > IOV_MAX) throw CallError{EINVAL};
  Transfer transfer{call.memory().read(parts, count)};
  for (GuestSpan& part : transfer.parts) {
    if (part.size > SSIZE_MAX) throw CallError{EINVAL};
    part.size = std::min(part.size, kLargestTransfer - transfer.size);
    transfer.size += part.size;
  }
  return transfer;
}

Transfer Transfer::of_message(const Call& call, GuestPtr<msghdr> header, int flags) {
  const msghdr message = call.memory().read(header);
  if (message.msg_iovlen > IOV_MAX) throw CallError{EMSGSIZE};
  Transfer transfer = of_vector(call, {guest_pointer(message.msg_iov).address}, message.msg_iovlen);
  transfer.flags = flags;
  transfer.header = header;
  transfer.control = {guest_pointer(message.msg_control), message.msg_control ? message.msg_controllen : 0};
  if (message.msg_name) {
    transfer.address = {guest_pointer(message.msg_name), message.msg_namelen};
    transfer.address_size = header.member<socklen_t>(offsetof(msghdr, msg_namelen));
  }
  return transfer;
}

void Transfer::report(const Call& call, std::string_view sender, std::string ancillary,
                      int result_flags) const {
  if (address.start) write_sized(call, address.start, address_size, sender);
  if (!header) return;
  if (ancillary.size() > control.size) {
    // The first message that does not fit is cut, if there is room for its header.
    std::size_t start = 0;
    while (start + CMSG_ALIGN(header_at<cmsghdr>(ancillary, start).cmsg_len) <= control.size)
      start += CMSG_ALIGN(header_at<cmsghdr>(ancillary, start).cmsg_len);
    auto last = header_at<cmsghdr>(ancillary, start);
    const std::size_t room = control.size - start;
    if (room < last.cmsg_len || start + CMSG_ALIGN(last.cmsg_len) < ancillary.size())
      result_flags |= MSG_CTRUNC;
    last.cmsg_len = std::min(last.cmsg_len, room);
    ancillary.replace(start, sizeof last, bytes_of(last));
    ancillary.resize(room < sizeof last ? start : control.size);
  }
  call.memory().write_bytes(control.start, ancillary);
  call.memory().write(header.member<std::size_t>(offsetof(msghdr, msg_controllen)), ancillary.size());
  call.memory().write(header.member<int>(offsetof(msghdr, msg_flags)), result_flags);
}

void write_sized(const Call& call, GuestPtr<char> buffer, GuestPtr<socklen_t> size, std::string_view bytes) {
  const socklen_t room = call.memory().read(size);
  if (room > INT_MAX) throw CallError{EINVAL};
  call.memory().write_bytes(buffer, bytes.substr(0, room));
  call.memory().write(size, static_cast<socklen_t>(bytes.size()));
}

Transfer decode_transfer(const Call& call) {
  const int number = call.number();
  if (number == SYS_recvmsg || number == SYS_sendmsg)
    return Transfer::of_message(call, call.pointer<msghdr>(1), call.integer(2));
  const bool with_flags = number == SYS_preadv2 || number == SYS_pwritev2;
  const bool placed_vector = with_flags || number == SYS_preadv || number == SYS_pwritev;
  Transfer transfer = placed_vector || number == SYS_readv || number == SYS_writev
                          ? Transfer::of_vector(call, call.pointer<GuestSpan>(1), call.word(2))
                          : Transfer::of_buffer(call.pointer<char>(1), call.word(2));
  const auto offset = static_cast<off_t>(call.word(3));
  if (number == SYS_pread64 || number == SYS_pwrite64 || (placed_vector && !(with_flags && offset == -1))) {
    if (offset < 0) throw CallError{EINVAL};
    transfer.offset = offset;
  }
  if (with_flags && (call.integer(5) & RWF_NOWAIT)) transfer.flags = MSG_DONTWAIT;
  if (number == SYS_recvfrom || number == SYS_sendto) {
    transfer.flags = call.integer(3);
    transfer.address = {call.pointer<char>(4),
                        number == SYS_sendto ? static_cast<socklen_t>(call.word(5)) : 0};
    if (number == SYS_recvfrom) transfer.address_size = call.pointer<socklen_t>(5);
  }
  return transfer;
}

}  // namespace vgrid
