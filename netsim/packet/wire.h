// One link: an Egress at each end, and between them the delay, the jitter and the losses.
#pragma once

#include <array>

#include "core/random.h"
#include "netsim/network.h"
#include "netsim/packet/egress.h"
#include "netsim/packet/tap.h"

namespace vgrid::packet {

class Wire {
 public:
  /// A train's way over the link.
  struct Passage {
    LinkId link;
    std::uint32_t to_end;
    /// The link's, when the train left. What is on its way when the link fails never arrives.
    std::uint32_t failures;
  };

  using Receiver = std::function<void(Hop crossed, const Train::Ptr& train)>;

  /// A `tap` sees the packets at the link's first end.
  Wire(Network& network, LinkId id, Tap* tap, Receiver receiver);
  Wire(const Wire&) = delete;

  /// Takes on the link's present state.
  void refresh();

  Egress& egress(bool from_a) const { return *ends_[from_a ? 0 : 1].egress; }

  void arrive(const Passage& passage, const Train::Ptr& train);

 private:
  struct End {
    NodeId node;
    RandomStream random;
    std::unique_ptr<Egress> egress;
    Instant last_segment_arrives{};
  };

  const LinkSpec& spec(const End& from) const { return network_.links()[{id_, &from == ends_.data()}]; }
  void depart(std::uint32_t from, const Train& train, Train::Parts parts);
  Instant arrival_of(const Train& train, End& from, Instant sent) const;
  void capture(const Train::Ptr& train) const;

  Network& network_;
  LinkId id_;
  Tap* tap_;
  Receiver receiver_;
  std::array<End, 2> ends_;
};

}  // namespace vgrid::packet
