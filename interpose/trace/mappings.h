// A process's memory map, as /proc showed it at one moment.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace vgrid {

struct Mapping {
  std::uint64_t start;
  std::uint64_t end;
  bool is_writable;
  bool is_executable;
  bool is_shared;
  std::uint64_t offset;
  dev_t device;
  /// Zero for private memory that is of no file.
  ino_t inode;

  bool is_of_same_file(const Mapping& other) const { return device == other.device && inode == other.inode; }
};

class Mappings {
 public:
  Mappings() = default;
  explicit Mappings(pid_t tid);

  /// In order of address.
  const std::vector<Mapping>& all() const { return all_; }
  const Mapping* find(std::uint64_t address) const;
  /// Where this process has the shared memory that another has at `address`.
  std::optional<std::uint64_t> translate(const Mappings& other, std::uint64_t address) const;

 private:
  std::vector<Mapping> all_;
};

}  // namespace vgrid
