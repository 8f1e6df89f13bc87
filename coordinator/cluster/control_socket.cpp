#include "coordinator/cluster/control_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/bytes.h"
#include "core/errors.h"

namespace vgrid::cluster {
namespace {

struct MessageHeader {
  int rank;
  MessageType type;
  std::uint64_t size;
};

/// `use` is `bind` or `connect`.
Fd socket_at(const std::string& name, int (*use)(int, const sockaddr*, socklen_t)) {
  Fd made(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  sockaddr_un address{AF_UNIX};
  name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  checked(use(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
          "join vgrid and its first MPI rank");
  return made;
}

bool comes_within(const Fd& socket, short events, Duration patience) {
  pollfd request{socket.get(), events, 0};
  return poll(&request, 1, static_cast<int>(patience / 1ms)) > 0;
}

}  // namespace

Fd ControlSocket::listen_as(const std::string& name) {
  Fd listener = socket_at(name, bind);
  checked(listen(listener.get(), 1), "listen for the first MPI rank");
  return listener;
}

std::optional<ControlSocket> ControlSocket::answer(const Fd& listener, Duration patience) {
  if (!comes_within(listener, POLLIN, patience)) return std::nullopt;
  Fd caller(checked(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "answer the first MPI rank"));
  ucred who{};
  socklen_t size = sizeof who;
  checked(getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &who, &size), "identify a caller");
  return who.uid == geteuid() ? std::optional(ControlSocket(std::move(caller))) : std::nullopt;
}

ControlSocket ControlSocket::call(const std::string& name) { return ControlSocket(socket_at(name, connect)); }

void ControlSocket::send(const Message& message) {
  unsent_.push_back(std::string(bytes_of(MessageHeader{message.rank, message.type, message.bytes.size()})) +
                    message.bytes);
  write_some();
}

std::optional<Message> ControlSocket::receive(Duration patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (received_.empty() && !closed_ &&
         comes_within(socket_, unsent_.empty() ? POLLIN : POLLIN | POLLOUT,
                      std::max<Duration>(deadline - std::chrono::steady_clock::now(), 0s))) {
    write_some();
    read_some();
  }
  if (received_.empty()) return std::nullopt;
  Message message = std::move(received_.front());
  received_.pop_front();
  return message;
}

void ControlSocket::write_some() {
  while (!unsent_.empty()) {
    const std::string_view rest = std::string_view(unsent_.front()).substr(sent_of_first_);
    const ssize_t size = ::send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0) return;
    sent_of_first_ += size;
    if (sent_of_first_ < unsent_.front().size()) continue;
    unsent_.pop_front();
    sent_of_first_ = 0;
  }
}

void ControlSocket::read_some() {
  static std::array<char, 1 << 18> block;
  const ssize_t size = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (size <= 0) {
    closed_ = size == 0 || errno != EAGAIN;
    return;
  }
  partial_.append(block.data(), size);
  std::size_t used = 0;
  while (partial_.size() - used >= sizeof(MessageHeader)) {
    const auto header = header_at<MessageHeader>(partial_, used);
    if (partial_.size() - used - sizeof header < header.size) break;
    received_.push_back({header.rank, header.type, partial_.substr(used + sizeof header, header.size)});
    used += sizeof header + header.size;
  }
  partial_.erase(0, used);
}

}  // namespace vgrid::cluster
