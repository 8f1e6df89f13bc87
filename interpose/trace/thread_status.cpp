#include "interpose/trace/thread_status.h"

#include <fmt/format.h>

#include <cerrno>
#include <charconv>

#include "core/errors.h"
#include "core/fd.h"
#include "core/text.h"

namespace vgrid {
namespace {

std::string read_proc(pid_t tid, const char* name) {
  const std::string path = fmt::format("/proc/{0}/task/{0}/{1}", tid, name);
  auto text = read_file(path);
  if (!text && errno != ENOENT && errno != ESRCH) throw_errno("read " + path);
  return std::move(text).value_or("");
}

}  // namespace

ThreadStatus ThreadStatus::of(pid_t tid) {
  const std::string text = read_proc(tid, "status");
  ThreadStatus status;
  if (text.empty()) return status;
  std::size_t position = 0;
  // Fields are asked for in the file's order.
  const auto read = [&](const char* key, auto& field, int base) {
    const std::size_t end = text.find('\n', text.find(key, position) + 1);
    std::from_chars(&text[text.rfind('\t', end) + 1], &text[end], field, base);
    position = end;
  };
  status.state = text[text.find("\nState:\t") + 8];
  read("\nTgid:", status.process, 10);
  read("\nPPid:", status.parent, 10);
  read("\nUid:", status.user, 10);
  const std::size_t start = text.find("\nNSpid:") + 1;
  // The label, the id on the machine, and the id in each namespace within.
  const auto ids = split(std::string_view(text).substr(start, text.find('\n', start) - start), '\t');
  if (ids.size() > 2) std::from_chars(ids[2].begin(), ids[2].end(), status.guest_id);
  status.is_nested = ids.size() > 3;
  read("\nSigPnd:", status.pending, 16);
  read("\nShdPnd:", status.shared_pending, 16);
  read("\nSigBlk:", status.blocked, 16);
  read("\nSigIgn:", status.ignored, 16);
  read("\nSigCgt:", status.caught, 16);
  return status;
}

bool is_asleep_in_kernel(pid_t tid) {
  return ThreadStatus::of(tid).state == 'S' && !read_proc(tid, "syscall").starts_with("running");
}

}  // namespace vgrid
