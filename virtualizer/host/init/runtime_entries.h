// The folders, links and files that tmpfiles.d(5) gives /run at each boot.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <iomanip>
#include <istream>

#include "core/fd.h"

namespace vgrid::launch {

struct RuntimeEntry {
  std::filesystem::path path;
  /// With the bits of its type.
  mode_t mode = 0;
  uid_t user = 0;
  gid_t group = 0;
  /// A file's text, or a link's target.
  std::string content;

  void make(const std::filesystem::path& root, bool with_owner) const {
    const std::filesystem::path place = root / path.relative_path();
    std::error_code ignored;
    std::filesystem::create_directories(S_ISDIR(mode) ? place : place.parent_path(), ignored);
    if (S_ISLNK(mode)) return std::filesystem::create_symlink(content, place, ignored);
    if (S_ISREG(mode)) write_file(place, content);
    if (with_owner && lchown(place.c_str(), user, group) < 0) return;
    chmod(place.c_str(), mode & ALLPERMS);
  }
};

inline std::ostream& operator<<(std::ostream& out, const RuntimeEntry& entry) {
  return out << entry.path << ' ' << entry.mode << ' ' << entry.user << ' ' << entry.group << ' '
             << std::quoted(entry.content) << '\n';
}

inline std::istream& operator>>(std::istream& in, RuntimeEntry& entry) {
  return in >> entry.path >> entry.mode >> entry.user >> entry.group >> std::quoted(entry.content);
}

}  // namespace vgrid::launch
