// Keeps the pages that a crash may bring back. They lie in a file, so that they take none of the machine's
// memory.
#pragma once

#include "core/fd.h"
#include "interpose/storage/unwritten.h"

namespace vgrid {

class PageStore {
 public:
  /// Copies a page of an open file. The first call makes the store, in `folder`.
  StoredPage keep(const Fd& file, std::uint64_t page, const std::string& folder);
  /// Writes it into a file of this size, which it does not make longer.
  void put_back(const StoredPage& stored, const Fd& file, std::uint64_t page, std::uint64_t size) const;

 private:
  Fd file_;
  std::uint64_t slots_ = 0;
  std::shared_ptr<std::vector<std::uint64_t>> free_slots_ = std::make_shared<std::vector<std::uint64_t>>();
};

}  // namespace vgrid
