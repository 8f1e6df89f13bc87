// The kernel's end of /dev/fuse. A guest's daemon has the other end of a socket pair, which keeps the
// messages apart as the device would.
#pragma once

#include <linux/fuse.h>

#include <deque>
#include <map>

#include "interpose/nfs/protocol.h"
#include "interpose/task/host_context.h"

namespace vgrid::nfs {

class FuseDevice {
 public:
  /// The most data in one message.
  static constexpr std::uint32_t kLargestTransfer = 128 << 10;
  /// Gets an errno or 0, and what follows the reply's header.
  using Answer = std::function<void(int error, std::string_view body)>;

  FuseDevice(HostContext& host, Fd socket);
  FuseDevice(const FuseDevice&) = delete;

  /// `answer` is called in a later event, with ENOTCONN once the daemon has gone.
  void send(fuse_opcode opcode, std::uint64_t node, const Caller& caller, std::string_view body,
            Answer answer);
  /// The daemon's reads end, as after an unmount.
  void end();
  /// The same, but that nobody is answered.
  void crash();

 private:
  void pump();
  void fail_all();

  HostContext& host_;
  Fd socket_;
  Watcher::Watch watch_;
  Timer pumping_;
  std::uint64_t sent_ = 0;
  std::deque<std::string> unsent_;
  std::map<std::uint64_t, Answer> unanswered_;
  bool is_initialised_ = false;
};

}  // namespace vgrid::nfs
