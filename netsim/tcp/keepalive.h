// What a connection does about a silent peer while it has nothing to send.
#pragma once

#include "core/transport.h"

namespace vgrid::tcp {

class KeepaliveClock {
 public:
  enum class Verdict { wait, probe, give_up };

  void heard(Instant now) {
    last_heard_ = now;
    unanswered_ = 0;
  }
  Instant due(const Keepalive& setting) const {
    return last_heard_ + setting.idle + unanswered_ * setting.interval;
  }
  /// A connection that `is_sending` finds out by its retransmissions.
  Verdict check(const Keepalive& setting, Instant now, bool is_sending) {
    if (now < due(setting)) return Verdict::wait;
    if (!is_sending) return unanswered_++ < setting.probes ? Verdict::probe : Verdict::give_up;
    last_heard_ = now;
    return Verdict::wait;
  }

 private:
  Instant last_heard_{};
  int unanswered_ = 0;
};

}  // namespace vgrid::tcp
