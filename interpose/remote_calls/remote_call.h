// One call's dealings with remote file systems.
//
// A function that needs a server's reply throws MustWait, and the call's handler is run again from its start
// once that has come. Replies are remembered, so each step is taken once, and handlers read as if they
// blocked.
#pragma once

#include "interpose/nfs/mounts.h"
#include "interpose/task/call.h"

namespace vgrid::nfs {

struct MustWait {};

class RemoteCall {
 public:
  /// With no outcome, the call's usual handler takes over, and the kernel finds what it needs in the cache.
  using Result = std::optional<Outcome>;
  using Step = std::function<Result()>;

  RemoteCall(Call& its_call, Mounts& its_mounts);
  RemoteCall(const RemoteCall&) = delete;

  /// Throws CallError if the reply has an error.
  const Reply& ask(Client& client, const Request& request, std::size_t server = 0);
  const Reply& ask_without_failing(Client& client, const Request& request, std::size_t server = 0);
  /// Calls `begin` the first time, and waits until it has called its argument. Returns what that was given.
  int once(const std::string& step, const std::function<void(std::function<void(int)>)>& begin);
  /// Throws MustWait while `io` waits, and CallError if it has failed.
  void await_io() const;
  /// The same requests may be made again.
  void forget_replies() { replies_.clear(); }

  /// Runs `step` in place of the handler from now on. A change to names makes the handler's look-ups go
  /// another way.
  Result then(Step step);
  /// Once the usual handler or the kernel has a result, `step` is given it, and returns the one for the
  /// guest.
  Result afterwards(std::function<long(long)> step);
  /// Runs `handler` or the step that has taken its place, and then `usual` if that is left to it.
  Outcome run(const Step& handler, const std::function<Outcome()>& usual);

  /// Brings its attributes up to date, if they are too old.
  void refresh(const Remote& file);
  /// Waits until the servers have all that has been written to it.
  void flush(const Remote& file, bool commits);
  /// The file behind one of the guest's descriptors, if it is remote and really open.
  Remote file_at(int descriptor) const;
  const Caller& caller();
  mode_t umask();

  Call& call;
  Mounts& mounts;
  const std::shared_ptr<IoWait> io;
  /// Any signal ends the wait, and not only one that kills.
  bool is_interruptible = false;
  /// Where a read begins, the page that it has come to, and the file's epoch then.
  std::uint64_t read_from = 0;
  std::uint64_t next_page = 0;
  std::uint64_t epoch = 0;
  /// A lock that it has asked the server for.
  std::shared_ptr<Lock> claim;

 private:
  void read_identity();
  Outcome wait() const;
  Outcome conclude(long result);

  std::map<std::string, std::shared_ptr<Reply>> replies_;
  Step rest_;
  std::function<long(long)> last_step_;
  bool is_prepared_ = false;
  std::optional<long> result_;
  std::optional<Caller> caller_;
  mode_t umask_ = 0;
};

}  // namespace vgrid::nfs
