#include "netsim/packet/simulator.h"

#include <ns3/event-impl.h>
#include <ns3/simulator-impl.h>
#include <ns3/simulator.h>

namespace vgrid::packet {
namespace {

using ns3::EventId;
using ns3::EventImpl;
using ns3::Ptr;
using ns3::Time;

/// What `Stop` with a delay returns differs between versions of ns-3.
using StopResult = decltype(std::declval<ns3::SimulatorImpl>().Stop(Time()));

class QueueSimulator : public ns3::SimulatorImpl {
 public:
  explicit QueueSimulator(EventQueue& events) : events_(events) {}

  // Whatever ns-3 schedules stays with the node that is running. Only a Wire hands a packet to another.
  EventId Schedule(const Time& delay, EventImpl* raw) override {
    const Ptr<EventImpl> event(raw, false);
    const Instant time = later(events_.now(), from_ns3(delay));
    events_.schedule(time, events_.owner(), [this, event] {
      running_ = PeekPointer(event);
      event->Invoke();
      // ns-3 asks whether an event has expired, and the cancelled flag is the only one that it has.
      event->Cancel();
      running_ = nullptr;
    });
    return {event, static_cast<std::uint64_t>(time.time_since_epoch().count()), 0, EventId::UID::VALID};
  }
  void ScheduleWithContext(std::uint32_t, const Time& delay, EventImpl* event) override {
    Schedule(delay, event);
  }
  EventId ScheduleNow(EventImpl* event) override { return Schedule(Time(), event); }
  EventId ScheduleDestroy(EventImpl* event) override {
    return {at_end_.emplace_back(event, false), 0, 0, EventId::UID::DESTROY};
  }

  bool IsExpired(const EventId& id) const override {
    EventImpl* event = id.PeekEventImpl();
    return !event || event == running_ || event->IsCancelled();
  }
  void Cancel(const EventId& id) override {
    if (!IsExpired(id)) id.PeekEventImpl()->Cancel();
  }
  void Remove(const EventId& id) override { Cancel(id); }

  Time Now() const override { return to_ns3(events_.now().time_since_epoch()); }
  Time GetDelayLeft(const EventId& id) const override {
    return IsExpired(id) ? Time() : ns3::TimeStep(id.GetTs()) - Now();
  }
  Time GetMaximumSimulationTime() const override { return Time::Max(); }

  void Destroy() override {
    for (const auto& event : std::exchange(at_end_, {})) event->Invoke();
  }

  // The worker's loop runs the queue and decides when to stop.
  void Run() override {}
  void Stop() override {}
  StopResult Stop(const Time&) override { return StopResult(); }
  void SetScheduler(ns3::ObjectFactory) override {}
  bool IsFinished() const override { return events_.next_time() == kNever; }
  std::uint32_t GetSystemId() const override { return 0; }
  std::uint32_t GetContext() const override { return ns3::Simulator::NO_CONTEXT; }
  std::uint64_t GetEventCount() const override { return 0; }

 private:
  EventQueue& events_;
  const EventImpl* running_ = nullptr;
  std::vector<Ptr<EventImpl>> at_end_;
};

}  // namespace

SimulatorBinding::SimulatorBinding(EventQueue& events) {
  ns3::Simulator::SetImplementation(ns3::CreateObject<QueueSimulator>(events));
  // Until Run has been called, ns-3 registers every Time object under a lock.
  ns3::Simulator::Run();
}

SimulatorBinding::~SimulatorBinding() { ns3::Simulator::Destroy(); }

}  // namespace vgrid::packet
