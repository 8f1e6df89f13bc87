#include "netsim/packet/egress_queue.h"

#include <netinet/ip.h>
#include <ns3/codel-queue-disc.h>
#include <ns3/data-rate.h>
#include <ns3/double.h>
#include <ns3/fq-codel-queue-disc.h>
#include <ns3/red-queue-disc.h>
#include <ns3/uinteger.h>

#include "core/bytes.h"
#include "core/random.h"
#include "netsim/packet/packet_bytes.h"

namespace vgrid::packet {
namespace {

class FrameItem : public ns3::QueueDiscItem {
 public:
  explicit FrameItem(ns3::Ptr<ns3::Packet> frame) : QueueDiscItem(frame, {}, 0) {}
  void AddHeader() override {}
  bool Mark() override { return false; }

  std::uint32_t Hash(std::uint32_t perturbation) const override {
    std::string start(kPppHeader + sizeof(iphdr) + 4, '\0');
    copy_start(*GetPacket(), start);
    const auto ip = header_at<iphdr>(start, kPppHeader);
    const bool has_ports = ip.protocol != IPPROTO_ICMP && (ntohs(ip.frag_off) & (IP_MF | IP_OFFMASK)) == 0;
    const std::string_view addresses_and_ports =
        std::string_view(start).substr(kPppHeader + offsetof(iphdr, saddr), has_ports ? 12 : 8);
    return stable_hash(addresses_and_ports, perturbation + ip.protocol);
  }
};

ns3::Ptr<ns3::QueueDisc> make_discipline(const LinkSpec& link, std::uint64_t stream) {
  const std::uint64_t packet = link.mtu.value_or(kEthernetMtu).count + kPppHeader;
  const std::uint64_t room = std::clamp<std::uint64_t>(link.queue_size().count, packet, INT32_MAX);
  const ns3::QueueSizeValue unlimited({ns3::BYTES, UINT32_MAX});
  if (link.qdisc == Qdisc::codel)
    return ns3::CreateObjectWithAttributes<ns3::CoDelQueueDisc>("MaxSize", unlimited);
  if (link.qdisc == Qdisc::fq_codel) {
    const auto fair = ns3::CreateObjectWithAttributes<ns3::FqCoDelQueueDisc>(
        "MaxSize", ns3::QueueSizeValue({ns3::PACKETS, static_cast<std::uint32_t>(room / packet)}));
    fair->SetQuantum(packet);
    return fair;
  }
  // The thresholds that Linux's tc takes from the limit, and an average over about as many packets.
  const double upper = std::max(static_cast<double>(room) / 4, 3.0 * static_cast<double>(packet));
  const double weight = std::min(static_cast<double>(packet) / upper, 0.1);
  const auto red = ns3::CreateObjectWithAttributes<ns3::RedQueueDisc>(
      "MaxSize", unlimited, "MeanPktSize", ns3::UintegerValue(packet), "QW", ns3::DoubleValue(weight),
      "LinkBandwidth", ns3::DataRateValue(link.bandwidth.per_second));
  red->SetTh(upper / 3, upper);
  red->AssignStreams(static_cast<std::int64_t>(stream >> 2));
  return red;
}

}  // namespace

EgressQueue::EgressQueue(const LinkSpec& link, std::uint64_t stream, LinkMeter& meter)
    : drops_from_longest_flow_(link.qdisc == Qdisc::fq_codel), meter_(meter) {
  if (link.qdisc == Qdisc::fifo) return;
  discipline_ = make_discipline(link, stream);
  discipline_->Initialize();
}

void EgressQueue::set_limit(std::optional<Bytes> limit) {
  limit_ = limit;
  const std::uint64_t before = packets();
  while (!limit && packets() > 0) take();
  tell_meter(before);
}

void EgressQueue::tell_meter(std::uint64_t expected) {
  if (packets() < expected) meter_.add_drops(static_cast<double>(expected - packets()));
  const auto queued = static_cast<double>(ip_bytes());
  if (queued != queued_) meter_.add_queued(queued - std::exchange(queued_, queued));
}

bool EgressQueue::Enqueue(ns3::Ptr<ns3::Packet> frame) {
  const std::uint64_t before = packets();
  const bool admitted = admit(frame);
  tell_meter(before + 1);
  return admitted;
}

ns3::Ptr<ns3::Packet> EgressQueue::Dequeue() {
  const std::uint64_t before = packets();
  const ns3::Ptr<ns3::Packet> frame = take();
  tell_meter(before - (frame ? 1 : 0));
  const double sending = frame ? static_cast<double>(rate_.per_second) : 0;
  if (sending != sending_) meter_.add_rate(sending - std::exchange(sending_, sending));
  return frame;
}

bool EgressQueue::admit(const ns3::Ptr<ns3::Packet>& frame) {
  if (!limit_) return false;
  const bool fits = packets() == 0 || ip_bytes() + frame->GetSize() - kPppHeader <= limit_->count;
  if (!fits && !drops_from_longest_flow_) return false;
  if (discipline_) return discipline_->Enqueue(ns3::Create<FrameItem>(frame));
  frame_bytes_ += frame->GetSize();
  frames_.push_back(frame);
  return true;
}

ns3::Ptr<ns3::Packet> EgressQueue::take() {
  if (discipline_) {
    const auto item = discipline_->Dequeue();
    return item ? item->GetPacket() : nullptr;
  }
  if (frames_.empty()) return nullptr;
  const ns3::Ptr<ns3::Packet> frame = frames_.front();
  frames_.pop_front();
  frame_bytes_ -= frame->GetSize();
  return frame;
}

ns3::Ptr<const ns3::Packet> EgressQueue::Peek() const {
  if (packets() == 0) return nullptr;
  return discipline_ ? discipline_->Peek()->GetPacket() : frames_.front();
}

}  // namespace vgrid::packet
