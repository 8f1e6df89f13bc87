#include "virtualizer/host/setup/settings_files.h"

#include <fmt/format.h>

#include "core/fd.h"
#include "core/random.h"
#include "core/text.h"

namespace vgrid::setup {
namespace {

// The machine's file may be a link, to a place that the host does not have.
void replace(const char* path, const std::string& text) {
  std::filesystem::remove(path);
  write_file(path, text);
}

std::string name_services() {
  const std::string machine = read_file("/etc/nsswitch.conf").value_or("");
  std::string text;
  for (const std::string_view line : split(trimmed(machine), '\n')) {
    if (!line.starts_with("hosts:")) text.append(line).append("\n");
  }
  return text + "hosts: files dns\n";
}

}  // namespace

void write_settings_files(const Experiment& experiment, HostId host, const std::string& zone_rules) {
  const Node& node = experiment.grid.node_of(host);
  // A root of unpacked packages has no accounts.
  std::filesystem::create_directories("/etc");
  if (!std::filesystem::exists("/etc/passwd")) replace("/etc/passwd", "root:x:0:0:root:/root:/bin/sh\n");
  if (!std::filesystem::exists("/etc/group")) replace("/etc/group", "root:x:0:\n");
  replace("/etc/hostname", node.name + "\n");
  std::string hosts = "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n";
  for (const IpAddress address : {IpAddress(node.address), ipv6_of(node.address)}) {
    if (speaks(node.ip, address))
      hosts += fmt::format("{} {} {}\n", address.text(), node.name, node.name.substr(0, node.name.find('.')));
  }
  replace("/etc/hosts", hosts);
  // Without this, the C library would take only the first line for a name.
  if (node.ip == IpVersions::dual) replace("/etc/host.conf", "multi on\n");
  // Not every resolver takes "search ." for an empty list.
  replace("/etc/resolv.conf", fmt::format("nameserver {}\nsearch {}\n", kNameServer.text(),
                                          experiment.grid.name_of(experiment.grid[host].site)));
  replace("/etc/nsswitch.conf", name_services());

  RandomStream random(experiment.seed, "machine id of " + node.name);
  const std::uint64_t first_half = random.next();
  replace("/etc/machine-id", fmt::format("{:016x}{:016x}\n", first_half, random.next()));

  const std::string& zone = experiment.grid.spec_of(host).timezone;
  replace("/etc/timezone", zone + "\n");
  replace("/etc/localtime", zone_rules);
  // Some programs take the zone's name from the link.
  if (const std::string rules = "/usr/share/zoneinfo/" + zone; std::filesystem::exists(rules)) {
    std::filesystem::remove("/etc/localtime");
    std::filesystem::create_symlink(rules, "/etc/localtime");
  }
}

}  // namespace vgrid::setup
