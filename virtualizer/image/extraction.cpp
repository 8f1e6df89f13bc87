#include "virtualizer/image/extraction.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <memory>

#include "core/errors.h"
#include "core/interrupt.h"

namespace vgrid::image {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

[[noreturn]] void refuse(archive* source) {
  const char* text = archive_error_string(source);
  throw InputError(
      fmt::format("it is cut short, damaged or no tar archive ({})", text ? text : "no cause is known"));
}

/// An absolute path, from the folder's top. Some tools write those in layers.
fs::path inner_path(const char* name, bool is_layer) {
  const fs::path given = name ? name : "";
  const fs::path path = given.relative_path().lexically_normal();
  if ((!path.empty() && *path.begin() == "..") || (!is_layer && given.is_absolute() && !path.empty()))
    throw InputError(fmt::format("its entry {:?} points outside it", given.string()));
  const fs::path inner = ("/" / path).lexically_normal();
  return inner.has_filename() ? inner : inner.parent_path();
}

std::string place_in(const Fd& folder, const fs::path& path) {
  return fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string());
}

void copy_data(archive* source, archive_entry* entry, const Fd& file) {
  const void* bytes = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  for (int status = 0; (status = archive_read_data_block(source, &bytes, &size, &offset)) != ARCHIVE_EOF;) {
    if (status != ARCHIVE_OK) refuse(source);
    lseek(file.get(), offset, SEEK_SET);
    write_all(file.get(), {static_cast<const char*>(bytes), size}, "an image's file");
    throw_if_interrupted();
  }
  checked(ftruncate(file.get(), archive_entry_size(entry)), "unpack an image");
}

}  // namespace

Fd open_within(const Fd& folder, const std::string& path, int flags) {
  open_how how{static_cast<std::uint64_t>(flags | O_CLOEXEC), 0, RESOLVE_IN_ROOT};
  // The kernel gives up a confined look-up of ".." whenever anything on the machine is renamed.
  for (;;) {
    Fd file(syscall(SYS_openat2, folder.get(), path.c_str(), &how, sizeof how));
    if (file || errno != EAGAIN) return file;
  }
}

Extraction::Extraction(const fs::path& folder) {
  fs::create_directories(folder);
  root_ = Fd(checked(open(folder.c_str(), O_PATH | O_CLOEXEC), "open " + folder.string()));
}

void Extraction::add(const Fd& archive, bool is_layer) {
  constexpr la_int64_t kBlock = 512;
  const std::unique_ptr<struct archive, decltype(&archive_free)> source(archive_read_new(), archive_free);
  for (const auto support :
       {archive_read_support_format_tar, archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
        archive_read_support_filter_xz, archive_read_support_filter_zstd})
    support(source.get());
  if (archive_read_open_fd(source.get(), archive.get(), 1 << 20) != ARCHIVE_OK) refuse(source.get());
  added_.clear();
  archive_entry* entry = nullptr;
  // A name that the locale cannot show gives a warning, and is kept as it is.
  for (int status = 0; (status = archive_read_next_header(source.get(), &entry)) != ARCHIVE_EOF;) {
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) refuse(source.get());
    add_entry(source.get(), entry, is_layer);
  }
  // Some tools leave the end mark out of a layer.
  if (!is_layer &&
      archive_filter_bytes(source.get(), 0) - archive_read_header_position(source.get()) < kBlock)
    throw InputError("it is cut short, as it lacks the mark that ends a tar archive");
}

Fd Extraction::open_folder(const fs::path& path) {
  if (Fd folder = open_within(root_, path, O_PATH | O_DIRECTORY)) return folder;
  const Fd parent = open_folder(path.parent_path());
  if (mkdirat(parent.get(), path.filename().c_str(), 0755) < 0) {
    if (errno != EEXIST) throw_errno("unpack " + path.string());
    throw InputError(
        fmt::format("it has entries under {:?}, which points outside it or is no folder", path.string()));
  }
  fchmodat(parent.get(), path.filename().c_str(), 0755, 0);
  return open_folder(path);
}

