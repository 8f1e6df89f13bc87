// The worker's side of the program `vgrid-vm`, which holds libvirt, the switch and every QEMU.
#pragma once

#include "core/ids.h"
#include "core/subprocess.h"
#include "grid/vm_spec.h"
#include "virtualizer/core_pinning.h"
#include "virtualizer/vm/driver.h"

namespace vgrid::vm {

struct Blueprint;
struct KeeperOrder;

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
  /// Close its lines first.
  void stop(HostId host);
  void pause(HostId host);
  void resume(HostId host);
  /// The end of the guest's console, and what QEMU has complained of.
  std::string last_words(HostId host);

  /// Waits until the switch and every QEMU are gone.
  void end();

 private:
  Message ask(const KeeperOrder& order, std::span<const int> fds = {});

  pid_t spawner_;
  const PinnedCore& core_;
  std::filesystem::path cache_;
  Fd socket_;
  std::optional<Subprocess> keeper_;
};

}  // namespace vgrid::vm
