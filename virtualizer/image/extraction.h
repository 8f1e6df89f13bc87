// Unpacks tar archives into one folder, and writes nothing outside it.
//
// libarchive's own extraction follows no symbolic link, but a layer may write to /lib where an earlier one
// has made that a link. So each path is looked up as if the folder were the root.
#pragma once

#include <set>

#include "core/fd.h"
#include "virtualizer/host/image_owners.h"

struct archive;
struct archive_entry;

namespace vgrid::image {

class Extraction {
 public:
  /// Makes the folder.
  explicit Extraction(const std::filesystem::path& folder);

  /// A layer's whiteouts remove what earlier ones have made. Throws InputError for an archive that is
  /// damaged, or has an entry that points outside it.
  void add(const Fd& archive, bool is_layer);
  /// Writes a file, unless the folder has it.
  void add_if_missing(const std::filesystem::path& path, std::string_view text);
  const Owners& owners() const { return owners_; }

 private:
  void add_entry(archive* source, archive_entry* entry, bool is_layer);
  void make(archive* source, archive_entry* entry, const std::string& target);
  void remove(const std::filesystem::path& path, bool only_earlier);
  /// Makes it if it is missing.
  Fd open_folder(const std::filesystem::path& path);

  Fd root_;
  Owners owners_;
  /// What the present layer has made, with the folders above.
  std::set<std::filesystem::path> added_;
};

/// Opens a file in a folder, following links only within that. The descriptor is unset if there is none.
Fd open_within(const Fd& folder, const std::string& path, int flags);

}  // namespace vgrid::image
