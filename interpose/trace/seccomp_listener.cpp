#include "interpose/trace/seccomp_listener.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "core/errors.h"
#include "interpose/trace/syscall_page.h"

namespace vgrid {
namespace {

// Calls newer than Linux 6.1 could wait or tell the time unseen, so guests find a kernel without them.
constexpr int kFirstNewCall = 451;
constexpr int kEndOfCalls = 512;

void check(int result) {
  errno = -result;
  checked(result, "build the seccomp filter");
}

// libseccomp cannot look at where a call comes from. The number goes first, so that the kernel can still tell
// that other calls are always allowed, and skip the filter for them.
std::string syscall_page_rules() {
  constexpr std::array kCalls{SYS_clock_gettime, SYS_read,    SYS_write, SYS_pread64,   SYS_preadv2,
                              SYS_pwritev2,      SYS_recvmsg, SYS_poll,  SYS_epoll_wait};
  constexpr std::uint32_t kPlace = offsetof(seccomp_data, instruction_pointer);
  std::vector<sock_filter> rules{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (std::uint8_t left = kCalls.size(); const std::uint32_t number : kCalls)
    rules.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, left--, 0));
  rules.insert(rules.end(),
               {BPF_STMT(BPF_JMP | BPF_JA, 5), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kPlace),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, fast::kSyscallPage + kCallAndReturn.size() - 1, 0, 3),
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kPlace + 4), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
  return {reinterpret_cast<const char*>(rules.data()), rules.size() * sizeof rules[0]};
}

}  // namespace

Filter::Filter(std::span<const Trap> traps) {
  const std::unique_ptr<void, decltype(&seccomp_release)> rules(seccomp_init(SCMP_ACT_ALLOW),
                                                                seccomp_release);
  check(seccomp_attr_set(rules.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
  check(seccomp_attr_set(rules.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2));
  for (const Trap& trap : traps) {
    const auto [argument, value, mask] = trap.only_if.value_or(Trap::Condition{});
    const scmp_arg_cmp condition{argument, SCMP_CMP_MASKED_EQ, mask, static_cast<scmp_datum_t>(value)};
    check(
        seccomp_rule_add_array(rules.get(), SCMP_ACT_NOTIFY, trap.number, trap.only_if ? 1 : 0, &condition));
  }
  for (int number = kFirstNewCall; number < kEndOfCalls; ++number) {
    check(seccomp_rule_add_array(rules.get(), SCMP_ACT_ERRNO(ENOSYS), number, 0, nullptr));
  }
  // libseccomp 2.5 cannot set the flags that install() needs.
  const Fd file = memory_file("filter", "");
  check(seccomp_export_bpf(rules.get(), file.get()));
  lseek(file.get(), 0, SEEK_SET);
  program_ = syscall_page_rules() + read_all(file.get()).value_or("");
}

int Filter::install() const {
  const sock_fprog program{static_cast<unsigned short>(program_.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(const_cast<char*>(program_.data()))};
  constexpr unsigned kFlags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV |
                              SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  return static_cast<int>(
      checked(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, kFlags, &program), "install a seccomp filter"));
}

std::optional<SeccompListener::Notification> SeccompListener::receive() const {
  seccomp_notif notice{};
  if (ioctl(fd(), SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0) {
    if (errno == ENOENT || errno == EINTR) return std::nullopt;
    throw_errno("receive a guest's system call");
  }
  Notification arrival{NotificationId{notice.id},
                       static_cast<pid_t>(notice.pid),
                       {notice.data.nr, {}, notice.data.instruction_pointer}};
  std::ranges::copy(notice.data.args, arrival.request.arguments.begin());
  return arrival;
}

void SeccompListener::send(NotificationId id, long result, unsigned flags) const {
  seccomp_notif_resp response{static_cast<std::uint64_t>(id), std::max(result, 0L),
                              static_cast<int>(std::min(result, 0L)), flags};
  // ENOENT: the thread was killed, which its turn will find.
  if (TEMP_FAILURE_RETRY(ioctl(fd(), SECCOMP_IOCTL_NOTIF_SEND, &response)) < 0 && errno != ENOENT) {
    throw_errno("answer a guest's system call");
  }
}

void SeccompListener::answer(NotificationId id, long result) const { send(id, result, 0); }

void SeccompListener::pass(NotificationId id) const { send(id, 0, SECCOMP_USER_NOTIF_FLAG_CONTINUE); }

int SeccompListener::give(NotificationId id, int fd, bool close_on_exec, std::optional<int> as) const {
  seccomp_notif_addfd gift{static_cast<std::uint64_t>(id),
                           as ? static_cast<__u32>(SECCOMP_ADDFD_FLAG_SETFD) : 0U, static_cast<__u32>(fd),
                           static_cast<__u32>(as.value_or(0)), close_on_exec ? O_CLOEXEC : 0U};
  const int number = TEMP_FAILURE_RETRY(ioctl(this->fd(), SECCOMP_IOCTL_NOTIF_ADDFD, &gift));
  return number < 0 ? -errno : number;
}

Fd borrow_fd(int pidfd, int number) { return Fd(syscall(SYS_pidfd_getfd, pidfd, number, 0)); }

Fd open_pidfd(pid_t pid) { return Fd(checked(syscall(SYS_pidfd_open, pid, 0), "open a pidfd")); }

}  // namespace vgrid
