#include "interpose/remote_calls/fuse_calls.h"

#include <sys/mount.h>
#include <sys/syscall.h>

#include "core/text.h"
#include "interpose/remote_calls/path_walk.h"
#include "interpose/task/blocking.h"
#include "interpose/task/thread.h"
#include "interpose/trace/injection.h"

namespace vgrid::nfs {
namespace {

std::optional<int> device_in_options(const std::string& options) {
  for (const std::string_view option : split(options, ',')) {
    if (const auto number = option.starts_with("fd=") ? to_number(option.substr(3)) : std::nullopt;
        number && *number >= 0 && *number < INT32_MAX)
      return static_cast<int>(*number);
  }
  return std::nullopt;
}

}  // namespace

// The kernel goes first, and refuses the socket only once it has checked the caller's rights and the mount
// point.
Outcome mount(Call& call, Mounts& mounts, SeccompListener& listener, TraceeWaiter& waiter) {
  constexpr std::uint64_t kWithoutType =
      MS_BIND | MS_MOVE | MS_REMOUNT | MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE;
  if (!call.word(2) || !call.word(4) || (call.word(3) & kWithoutType)) return Outcome::pass();
  const std::string type = call.memory().read_path(call.pointer<char>(2));
  if (type != "fuse" && !type.starts_with("fuse.")) return Outcome::pass();
  const auto device = device_in_options(call.memory().read_path(call.pointer<char>(4)));
  if (!device) return Outcome::fail(EINVAL);
  return with_result([&, device](Call& done, long refusal) -> long {
    if (refusal != -EINVAL && refusal != -ENODEV) return refusal;
    const std::string source = mounts.add_fuse_mount(done.file(*device).status()) + '\0';
    const GuestPtr<char> copy{Registers(done.thread().tracee).stack().address - kRedZone - source.size()};
    done.memory().write_bytes(copy, source);
    const auto run = [&](std::uint64_t from, std::uint64_t flags) {
      return inject_call(done.thread().tracee, listener, waiter, SYS_mount, {from, done.word(1), 0, flags})
          .value_or(refusal);
    };
    if (const long failure = run(copy.address, MS_BIND)) return failure;
    if ((done.word(3) & MS_RDONLY) == 0) return 0;
    mounts.clients().back()->is_read_only = true;
    return run(0, MS_BIND | MS_REMOUNT | done.word(3));
  });
}

Outcome unmount(Call& call, Mounts& mounts) {
  const auto place = mounts.empty() ? std::nullopt : GuestPath::in_argument(call, 0, false).find(true);
  const Remote root = place ? mounts.find(place->status) : Remote();
  if (!root || root.node->id() != kRootId) return Outcome::pass();
  return afterwards([client = root.client](Call&, long) { client->unmount(); });
}

}  // namespace vgrid::nfs
