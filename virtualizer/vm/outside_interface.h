// An interface of the machine, plugged into a site's switch.
#pragma once

#include "grid/experiment.h"
#include "interpose/task/worker.h"
#include "virtualizer/vm/ethernet_edge.h"

namespace vgrid::vm {

class OutsideInterface {
 public:
  OutsideInterface(const Site& site, Worker& worker, RawPort& port);

 private:
  void look();

  EventQueue& events_;
  Fd socket_;
  EthernetEdge edge_;
  Timer next_look_;
};

}  // namespace vgrid::vm
