// The guests, managed by libvirt's QEMU driver inside this process.
#pragma once

#include <libvirt/libvirt.h>

#include <map>

#include "virtualizer/vm/supervisor/switch.h"
#include "virtualizer/vm/supervisor_protocol.h"

namespace vgrid::vm {

class Domains {
 public:
  explicit Domains(std::filesystem::path cache);

  /// Returns the answer that supervisor_protocol.h describes.
  Message start(HostId host, const Blueprint& blueprint, Fd view);
  void stop(HostId host);
  void pause(HostId host);
  void resume(HostId host);
  std::string last_words(HostId host) const;

 private:
  struct Guest {
    /// A new one for each boot.
    std::string name;
    Fd view;
    virDomainPtr domain = nullptr;
  };

  std::filesystem::path cache_;
  Switch switch_;
  virConnectPtr libvirt_;
  std::map<HostId, Guest> guests_;
  int boots_ = 0;
};

}  // namespace vgrid::vm
