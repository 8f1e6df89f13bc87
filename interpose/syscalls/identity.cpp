// User and group ids in an ordinary user's run, where vgrid keeps them.
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "interpose/syscalls/handlers.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

Ids& ids_of(const Call& call) {
  constexpr std::array kUserCalls{SYS_getuid,   SYS_geteuid,   SYS_getresuid, SYS_setuid,
                                  SYS_setreuid, SYS_setresuid, SYS_setfsuid};
  Credentials& credentials = call.thread().credentials;
  return std::ranges::count(kUserCalls, call.number()) > 0 ? credentials.user : credentials.group;
}

}  // namespace

Outcome get_id(Call& call) {
  const Ids& ids = ids_of(call);
  if (call.number() == SYS_getuid || call.number() == SYS_getgid) return Outcome::answer(ids.real);
  if (call.number() == SYS_geteuid || call.number() == SYS_getegid) return Outcome::answer(ids.effective);
  call.memory().write(call.pointer<id_t>(0), ids.real);
  call.memory().write(call.pointer<id_t>(1), ids.effective);
  call.memory().write(call.pointer<id_t>(2), ids.saved);
  return Outcome::answer(0);
}

Outcome set_id(Call& call) {
  Ids& ids = ids_of(call);
  const bool privileged = call.thread().credentials.privileged();
  const auto id = [&](std::size_t index) { return static_cast<id_t>(call.word(index)); };
  const auto verdict = [](bool allowed) { return allowed ? Outcome::answer(0) : Outcome::fail(EPERM); };
  switch (call.number()) {
    case SYS_setuid:
    case SYS_setgid:
      return id(0) == Ids::kUnchanged ? Outcome::fail(EINVAL) : verdict(ids.set(id(0), privileged));
    case SYS_setreuid:
    case SYS_setregid:
      return verdict(ids.set_real_and_effective(id(0), id(1), privileged));
    case SYS_setresuid:
    case SYS_setresgid:
      return verdict(ids.set_each(id(0), id(1), id(2), privileged));
    default: {
      const bool allowed = id(0) != Ids::kUnchanged && (privileged || ids.has(id(0)));
      return Outcome::answer(std::exchange(ids.file, allowed ? id(0) : ids.file));
    }
  }
}

Outcome getgroups(Call& call) {
  const std::vector<gid_t>& groups = call.thread().credentials.groups;
  const int room = call.integer(0);
  if (room != 0 && room < std::ssize(groups)) return Outcome::fail(EINVAL);
  if (room != 0) call.memory().write_all(call.pointer<gid_t>(1), groups);
  return Outcome::answer(std::ssize(groups));
}

Outcome setgroups(Call& call) {
  Credentials& credentials = call.thread().credentials;
  if (!credentials.privileged()) return Outcome::fail(EPERM);
  if (call.integer(0) < 0 || call.integer(0) > NGROUPS_MAX) return Outcome::fail(EINVAL);
  credentials.groups = call.memory().read(call.pointer<gid_t>(1), call.integer(0));
  std::ranges::sort(credentials.groups);
  return Outcome::answer(0);
}

Outcome prctl(Call& call) {
  Credentials& credentials = call.thread().credentials;
  if (call.integer(0) == PR_SET_KEEPCAPS)
    credentials.keeps_privileges = call.word(1) != 0 && credentials.privileged();
  if (call.integer(0) == PR_SET_SECCOMP) call.process().has_own_filter = true;
  return Outcome::pass();
}

Outcome seccomp(Call& call) {
  if (call.word(0) == SECCOMP_SET_MODE_STRICT || call.word(0) == SECCOMP_SET_MODE_FILTER)
    call.process().has_own_filter = true;
  return Outcome::pass();
}

}  // namespace vgrid::calls
