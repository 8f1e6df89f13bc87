// An owning file descriptor, and the few things done with descriptors everywhere.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace vgrid {

class Fd {
 public:
  Fd() = default;
  explicit Fd(long number) : number_(static_cast<int>(number)) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    Fd taken(std::move(other));
    std::swap(number_, taken.number_);
    return *this;
  }
  ~Fd();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

struct FdPair {
  Fd first;
  Fd second;
};

/// Two connected Unix sockets of the given type, closed on exec.
FdPair socket_pair(int type);

/// The poll events that `fd` has now, out of `events` and the error conditions.
short poll_now(int fd, short events);

/// An anonymous file that holds `content`.
Fd memory_file(const char* name, std::string_view content);

/// All that can be read from `fd`, or nothing if reading fails.
std::optional<std::string> read_all(int fd);
std::optional<std::string> read_file(const std::string& path);

void write_all(int fd, std::string_view content, std::string_view name);
void write_file(const std::string& path, std::string_view content);
/// Has `write` make a draft beside `path`, which then takes its place. So no reader finds half a file.
void replace_file(const std::string& path, const std::function<void(const std::string& draft)>& write);
void replace_file(const std::string& path, std::string_view content);

/// One packet on a Unix socket, with the descriptors that travel with it.
struct Message {
  std::string text;
  std::vector<Fd> fds;
};
/// Returns what `sendmsg` does.
long send_message(int socket, std::string_view text, std::span<const int> fds = {}, int flags = 0);
/// Nothing once the other end has closed.
std::optional<Message> receive_message(int socket);

}  // namespace vgrid
