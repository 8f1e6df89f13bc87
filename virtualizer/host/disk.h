// One of a host's disks. A request first waits for the latency, side by side with all others. Then it gets an
// even share of the disk's time.
#pragma once

#include <list>

#include "grid/experiment.h"
#include "virtualizer/host/shared_resource.h"

namespace vgrid {

class Disk {
 public:
  Disk(EventQueue& events, Owner owner, const DiskSpec& spec, std::size_t most_spans)
      : events_(events),
        owner_(owner),
        spec_(spec),
        time_(events, owner, 1),
        history_(events.now(), most_spans) {}

  std::unique_ptr<Disks::Access> access(const DiskRequest& request,
                                        std::function<void(bool has_failed)> done);
  /// New rates also hold for the rest of the transfers that have begun.
  void change(const Change& change);
  /// The quantities are those of a disk.
  Spans history() const;

 private:
  struct Request;

  void begin_transfer(Request& request);
  void charge_transfer(Request& request);
  void note_levels();
  Series::Levels levels() const;

  EventQueue& events_;
  Owner owner_;
  DiskSpec spec_;
  bool works_ = true;
  SharedResource time_;
  /// Those that are past their latency.
  std::list<Request*> transfers_;
  int writes_ = 0;
  int requests_ = 0;
  Series history_;
};

}  // namespace vgrid
