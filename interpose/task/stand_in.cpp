#include "interpose/task/stand_in.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <sstream>
#include <unordered_set>

#include "core/errors.h"
#include "interpose/task/guest_file.h"
#include "interpose/task/thread.h"
#include "interpose/task/worker.h"

namespace vgrid {
namespace {

/// Half of Linux's usual buffer, as the kernel doubles it. Set outright, so that no machine's tuning shows.
constexpr int kPairBuffer = 106496;

InodeKey inode_of(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return InodeKey::of(status);
}

void set_send_buffer(int fd, int size) { setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size); }

std::array<char, 65536>& scratch() {
  static std::array<char, 65536> bytes;
  return bytes;
}

}  // namespace

Fd StandIn::open(bool non_blocking) {
  const auto self = shared_from_this();
  worker_.stand_ins.remove(inode_.number);
  FdPair pair = socket_pair(SOCK_STREAM | (non_blocking ? SOCK_NONBLOCK : 0));
  set_send_buffer(pair.first.get(), kPairBuffer);
  set_send_buffer(pair.second.get(), kPairBuffer);
  worker_end_ = worker_.own_descriptors.keep(std::move(pair.second));
  tokens_ = 0;
  watch_ =
      worker_.watcher.watch_until_closed(worker_end(), EPOLLIN | EPOLLOUT | EPOLLRDHUP,
                                         [this](unsigned events) { shared_from_this()->on_guest(events); });
  inode_ = inode_of(pair.first.get());
  worker_.stand_ins.add(inode_.number, self);
  return std::move(pair.first);
}

void StandIn::note_user(const std::shared_ptr<Process>& process, int number) {
  last_user_ = process;
  last_number_ = number;
}

Fd StandIn::borrow_guest_end() const {
  const auto user = last_user_.lock();
  Fd guest_end = user && !user->threads.empty() ? user->borrow(last_number_) : Fd();
  return inode_of(guest_end.get()) == inode_ ? std::move(guest_end) : Fd();
}

uid_t StandIn::owner() const {
  const auto user = last_user_.lock();
  if (!user || user->threads.empty()) return 0;
  const Thread& thread = *user->threads.front();
  return worker_.settings.keeps_ids ? thread.credentials.user.effective : thread.tracee.status().user;
}

std::size_t StandIn::unread_in_pair() const {
  Fd guest_end = borrow_guest_end();
  return guest_end ? GuestFile(last_number_, std::move(guest_end)).unread() : 0;
}

void StandIn::retire() {
  watch_ = {};
  worker_end_ = {};
  worker_.watcher.touch();
}

// Closing a Unix socket that has unread data gives its peer ECONNRESET. Only the guest's end can send that
// data, and to keep a copy of it would hide the guest's close.
void StandIn::retire_with_error() {
  if (const Fd guest_end = borrow_guest_end()) ::send(guest_end.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  retire();
}

// Each arrival adds a byte, and so an edge for epoll, as long as the pair has room.
void StandIn::show_waiting(std::size_t waiting, const GuestFile* guest_end) {
  if (guest_end && tokens_ > waiting) {
    recv(guest_end->fd(), scratch().data(), tokens_ - waiting, MSG_DONTWAIT);
    tokens_ = waiting;
  }
  while (tokens_ < waiting && ::send(worker_end(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1) ++tokens_;
  worker_.watcher.touch();
}

std::size_t forbid_writing(int guest_end, bool is_never_written) {
  if (is_never_written) set_send_buffer(guest_end, 0);
  const std::size_t size = is_never_written ? 2048 : scratch().size();
  std::size_t filled = 0;
  for (ssize_t sent = 0; sent >= 0 && poll_now(guest_end, POLLOUT) == POLLOUT;
       filled += std::max<ssize_t>(sent, 0))
    sent = ::send(guest_end, scratch().data(), size, MSG_DONTWAIT | MSG_NOSIGNAL);
  return filled;
}

void StandIn::allow_writing() {
  while (recv(worker_end(), scratch().data(), scratch().size(), MSG_DONTWAIT) > 0) {
  }
  worker_.watcher.touch();
}

std::shared_ptr<StandIn> StandIns::find(ino_t inode) const {
  const auto found = by_inode_.find(inode);
  return found == by_inode_.end() ? nullptr : found->second;
}

void StandIns::add(ino_t inode, std::shared_ptr<StandIn> stand_in) {
  if (by_inode_.size() >= next_sweep_) forget_closed();
  by_inode_[inode] = std::move(stand_in);
}

void StandIns::flush() const {
  for (const auto& [inode, stand_in] : by_inode_) stand_in->flush();
}

// Once both directions of a pair are shut, the guest's close makes no event. The kernel's list of sockets
// tells which ends are still open.
void StandIns::forget_closed() {
  std::istringstream table(read_file("/proc/self/net/unix").value_or(""));
  std::unordered_set<ino_t> open;
  for (std::string line; std::getline(table, line);) {
    std::istringstream fields(line);
    std::string skipped;
    ino_t inode = 0;
    if (fields >> skipped >> skipped >> skipped >> skipped >> skipped >> skipped >> inode) open.insert(inode);
  }
  if (open.empty()) throw_errno("read /proc/self/net/unix");
  std::erase_if(by_inode_,
                [&](const auto& entry) { return entry.second->is_retired() && !open.contains(entry.first); });
  next_sweep_ = 2 * by_inode_.size() + 1024;
}

}  // namespace vgrid
