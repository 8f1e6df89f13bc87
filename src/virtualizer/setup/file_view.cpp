#include "virtualizer/setup/file_view.h"

#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "virtualizer/setup/kernel_folders.h"
#include "virtualizer/setup/settings_files.h"

namespace vgrid::setup {
namespace {

constexpr mode_t kOpenToAll = 01777;
constexpr std::uintmax_t kLargestCopy = 1 << 16;

fs::path host_stage() { return fs::path(kStage) / "host"; }
fs::path in_view(const fs::path& path) { return host_stage() / "root" / path.relative_path(); }
fs::path input_mask() { return fs::path(kStage) / "input-mask"; }

bool is_replaced(const fs::path& folder) {
  constexpr std::array kOwn{"/proc", "/sys",  "/dev",  "/tmp",       "/run",
                            "/home", "/root", "/grid", "/lost+found"};
  return std::ranges::count(kOwn, folder.string()) > 0;
}

/// Finds the results folders in an input folder, so that a run sees the same input however many came before.
class ResultsFinder {
 public:
  explicit ResultsFinder(fs::path current) : current_(std::move(current)) {}
  std::vector<fs::path> found;

  /// Returns whether `folder` holds results and nothing else.
  bool search(const fs::path& folder, int depth) {
    std::error_code ignored;
    std::vector<fs::path> results;
    bool has_more = false;
    for (const auto& entry : fs::directory_iterator(folder, ignored)) {
      const fs::path& path = entry.path();
      const bool leads_to_current = current_.string().starts_with(path.string() + "/");
      const bool searched = (path == current_ || leads_to_current || --budget_ > 0) &&
                            entry.is_directory(ignored) && !entry.is_symlink(ignored);
      if (searched && (is_results(path) || ((depth > 0 || leads_to_current) && search(path, depth - 1)))) {
        results.push_back(path);
      } else {
        has_more = true;
      }
    }
    if (has_more || depth == kDepth) found.insert(found.end(), results.begin(), results.end());
    return !has_more && !results.empty();
  }

  static constexpr int kDepth = 2;

 private:
  static bool is_results(const fs::path& folder) {
    std::error_code ignored;
    return fs::exists(folder / "resolved.yaml", ignored) && fs::exists(folder / "logs", ignored);
  }

  fs::path current_;
  /// The input may be a folder as large as a home.
  int budget_ = 5000;
};

}  // namespace

FileView::FileView(const Experiment& experiment, std::optional<fs::path> results, bool keeps_ids)
    : experiment_(experiment),
      kept_(results ? fs::canonical(*results) : fs::path(kStage) / "kept"),
      keeps_ids_(keeps_ids),
      skeleton_(mounts_, keeps_ids) {}

void FileView::prepare_run() const {
  checked(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make the run's mounts private");
  mount_new("tmpfs", kStage, MS_NOATIME, "mode=755");
  skeleton_.build();
  make_folder(kept_ / "shared", kOpenToAll);
  make_folder(input_mask());
  ResultsFinder finder(kept_);
  finder.search(experiment_.input, ResultsFinder::kDepth);
  for (const fs::path& results : finder.found)
    make_whiteout(input_mask() / results.lexically_relative(experiment_.input));
}

void FileView::prepare_host(HostId host) const {
  make_folder(kept_ / "hosts" / experiment_.grid.name_of(host), kOpenToAll);
  prepare_hardware_folders(experiment_.grid.spec_of(host));
}

void FileView::enter(HostId host) const {
  mount_new("tmpfs", host_stage(), MS_NOATIME, "mode=755");
  const fs::path root = in_view("/");
  make_folder(root);
  bind(root, root);
  int overlays = 0;
  mirror_entries("/", overlays);
  make_fresh_folders();
  mount_kernel_folders(root, experiment_.grid.spec_of(host), keeps_ids_);
  mount_grid(host);

  checked(chdir(root.c_str()), "enter a host's root");
  checked(syscall(SYS_pivot_root, ".", "."), "change a host's root");
  checked(umount2(".", MNT_DETACH), "detach the machine's root");
  checked(chdir("/"), "enter a host's root");
  write_settings_files(experiment_, host);
}

void FileView::mirror(const fs::path& folder, int& overlays) const {
  make_folder(in_view(folder));
  if (mounts_.is_special(folder) || access(folder.c_str(), X_OK) < 0) return;
  if (mounts_.has_mounts_under(folder) && !skeleton_.replaces(folder)) {
    mirror_entries(folder, overlays);
  } else if (!try_overlay(skeleton_.layers_for(folder), in_view(folder),
                          host_stage() / std::to_string(overlays++))) {
    if (folder == "/etc") throw_errno("mount an overlay file system");
    // Some file systems cannot lie under an overlay.
    bind_read_only(folder, in_view(folder));
  }
}

void FileView::mirror_entries(const fs::path& folder, int& overlays) const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const fs::path& path = entry.path();
    if (is_replaced(path)) continue;
    if (entry.is_symlink(ignored)) {
      fs::copy_symlink(path, in_view(path));
    } else if (entry.is_directory(ignored)) {
      mirror(path, overlays);
    } else if (entry.is_regular_file(ignored) && entry.file_size(ignored) <= kLargestCopy) {
      fs::copy_file(path, in_view(path), ignored);
    } else if (entry.is_regular_file(ignored)) {
      bind_read_only(path, in_view(path));
    }
  }
}

void FileView::make_fresh_folders() const {
  make_folder(in_view("/tmp"), kOpenToAll);
  make_folder(in_view("/run/lock"), kOpenToAll);
  make_folder(in_view("/root"), 0700);
  make_folder(in_view("/home"));
  for (const Skeleton::Entry& home : skeleton_.homes()) {
    make_folder(in_view(home.path));
    if (!keeps_ids_)
      checked(chown(in_view(home.path).c_str(), home.status.st_uid, home.status.st_gid), "make a home");
  }
  if (fs::is_directory(fs::symlink_status(in_view("/var/tmp")))) {
    make_folder(host_stage() / "var-tmp", kOpenToAll);
    bind(host_stage() / "var-tmp", in_view("/var/tmp"));
  }
}

void FileView::mount_grid(HostId host) const {
  bind(kept_ / "hosts" / experiment_.grid.name_of(host), in_view("/grid/work"));
  bind(kept_ / "shared", in_view("/grid/shared"));
  const fs::path input = in_view("/grid/input");
  if (try_overlay({input_mask(), experiment_.input}, input)) return;
  // Without an overlay, results folders can only be shown empty.
  bind_read_only(experiment_.input, input);
  for (const auto& entry : fs::recursive_directory_iterator(input_mask())) {
    if (entry.is_character_file())
      mount_new("tmpfs", input / entry.path().lexically_relative(input_mask()), MS_RDONLY);
  }
}

}  // namespace vgrid::setup
