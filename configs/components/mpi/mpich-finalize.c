// Keeps MPICH 4.0 from hanging in MPI_Finalize, when preloaded.
//
// There a rank closes its UCX connections, and then blocks in a read from the launcher's barrier. A slower
// rank needs an answer from it to close its own end, and so never gets to that barrier. This keeps UCX
// answering during the read.
#include <dlfcn.h>
#include <poll.h>
#include <stddef.h>
#include <unistd.h>

static void* worker;
static _Thread_local int is_closing;

static void* original(const char* name) { return dlsym(RTLD_NEXT, name); }

int ucp_worker_create(void* context, const void* parameters, void** made) {
  const int status =
      ((int (*)(void*, const void*, void**))original("ucp_worker_create"))(context, parameters, made);
  if (!worker) worker = *made;
  return status;
}

void* ucp_disconnect_nb(void* endpoint) {
  is_closing = 1;
  return ((void* (*)(void*))original("ucp_disconnect_nb"))(endpoint);
}

void ucp_worker_destroy(void* destroyed) {
  if (destroyed == worker) worker = NULL;
  ((void (*)(void*))original("ucp_worker_destroy"))(destroyed);
}

ssize_t read(int fd, void* bytes, size_t size) {
  static ssize_t (*plain_read)(int, void*, size_t);
  if (!plain_read) plain_read = (ssize_t(*)(int, void*, size_t))original("read");
  if (is_closing && worker) {
    unsigned (*const progress)(void*) = (unsigned (*)(void*))original("ucp_worker_progress");
    is_closing = 0;
    for (struct pollfd input = {fd, POLLIN, 0}; poll(&input, 1, 1) == 0;) progress(worker);
    is_closing = 1;
  }
  return plain_read(fd, bytes, size);
}
