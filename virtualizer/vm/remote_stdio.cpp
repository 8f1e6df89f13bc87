#include "virtualizer/vm/remote_stdio.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

namespace vgrid::vm {
namespace {

/// Less than a pipe or a terminal holds.
constexpr std::size_t kPiece = 4096;

}  // namespace

RemoteStdio::RemoteStdio(std::array<Fd, 3> stdio, bool on_terminal, Watcher& watcher, Say say)
    : stdio_(std::move(stdio)), on_terminal_(on_terminal), watcher_(watcher), say_(std::move(say)) {
  watch_ = watcher.try_watch(stdio_[0].get(), POLLIN, [this](unsigned) { pass_input(); });
  if (!on_terminal) return;
  // The guest's own terminal does the editing, and this one only carries bytes.
  termios mode{};
  tcgetattr(stdio_[0].get(), &mode);
  say_(Opcode::terminal, bytes_of(mode));
  cfmakeraw(&mode);
  tcsetattr(stdio_[0].get(), TCSANOW, &mode);
}

void RemoteStdio::allow_input() {
  may_send_ = true;
  pass_input();
}

void RemoteStdio::pass_input() {
  if (!may_send_) return;
  if (winsize size{}; on_terminal_ && ioctl(stdio_[0].get(), TIOCGWINSZ, &size) == 0)
    say_(Opcode::window, bytes_of(size));
  if (poll_now(stdio_[0].get(), POLLIN) == 0) return;
  std::array<char, kPiece> piece;
  const std::size_t size = std::max<ssize_t>(read(stdio_[0].get(), piece.data(), piece.size()), 0);
  may_send_ = false;
  say_(Opcode::input, {piece.data(), size});
  watcher_.touch();
}

void RemoteStdio::write(int number, std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += kPiece) {
    write_all(stdio_.at(number).get(), bytes.substr(done, kPiece), "a guest's output");
    watcher_.dispatch();
  }
}

}  // namespace vgrid::vm
