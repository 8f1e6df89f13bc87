// A descriptor that vgrid gives a guest in place of one that would run in real time: an Internet socket
// or a timerfd. It is one end of a Unix socket pair, so dup, fork, poll, epoll and SCM_RIGHTS stay the
// kernel's. The worker holds the other end, and knows the guest's end by its inode.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <unordered_map>

#include "core/descriptor_store.h"
#include "core/ids.h"
#include "interpose/task/inode_key.h"
#include "interpose/trace/watcher.h"

namespace vgrid {

class Call;
class GuestFile;
struct Process;
struct Transfer;
struct Worker;

class StandIn : public std::enable_shared_from_this<StandIn> {
 public:
  explicit StandIn(Worker& worker) : worker_(worker) {}
  StandIn(const StandIn&) = delete;
  virtual ~StandIn() = default;

  /// Makes the pair, and returns the guest's end.
  virtual Fd open(bool non_blocking);
  bool is_retired() const { return !worker_end_; }
  void note_user(const std::shared_ptr<Process>& process, int number);

  /// Of the guest's end.
  const InodeKey& inode() const { return inode_; }
  /// The user of the process that has used it last.
  uid_t owner() const;
  /// What waits in the guest's end.
  std::size_t unread_in_pair() const;

  /// For reports of who waits for what.
  virtual std::string describe() const = 0;
  /// For one whose readiness can change without a call.
  virtual void before_poll(const GuestFile&) {}
  /// What poll must report, given the pair's own events.
  virtual unsigned corrected_events(unsigned events) const { return events; }
  /// Whether the pair will become readable when there is more for a `receive` that could not end.
  virtual bool shows_arrivals(const GuestFile&) const { return true; }

  virtual bool is_on_network() const { return false; }
  /// The job at the other end, if this is an open connection that was accepted from one.
  virtual std::optional<InstanceId> client() const { return std::nullopt; }
  /// Gives the Recorder what is known of it so far.
  virtual void flush() const {}
  /// Whether it queues whole datagrams, and errors that its pair shows only as something to read.
  virtual bool is_datagram_socket() const { return false; }

  // For bytes that the worker moves into the pair.
  virtual std::size_t room(const GuestFile&) { return SIZE_MAX; }
  virtual void note_written(const GuestFile&) {}

  /// One try that does not block: a count or minus an errno. Nothing means that the bytes go through the
  /// pair.
  virtual std::optional<long> receive(Call& call, GuestFile& file, const Transfer& transfer) = 0;
  virtual std::optional<long> send(Call& call, GuestFile& file, const Transfer& transfer) = 0;

 protected:
  /// The guest has written, read, shut down or closed. `events` are epoll's, on the worker's end.
  virtual void on_guest(unsigned events) = 0;

  Worker& worker() const { return worker_; }
  std::shared_ptr<Process> last_user() const { return last_user_.lock(); }
  int worker_end() const { return worker_end_.get(); }
  const DescriptorStore::Handle& worker_end_handle() const { return worker_end_; }
  /// Closes the worker's end. The stand-in still answers calls until the guest closes its own.
  void retire();
  /// Retires, so that poll and epoll report an error on the guest's end.
  void retire_with_error();

  /// Keeps the guest's end readable while `waiting` things are queued in the model.
  void show_waiting(std::size_t waiting, const GuestFile* guest_end = nullptr);
  /// The guest has itself read one of the bytes by which that is shown.
  void note_token_taken() { tokens_ -= tokens_ > 0 ? 1 : 0; }
  /// Undoes `forbid_writing`, and drops all else that the guest has written.
  void allow_writing();

 private:
  /// Unset if the process that has used it last no longer has it.
  Fd borrow_guest_end() const;

  Worker& worker_;
  DescriptorStore::Handle worker_end_;
  Watcher::Watch watch_;
  InodeKey inode_{};
  std::size_t tokens_ = 0;
  std::weak_ptr<Process> last_user_;
  int last_number_ = -1;
};

/// Makes the guest's end of a pair unwritable, by filling it. Returns how many bytes that took. With
/// `is_never_written`, the end's buffer is first made too small for any data.
std::size_t forbid_writing(int guest_end, bool is_never_written);

class StandIns {
 public:
  std::shared_ptr<StandIn> find(ino_t inode) const;
  void add(ino_t inode, std::shared_ptr<StandIn> stand_in);
  void remove(ino_t inode) { by_inode_.erase(inode); }
  void flush() const;
  void clear() { by_inode_.clear(); }

 private:
  void forget_closed();

  std::unordered_map<ino_t, std::shared_ptr<StandIn>> by_inode_;
  std::size_t next_sweep_ = 1024;
};

}  // namespace vgrid
