#include "netsim/packet/discipline_egress.h"

#include <ns3/boolean.h>
#include <ns3/codel-queue-disc.h>
#include <ns3/data-rate.h>
#include <ns3/double.h>
#include <ns3/fq-codel-queue-disc.h>
#include <ns3/red-queue-disc.h>
#include <ns3/uinteger.h>

namespace vgrid::packet {
namespace {

ns3::Ptr<ns3::QueueDisc> make_discipline(const LinkSpec& link, std::uint64_t stream) {
  const std::uint64_t packet = link.mtu.value_or(kEthernetMtu).count;
  const std::uint64_t room = std::clamp<std::uint64_t>(link.queue_size().count, packet, INT32_MAX);
  const ns3::QueueSizeValue unlimited({ns3::BYTES, UINT32_MAX});
  const ns3::BooleanValue yes(true);
  const ns3::BooleanValue no(false);
  if (link.qdisc == Qdisc::codel)
    return ns3::CreateObjectWithAttributes<ns3::CoDelQueueDisc>("MaxSize", unlimited, "UseEcn", yes);
  if (link.qdisc == Qdisc::fq_codel) {
    const auto fair = ns3::CreateObjectWithAttributes<ns3::FqCoDelQueueDisc>(
        "MaxSize", ns3::QueueSizeValue({ns3::PACKETS, static_cast<std::uint32_t>(room / packet)}), "UseEcn",
        yes);
    fair->SetQuantum(packet);
    return fair;
  }
  // The average is over about as many packets as the upper threshold holds. By default, ns-3's RED would let
  // the queue grow to twice that threshold, and would space its drops further than Linux's.
  const auto upper = static_cast<double>(link.red_threshold().count);
  const double weight = std::min(static_cast<double>(packet) / upper, 0.1);
  const auto red = ns3::CreateObjectWithAttributes<ns3::RedQueueDisc>(
      "MaxSize", unlimited, "MeanPktSize", ns3::UintegerValue(packet), "QW", ns3::DoubleValue(weight),
      "LinkBandwidth", ns3::DataRateValue(link.bandwidth.per_second), "Gentle", no, "Wait", no, "UseEcn", yes,
      "UseHardDrop", no);
  red->SetTh(upper / 3, upper);
  red->AssignStreams(static_cast<std::int64_t>(stream >> 2));
  return red;
}

}  // namespace

DisciplineEgress::DisciplineEgress(Parts parts, const LinkSpec& link, std::uint64_t stream)
    : parts_(std::move(parts)),
      discipline_(make_discipline(link, stream)),
      drops_from_longest_flow_(link.qdisc == Qdisc::fq_codel),
      sending_(parts_.events, parts_.owner) {
  discipline_->Initialize();
}

void DisciplineEgress::configure(BitRate rate, std::optional<Bytes> limit) {
  rate_ = rate;
  limit_ = limit;
  const std::uint64_t before = discipline_->GetNPackets();
  while (!limit && discipline_->GetNPackets() > 0) discipline_->Dequeue();
  tell_meter(before);
}

void DisciplineEgress::tell_meter(std::uint64_t expected) {
  const std::uint64_t waiting = discipline_->GetNPackets();
  if (waiting < expected) parts_.meter.add_drops(static_cast<double>(expected - waiting));
  const double queued = discipline_->GetNBytes();
  if (queued != queued_) parts_.meter.add_queued(queued - std::exchange(queued_, queued));
}

Instant DisciplineEgress::enqueue(const Train::Ptr& train, bool is_own) {
  at_each_part(train, parts_.events, [this, is_own](const Train::Ptr& packet) { admit(packet, is_own); });
  const Bytes queued{discipline_->GetNBytes() + discipline_->GetNPackets() * kFrameOverhead.count};
  return later(sending_.pending() ? sending_.time() : parts_.events.now(), rate_.time_for(queued));
}

void DisciplineEgress::admit(const Train::Ptr& packet, bool is_own) {
  const std::uint64_t before = discipline_->GetNPackets();
  if (limit_ && (before == 0 || is_own || drops_from_longest_flow_ ||
                 std::uint64_t{discipline_->GetNBytes()} + packet->GetSize() <= limit_->count))
    discipline_->Enqueue(packet);
  tell_meter(before + 1);
  if (!sending_.pending()) send_next();
}

void DisciplineEgress::send_next() {
  const std::uint64_t before = discipline_->GetNPackets();
  const auto packet = ns3::StaticCast<Train>(discipline_->Dequeue());
  tell_meter(before - (packet ? 1 : 0));
  if (!packet) return;
  Train::Part part = packet->parts().front();
  const Duration busy = sending_time(rate_, part.size);
  part.at = later(parts_.events.now(), busy);
  sending_.set(part.at, [this] { send_next(); });
  parts_.meter.add_sending(rate_, busy);
  parts_.sink(*packet, {part});
}

}  // namespace vgrid::packet
