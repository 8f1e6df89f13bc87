// A queue under one of ns-3's disciplines: RED, CoDel or FQ-CoDel. These judge each packet as it comes or
// goes, so trains are taken apart. They mark a packet that can carry ECN where they would drop another.
#pragma once

#include <ns3/queue-disc.h>

#include "netsim/packet/egress.h"

namespace vgrid::packet {

class DisciplineEgress : public Egress {
 public:
  /// The discipline is tuned for `link`. `stream` picks its random numbers.
  DisciplineEgress(Parts parts, const LinkSpec& link, std::uint64_t stream);

  void configure(BitRate rate, std::optional<Bytes> limit) override;
  Instant enqueue(const Train::Ptr& train, bool is_own) override;

 private:
  void admit(const Train::Ptr& packet, bool is_own);
  void send_next();
  /// `expected` is how many packets would be waiting if none had been dropped.
  void tell_meter(std::uint64_t expected);

  Parts parts_;
  ns3::Ptr<ns3::QueueDisc> discipline_;
  bool drops_from_longest_flow_;
  BitRate rate_;
  std::optional<Bytes> limit_;
  Timer sending_;
  /// What the meter has been told.
  double queued_ = 0;
};

}  // namespace vgrid::packet
