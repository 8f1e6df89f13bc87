#include "interpose/fs/file_arguments.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utime.h>

#include <algorithm>

namespace vgrid {

bool is_one_of(const Call& call, std::initializer_list<int> numbers) {
  return std::ranges::count(numbers, call.number()) > 0;
}

FileArgument file_argument_of(const Call& call) {
  if (is_one_of(call, {SYS_fchmod, SYS_fchown, SYS_ftruncate, SYS_fallocate})) return {.is_descriptor = true};
  const bool relative = is_one_of(call, {SYS_fchmodat, SYS_fchownat, SYS_futimesat, SYS_utimensat});
  const int flags = call.number() == SYS_fchownat    ? call.integer(4)
                    : call.number() == SYS_utimensat ? call.integer(3)
                                                     : 0;
  return {relative ? 2U : 1U, false, relative,
          call.number() != SYS_lchown && (flags & AT_SYMLINK_NOFOLLOW) == 0};
}

std::array<timespec, 2> times_asked(const Call& call, std::size_t index) {
  if (!call.word(index)) return {{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (call.number() == SYS_utimensat) return call.read<std::array<timespec, 2>>(index);
  if (call.number() == SYS_utime)
    return {{{call.read<utimbuf>(index).actime, 0}, {call.read<utimbuf>(index).modtime, 0}}};
  const auto times = call.read<std::array<timeval, 2>>(index);
  return {{{times[0].tv_sec, times[0].tv_usec % 1'000'000 * 1000},
           {times[1].tv_sec, times[1].tv_usec % 1'000'000 * 1000}}};
}

FileLock requested_lock(Call& call) {
  const GuestFile& file = call.file(call.integer(0));
  const auto request = call.read<struct flock>(2);
  const off_t origin = request.l_whence == SEEK_CUR   ? lseek(file.fd(), 0, SEEK_CUR)
                       : request.l_whence == SEEK_END ? file.status().st_size
                                                      : 0;
  const off_t start = origin + request.l_start;
  const off_t last = request.l_len == 0 ? INT64_MAX : start + std::max<off_t>(request.l_len, 0) - 1;
  return {InodeKey::of(file.status()), start + std::min<off_t>(request.l_len, 0), last,
          request.l_type == F_WRLCK};
}

}  // namespace vgrid
