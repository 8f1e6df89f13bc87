// Reading and writing files: the disk's time, a file's modification time, and /proc.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "interpose/calls/data_calls.h"
#include "interpose/calls/handlers.h"
#include "interpose/files/proc_files.h"
#include "interpose/guest_host.h"

namespace vgrid {
namespace {

using DiskAccess = HostModel::DiskAccess;

// The machine's programs and settings count as cached, and the rest of these are in memory on any host.
bool is_on_disk(const GuestFile& file, DiskAccess access) {
  if (!S_ISREG(file.status().st_mode)) return false;
  const std::string path = file.link();
  const auto under = [&](const char* folder) { return path.starts_with(folder); };
  if (access == DiskAccess::read && (under("/usr/") || under("/etc/"))) return false;
  return std::ranges::none_of(std::array{"/proc/", "/sys/", "/dev/", "/run/", "/memfd:"}, under);
}

bool is_kernels_view(const GuestFile& file) {
  struct statfs system {};
  fstatfs(file.fd(), &system);
  return system.f_type == PROC_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC ||
         system.f_type == CGROUP_SUPER_MAGIC;
}

off_t position(const GuestFile& file, const Transfer& transfer) {
  return transfer.offset ? *transfer.offset : lseek(file.fd(), 0, SEEK_CUR);
}

/// Whether the call must still wait for the disk. As on Linux, no signal ends that wait.
bool awaits_disk(Call& call, const GuestFile& file, DiskAccess access, std::size_t size) {
  if (!call.host().facts().has_disk) return false;
  auto& debt = call.state<DiskDebt>();
  if (!std::exchange(debt.begun, true)) debt.add(call, file, access, size);
  return !debt.is_paid();
}

std::optional<Outcome> read_proc(Call& call, GuestFile& file, const Transfer& transfer) {
  auto& snapshots = call.process().proc_snapshots;
  const auto start = static_cast<std::size_t>(position(file, transfer));
  if (start == 0 || !snapshots.contains(file.number())) {
    auto text = virtual_proc_text(call.host(), file);
    snapshots.erase(file.number());
    if (!text) return std::nullopt;
    snapshots[file.number()] = std::move(*text);
  }
  const std::string_view text = snapshots[file.number()];
  const std::string_view part = text.substr(std::min(start, text.size()), transfer.size);
  call.memory().scatter(transfer.parts, 0, part);
  if (!transfer.offset) lseek(file.fd(), static_cast<off_t>(start + part.size()), SEEK_SET);
  return Outcome::answer(std::ssize(part));
}

}  // namespace

void DiskDebt::add(Call& call, const GuestFile& file, DiskAccess access, std::size_t size) {
  GuestHost& host = call.host();
  if (!host.facts().has_disk || !is_on_disk(file, access)) return;
  ++unpaid_;
  accesses_.push_back(host.model.access_disk(access, {size}, [this, &host, &thread = call.thread()] {
    if (--unpaid_ == 0) host.scheduler.wake(thread);
  }));
}

Outcome read_stored(Call& call, GuestFile& file, const Transfer& transfer) {
  if (file.status().st_dev == call.host().proc_device && S_ISREG(file.status().st_mode)) {
    return read_proc(call, file, transfer).value_or(Outcome::pass());
  }
  if (call.host().worker.settings.cpu == CpuMode::fixed && file.status().st_size == 0 &&
      is_kernels_view(file))
    call.host().worker.recorder.not_repeatable(
        "a guest read a file system of the kernel's that it had mounted");
  if (!call.host().facts().has_disk) return Outcome::pass();
  const auto left =
      static_cast<std::size_t>(std::max<off_t>(file.status().st_size - position(file, transfer), 0));
  const std::size_t size = std::min(left, transfer.size);
  return (size > 0 || call.has_state()) && awaits_disk(call, file, DiskAccess::read, size) ? DiskDebt::wait()
                                                                                           : Outcome::pass();
}

Outcome write_stored(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.size == 0 || (file.flags() & O_ACCMODE) == O_RDONLY) return Outcome::pass();
  if (awaits_disk(call, file, DiskAccess::write, transfer.size)) return DiskDebt::wait();
  call.host().worker.inodes.modified(InodeKey::of(file.status()), call.host().date());
  return Outcome::pass();
}

Outcome fill(Call& call, const Transfer& transfer, const std::function<void(std::span<char>)>& make) {
  const OnBehalf charge(call);
  while (call.progress < transfer.size) {
    const std::span<char> bytes = transfer_buffer(transfer.size - call.progress);
    make(bytes);
    call.memory().scatter(transfer.parts, call.progress, {bytes.data(), bytes.size()});
    call.progress += bytes.size();
  }
  return Outcome::answer(static_cast<long>(call.progress));
}

// Every write has already waited for the disk, so this costs only its latency.
Outcome calls::sync(Call& call) {
  return awaits_disk(call, call.file(call.integer(0)), DiskAccess::write, 0) ? DiskDebt::wait()
                                                                             : Outcome::pass();
}

}  // namespace vgrid
