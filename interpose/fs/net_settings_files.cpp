#include "interpose/fs/net_settings_files.h"

#include "core/net_settings.h"

namespace vgrid {

std::optional<std::string> net_setting_of(const GuestFile& file) {
  if (!S_ISREG(file.status().st_mode) || file.status().st_size != 0) return std::nullopt;
  constexpr std::string_view kFolder = "/proc/sys/";
  const std::string path = file.link();
  if (!path.starts_with(kFolder)) return std::nullopt;
  for (const std::string& name : NetSettings::names()) {
    if (path.substr(kFolder.size()) == sysctl_path(name)) return name;
  }
  return std::nullopt;
}

}  // namespace vgrid
