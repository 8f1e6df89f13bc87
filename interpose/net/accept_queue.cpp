#include "interpose/net/accept_queue.h"

#include <utility>

namespace vgrid {

void AcceptQueue::add(const FourTuple& ends, std::unique_ptr<Stream> stream, Duration deferral) {
  if (deferral == 0s || !stream->received().empty()) {
    ready_.push_back({ends, std::move(stream)});
    return grown_();
  }
  stream->observe([this, ends, &waiting = *stream] {
    if (!waiting.received().empty() || waiting.peer_finished() || waiting.error()) end_deferral(ends);
  });
  Deferred& deferred = deferred_[ends] = {std::move(stream), std::make_unique<Timer>(events_, owner_)};
  deferred.timeout->set(later(events_.now(), deferral), [this, ends] { end_deferral(ends); });
}

void AcceptQueue::end_deferral(FourTuple ends) {
  if (auto entry = deferred_.extract(ends)) add(ends, std::move(entry.mapped().stream), 0s);
}

AcceptQueue::Connection AcceptQueue::take() {
  Connection oldest = std::move(ready_.front());
  ready_.pop_front();
  return oldest;
}

void AcceptQueue::reset_all() {
  for (const Connection& connection : std::exchange(ready_, {})) connection.stream->abort();
  for (const auto& [ends, deferred] : std::exchange(deferred_, {})) deferred.stream->abort();
}

}  // namespace vgrid
