#include "netsim/flow/mail.h"

#include "netsim/tcp/packed_segment.h"

namespace vgrid {

VGRID_FIELDS(Hop, link, from_a)

namespace flow {

VGRID_FIELDS(Chunk, ends, segments, sender)
VGRID_FIELDS(ChunkMail, chunk, hops, sent)
VGRID_FIELDS(Datagram, packet, mtu)
VGRID_FIELDS(DatagramMail, datagram, hop, sent)
VGRID_FIELDS(FlowMail, worker_and_number, hops)
VGRID_FIELDS(MeterMail, hop, datagram_share)
VGRID_FIELDS(QueueMail, hop, worker, bytes)

std::string pack_mail(const Mail& mail) { return pack(mail); }
Mail unpack_mail(std::string bytes) { return unpack<Mail>(std::move(bytes)); }

}  // namespace flow
}  // namespace vgrid
