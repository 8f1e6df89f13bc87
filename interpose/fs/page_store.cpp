#include "interpose/fs/page_store.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/errors.h"

namespace vgrid {
namespace {

using PageBytes = std::array<char, Pages::kSize>;

off_t offset_of(std::uint64_t page) { return static_cast<off_t>(page * Pages::kSize); }

}  // namespace

StoredPage PageStore::keep(const Fd& file, std::uint64_t page, const std::string& folder) {
  PageBytes bytes{};
  checked(pread(file.get(), bytes.data(), bytes.size(), offset_of(page)),
          "read a page that a crash may bring back");
  if (bytes == PageBytes{}) return nullptr;
  if (!file_) {
    std::string name = folder + "/.vgrid-XXXXXX";
    file_ = Fd(checked(mkostemp(name.data(), O_CLOEXEC), "make a file for what a crash may bring back"));
    unlink(name.c_str());
  }
  if (free_slots_->empty()) free_slots_->push_back(slots_++);
  const std::uint64_t slot = free_slots_->back();
  free_slots_->pop_back();
  checked(pwrite(file_.get(), bytes.data(), bytes.size(), offset_of(slot)),
          "keep a page that a crash may bring back");
  return {new std::uint64_t(slot), [free_slots = free_slots_](const std::uint64_t* freed) {
            free_slots->push_back(*freed);
            delete freed;
          }};
}

void PageStore::put_back(const StoredPage& stored, const Fd& file, std::uint64_t page,
                         std::uint64_t size) const {
  if (page * Pages::kSize >= size) return;
  PageBytes bytes{};
  if (stored) checked(pread(file_.get(), bytes.data(), bytes.size(), offset_of(*stored)), "read a kept page");
  checked(
      pwrite(file.get(), bytes.data(), std::min(Pages::kSize, size - page * Pages::kSize), offset_of(page)),
      "undo a write");
}

}  // namespace vgrid
