#include "coordinator/cluster/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>
#include <algorithm>
#include <csignal>

#include "core/errors.h"

namespace vgrid::cluster {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;
using Entry = std::unique_ptr<archive_entry, decltype(&archive_entry_free)>;

constexpr std::size_t kPiece = 1 << 20;

std::string error_of(const Archive& from) {
  const char* text = archive_error_string(from.get());
  return text ? text : "unknown error";
}

class Packer {
 public:
  explicit Packer(const std::function<void(std::string)>& take) : take_(take) {
    archive_write_set_format_pax(out_.get());
    // File names are bytes, whatever the locale.
    archive_write_set_options(out_.get(), "hdrcharset=BINARY");
    archive_write_open(out_.get(), &unsent_, nullptr, append, nullptr);
    archive_entry_linkresolver_set_strategy(links_.get(), archive_format(out_.get()));
  }

  /// Adds the file that `disk` has just come to. Returns false if it could not be read to its end.
  bool add(const Archive& disk, archive_entry* entry) {
    archive_entry* none = nullptr;
    archive_entry_linkify(links_.get(), &entry, &none);
    if (archive_write_header(out_.get(), entry) < ARCHIVE_WARN)
      throw MachineError("cannot pack files: " + error_of(out_));
    la_ssize_t size = 0;
    while (archive_entry_size(entry) > 0 &&
           (size = archive_read_data(disk.get(), block_.data(), block_.size())) > 0) {
      archive_write_data(out_.get(), block_.data(), size);
      pass_on(kPiece);
    }
    pass_on(kPiece);
    return size >= 0;
  }

  void finish() {
    archive_write_close(out_.get());
    pass_on(1);
  }

 private:
  static la_ssize_t append(archive*, void* unsent, const void* bytes, std::size_t size) {
    static_cast<std::string*>(unsent)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  }

  void pass_on(std::size_t least) {
    if (unsent_.size() >= least) take_(std::exchange(unsent_, {}));
  }

  const std::function<void(std::string)>& take_;
  std::string unsent_;
  std::string block_ = std::string(kPiece, '\0');
  Archive out_{archive_write_new(), archive_free};
  std::unique_ptr<archive_entry_linkresolver, decltype(&archive_entry_linkresolver_free)> links_{
      archive_entry_linkresolver_new(), archive_entry_linkresolver_free};
};

void extract(const Fd& source, const std::filesystem::path& folder) {
  const Archive in(archive_read_new(), archive_free);
  const auto check = [&](int status) {
    if (status < ARCHIVE_OK)
      throw MachineError(fmt::format("cannot copy files to {}: {}", folder.string(), error_of(in)));
    return status;
  };
  archive_read_support_format_tar(in.get());
  archive_read_set_options(in.get(), "read_concatenated_archives");
  check(archive_read_open_fd(in.get(), source.get(), kPiece));
  const int flags = ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                    ARCHIVE_EXTRACT_SECURE_SYMLINKS | (geteuid() == 0 ? ARCHIVE_EXTRACT_OWNER : 0);
  const Archive disk(archive_write_disk_new(), archive_free);
  archive_write_disk_set_options(disk.get(), flags);
  for (archive_entry* entry = nullptr; check(archive_read_next_header(in.get(), &entry)) != ARCHIVE_EOF;) {
    const std::filesystem::path path = folder / archive_entry_pathname(entry);
    // A folder that is there already keeps its mode and owner.
    if (archive_entry_filetype(entry) == AE_IFDIR && is_directory(symlink_status(path))) continue;
    archive_entry_copy_pathname(entry, path.c_str());
    if (const char* first = archive_entry_hardlink(entry))
      archive_entry_copy_hardlink(entry, (folder / first).c_str());
    check(archive_read_extract2(in.get(), entry, disk.get()));
  }
}

}  // namespace

std::string pack_folder(const std::filesystem::path& folder, const std::string& name,
                        const std::vector<std::filesystem::path>& left_out,
                        const std::function<void(std::string)>& take) {
  const Archive disk(archive_read_disk_new(), archive_free);
  const auto fail = [&] {
    throw MachineError(fmt::format("cannot pack {}: {}", folder.string(), error_of(disk)));
  };
  archive_read_disk_set_behavior(
      disk.get(), ARCHIVE_READDISK_NO_XATTR | ARCHIVE_READDISK_NO_ACL | ARCHIVE_READDISK_NO_FFLAGS);
  // The folder itself may be a symbolic link, and only that one is followed.
  archive_read_disk_set_symlink_hybrid(disk.get());
  if (archive_read_disk_open(disk.get(), folder.c_str()) != ARCHIVE_OK) fail();
  Packer packer(take);
  std::vector<std::string> unread;
  const Entry entry(archive_entry_new(), archive_entry_free);
  for (int status = 0; (status = archive_read_next_header2(disk.get(), entry.get())) != ARCHIVE_EOF;) {
    if (status == ARCHIVE_FATAL) fail();
    if (status < ARCHIVE_WARN) {
      unread.push_back(error_of(disk));
      continue;
    }
    const std::filesystem::path path = archive_entry_pathname(entry.get());
    if (std::ranges::count(left_out, path) > 0 || archive_entry_filetype(entry.get()) == AE_IFSOCK) continue;
    archive_read_disk_descend(disk.get());
    archive_entry_copy_pathname(entry.get(),
                                (name / path.lexically_relative(folder)).lexically_normal().c_str());
    const bool may_read = archive_entry_filetype(entry.get()) != AE_IFREG || access(path.c_str(), R_OK) == 0;
    if (!may_read || !packer.add(disk, entry.get())) unread.push_back("cannot read " + path.string());
  }
  packer.finish();
  return fmt::format("{}", fmt::join(unread, "\n"));
}

Unpacker::Unpacker(const std::filesystem::path& folder) : pair_(socket_pair(SOCK_STREAM)) {
  // Signals are for the main thread, and a new thread inherits this mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  done_ = std::async(std::launch::async, [this, target = canonical(folder)] {
    // When this is closed, `add` stops sending.
    const Fd source = std::move(pair_.first);
    extract(source, target);
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Unpacker::add(std::string_view piece) {
  for (ssize_t size = 0; !piece.empty() && size >= 0; piece.remove_prefix(std::max<ssize_t>(size, 0))) {
    size = TEMP_FAILURE_RETRY(send(pair_.second.get(), piece.data(), piece.size(), MSG_NOSIGNAL));
    if (size == std::ssize(piece)) return;
  }
  pair_.second = {};
  if (done_.valid()) done_.get();
}

}  // namespace vgrid::cluster
