#include "interpose/trace/guest_memory.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "core/errors.h"
#include "core/fd.h"

namespace vgrid {
namespace {

using Mover = decltype(&process_vm_readv);

std::size_t move_bytes(Mover mover, pid_t tid, std::span<const GuestSpan> spans, std::string_view bytes) {
  static_assert(sizeof(GuestSpan) == sizeof(iovec));
  if (bytes.empty()) return 0;
  const iovec ours{const_cast<char*>(bytes.data()), bytes.size()};
  const ssize_t moved = mover(tid, &ours, 1, reinterpret_cast<const iovec*>(spans.data()), spans.size(), 0);
  // Were a refusal ignored, the guest would go on with garbage for the time.
  if (moved < 0 && errno != EFAULT && errno != ESRCH) throw_errno("reach a guest's memory");
  return std::max<ssize_t>(moved, 0);
}

void move_all(Mover mover, pid_t tid, std::span<const GuestSpan> spans, std::size_t skip,
              std::string_view bytes) {
  while (!spans.empty() && skip >= spans[0].size) {
    skip -= spans[0].size;
    spans = spans.subspan(1);
  }
  std::vector<GuestSpan> rest;
  if (skip > 0 && !spans.empty()) {
    rest.assign(spans.begin(), spans.end());
    rest[0] = {rest[0].start + skip, rest[0].size - skip};
    spans = rest;
  }
  if (move_bytes(mover, tid, spans, bytes) != bytes.size()) throw CallError{EFAULT};
}

}  // namespace

void GuestMemory::gather(std::span<const GuestSpan> spans, std::size_t skip, std::span<char> bytes) const {
  move_all(process_vm_readv, tid_, spans, skip, {bytes.data(), bytes.size()});
}

void GuestMemory::scatter(std::span<const GuestSpan> spans, std::size_t skip, std::string_view bytes) const {
  move_all(process_vm_writev, tid_, spans, skip, bytes);
}

void GuestMemory::read_bytes(GuestPtr<char> from, std::span<char> bytes) const {
  const GuestSpan span{from, bytes.size()};
  gather({&span, 1}, 0, bytes);
}

void GuestMemory::write_bytes(GuestPtr<char> to, std::string_view bytes) const {
  const GuestSpan span{to, bytes.size()};
  scatter({&span, 1}, 0, bytes);
}

std::size_t GuestMemory::read_some(GuestPtr<char> from, std::span<char> bytes) const {
  const GuestSpan span{from, bytes.size()};
  return gather_some({&span, 1}, bytes);
}

std::size_t GuestMemory::gather_some(std::span<const GuestSpan> spans, std::span<char> bytes) const {
  return move_bytes(process_vm_readv, tid_, spans, {bytes.data(), bytes.size()});
}

bool GuestMemory::patch(GuestPtr<char> to, std::string_view bytes) const {
  const Fd memory(open(("/proc/" + std::to_string(tid_) + "/mem").c_str(), O_WRONLY | O_CLOEXEC));
  return pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(to.address)) ==
         std::ssize(bytes);
}

std::string GuestMemory::read_path(GuestPtr<char> from) const {
  for (const std::size_t size : {256, PATH_MAX}) {
    std::string path(size, '\0');
    const std::size_t mapped = read_some(from, path);
    const std::size_t end = path.find('\0');
    if (end < mapped) return path.substr(0, end);
    if (mapped < size) throw CallError{EFAULT};
  }
  throw CallError{ENAMETOOLONG};
}

}  // namespace vgrid
