#include "interpose/trace/watcher.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "core/errors.h"

namespace vgrid {
namespace {

/// An entry of the epoll holds the address of a Registration, or else this bit and the id of a watch.
constexpr std::uint64_t kIsWatch = 1ULL << 63;

}  // namespace

Watcher::Registration::~Registration() {
  if (watcher_) epoll_ctl(watcher_->epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
}

Watcher::Watch& Watcher::Watch::operator=(Watch&& other) noexcept {
  stop();
  watcher_ = std::exchange(other.watcher_, nullptr);
  id_ = other.id_;
  registrations_.swap(other.registrations_);
  fd_ = other.fd_;
  return *this;
}

bool Watcher::Watch::add(Registration& registration, unsigned events) {
  events |= EPOLLERR | EPOLLHUP;
  if ((events & ~registration.events_) != 0 && !watcher_->widen(registration, events)) return false;
  registration.interests_.push_back({id_, events});
  registrations_.push_back(&registration);
  return true;
}

void Watcher::Watch::stop() {
  if (!watcher_) return;
  for (Registration* registration : registrations_)
    std::erase_if(registration->interests_, [this](const auto& interest) { return interest.watch == id_; });
  registrations_.clear();
  if (fd_ >= 0) epoll_ctl(watcher_->epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
  std::exchange(watcher_, nullptr)->callbacks_.erase(id_);
}

Watcher::Watcher() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "make an epoll")) {}

bool Watcher::widen(Registration& registration, unsigned events) {
  epoll_event request{registration.events_ | events | EPOLLET, {.ptr = &registration}};
  if (epoll_ctl(epoll_.get(), registration.watcher_ ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, registration.fd_,
                &request) < 0)
    return false;
  registration.watcher_ = this;
  registration.events_ |= events;
  return true;
}

Watcher::Watch Watcher::begin_watch(Callback callback) {
  Watch watch;
  watch.watcher_ = this;
  watch.id_ = ++next_id_;
  callbacks_.emplace(watch.id_, std::move(callback));
  return watch;
}

std::optional<Watcher::Watch> Watcher::try_watch(int fd, unsigned events, Callback callback) {
  Watch watch = begin_watch(std::move(callback));
  epoll_event request{events | EPOLLET, {.u64 = watch.id_ | kIsWatch}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &request) < 0) return std::nullopt;
  watch.fd_ = fd;
  return watch;
}

Watcher::Watch Watcher::watch(int fd, unsigned events, Callback callback) {
  auto watch = try_watch(fd, events, std::move(callback));
  if (!watch) throw_errno("watch a descriptor");
  return std::move(*watch);
}

Watcher::Watch Watcher::watch_until_closed(int fd, unsigned events, Callback callback) {
  Watch lasting = watch(fd, events, std::move(callback));
  lasting.fd_ = -1;
  return lasting;
}

void Watcher::collect(Ready& ready) const {
  std::array<epoll_event, 128> batch;
  for (int count = batch.size(); count == batch.size();) {
    count =
        checked(TEMP_FAILURE_RETRY(epoll_wait(epoll_.get(), batch.data(), batch.size(), 0)), "poll an epoll");
    for (const epoll_event event : std::span(batch).first(count)) {
      if (event.data.u64 & kIsWatch) {
        ready.emplace_back(event.data.u64 & ~kIsWatch, unsigned{event.events});
        continue;
      }
      for (const auto& [watch, events] : static_cast<const Registration*>(event.data.ptr)->interests_) {
        if (events & event.events) ready.emplace_back(watch, events & event.events);
      }
    }
  }
}

void Watcher::dispatch() {
  // A callback may dispatch too.
  Ready ready = std::move(spare_);
  do {
    ready.clear();
    collect(ready);
    touched_ = false;
    // The kernel's order follows real time.
    std::ranges::sort(ready);
    for (const auto& [id, events] : ready) {
      // A callback may end its own watch, or a later one.
      const auto found = callbacks_.find(id);
      if (found == callbacks_.end()) continue;
      const Callback callback = found->second;
      callback(events);
    }
  } while (touched_);
  spare_ = std::move(ready);
}

}  // namespace vgrid
