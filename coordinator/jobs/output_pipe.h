// A pipe that guests write to, and that the worker empties after each turn.
#pragma once

#include "interpose/task/worker.h"

namespace vgrid {

class OutputPipe {
 public:
  using Sink = std::function<void(std::string_view bytes)>;

  /// Reads from `source`, a pipe or a terminal's master, until its writers are gone.
  OutputPipe(Worker& worker, Fd source, Sink sink);
  OutputPipe(const OutputPipe&) = delete;

  void drain();

 private:
  Watcher& watcher_;
  DescriptorStore::Handle source_;
  Sink sink_;
  Watcher::Watch watch_;
};

/// `first` reads what `second` writes.
FdPair make_pipe();

}  // namespace vgrid
