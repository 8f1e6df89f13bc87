#include "virtualizer/vm/requirements.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>

#include <cstring>

#include "core/fd.h"

namespace vgrid::vm {

namespace fs = std::filesystem;

std::optional<fs::path> packaged_kernel() {
  std::optional<fs::path> newest;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator("/boot", ignored)) {
    const std::string name = file.filename();
    if (!name.starts_with("vmlinuz-") || !(name.ends_with("-amd64") || name.ends_with("-generic")) ||
        name.ends_with("-cloud-amd64"))
      continue;
    if (!newest || strverscmp(file.c_str(), newest->c_str()) > 0) newest = file;
  }
  return newest;
}

std::optional<std::string> missing_packages(bool needs_kernel, bool needs_images) {
  std::vector<std::string_view> missing;
  const auto need = [&](std::string_view package, const char* file) {
    if (std::error_code ignored; !fs::is_regular_file(file, ignored)) missing.push_back(package);
  };
  need("qemu-system-x86", kQemu);
  need("libvirt-daemon-driver-qemu",
       "/usr/lib/x86_64-linux-gnu/libvirt/connection-driver/libvirt_driver_qemu.so");
  need("openvswitch-switch", kSwitchDaemon);
  if (needs_images) need("qemu-utils", kImageTool);
  if (needs_kernel && !packaged_kernel()) missing.emplace_back("linux-image-amd64");
  if (missing.empty()) return std::nullopt;
  return fmt::format("packages are missing; run: apt-get install {}", fmt::join(missing, " "));
}

std::optional<std::string> trouble_with_tun() {
  if (Fd(open("/dev/net/tun", O_RDWR | O_CLOEXEC))) return std::nullopt;
  return fmt::format("/dev/net/tun cannot be opened ({}); load the module tun, and give that file mode 666",
                     std::strerror(errno));
}

std::optional<std::string> trouble_with_kvm() {
  const Fd kvm(open("/dev/kvm", O_RDWR | O_CLOEXEC));
  if (kvm && Fd(ioctl(kvm.get(), KVM_CREATE_VM, 0))) return std::nullopt;
  return fmt::format("/dev/kvm cannot be used ({}); turn virtualisation on, and join the group kvm",
                     std::strerror(errno));
}

}  // namespace vgrid::vm
