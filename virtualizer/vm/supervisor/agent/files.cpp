#include "virtualizer/vm/supervisor/agent/files.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <set>

#include "core/errors.h"
#include "core/fd.h"

namespace vgrid::agent {
namespace {

namespace fs = std::filesystem;

constexpr const char* kView = "/vgrid/view";
constexpr const char* kDisk = "/vgrid/disk";

std::set<fs::path> entries_of(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

void mount_at(const fs::path& target, const std::string& type, const std::string& options = "",
              const std::string& source = "") {
  fs::create_directories(target);
  checked(mount((source.empty() ? type : source).c_str(), target.c_str(), type.c_str(), MS_NOATIME,
                options.c_str()),
          "mount " + type + " on " + target.string());
}

// With one user id on the machine all files seem to be root's, so the guest must not check who owns them.
void mount_share(const fs::path& target, const char* tag, const std::string& cache, bool keeps_ids) {
  mount_at(target, "9p",
           "trans=virtio,version=9p2000.L,msize=512000,cache=" + cache + (keeps_ids ? ",access=any" : ""),
           tag);
}

bool mount_system_from_disk() {
  fs::create_directories(kDisk);
  for (const fs::path& device : entries_of("/dev")) {
    if (!device.filename().string().starts_with("vda") ||
        mount(device.c_str(), kDisk, "ext4", MS_NOATIME, nullptr) < 0)
      continue;
    std::error_code ignored;
    if (fs::exists(fs::symlink_status(fs::path(kDisk) / "bin/sh", ignored))) return true;
    umount(kDisk);
  }
  return false;
}

void move_into(const char* root) {
  checked(chdir(root), "enter the new root");
  checked(mount(".", "/", nullptr, MS_MOVE, nullptr), "move the new root");
  checked(chroot("."), "change the root");
  checked(chdir("/"), "enter the new root");
}

using Texts = std::map<std::string, std::string>;

Texts texts_in_view(std::initializer_list<const char*> names) {
  Texts texts;
  for (const std::string name : names) {
    // The zone's link leads out of the view.
    const fs::path file = kView + ("/etc/" + name);
    const fs::path source = fs::is_symlink(file) ? kView + fs::read_symlink(file).string() : file.string();
    texts["/etc/" + name] = read_file(source).value_or("");
  }
  return texts;
}

void enter_own_root(bool is_on_disk) {
  const Texts settings =
      texts_in_view({"hostname", "hosts", "resolv.conf", "machine-id", "timezone", "localtime"});
  const Texts accounts = texts_in_view({"passwd", "group"});
  checked(umount(kView), "unmount the host's view");
  if (is_on_disk) move_into(kDisk);
  fs::create_directories("/etc");
  for (const auto& [file, text] : settings) {
    fs::remove(file);
    write_file(file, text);
  }
  for (const auto& [file, text] : accounts) {
    if (!fs::exists(file)) write_file(file, text);
  }
}

void mount_kernel_folders() {
  mount_at("/dev", "devtmpfs");
  mount_at("/dev/pts", "devpts", "mode=620,gid=5");
  mount_at("/proc", "proc");
  mount_at("/sys", "sysfs");
  mount_at("/sys/fs/cgroup", "cgroup2");
  for (const char* folder : {"/tmp", "/dev/shm"}) mount_at(folder, "tmpfs");
  mount_at("/run", "tmpfs", "mode=755");
  fs::create_directory("/run/lock");
  fs::permissions("/run/lock", fs::perms::all | fs::perms::sticky_bit);
  fs::create_symlink("/proc/self/fd", "/dev/fd");
  int number = 0;
  for (const char* name : {"/dev/stdin", "/dev/stdout", "/dev/stderr"})
    fs::create_symlink("/proc/self/fd/" + std::to_string(number++), name);
}

}  // namespace

void start_drivers() {
  mount_at("/dev", "devtmpfs");
  for (const fs::path& module : entries_of(vm::kEarlyModules)) {
    const Fd file(open(module.c_str(), O_RDONLY | O_CLOEXEC));
    checked(syscall(SYS_finit_module, file.get(), "", 0), "load " + module.string());
    fs::remove(module);
  }
}

void enter_root(const vm::GuestSettings& settings) {
  mount_share(kView, vm::kRootShare, "loose", settings.keeps_ids);
  const bool is_on_disk = settings.has_disk && mount_system_from_disk();
  checked(umount2("/dev", MNT_DETACH), "unmount the first /dev");
  if (is_on_disk || settings.has_initrd) {
    enter_own_root(is_on_disk);
  } else {
    move_into(kView);
  }
  mount_kernel_folders();
  // Other hosts share a part of it, and a crash or the end of the run must lose no write.
  mount_share("/grid", vm::kGridShare, "mmap", settings.keeps_ids);
  utsname kernel{};
  uname(&kernel);
  if (settings.has_modules)
    mount_share(fs::path("/lib/modules") / kernel.release, vm::kModulesShare, "loose", true);
}

}  // namespace vgrid::agent
