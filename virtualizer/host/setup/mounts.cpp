#include "virtualizer/host/setup/mounts.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "core/errors.h"
#include "core/fd.h"

namespace vgrid::setup {

namespace {

// One call where the parent exists. A host needs a hundred of these, and a grid may have thousands of hosts.
void have_folder(const fs::path& path) {
  if (mkdir(path.c_str(), 0777) < 0 && errno != EEXIST) fs::create_directories(path);
}

}  // namespace

void make_folder(const fs::path& path, mode_t mode) {
  have_folder(path);
  checked(chmod(path.c_str(), mode), "set the mode of " + path.string());
}

void mount_new(const char* type, const fs::path& target, unsigned long flags, const std::string& options) {
  have_folder(target);
  checked(mount(type, target.c_str(), type, flags, options.c_str()),
          fmt::format("mount {} for a host", type));
}

void bind(const fs::path& source, const fs::path& target) {
  const auto try_bind = [&] {
    return mount(source.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr);
  };
  if (try_bind() == 0) return;
  if (fs::is_directory(source)) {
    have_folder(target);
  } else if (!fs::exists(target)) {
    write_file(target, "");
  }
  checked(try_bind(), "mount " + source.string() + " for a host");
}

void bind_read_only(const fs::path& source, const fs::path& target) {
  bind(source, target);
  mount_attr change{.attr_set = MOUNT_ATTR_RDONLY};
  checked(mount_setattr(AT_FDCWD, target.c_str(), AT_RECURSIVE, &change, sizeof change),
          "protect " + source.string());
}

bool try_overlay(const std::vector<fs::path>& layers, const fs::path& target, const fs::path& scratch) {
  // Naming layers by descriptor keeps commas and colons in a path out of the options.
  std::vector<Fd> held;
  std::vector<std::string> names;
  for (const fs::path& layer : layers) {
    held.emplace_back(open(layer.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    names.push_back(fmt::format("/proc/self/fd/{}", held.back().get()));
  }
  std::string options = fmt::format("userxattr,lowerdir={}", fmt::join(names, ":"));
  if (!scratch.empty()) {
    make_folder(scratch / "upper", static_cast<mode_t>(fs::status(layers.back()).permissions()) | S_IRWXU);
    make_folder(scratch / "work");
    held.emplace_back(open(scratch.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    // Without `volatile`, the end of each host would flush all of the machine's disk.
    options += fmt::format(",volatile,upperdir=/proc/self/fd/{0}/upper,workdir=/proc/self/fd/{0}/work",
                           held.back().get());
  }
  have_folder(target);
  return mount("overlay", target.c_str(), "overlay", MS_NOATIME, options.c_str()) == 0;
}

Fd detached_mount(const fs::path& source) {
  return Fd(checked(open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE),
                    "mount " + source.string() + " for a host"));
}

void attach_mount(const Fd& tree, const fs::path& target) {
  std::error_code error;
  if (fs::create_directories(target, error); error)
    throw MachineError(fmt::format("cannot make the mount point {}: {}", target.string(), error.message()));
  checked(
      move_mount(tree.get(), "", AT_FDCWD, target.c_str(), MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS),
      "mount " + target.string() + " on a host");
}

void make_whiteout(const fs::path& path) {
  fs::create_directories(path.parent_path());
  checked(mknod(path.c_str(), S_IFCHR, 0), "hide " + path.filename().string());
}

MountTable::MountTable() {
  const std::unique_ptr<FILE, decltype(&endmntent)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  if (!table) throw_errno("list the machine's mounts");
  while (const mntent* entry = getmntent(table.get())) types_[entry->mnt_dir] = entry->mnt_type;
}

bool MountTable::has_mounts_under(const fs::path& folder) const {
  const std::string prefix = (folder / "").string();
  const auto first = types_.upper_bound(prefix);
  return first != types_.end() && first->first.starts_with(prefix);
}

bool MountTable::is_special(const fs::path& folder) const {
  constexpr std::array kTypes{"proc",    "sysfs", "devtmpfs", "devpts",     "cgroup",
                              "cgroup2", "nsfs",  "autofs",   "rpc_pipefs", "mqueue"};
  const auto found = types_.find(folder);
  return found != types_.end() && std::ranges::count(kTypes, found->second) > 0;
}

}  // namespace vgrid::setup
