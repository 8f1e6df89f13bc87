// The worker's side of the SocketRing: fills it in before a turn, and reads the guest's calls after it.
#pragma once

#include "interpose/task/deferred_effects.h"
#include "interpose/task/fast_path_state.h"
#include "interpose/task/host_context.h"
#include "interpose/task/outcome.h"
#include "interpose/task/ring_socket.h"
#include "interpose/trace/overheads.h"
#include "interpose/vdso/socket_ring.h"

namespace vgrid::fast {

/// What a thread has done through the ring in one turn.
struct RingUse {
  /// What the calls are charged, and the CPU time that they took and would not on Linux.
  Duration charged{};
  Duration overhead{};
  std::vector<DeferredEffects::Effect> effects;
  bool has_calls = false;
};

class RingCalls {
 public:
  RingCalls(HostContext& host, SocketRing& ring, const Overheads& overheads)
      : host_(host), ring_(ring), overheads_(overheads) {}

  /// For an intercepted call that is about to be let go: whether the next such call could use the ring.
  static bool could_use_ring(Call& call, const Outcome& outcome);
  /// Lists that call's socket for the turns to come.
  static void list_socket(Call& call);

  /// For a turn that begins with this outcome. Returns false if the ring offers nothing.
  bool open(const Thread& thread, const Outcome& outcome, bool is_traced);
  bool is_open() const { return !offered_.empty(); }
  /// Those that have been made since the last time.
  void show_calls(Thread& thread, const CallLog& log);
  RingUse close(Thread& thread);

 private:
  void add(const ListedSocket& listed, std::shared_ptr<StandIn> stand_in, bool may_send);
  void show_costs();
  RingSocket::Effect take(Thread& thread, const SocketRing::Entry& entry) const;

  HostContext& host_;
  SocketRing& ring_;
  const Overheads& overheads_;
  /// In the order of the ring's list, which the guest could overwrite.
  std::vector<std::pair<std::shared_ptr<StandIn>, RingSocket*>> offered_;
  std::uint32_t destinations_ = 0;
  std::uint32_t datagrams_ = 0;
  std::uint32_t calls_shown_ = 0;
};

}  // namespace vgrid::fast
