#include "interpose/trace/watcher.h"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "core/errors.h"

namespace vgrid {

Watcher::Watch& Watcher::Watch::operator=(Watch&& other) noexcept {
  stop();
  watcher_ = std::exchange(other.watcher_, nullptr);
  fd_ = other.fd_;
  id_ = other.id_;
  return *this;
}

void Watcher::Watch::stop() {
  if (!watcher_) return;
  epoll_ctl(watcher_->epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
  std::exchange(watcher_, nullptr)->callbacks_.erase(id_);
}

Watcher::Watcher() : epoll_(checked(epoll_create1(EPOLL_CLOEXEC), "make an epoll")) {}

std::optional<Watcher::Watch> Watcher::try_watch(int fd, unsigned events, Callback callback) {
  epoll_event request{events | EPOLLET, {.u64 = ++next_id_}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &request) < 0) return std::nullopt;
  callbacks_.emplace(next_id_, std::move(callback));
  Watch watch;
  watch.watcher_ = this;
  watch.fd_ = fd;
  watch.id_ = next_id_;
  return watch;
}

Watcher::Watch Watcher::watch(int fd, unsigned events, Callback callback) {
  auto watch = try_watch(fd, events, std::move(callback));
  if (!watch) throw_errno("watch a descriptor");
  return std::move(*watch);
}

void Watcher::dispatch() {
  for (std::vector<std::pair<std::uint64_t, unsigned>> ready;; ready.clear()) {
    std::array<epoll_event, 128> batch;
    for (int count = batch.size(); count == batch.size();) {
      count = checked(TEMP_FAILURE_RETRY(epoll_wait(epoll_.get(), batch.data(), batch.size(), 0)),
                      "poll an epoll");
      for (int i = 0; i < count; ++i)
        ready.emplace_back(std::uint64_t{batch[i].data.u64}, unsigned{batch[i].events});
    }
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
    if (!touched_) return;
  }
}

}  // namespace vgrid
