#include "virtualizer/vm/hypervisor.h"

#include <poll.h>
#include <sys/socket.h>

#include "core/errors.h"
#include "core/interrupt.h"
#include "virtualizer/vm/requirements.h"
#include "virtualizer/vm/supervisor_protocol.h"

namespace vgrid::vm {

Hypervisor::Started Hypervisor::start(HostId host, Blueprint blueprint, const Fd& view) {
  const VmSpec& spec = blueprint.spec;
  for (const auto& trouble : {missing_packages(!spec.kernel, spec.disk.has_value()), trouble_with_tun(),
                              spec.accel == VmSpec::Accel::kvm ? trouble_with_kvm() : std::nullopt}) {
    if (trouble) throw MachineError(*trouble);
  }
  if (!supervisor_) {
    FdPair channel = socket_pair(SOCK_SEQPACKET);
    supervisor_.emplace(
        std::vector<std::string>{sibling_program("vgrid-vm"), std::to_string(spawner_), cache_},
        Subprocess::Options{.input = channel.second.get()});
    socket_ = std::move(channel.first);
  }
  blueprint.core = core_.number();
  const int root = view.get();
  Message answer = ask({SupervisorRequest::Kind::start, host, std::move(blueprint)}, {&root, 1});
  answer.fds.resize(3);
  return {{std::move(answer.fds[0]), std::move(answer.fds[1]), std::move(answer.fds[2])},
          !answer.text.empty()};
}

void Hypervisor::stop(HostId host) { ask({SupervisorRequest::Kind::stop, host}); }
void Hypervisor::pause(HostId host) { ask({SupervisorRequest::Kind::pause, host}); }
void Hypervisor::resume(HostId host) { ask({SupervisorRequest::Kind::resume, host}); }
std::string Hypervisor::last_words(HostId host) {
  return ask({SupervisorRequest::Kind::last_words, host}).text;
}

Message Hypervisor::ask(const SupervisorRequest& order, std::span<const int> fds) {
  send_message(socket_.get(), pack(order), fds);
  for (pollfd input{socket_.get(), POLLIN, 0}; poll(&input, 1, 100) <= 0;) throw_if_interrupted();
  auto answer = receive_message(socket_.get());
  if (!answer) throw MachineError("vgrid-vm has ended: " + supervisor_->words());
  if (!answer->text.starts_with(kDone)) throw MachineError(answer->text);
  answer->text.erase(0, kDone.size());
  return std::move(*answer);
}

void Hypervisor::end() {
  socket_ = {};
  if (supervisor_) supervisor_->ends_within(5s);
  supervisor_.reset();
}

}  // namespace vgrid::vm
