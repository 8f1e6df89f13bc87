#include "core/descriptor_store.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "core/errors.h"

namespace vgrid {
namespace {

/// Keeps each descriptor that comes, and answers with its number. A number that comes asks for one back.
void keep_descriptors(int socket) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  if (close_range(socket + 1, ~0U, CLOSE_RANGE_UNSHARE) < 0) {
    send_message(socket, "failed");
    return;
  }
  if (socket > 0) close_range(0, socket - 1, 0);
  send_message(socket, "ready");
  while (auto request = receive_message(socket)) {
    if (request->fds.empty()) {
      const int number = std::stoi(request->text);
      send_message(socket, "back", {&number, 1});
      close(number);
      send_message(socket, "closed");
    } else {
      send_message(socket, std::to_string(request->fds[0].release()));
    }
  }
}

Message answer_from(const Fd& socket) {
  auto answer = receive_message(socket.get());
  if (!answer || answer->text == "failed") throw MachineError("cannot keep descriptors in another thread");
  return std::move(*answer);
}

}  // namespace

DescriptorStore::Handle& DescriptorStore::Handle::operator=(Handle&& other) noexcept {
  close();
  store_ = std::exchange(other.store_, nullptr);
  place_ = other.place_;
  return *this;
}

void DescriptorStore::Handle::close() noexcept {
  if (!store_) return;
  try {
    get();
    store_->here_.erase(place_);
  } catch (const std::exception&) {
    // The file stays with its keeper until the run ends.
  }
  store_ = nullptr;
}

DescriptorStore::Handle DescriptorStore::keep(Fd fd) {
  Handle handle;
  if (!fd) return handle;
  note_opened(fd);
  handle.store_ = this;
  handle.place_ = here_.insert(here_.end(), {std::move(fd)});
  return handle;
}

int DescriptorStore::use(std::list<Place>::iterator place) {
  const bool is_away = !place->fd;
  if (is_away) note_opened(place->fd = fetch(*place));
  here_.splice(here_.end(), is_away ? away_ : here_, place);
  return place->fd.get();
}

void DescriptorStore::send_oldest_away() {
  is_tight_ = false;
  for (std::size_t sent = 0; sent < limit_ / 8 && !here_.empty(); ++sent) {
    send_away(here_.front());
    away_.splice(away_.end(), here_, here_.begin());
  }
}

std::size_t DescriptorStore::keeper_with_room() {
  for (std::size_t number = 0; number < keepers_.size(); ++number) {
    if (keepers_[number].count + 2 < limit_) return number;
  }
  FdPair pair = socket_pair(SOCK_SEQPACKET);
  keepers_.push_back({std::jthread(keep_descriptors, pair.second.get()), std::move(pair.first)});
  answer_from(keepers_.back().socket);
  return keepers_.size() - 1;
}

void DescriptorStore::send_away(Place& place) {
  place.keeper = keeper_with_room();
  Keeper& keeper = keepers_[place.keeper];
  checked(send_message(keeper.socket.get(), "keep", std::array{place.fd.get()}), "send a descriptor away");
  place.number = std::stoi(answer_from(keeper.socket).text);
  place.fd = {};
  ++keeper.count;
}

// Only once the keeper has closed its copy does the file close with the worker's.
Fd DescriptorStore::fetch(const Place& place) {
  Keeper& keeper = keepers_[place.keeper];
  checked(send_message(keeper.socket.get(), std::to_string(place.number)), "ask for a descriptor");
  Message answer = answer_from(keeper.socket);
  answer_from(keeper.socket);
  --keeper.count;
  if (answer.fds.empty()) throw MachineError("the worker has run out of descriptors (see ulimit -Hn)");
  return std::move(answer.fds[0]);
}

}  // namespace vgrid
