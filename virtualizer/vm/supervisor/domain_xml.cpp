#include "virtualizer/vm/supervisor/domain_xml.h"

#include <fmt/format.h>

#include <pugixml.hpp>

#include "virtualizer/vm/agent_protocol.h"
#include "virtualizer/vm/frame_socket.h"
#include "virtualizer/vm/requirements.h"

namespace vgrid::vm {
namespace {

using Accel = VmSpec::Accel;
using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

pugi::xml_node add(pugi::xml_node parent, const char* name, Attributes attributes = {},
                   const std::string& text = "") {
  pugi::xml_node node = parent.append_child(name);
  for (const auto& [key, value] : attributes) node.append_attribute(key) = value.c_str();
  if (!text.empty()) node.text() = text.c_str();
  return node;
}

std::string kernel_command_line(Accel accel) {
  std::string line = fmt::format(
      "console=ttyS0 quiet panic=-1 rdinit={} mitigations=off no_timer_check nowatchdog cryptomgr.notests "
      "random.trust_cpu=on init_on_alloc=0 rodata=off initcall_blacklist=ftrace_check_for_weak_functions",
      kAgentPath);
  // KVM's own clock stands still in a pause, but its time stamp counter does not.
  line += accel == Accel::kvm ? " clocksource=kvm-clock" : " tsc=reliable";
  // When instructions are counted, the time stamp counter is QEMU's clock in nanoseconds.
  return accel == Accel::tcg ? line + " tsc_early_khz=1000000" : line;
}

// With no ACPI and no HPET, Linux has no second clock to refine the first against.
void add_processor(pugi::xml_node domain, const Blueprint& blueprint) {
  const pugi::xml_node cores = add(domain, "vcpu", {}, std::to_string(blueprint.cores));
  if (blueprint.spec.is_stepped()) pugi::xml_node(cores).append_attribute("cpuset") = blueprint.core;
  const bool is_real = blueprint.spec.accel == Accel::kvm;
  const pugi::xml_node cpu =
      add(domain, "cpu", {{"mode", is_real ? "host-passthrough" : "custom"}, {"check", "none"}});
  if (!is_real) {
    // Later models advertise a fast `rep movsb`. Guests would then copy with it, and each byte would count as
    // an instruction.
    add(cpu, "model", {}, "Westmere");
    add(cpu, "feature", {{"policy", "require"}, {"name", "rdrand"}});
  }
  add(cpu, "topology", {{"sockets", "1"}, {"cores", std::to_string(blueprint.cores)}, {"threads", "1"}});
  const pugi::xml_node clock = add(domain, "clock", {{"offset", "utc"}});
  add(clock, "timer", {{"name", "rtc"}, {"track", "guest"}});
  add(clock, "timer", {{"name", "hpet"}, {"present", "no"}});
}

void add_share(pugi::xml_node devices, const std::filesystem::path& folder, const char* tag, bool keeps_ids,
               bool is_writable) {
  const pugi::xml_node share =
      add(devices, "filesystem",
          {{"type", "mount"}, {"accessmode", keeps_ids ? "squash" : "passthrough"}, {"multidevs", "remap"}});
  add(share, "source", {{"dir", folder}});
  add(share, "target", {{"dir", tag}});
  if (!is_writable) add(share, "readonly");
}

void add_interface(pugi::xml_node devices, const Blueprint& blueprint, const std::string& bridge) {
  const pugi::xml_node interface = add(devices, "interface", {{"type", "bridge"}});
  add(interface, "mac", {{"address", fmt::format("{:02x}", fmt::join(mac_of(blueprint.address), ":"))}});
  add(interface, "source", {{"bridge", bridge}});
  add(interface, "virtualport", {{"type", "openvswitch"}});
  add(interface, "model", {{"type", "virtio"}});
  add(interface, "mtu", {{"size", std::to_string(blueprint.mtu.count)}});
  add(interface, "rom", {{"enabled", "no"}});
  const pugi::xml_node driver = add(interface, "driver", {{"name", "qemu"}});
  add(driver, "host",
      {{"csum", "off"}, {"gso", "off"}, {"tso4", "off"}, {"tso6", "off"}, {"ecn", "off"}, {"ufo", "off"}});
}

void add_devices(pugi::xml_node devices, const Blueprint& blueprint, const DomainParts& parts) {
  add(devices, "emulator", {}, kQemu);
  add(devices, "controller", {{"type", "usb"}, {"model", "none"}});
  add(devices, "memballoon", {{"model", "none"}});
  add(add(devices, "serial", {{"type", "file"}}), "source", {{"path", parts.console}});
  const pugi::xml_node line = add(devices, "channel", {{"type", "unix"}});
  add(line, "source", {{"mode", "connect"}, {"path", parts.agent_socket}});
  add(line, "target", {{"type", "virtio"}, {"name", "vgrid"}});
  add_interface(devices, blueprint, parts.name);
  add_share(devices, parts.view, kRootShare, blueprint.keeps_ids, true);
  add_share(devices, parts.view / "grid", kGridShare, blueprint.keeps_ids, true);
  if (parts.boot.modules) add_share(devices, *parts.boot.modules, kModulesShare, true, false);
  if (!parts.disk) return;
  const pugi::xml_node disk = add(devices, "disk", {{"type", "file"}, {"device", "disk"}});
  add(disk, "driver", {{"name", "qemu"}, {"type", "qcow2"}, {"queues", "1"}});
  add(disk, "source", {{"file", *parts.disk}});
  add(disk, "target", {{"dev", "vda"}, {"bus", "virtio"}});
}

void add_stepping(pugi::xml_node domain, const DomainParts& parts) {
  const pugi::xml_node words = add(domain, "qemu:commandline");
  const auto option = [&](const char* name, const std::string& value) {
    add(words, "qemu:arg", {{"value", name}});
    add(words, "qemu:arg", {{"value", value}});
  };
  option("-icount", "shift=0,sleep=off");
  option("-plugin", fmt::format("{},socket={}", parts.plugin.string(), parts.plugin_socket.string()));
  // Without ioeventfd, a device takes a request at the instruction that makes it.
  for (const char* device : {"9p", "blk", "net", "serial"})
    option("-global", fmt::format("virtio-{}-pci.ioeventfd=off", device));
}

}  // namespace

std::string domain_xml(const Blueprint& blueprint, const DomainParts& parts) {
  pugi::xml_document document;
  const pugi::xml_node domain = add(document, "domain",
                                    {{"type", blueprint.spec.accel == Accel::kvm ? "kvm" : "qemu"},
                                     {"xmlns:qemu", "http://libvirt.org/schemas/domain/qemu/1.0"}});
  add(domain, "name", {}, parts.name);
  add(domain, "memory", {{"unit", "bytes"}}, std::to_string(blueprint.memory.count));
  add_processor(domain, blueprint);
  const pugi::xml_node system = add(domain, "os");
  add(system, "type", {{"arch", "x86_64"}, {"machine", "pc"}}, "hvm");
  add(system, "kernel", {}, parts.boot.kernel);
  add(system, "initrd", {}, parts.boot.initramfs);
  add(system, "cmdline", {}, kernel_command_line(blueprint.spec.accel));
  add(domain, "on_reboot", {}, "destroy");
  add_devices(add(domain, "devices"), blueprint, parts);
  if (blueprint.spec.is_stepped()) add_stepping(domain, parts);
  std::ostringstream text;
  document.save(text);
  return text.str();
}

}  // namespace vgrid::vm
