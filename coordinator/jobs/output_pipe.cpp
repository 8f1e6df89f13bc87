#include "coordinator/jobs/output_pipe.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>

#include "core/errors.h"

namespace vgrid {

OutputPipe::OutputPipe(Worker& worker, Fd source, Sink sink)
    : watcher_(worker.watcher),
      source_(worker.own_descriptors.keep(std::move(source))),
      sink_(std::move(sink)) {
  fcntl(source_.get(), F_SETFL, O_NONBLOCK);
  watch_ = watcher_.watch_until_closed(source_.get(), EPOLLIN, [this](unsigned) { drain(); });
}

void OutputPipe::drain() {
  static std::array<char, 65536> block;
  while (source_) {
    const ssize_t size = read(source_.get(), block.data(), block.size());
    if (size < 0 && errno == EAGAIN) return;
    if (size > 0) {
      watcher_.touch();
      sink_({block.data(), static_cast<std::size_t>(size)});
    } else {
      watch_ = {};
      source_ = {};
    }
  }
}

FdPair make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

}  // namespace vgrid
