// Reading and writing files: a file's modification time, and /proc.
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "interpose/fs/energy_counter.h"
#include "interpose/fs/host_files.h"
#include "interpose/fs/net_files.h"
#include "interpose/fs/net_settings_files.h"
#include "interpose/fs/permissions.h"
#include "interpose/fs/proc_files.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/disk_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

bool is_kernels_view(const GuestFile& file) {
  struct statfs system {};
  fstatfs(file.fd(), &system);
  return system.f_type == PROC_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC ||
         system.f_type == CGROUP_SUPER_MAGIC;
}

std::optional<Outcome> read_proc(Call& call, ProcFs& proc, GuestFile& file, const Transfer& transfer) {
  auto& snapshots = call.process().proc_snapshots;
  const auto start = position_in(file, transfer.offset, false);
  if (start == 0 || !snapshots.contains(file.number())) {
    const auto setting = net_setting_of(file);
    auto text = setting                   ? call.host().net_settings.get(*setting) + "\n"
                : is_energy_counter(file) ? fmt::format("{:.0f}\n", call.host().model.joules() * 1e6)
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

void note_write(const Call& call, HostFiles& files, const GuestFile& file) {
  files.inodes.modified(InodeKey::of(file.status()), call.host().date());
  std::optional<HostId>& writer = files.inodes[InodeKey::of(file.status())].only_writer;
  const bool is_first = !writer || file.status().st_size == 0;
  writer =
      is_first || writer == call.host().facts().id ? call.host().facts().id : InodeFacts::kSeveralWriters;
}

void note_shared_read(const Call& call, HostFiles& files, const GuestFile& file, std::uint64_t size) {
  if (call.host().is_in_shared_folder(file) &&
      files.inodes.find(InodeKey::of(file.status())).only_writer != call.host().facts().id)
    files.read_from_others.count += size;
}

Outcome read_stored(Call& call, ProcFs& proc, GuestFile& file, const Transfer& transfer) {
  if ((file.status().st_dev == call.host().proc_device && S_ISREG(file.status().st_mode)) ||
      net_setting_of(file) || is_interface_file(file) || is_energy_counter(file)) {
    return read_proc(call, proc, file, transfer).value_or(Outcome::pass());
  }
  if (call.host().worker.settings.must_repeat() && file.status().st_size == 0 && is_kernels_view(file))
    call.host().worker.recorder.not_repeatable(
        "a guest read a file system of the kernel's that it had mounted");
  if (call.host().is_in_shared_folder(file)) {
    const auto size = static_cast<std::uint64_t>(file.status().st_size);
    note_shared_read(
        call, proc.files, file,
        std::min(transfer.size, size - std::min(size, position_in(file, transfer.offset, false))));
  }
  DiskFile* on_disk = find_on_disk(call, proc.files, file, false);
  return on_disk ? read_from_disk(call, *proc.files.on_disk, *on_disk, file, transfer) : Outcome::pass();
}

Outcome write_stored(Call& call, HostFiles& files, GuestFile& file, const Transfer& transfer) {
  if (transfer.size == 0 || (file.flags() & O_ACCMODE) == O_RDONLY) return Outcome::pass();
  if (is_event_file(file)) return write_event(call, transfer);
  if (const auto setting = net_setting_of(file)) return write_net_setting(call, *setting, transfer);
  note_write(call, files, file);
  DiskFile* on_disk = find_on_disk(call, files, file, true);
  return on_disk ? write_to_disk(call, *files.on_disk, *on_disk, file, transfer) : Outcome::pass();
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

}  // namespace vgrid
