#include "interpose/net/replacing.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "interpose/net/epoll_entries.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

// An epoll knows a file by its number too, so the file must be added under the guest's. That number may be in
// use in the worker, so a thread with a table of its own does it.
void add_as(const Fd& epoll, const Fd& file, const EpollEntry& entry) {
  std::thread([&] {
    if (unshare(CLONE_FILES) < 0) return;
    const int set = epoll.get() == entry.number ? dup(epoll.get()) : epoll.get();
    epoll_event event{entry.events, {.u64 = entry.data}};
    epoll_ctl(set, EPOLL_CTL_ADD, dup2(file.get(), entry.number), &event);
    // The copies would otherwise keep their files open for a moment after the join.
    close_range(0, ~0U, 0);
  }).join();
}

bool closes_on_exec(pid_t tid, int number) {
  const std::string about = read_file(fmt::format("/proc/{}/fdinfo/{}", tid, number)).value_or("");
  const std::size_t flags = about.find("flags:");
  return flags != std::string::npos && (std::strtol(&about[flags + 6], nullptr, 8) & O_CLOEXEC);
}

}  // namespace

void replace_file_of_guest(Call& call, const GuestFile& old, const Fd& fresh) {
  namespace fs = std::filesystem;
  const pid_t tid = call.thread().tracee.tid();
  const std::string name = old.link();
  std::error_code ignored;
  for (const fs::path& link : fs::directory_iterator(fmt::format("/proc/{}/fd", tid), ignored)) {
    const int number = std::stoi(link.filename());
    const fs::path target = fs::read_symlink(link, ignored);
    if (target == name) call.give(fresh, closes_on_exec(tid, number), number);
    if (target != "anon_inode:[eventpoll]") continue;
    const Fd epoll = call.thread().borrow(number);
    for (const EpollEntry& entry : epoll_entries(epoll.get())) {
      if (entry.file == InodeKey::of(old.status())) add_as(epoll, fresh, entry);
    }
  }
}

}  // namespace vgrid
