// Pages of one file, kept as runs.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace vgrid {

struct Pages {
  static constexpr std::uint64_t kSize = 4096;

  /// Those that hold any of these bytes.
  static Pages of(std::uint64_t offset, std::uint64_t size) {
    return {offset / kSize, size == 0 ? offset / kSize : (offset + size - 1) / kSize + 1};
  }
  /// Those that lie wholly at or after the offset.
  static Pages from(std::uint64_t offset) { return {of(0, offset).end, UINT64_MAX / kSize}; }

  std::uint64_t count() const { return end - first; }
  bool overlaps(const Pages& other) const { return first < other.end && other.first < end; }
  bool operator==(const Pages&) const = default;

  std::uint64_t first = 0;
  std::uint64_t end = 0;
};

class PageSet {
 public:
  // Each returns by how many pages the set has changed.
  std::uint64_t add(Pages pages);
  std::uint64_t remove(Pages pages);

  /// The runs of `pages` that it has, at most `most` pages in all.
  std::vector<Pages> within(Pages pages, std::uint64_t most = UINT64_MAX) const;
  /// The runs of `pages` that it lacks.
  std::vector<Pages> missing(Pages pages) const;
  bool has(Pages pages) const { return missing(pages).empty(); }
  std::uint64_t count() const { return count_; }

 private:
  /// From each run's end to its first page. No two runs touch.
  std::map<std::uint64_t, std::uint64_t> runs_;
  std::uint64_t count_ = 0;
};

}  // namespace vgrid
