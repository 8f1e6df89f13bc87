// Reading and writing files: the disk's time, a file's modification time, and /proc.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "interpose/fs/host_files.h"
#include "interpose/fs/net_files.h"
#include "interpose/fs/net_settings_files.h"
#include "interpose/fs/permissions.h"
#include "interpose/fs/proc_files.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

using DiskAccess = HostModel::DiskAccess;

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
  auto& disk = call.state<DiskWait>();
  if (!std::exchange(disk.begun, true)) disk.add(call, file, access, size);
  return !disk.is_over();
}

std::optional<Outcome> read_proc(Call& call, ProcFs& proc, GuestFile& file, const Transfer& transfer) {
  auto& snapshots = call.process().proc_snapshots;
  const auto start = static_cast<std::size_t>(position(file, transfer));
  if (start == 0 || !snapshots.contains(file.number())) {
    const auto setting = net_setting_of(file);
    auto text = setting                   ? call.host().net_settings.get(*setting) + "\n"
                : is_interface_file(file) ? interface_file_text(proc.sockets, file)
                                          : virtual_proc_text(proc, file);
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

Outcome write_net_setting(Call& call, const std::string& name, const Transfer& transfer) {
  constexpr std::size_t kLongestText = 4096;
  // What lies in /proc/sys/net depends on who looks, so the worker could not check this when the file was
  // opened.
  if (is_restricted(call)) return Outcome::fail(EPERM);
  if (transfer.size > kLongestText) return Outcome::fail(EINVAL);
  std::string text(transfer.size, '\0');
  call.memory().gather(transfer.parts, 0, text);
  try {
    // Some programs write the line's end by itself.
    if (text != "\n") call.host().net_settings.set(name, text.substr(0, text.find('\0')));
  } catch (const InputError&) {
    return Outcome::fail(EINVAL);
  }
  return Outcome::answer(std::ssize(text));
}

}  // namespace

void DiskWait::add(Call& call, const GuestFile& file, DiskAccess access, std::size_t size) {
  HostContext& host = call.host();
  if (!host.facts().has_disk || !S_ISREG(file.status().st_mode) ||
      !host.model.is_on_disk(file.link(), access))
    return;
  ++pending_;
  accesses_.push_back(host.model.access_disk(access, {size}, [this, &host, &thread = call.thread()] {
    if (--pending_ == 0) host.scheduler().wake(thread);
  }));
}

Outcome read_stored(Call& call, ProcFs& proc, GuestFile& file, const Transfer& transfer) {
  if ((file.status().st_dev == call.host().proc_device && S_ISREG(file.status().st_mode)) ||
      net_setting_of(file) || is_interface_file(file)) {
    return read_proc(call, proc, file, transfer).value_or(Outcome::pass());
  }
  if (call.host().worker.settings.must_repeat() && file.status().st_size == 0 && is_kernels_view(file))
    call.host().worker.recorder.not_repeatable(
        "a guest read a file system of the kernel's that it had mounted");
  if (!call.host().facts().has_disk) return Outcome::pass();
  const auto left =
      static_cast<std::size_t>(std::max<off_t>(file.status().st_size - position(file, transfer), 0));
  const std::size_t size = std::min(left, transfer.size);
  return (size > 0 || call.has_state()) && awaits_disk(call, file, DiskAccess::read, size) ? DiskWait::wait()
                                                                                           : Outcome::pass();
}

Outcome write_stored(Call& call, HostFiles& files, GuestFile& file, const Transfer& transfer) {
  if (transfer.size == 0 || (file.flags() & O_ACCMODE) == O_RDONLY) return Outcome::pass();
  if (is_event_file(file)) return write_event(call, transfer);
  if (const auto setting = net_setting_of(file)) return write_net_setting(call, *setting, transfer);
  if (awaits_disk(call, file, DiskAccess::write, transfer.size)) return DiskWait::wait();
  files.inodes.modified(InodeKey::of(file.status()), call.host().date());
  return Outcome::pass();
}

Outcome fill(Call& call, const Transfer& transfer, const std::function<void(std::span<char>)>& make) {
  // For so few bytes, Linux takes no longer than for any call.
  constexpr std::size_t kFewBytes = 64;
  std::optional<ChargedToGuest> charge;
  if (transfer.size > kFewBytes) charge.emplace(call);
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
  return awaits_disk(call, call.file(call.integer(0)), DiskAccess::write, 0) ? DiskWait::wait()
                                                                             : Outcome::pass();
}

}  // namespace vgrid
