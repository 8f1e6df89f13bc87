#include "virtualizer/vm/supervisor/switch.h"

#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "virtualizer/vm/frame_socket.h"
#include "virtualizer/vm/requirements.h"
#include "virtualizer/vm/supervisor/isolation.h"
#include "virtualizer/vm/supervisor/tool.h"

namespace vgrid::vm {
namespace {

constexpr const char* kPatience = "--timeout=60";

void bring_up(const std::string& interface) {
  const Fd socket(checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket"));
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_UP | IFF_NOARP;
  checked(ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring a bridge up");
}

}  // namespace

Switch::Switch() {
  const std::string file = kScratch / "conf.db";
  const std::filesystem::path socket = kScratch / "db.sock";
  run_tool({"ovsdb-tool", "create", file, kSwitchSchema});
  database_.emplace(
      std::vector<std::string>{"ovsdb-server", file, "-vsyslog:off", "--remote=punix:" + socket.string()},
      Subprocess::Options{});
  while (!exists(socket)) {
    if (database_->ends_within(2ms)) throw MachineError("ovsdb-server failed: " + database_->words());
  }
  run_tool({"ovs-vsctl", kPatience, "--retry", "--no-wait", "init"});
  daemon_.emplace(
      std::vector<std::string>{kSwitchDaemon, "--disable-system", "--disable-system-route", "-vsyslog:off"},
      Subprocess::Options{});
}

// The bridge floods every frame. A learning switch would hold some back, and the worker waits for each that
// was sent.
Fd Switch::add_bridge(const std::string& name, Bytes mtu) {
  try {
    run_tool({"ovs-vsctl", kPatience, "add-br", name, "--", "set", "bridge", name, "datapath_type=netdev",
              "fail_mode=secure", "other-config:forward-bpdu=true", "--", "set", "interface", name,
              fmt::format("mtu_request={}", mtu.count)});
    run_tool({"ovs-ofctl", kPatience, "add-flow", name, "actions=all"});
  } catch (const MachineError& error) {
    throw MachineError(fmt::format("{}\n{}", error.what(), daemon_->words()));
  }
  bring_up(name);
  return open_frame_socket(name);
}

void Switch::remove_bridge(const std::string& name) { run_tool({"ovs-vsctl", kPatience, "del-br", name}); }

}  // namespace vgrid::vm
