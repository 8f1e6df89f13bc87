#include "interpose/task/guest_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <climits>

#include "interpose/task/stand_in.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {

GuestFile::GuestFile(int number, Fd fd) : number_(number), fd_(std::move(fd)) { fstat(fd_.get(), &status_); }

int GuestFile::flags() const {
  if (!settings_.flags) settings_.flags = fcntl(fd(), F_GETFL);
  return *settings_.flags;
}

bool GuestFile::blocks() const { return (flags() & O_NONBLOCK) == 0; }

bool GuestFile::is_unnamed_pipe() const {
  struct statfs system {};
  if (!is_unnamed_pipe_)
    is_unnamed_pipe_ = is_pipe() && fstatfs(fd(), &system) == 0 && system.f_type == PIPEFS_MAGIC;
  return *is_unnamed_pipe_;
}

bool GuestFile::is_memory_device() const { return is_device() && major(status_.st_rdev) == MEM_MAJOR; }

bool GuestFile::is_terminal() const { return is_device() && !is_memory_device() && isatty(fd()); }

int GuestFile::socket_option(int name) const {
  int value = 0;
  socklen_t size = sizeof value;
  getsockopt(fd(), SOL_SOCKET, name, &value, &size);
  return value;
}

std::optional<Duration> GuestFile::timeout(int name) const {
  std::optional<Duration>& span = settings_.timeouts[name == SO_SNDTIMEO];
  if (!span) {
    timeval value{};
    socklen_t size = sizeof value;
    if (is_socket()) getsockopt(fd(), SOL_SOCKET, name, &value, &size);
    span = to_duration(value);
  }
  return *span > 0s ? span : std::nullopt;
}

std::size_t GuestFile::unread() const {
  int count = 0;
  ioctl(fd(), FIONREAD, &count);
  return count;
}

std::string GuestFile::link() const {
  std::array<char, PATH_MAX> text;
  const ssize_t size = readlink(("/proc/self/fd/" + std::to_string(fd())).c_str(), text.data(), text.size());
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::string GuestFile::describe() const {
  if (stand_in) return stand_in->describe();
  if (is_socket()) return "a Unix socket";
  const std::string name = link();
  if (name.starts_with("pipe:")) return "a pipe";
  return name.starts_with("anon_inode:") ? name.substr(name.find(':') + 1) : name;
}

WithoutBlocking::WithoutBlocking(const GuestFile& file) : fd_(file.fd()), flags_(file.flags()) {
  if ((flags_ & O_NONBLOCK) == 0) fcntl(fd_, F_SETFL, flags_ | O_NONBLOCK);
}

WithoutBlocking::~WithoutBlocking() {
  const int error = errno;
  if ((flags_ & O_NONBLOCK) == 0) fcntl(fd_, F_SETFL, flags_);
  errno = error;
}

}  // namespace vgrid
