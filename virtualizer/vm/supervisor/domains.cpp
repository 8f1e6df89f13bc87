#include "virtualizer/vm/supervisor/domains.h"

#include <libvirt/virterror.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "core/embedded.h"
#include "core/text.h"
#include "virtualizer/vm/requirements.h"
#include "virtualizer/vm/supervisor/domain_xml.h"
#include "virtualizer/vm/supervisor/isolation.h"
#include "virtualizer/vm/supervisor/tool.h"

VGRID_EMBEDDED(vgrid_plugin)

namespace vgrid::vm {
namespace {

namespace fs = std::filesystem;

fs::path libvirt_root() { return kScratch / "libvirt"; }
fs::path plugin_file() { return kScratch / "plugin.so"; }
fs::path console_of(const std::string& name) { return kScratch / (name + ".console"); }

[[noreturn]] void throw_libvirt_error() {
  throw MachineError(fmt::format("libvirt: {}", virGetLastErrorMessage()));
}

virConnectPtr open_libvirt() {
  fs::create_directories(libvirt_root() / "etc");
  // This process is root only in the run's user namespace, and the user's files must keep their owner.
  std::string settings;
  for (const char* line :
       {"stdio_handler=\"file\"", "security_driver=\"none\"", "cgroup_controllers=[]", "namespaces=[]",
        "user=\"root\"", "group=\"root\"", "dynamic_ownership=0", "remember_owner=0"})
    settings.append(line).append("\n");
  write_file(libvirt_root() / "etc/qemu.conf", settings);
  if (virInitialize() < 0 || virEventRegisterDefaultImpl() < 0) throw_libvirt_error();
  std::thread([] {
    while (virEventRunDefaultImpl() == 0) {
    }
  }).detach();
  virConnectPtr connection = virConnectOpen(("qemu:///embed?root=" + libvirt_root().string()).c_str());
  if (!connection) throw_libvirt_error();
  return connection;
}

Fd listen_at(const fs::path& path, int type) {
  Fd socket(checked(::socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  sockaddr_un address{AF_UNIX};
  path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  checked(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "listen for QEMU");
  checked(listen(socket.get(), 1), "listen for QEMU");
  return socket;
}

Fd accept_from(const Fd& listener) {
  return Fd(checked(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "hear from QEMU"));
}

/// The overlay takes all writes to the image, and outlasts a reboot.
fs::path overlay_on(const fs::path& image, HostId host) {
  fs::path overlay = kScratch / fmt::format("{}.qcow2", index(host));
  if (!exists(overlay))
    run_tool({kImageTool, "create", "-q", "-f", "qcow2", "-F", "qcow2", "-b", image, overlay});
  return overlay;
}

std::string indented_tail(std::vector<std::string_view> lines) {
  constexpr std::size_t kLines = 40;
  constexpr std::size_t kWidth = 200;
  std::erase_if(lines, [](std::string_view line) { return trimmed(line).empty(); });
  std::string text;
  for (std::size_t i = lines.size() - std::min(lines.size(), kLines); i < lines.size(); ++i)
    text.append("\n  ").append(trimmed(lines[i]).substr(0, kWidth));
  std::ranges::replace_if(
      text, [](char letter) { return letter != '\n' && (letter < ' ' || letter > '~'); }, '?');
  return text;
}

}  // namespace

Domains::Domains(fs::path cache) : cache_(std::move(cache)), libvirt_(open_libvirt()) {
  write_file(plugin_file(), vgrid_plugin());
}

Message Domains::start(HostId host, const Blueprint& blueprint, Fd view) {
  Guest& guest = guests_[host] = {fmt::format("vm{}", ++boots_), std::move(view)};
  const DomainParts parts{
      .name = guest.name,
      .boot = prepare_boot_files(blueprint.spec, cache_),
      .view = fmt::format("/proc/{}/fd/{}/.", getpid(), guest.view.get()),
      .disk = blueprint.spec.disk ? std::optional(overlay_on(*blueprint.spec.disk, host)) : std::nullopt,
      .console = console_of(guest.name),
      .agent_socket = kScratch / (guest.name + ".agent"),
      .plugin = plugin_file(),
      .plugin_socket = kScratch / (guest.name + ".steps")};
  const Fd agent = listen_at(parts.agent_socket, SOCK_STREAM);
  const Fd steps = listen_at(parts.plugin_socket, SOCK_SEQPACKET);
  Message answer{parts.boot.modules ? "modules" : ""};
  answer.fds.push_back(switch_.add_bridge(guest.name, blueprint.mtu));
  guest.domain = virDomainCreateXML(libvirt_, domain_xml(blueprint, parts).c_str(), 0);
  if (!guest.domain) throw_libvirt_error();
  answer.fds.push_back(accept_from(agent));
  if (blueprint.spec.is_stepped()) answer.fds.push_back(accept_from(steps));
  return answer;
}

// A stepped guest ends when its sockets to the worker are closed, so libvirt may find nothing to destroy.
void Domains::stop(HostId host) {
  const Guest guest = std::move(guests_.extract(host).mapped());
  virDomainDestroy(guest.domain);
  virDomainFree(guest.domain);
  switch_.remove_bridge(guest.name);
}

// If the guest has gone, the worker sees its sockets close.
void Domains::pause(HostId host) {
  virDomainPtr domain = guests_.at(host).domain;
  if (virDomainSuspend(domain) < 0 && virDomainIsActive(domain) == 1)
    throw MachineError("libvirt cannot pause a guest");
}

void Domains::resume(HostId host) {
  virDomainPtr domain = guests_.at(host).domain;
  if (virDomainResume(domain) < 0 && virDomainIsActive(domain) == 1)
    throw MachineError("libvirt cannot resume a guest");
}

std::string Domains::last_words(HostId host) const {
  const std::string& name = guests_.at(host).name;
  const std::string console = read_file(console_of(name)).value_or("");
  const std::string log = read_file(libvirt_root() / "log/qemu" / (name + ".log")).value_or("");
  std::vector<std::string_view> complaints = split(log, '\n');
  std::erase_if(complaints, [](std::string_view line) {
    const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
    return has(": warning: ") || !(has("qemu-system-x86_64:") || line.starts_with("vgrid:"));
  });
  std::vector<std::string_view> lines = split(console, '\n');
  // A panic's stack trace can be longer than the tail, so its first line is moved to the end.
  std::stable_partition(lines.begin(), lines.end(),
                        [](std::string_view line) { return line.find("Kernel panic") == line.npos; });
  const std::string tail = indented_tail(std::move(lines));
  return (tail.empty() ? "Its console is empty." : "The last lines of its console:" + tail) +
         (complaints.empty() ? "" : "\nQEMU said:" + indented_tail(complaints));
}

}  // namespace vgrid::vm
