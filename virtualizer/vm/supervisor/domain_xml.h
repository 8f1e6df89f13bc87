// A guest as libvirt wants it described.
#pragma once

#include "virtualizer/vm/supervisor/boot_files.h"
#include "virtualizer/vm/supervisor_protocol.h"

namespace vgrid::vm {

struct DomainParts {
  /// Also that of its bridge.
  std::string name;
  BootFiles boot;
  std::filesystem::path view;
  std::optional<std::filesystem::path> disk;
  std::filesystem::path console;
  std::filesystem::path agent_socket;
  std::filesystem::path plugin;
  std::filesystem::path plugin_socket;
};

std::string domain_xml(const Blueprint& blueprint, const DomainParts& parts);

}  // namespace vgrid::vm
