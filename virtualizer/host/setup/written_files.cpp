#include "virtualizer/host/setup/written_files.h"

namespace vgrid::setup {

std::vector<fs::path> copy_written_files(const fs::path& from, const fs::path& to,
                                         const std::function<bool(const fs::path&)>& is_left_out) {
  // A copy belongs to whoever ran vgrid, so it must not be set-user-ID or open to others' writes.
  constexpr auto kUnsafe =
      fs::perms::set_uid | fs::perms::set_gid | fs::perms::group_write | fs::perms::others_write;
  std::vector<fs::path> failed;
  std::error_code error;
  for (auto entry = fs::recursive_directory_iterator(from, error); entry != fs::end(entry);
       entry.increment(error)) {
    const fs::path inner = entry->path().lexically_relative(from);
    const fs::file_status status = entry->symlink_status(error);
    if (!fs::is_symlink(status) && (status.permissions() & fs::perms::owner_read) == fs::perms::none &&
        !fs::is_character_file(status))
      fs::permissions(*entry, fs::is_directory(status) ? fs::perms::owner_all : fs::perms::owner_read,
                      fs::perm_options::add, error);
    if ((!fs::is_regular_file(status) && !fs::is_symlink(status)) || (is_left_out && is_left_out(inner)))
      continue;
    const fs::path copy = to / inner;
    if (!error) fs::create_directories(copy.parent_path(), error);
    if (!error && fs::is_regular_file(status))
      fs::permissions(*entry, kUnsafe, fs::perm_options::remove, error);
    if (!error) fs::copy(*entry, copy, fs::copy_options::copy_symlinks, error);
    if (error) failed.push_back(copy);
  }
  return failed;
}

}  // namespace vgrid::setup
