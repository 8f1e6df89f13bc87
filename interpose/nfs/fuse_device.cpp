#include "interpose/nfs/fuse_device.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/bytes.h"

namespace vgrid::nfs {

FuseDevice::FuseDevice(HostContext& host, Fd socket)
    : host_(host), socket_(std::move(socket)), pumping_(host.worker.events, host.facts().owner) {
  watch_ = host.worker.watcher.watch(socket_.get(), POLLIN | POLLOUT,
                                     [this](unsigned) { pumping_.set(host_.now(), [this] { pump(); }); });
  // This is the version of Linux 5.2.
  const fuse_init_in version{FUSE_KERNEL_VERSION, 31, kLargestTransfer, FUSE_ASYNC_READ | FUSE_BIG_WRITES};
  send(FUSE_INIT, 0, {}, bytes_of(version).substr(0, offsetof(fuse_init_in, flags) + sizeof version.flags),
       [this](int error, std::string_view) {
         is_initialised_ = true;
         if (error != 0) end();
       });
}

void FuseDevice::send(fuse_opcode opcode, std::uint64_t node, const Caller& caller, std::string_view body,
                      Answer answer) {
  const fuse_in_header header{static_cast<std::uint32_t>(sizeof header + body.size()),
                              opcode,
                              ++sent_,
                              node,
                              caller.user,
                              caller.group};
  unsent_.push_back(std::string(bytes_of(header)).append(body));
  unanswered_[sent_] = std::move(answer);
  pumping_.set(host_.now(), [this] { pump(); });
}

void FuseDevice::pump() {
  std::string message(2 * kLargestTransfer, '\0');
  while (socket_) {
    const ssize_t size = recv(socket_.get(), message.data(), message.size(), MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) break;
    if (size < static_cast<ssize_t>(sizeof(fuse_out_header))) {
      end();
      break;
    }
    // A message that answers nothing is a notification, and the cache is not kept long enough to need those.
    const auto header = header_at<fuse_out_header>(message, 0);
    if (const auto waiting = unanswered_.extract(header.unique))
      waiting.mapped()(-header.error, std::string_view(message).substr(sizeof header, size - sizeof header));
  }
  if (!socket_) return fail_all();
  for (; !unsent_.empty() &&
         (is_initialised_ || header_at<fuse_in_header>(unsent_.front(), 0).opcode == FUSE_INIT);
       unsent_.pop_front()) {
    if (::send(socket_.get(), unsent_.front().data(), unsent_.front().size(), MSG_DONTWAIT | MSG_NOSIGNAL) <
        0)
      break;
    host_.worker.watcher.touch();
  }
}

void FuseDevice::fail_all() {
  unsent_.clear();
  for (const auto& [number, answer] : std::exchange(unanswered_, {})) answer(ENOTCONN, {});
}

void FuseDevice::end() {
  watch_ = {};
  socket_ = {};
  host_.worker.watcher.touch();
  pumping_.set(host_.now(), [this] { pump(); });
}

void FuseDevice::crash() {
  unanswered_.clear();
  end();
}

}  // namespace vgrid::nfs
