// Changes to a file that its disk does not have yet, with what it takes to undo them after a crash.
#pragma once

#include <memory>
#include <optional>

#include "core/random.h"
#include "interpose/storage/page_set.h"

namespace vgrid {

/// A page's place in the PageStore, which is freed with the last copy. Null stands for a page of zeros.
using StoredPage = std::shared_ptr<const std::uint64_t>;

struct Unwritten {
  /// Moves some of them out, as they go to the disk.
  Unwritten take(Pages range, std::uint64_t most);
  /// The file has lost these pages. Returns how many of them were here.
  std::uint64_t drop(Pages range);

  PageSet pages;
  /// What the pages that were overwritten held before.
  std::map<std::uint64_t, StoredPage> old_pages;
  /// The file's size before, if they have made it longer.
  std::optional<std::uint64_t> grown_from;
  /// The chance of each page to be on the disk if the host crashes now.
  double chance = 0;
};

/// What a crash makes of a file.
struct Loss {
  /// `changes` has the oldest first. The file ends at the first page that is lost of those that it has grown
  /// by, as ext4 writes data before the size that covers it.
  static Loss of(const std::vector<const Unwritten*>& changes, RandomStream& random);

  std::map<std::uint64_t, StoredPage> old_pages;
  std::optional<std::uint64_t> size;
};

}  // namespace vgrid
