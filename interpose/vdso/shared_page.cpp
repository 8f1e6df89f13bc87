#include "interpose/vdso/shared_page.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/embedded.h"
#include "core/errors.h"

VGRID_EMBEDDED(vgrid_transfers)

namespace vgrid::fast {

SharedPage::SharedPage() : file_(memory_file("vgrid", vgrid_transfers())) {
  checked(ftruncate(file_.get(), kEndOfSharedMemory - kSyscallPage), "make the fast path's page");
  void* page = mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                    kSharedMemory - kSyscallPage);
  if (page == MAP_FAILED) throw_errno("map the fast path's page");
  page_ = {new (page) Page{}, [](Page* done) { munmap(done, sizeof(Page)); }};
}

}  // namespace vgrid::fast
