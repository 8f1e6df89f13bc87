#include "netsim/flow/mail.h"

#include "core/packing.h"

namespace vgrid {

VGRID_FIELDS(Hop, link, from_a)
VGRID_FIELDS(IpPacket, source, destination, protocol, time_to_live, payload, type_of_service)

namespace flow {

VGRID_FIELDS(Segment, kind, ends, incarnation, number, offset, bytes, fin, head_start, senders_round_trip,
             in_order, beyond, latest_number, window_end, lead)
VGRID_FIELDS(SegmentMail, segment, hops, sent)
VGRID_FIELDS(Datagram, packet, to, fragments)
VGRID_FIELDS(DatagramMail, datagram, hop, sent)
VGRID_FIELDS(FlowMail, worker_and_number, hops)
VGRID_FIELDS(MeterMail, hop, datagram_share)

std::string pack_mail(const Mail& mail) { return pack(mail); }
Mail unpack_mail(std::string bytes) { return unpack<Mail>(std::move(bytes)); }

}  // namespace flow
}  // namespace vgrid
