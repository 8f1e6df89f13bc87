#include "coordinator/jobs/console.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "core/interrupt.h"

namespace vgrid {
namespace {

Fd copy_of(const Fd& fd) { return Fd(checked(fcntl(fd.get(), F_DUPFD_CLOEXEC, 0), "copy a descriptor")); }

// A reader that has gone, such as `head`, ends the run as it would end a program.
OutputPipe::Sink writer_to(int fd) {
  return [fd](std::string_view bytes) {
    try {
      write_all(fd, bytes, "the output");
    } catch (const MachineError&) {
      throw Interrupted();
    }
  };
}

}  // namespace

Console::Console(Worker& worker) : worker_(worker), is_terminal_(isatty(0) && isatty(1)) {}

Console::~Console() {
  if (saved_mode_) tcsetattr(0, TCSADRAIN, &*saved_mode_);
}

std::array<Fd, 3> Console::connect(RunningHost& host) {
  host_ = &host;
  worker_.recorder.not_repeatable("a guest had vgrid's own stdin");
  std::array<Fd, 3> stdio;
  if (is_terminal_) {
    stdio = connect_terminal();
  } else {
    FdPair pipe = make_pipe();
    input_ = std::move(pipe.second);
    stdio = {std::move(pipe.first), relay_to(1), relay_to(2)};
  }
  guest_input_ = InodeKey::of(GuestFile(0, copy_of(stdio[0])).status());
  fcntl(input_.get(), F_SETFL, O_NONBLOCK);
  input_watch_ = worker_.watcher.watch(input_.get(), EPOLLOUT, [this](unsigned) { push(); });
  return stdio;
}

Fd Console::relay_to(int fd) {
  FdPair pipe = make_pipe();
  outputs_.push_back(std::make_unique<OutputPipe>(worker_, std::move(pipe.first), writer_to(fd)));
  return std::move(pipe.second);
}

std::array<Fd, 3> Console::connect_terminal() {
  input_ = Fd(checked(open(host_->outside_path("/dev/pts/ptmx").c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC),
                      "open a terminal"));
  checked(unlockpt(input_.get()), "unlock a terminal");
  const Fd slave(checked(ioctl(input_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal"));
  termios mode{};
  checked(tcgetattr(0, &mode), "read the terminal's mode");
  saved_mode_ = mode;
  tcsetattr(slave.get(), TCSANOW, &mode);
  // Ctrl-C and Ctrl-Z are now the guest's terminal's to act on.
  cfmakeraw(&mode);
  tcsetattr(0, TCSADRAIN, &mode);
  tell_of_terminal();
  follow_size();
  outputs_.push_back(std::make_unique<OutputPipe>(worker_, copy_of(input_), writer_to(1)));
  return {copy_of(slave), copy_of(slave), copy_of(slave)};
}

void Console::drain() {
  for (const auto& output : outputs_) output->drain();
}

bool Console::is_awaited() const { return is_open() && host_->may_await(guest_input_); }

void Console::tell_of_terminal() const { host_->terminal_changed(GuestFile(0, copy_of(input_))); }

void Console::feed() {
  unsent_.resize(65536);
  unsent_.resize(std::max<ssize_t>(read(0, unsent_.data(), unsent_.size()), 0));
  if (unsent_.empty()) {
    if (is_terminal_) throw Interrupted();
    input_watch_ = {};
    input_ = {};
  }
  push();
  host_->input_came();
}

void Console::push() {
  if (unsent_.empty()) return;
  const ssize_t size = write(input_.get(), unsent_.data(), unsent_.size());
  if (size < 0 && errno != EAGAIN) {
    input_watch_ = {};
    input_ = {};
  }
  unsent_.erase(0, input_ ? std::max<ssize_t>(size, 0) : unsent_.size());
  if (is_terminal_ && input_) tell_of_terminal();
  worker_.watcher.touch();
}

void Console::follow_size() {
  winsize ours{};
  winsize theirs{};
  if (!is_terminal_ || ioctl(0, TIOCGWINSZ, &ours) < 0 || ioctl(input_.get(), TIOCGWINSZ, &theirs) < 0)
    return;
  if (ours.ws_row == theirs.ws_row && ours.ws_col == theirs.ws_col) return;
  ioctl(input_.get(), TIOCSWINSZ, &ours);
  tell_of_terminal();
  host_->input_came();
}

}  // namespace vgrid
