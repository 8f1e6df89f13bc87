#include "netsim/tcp/congestion_control.h"

#include "netsim/tcp/bbr.h"
#include "netsim/tcp/cubic.h"

namespace vgrid::tcp {

std::unique_ptr<CongestionControl> CongestionControl::make(const Context& context, Instant now,
                                                           const CongestionControl* before) {
  const Congestion kind = context.settings.tcp_congestion_control;
  const std::uint32_t window = before ? before->window_ : kInitialWindow;
  std::unique_ptr<CongestionControl> control;
  if (kind == Congestion::bbr) control = std::make_unique<Bbr>(context, now, window);
  if (kind == Congestion::cubic) control = std::make_unique<Cubic>(context, now);
  if (kind == Congestion::reno) control = std::make_unique<Reno>(context, now);
  control->window_ = window;
  if (before && kind != Congestion::bbr) control->threshold_ = before->threshold_;
  return control;
}

}  // namespace vgrid::tcp
