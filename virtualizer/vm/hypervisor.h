// The worker's side of the program `vgrid-vm`, which holds libvirt, the switch and every QEMU.
#pragma once

#include "core/ids.h"
#include "core/subprocess.h"
#include "grid/vm_spec.h"
#include "virtualizer/host/core_pinning.h"
#include "virtualizer/vm/driver.h"

namespace vgrid::vm {

struct Blueprint;
struct SupervisorRequest;

class Hypervisor {
 public:
  struct Started {
    Lines lines;
    bool has_modules;
  };

  /// The program joins the user namespace of `spawner`.
  Hypervisor(pid_t spawner, const PinnedCore& core, std::filesystem::path cache)
      : spawner_(spawner), core_(core), cache_(std::move(cache)) {}
  Hypervisor(const Hypervisor&) = delete;
  ~Hypervisor() { end(); }

  /// `view` is the root of the host's files.
  Started start(HostId host, Blueprint blueprint, const Fd& view);
  /// Close the sockets that `start` returned first.
  void stop(HostId host);
  void pause(HostId host);
  void resume(HostId host);
  /// The end of the guest's console, and what QEMU has complained of.
  std::string last_words(HostId host);

  /// Waits until the switch and every QEMU are gone.
  void end();

 private:
  Message ask(const SupervisorRequest& order, std::span<const int> fds = {});

  pid_t spawner_;
  const PinnedCore& core_;
  std::filesystem::path cache_;
  Fd socket_;
  std::optional<Subprocess> supervisor_;
};

}  // namespace vgrid::vm
