// Where patched calls come first. Whatever the shared page does not allow is intercepted as usual.
#include <linux/limits.h>
#include <sys/uio.h>

#include "interpose/vdso/guest/socket_calls.h"
#include "interpose/vdso/guest/unseen_calls.h"

namespace vgrid::fast {
namespace {

long try_file_call(const RawCall& call) {
  const bool writes = call.number == SYS_write;
  const auto fd = static_cast<unsigned>(call.arguments[0]);
  if ((!writes && call.number != SYS_read && call.number != SYS_pread64) || fd >= 64)
    return kMustBeIntercepted;
  const iovec part{reinterpret_cast<void*>(call.arguments[1]), call.arguments[2]};
  const volatile Grants& grants = page().grants;
  if ((writes ? grants.plain_writes : grants.plain_reads) >> fd & 1)
    return call_unseen(call.number, fd, part.iov_base, part.iov_len, call.arguments[3]);
  // A longer write could be cut short.
  if (((writes ? grants.pipe_writes : grants.pipe_reads) >> fd & 1) == 0 || call.number == SYS_pread64 ||
      (writes && part.iov_len > PIPE_BUF))
    return kMustBeIntercepted;
  const long result = call_unseen(writes ? SYS_pwritev2 : SYS_preadv2, fd, &part, 1, -1, RWF_NOWAIT);
  // EPIPE has raised SIGPIPE already, so the call must not be repeated. Other errors are left to the worker,
  // as Linux before 6.4 refuses RWF_NOWAIT on a pipe.
  return result >= 0 || result == -EPIPE ? result : kMustBeIntercepted;
}

}  // namespace

extern "C" long try_transfer(const RawCall& call) {
  const long result = page().ring.socket_count > 0 ? try_socket_call(call) : kMustBeIntercepted;
  return result == kMustBeIntercepted ? try_file_call(call) : result;
}

}  // namespace vgrid::fast
