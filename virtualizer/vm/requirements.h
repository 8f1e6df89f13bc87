// What a machine needs in order to run virtual machines. Each function returns what is wrong, if anything.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace vgrid::vm {

constexpr const char* kQemu = "/usr/bin/qemu-system-x86_64";
constexpr const char* kSwitchDaemon = "/usr/lib/openvswitch-switch/ovs-vswitchd";
constexpr const char* kSwitchSchema = "/usr/share/openvswitch/vswitch.ovsschema";
constexpr const char* kImageTool = "/usr/bin/qemu-img";

/// The newest of Debian's generic kernels in /boot. Its cloud kernels have no 9p.
std::optional<std::filesystem::path> packaged_kernel();

std::optional<std::string> missing_packages(bool needs_kernel, bool needs_images);
std::optional<std::string> trouble_with_tun();
std::optional<std::string> trouble_with_kvm();

}  // namespace vgrid::vm
