// The memory that a worker shares with its code in each of its guests.
#pragma once

#include <memory>

#include "core/fd.h"
#include "interpose/vdso/layout.h"

namespace vgrid::fast {

class SharedPage {
 public:
  SharedPage();

  /// Holds the code of the system-call page, and then the shared page. Guests map both.
  const Fd& file() const { return file_; }
  Page& page() const { return *page_; }

 private:
  Fd file_;
  std::shared_ptr<Page> page_;
};

}  // namespace vgrid::fast
