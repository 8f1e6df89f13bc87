#include "core/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "core/errors.h"

namespace vgrid {

Fd::~Fd() {
  if (number_ >= 0) close(number_);
}

FdPair socket_pair(int type) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

short poll_now(int fd, short events) {
  pollfd request{fd, events, 0};
  checked(TEMP_FAILURE_RETRY(poll(&request, 1, 0)), "poll a descriptor");
  return request.revents;
}

Fd memory_file(const char* name, std::string_view content) {
  Fd file(checked(memfd_create(name, MFD_CLOEXEC), "make a file in memory"));
  write_all(file.get(), content, name);
  checked(lseek(file.get(), 0, SEEK_SET), "rewind a file in memory");
  return file;
}

std::optional<std::string> read_all(int fd) {
  std::string content;
  std::array<char, 16384> block;
  for (;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()));
    if (size < 0) return std::nullopt;
    if (size == 0) return content;
    content.append(block.data(), size);
  }
}

std::optional<std::string> read_file(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? read_all(file.get()) : std::nullopt;
}

void write_all(int fd, std::string_view content, std::string_view name) {
  while (!content.empty()) {
    const ssize_t size = TEMP_FAILURE_RETRY(write(fd, content.data(), content.size()));
    if (size < 0) throw_errno("write " + std::string(name));
    content.remove_prefix(size);
  }
}

void write_file(const std::string& path, std::string_view content) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file) throw_errno("write " + path);
  write_all(file.get(), content, path);
}

void replace_file(const std::string& path, const std::function<void(const std::string&)>& write) {
  const std::string draft = path + ".draft-" + std::to_string(getpid());
  unlink(draft.c_str());
  try {
    write(draft);
    checked(rename(draft.c_str(), path.c_str()), "write " + path);
  } catch (const std::exception&) {
    unlink(draft.c_str());
    throw;
  }
}

void replace_file(const std::string& path, std::string_view content) {
  replace_file(path, [&](const std::string& draft) { write_file(draft, content); });
}

long send_message(int socket, std::string_view text, std::span<const int> fds, int flags) {
  iovec part{const_cast<char*>(text.data()), text.size()};
  std::vector<char> control(fds.empty() ? 0 : CMSG_SPACE(fds.size_bytes()));
  const msghdr message{nullptr, 0, &part, 1, control.data(), control.size(), 0};
  if (cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(fds.size_bytes());
    std::memcpy(CMSG_DATA(header), fds.data(), fds.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

std::optional<Message> receive_message(int socket) {
  Message received{std::string(16384, '\0'), {}};
  iovec part{received.text.data(), received.text.size()};
  std::vector<char> control(CMSG_SPACE(8 * sizeof(int)));
  msghdr message{nullptr, 0, &part, 1, control.data(), control.size(), 0};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
  if (size <= 0) return std::nullopt;
  received.text.resize(size);
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) {
    const std::span numbers(reinterpret_cast<const int*>(CMSG_DATA(header)),
                            (header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    for (const int number : numbers) received.fds.emplace_back(number);
  }
  if (message.msg_flags & MSG_CTRUNC) {
    errno = EMFILE;
    throw_errno("receive a descriptor");
  }
  return received;
}

}  // namespace vgrid
