#include "interpose/vdso/shared_page.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/errors.h"
#include "interpose/trace/registers.h"

namespace vgrid::fast {
namespace {

std::string gateways() {
  std::string code(kCallAndReturn);
  code.resize(kShownCall - kSyscallPage);
  return code.append(kCallAndReturn);
}

}  // namespace

SharedPage::SharedPage() : file_(memory_file("vgrid", gateways())) {
  checked(ftruncate(file_.get(), 2 * kPageSize), "make the fast path's page");
  void* page = mmap(nullptr, kPageSize, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), kPageSize);
  if (page == MAP_FAILED) throw_errno("map the fast path's page");
  page_ = {new (page) Page{}, [](Page* done) { munmap(done, kPageSize); }};
}

}  // namespace vgrid::fast