void Extraction::remove(const fs::path& path, bool only_earlier) {
  const Fd folder = open_folder(path.parent_path());
  const std::string place = place_in(folder, path);
  if (!only_earlier || !added_.contains(path)) {
    fs::remove_all(place);
    owners_.erase(owners_.lower_bound(path.string() + "/"),
                  owners_.lower_bound(path.string() + char('/' + 1)));
    owners_.erase(path);
  } else if (fs::is_directory(fs::symlink_status(place))) {
    for (const fs::path& inner : std::set<fs::path>(fs::directory_iterator(place), {}))
      remove(path / inner.filename(), true);
  }
}

void Extraction::add_entry(archive* source, archive_entry* entry, bool is_layer) {
  const fs::path path = inner_path(archive_entry_pathname(entry), is_layer);
  if (path == "/") return;
  const std::string name = path.filename();
  const Fd folder = open_folder(path.parent_path());
  if (is_layer && name.starts_with(kWhiteout)) {
    const std::string hidden = name.substr(kWhiteout.size());
    if (hidden.empty() || hidden == "." || hidden == "..")
      throw InputError(fmt::format("its entry {:?} points outside it", path.string()));
    if (name != kOpaque) return remove(path.parent_path() / hidden, true);
    for (const fs::path& inner : std::set<fs::path>(fs::directory_iterator(place_in(folder, "")), {}))
      remove(path.parent_path() / inner.filename(), true);
    return;
  }
  const std::string place = place_in(folder, path);
  const fs::file_status there = fs::symlink_status(place);
  if (fs::exists(there) && (!fs::is_directory(there) || archive_entry_filetype(entry) != AE_IFDIR))
    remove(path, false);
  for (fs::path above = path; above != "/" && added_.insert(above).second;) above = above.parent_path();
  const std::pair<uid_t, gid_t> owner(archive_entry_uid(entry), archive_entry_gid(entry));
  owner.first == 0 && owner.second == 0 ? static_cast<void>(owners_.erase(path))
                                        : static_cast<void>(owners_[path] = owner);
  if (const char* first = archive_entry_hardlink(entry)) {
    const fs::path original = inner_path(first, is_layer);
    const Fd its_folder = open_within(root_, original.parent_path(), O_PATH | O_DIRECTORY);
    if (linkat(its_folder.get(), original.filename().c_str(), folder.get(), name.c_str(), 0) < 0)
      throw InputError(
          fmt::format("its entry {:?} is a link to {:?}, which it does not hold", path.string(), first));
    return;
  }
  make(source, entry, place);
}

// Devices and FIFOs are left out, as each host has a /dev of its own.
void Extraction::make(archive* source, archive_entry* entry, const std::string& target) {
  const auto kind = archive_entry_filetype(entry);
  if (kind == AE_IFDIR) {
    fs::create_directory(target);
  } else if (kind == AE_IFLNK) {
    const char* points_to = archive_entry_symlink(entry);
    checked(symlink(points_to ? points_to : "", target.c_str()), "unpack a link");
  } else if (kind == AE_IFREG) {
    copy_data(
        source, entry,
        Fd(checked(open(target.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), "unpack a file")));
  } else {
    return;
  }
  const bool is_root = geteuid() == 0;
  if (is_root)
    checked(lchown(target.c_str(), archive_entry_uid(entry), archive_entry_gid(entry)),
            "give a file its owner");
  // An ordinary user must be able to read it all, and to remove it.
  const mode_t needed = is_root ? 0 : kind == AE_IFDIR ? S_IRWXU : S_IRUSR;
  if (kind != AE_IFLNK)
    checked(chmod(target.c_str(), archive_entry_perm(entry) | needed), "give a file its mode");
  const timespec modified{archive_entry_mtime(entry), archive_entry_mtime_nsec(entry)};
  utimensat(AT_FDCWD, target.c_str(), std::array{modified, modified}.data(), AT_SYMLINK_NOFOLLOW);
}

void Extraction::add_if_missing(const fs::path& path, std::string_view text) {
  const Fd folder = open_folder(path.parent_path());
  if (fs::exists(fs::symlink_status(place_in(folder, path)))) return;
  write_file(place_in(folder, path), text);
  chmod(place_in(folder, path).c_str(), 0644);
}

}  // namespace vgrid::image
