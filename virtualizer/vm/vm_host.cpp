#include "virtualizer/vm/vm_host.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/errors.h"
#include "core/interrupt.h"
#include "interpose/net/name_server.h"
#include "virtualizer/vm/free_runner.h"
#include "virtualizer/vm/stepper.h"
#include "virtualizer/vm/supervisor_protocol.h"

namespace vgrid::vm {
namespace {

constexpr Bytes kDefaultMemory{1 << 30};

}  // namespace

VmHost::VmHost(const Experiment& experiment, const Directory& directory, HostId id, Worker& worker,
               Spawner& spawner, Hypervisor& hypervisor, RawPort& port)
    : experiment_(experiment),
      id_(id),
      spec_(experiment.grid.spec_of(id)),
      names_(experiment.grid, directory, experiment.grid[id].site),
      worker_(worker),
      hypervisor_(hypervisor),
      view_(spawner.make_view(id)),
      edge_(port, experiment.grid.mtu_of(id), [this](std::string frame) {
        if (driver_) driver_->give_frame(std::move(frame));
      }) {
  const Ipv4 address = experiment.grid.node_of(id).address;
  edge_.learn(address, mac_of(address));
  worker.recorder.not_repeatable("it had a virtual machine");
  if (spec_.cores > 1 && spec_.vm.is_stepped())
    worker.recorder.warn(
        "the cores of a stepped virtual machine share one instruction rate, so they are no faster than one");
  boot();
}

std::string VmHost::outside_path(std::string_view path) const {
  return fmt::format("/proc/{}/root{}", view_, path);
}

void VmHost::boot() {
  const Grid& grid = experiment_.grid;
  const Blueprint blueprint{.address = grid.node_of(id_).address,
                            .mtu = grid.mtu_of(id_),
                            .cores = spec_.cores,
                            .memory = spec_.memory.value_or(kDefaultMemory),
                            .spec = spec_.vm,
                            .keeps_ids = worker_.settings.keeps_ids};
  const Fd view(checked(open(outside_path("/").c_str(), O_PATH | O_CLOEXEC), "open a host's files"));
  Hypervisor::Started started;
  try {
    started = hypervisor_.start(id_, blueprint, view);
  } catch (const MachineError& error) {
    throw MachineError(fmt::format("virtual machine {} cannot start: {}", grid.name_of(id_), error.what()));
  }
  listener_ = {};
  try {
    start_driver(std::move(started.lines));
    say(Opcode::settings, 0,
        bytes_of(GuestSettings{blueprint.address, blueprint.mtu, spec_.net, spec_.vm.initrd.has_value(),
                               spec_.vm.disk.has_value(), started.has_modules, blueprint.keeps_ids,
                               !spec_.vm.is_stepped()}));
    if (!run_until(Opcode::booted)) throw MachineError(fmt::format("it took over {} s", longest_boot() / 1s));
  } catch (const Stopped&) {
    give_up("did not boot");
  } catch (const MachineError& error) {
    give_up(fmt::format("did not boot: {}", error.what()));
  }
  change({});
  driver_->join();
  say(Opcode::date, 0,
      bytes_of(experiment_.time.start.time_since_epoch() + worker_.events.now().time_since_epoch()));
}

void VmHost::start_driver(Lines lines) {
  const Owner owner = owner_of(experiment_.grid[id_].node);
  if (spec_.vm.is_stepped()) {
    driver_ = std::make_unique<Stepper>(std::move(lines), worker_.events, owner);
  } else {
    const auto held_back = [this] {
      if (experiment_.time.pace.value_or(1) < 1) return;
      worker_.recorder.warn(
          fmt::format("this machine cannot keep the pace of virtual machine {}, which is paused now and "
                      "then; its times can be "
                      "tens of milliseconds off",
                      experiment_.grid.name_of(id_)));
    };
    driver_ = std::make_unique<FreeRunner>(std::move(lines), worker_.events, owner,
                                           FreeRunner::Brake{[this] { hypervisor_.pause(id_); },
                                                             [this] { hypervisor_.resume(id_); }, held_back});
  }
  driver_->on_output = [this](const Driver::Output& output) { take(output); };
  driver_->on_stopped = [this] {
    give_up(fmt::format("stopped by itself at {:g} s", to_seconds(worker_.events.now())));
  };
}

// On the guest's own clock. Under KVM a boot takes a second or two, unless nesting is broken and it never
// ends.
Duration VmHost::longest_boot() const { return spec_.vm.accel == VmSpec::Accel::kvm ? 30s : 300s; }

bool VmHost::run_until(Opcode last) {
  for (const Duration start = driver_->age(); driver_->age() - start < longest_boot();) {
    if (last == Opcode::booted) throw_if_interrupted();
    listener_.take(driver_->run_aside());
    while (const auto received = listener_.next()) {
      if (received->opcode == Opcode::usage) take(*received);
      if (received->opcode == last) return true;
    }
  }
  return false;
}

void VmHost::give_up(std::string_view what) {
  throw MachineError(fmt::format("virtual machine {} {}. {}", experiment_.grid.name_of(id_), what,
                                 hypervisor_.last_words(id_)));
}

void VmHost::say(Opcode opcode, std::uint32_t id, std::string_view bytes) {
  driver_->give_bytes(AgentMessage{opcode, id, std::string(bytes)}.encoded());
}

void VmHost::launch(Launch launch, std::shared_ptr<ProcessTree> tree) {
  const std::uint32_t number = ++launches_;
  Program& program = programs_[number];
  program.tree = std::move(tree);
  program.tree->alive = 1;
  program.stdio.emplace(
      launch.make_stdio(), launch.on_terminal, worker_.watcher,
      [this, number](Opcode opcode, std::string_view bytes) { say(opcode, number, bytes); });
  say(Opcode::launch, number, launch.request(experiment_.grid, id_));
  program.stdio->allow_input();
}

void VmHost::kill(const ProcessTree& tree, int signal, Whom whom) {
  for (const auto& [number, program] : programs_) {
    if (program.tree.get() == &tree)
      say(whom == Whom::all ? Opcode::signal : Opcode::signal_first, number, bytes_of(signal));
  }
}

// An interrupted run may have left QEMU in the middle of a step.
void VmHost::collect_usage() {
  if (programs_.empty() || is_interrupted()) return;
  say(Opcode::ask_usage, 0);
  try {
    run_until(Opcode::usage_told);
  } catch (const Stopped&) {
    give_up("stopped by itself");
  }
}

Duration VmHost::cpu_time(const Account& account) {
  if (!std::exchange(has_told_usage_, true)) collect_usage();
  return account.cpu_time;
}

std::vector<ThreadReport> VmHost::describe(const ProcessTree& tree, std::size_t&) const {
  if (tree.alive == 0) return {};
  return {{"has not ended, inside its virtual machine"}};
}

bool VmHost::await_port(std::uint16_t port) {
  say(Opcode::await_port, port);
  return false;
}

void VmHost::change(const Change& change) {
  if (change.speed) speed_ = change.speed->factor;
  load_ = change.load.value_or(load_);
  if (driver_) driver_->set_rate(speed_ * (1 - load_));
}

void VmHost::crash() {
  collect_usage();
  for (const auto& [number, program] : programs_) program.tree->alive = 0;
  programs_.clear();
  driver_.reset();
  hypervisor_.stop(id_);
}

void VmHost::reboot() { boot(); }

void VmHost::take(const Driver::Output& output) {
  for (const std::string& frame : output.frames) edge_.take(frame);
  listener_.take(output.bytes);
  while (const auto received = listener_.next()) {
    worker_.liveness.last_turn = worker_.events.now();
    take(*received);
  }
}

void VmHost::take(const AgentMessage& received) {
  if (received.opcode == Opcode::clock) {
    driver_->note_clock(received.as<Duration>());
  } else if (received.opcode == Opcode::serving) {
    on_serving(received.id);
  } else if (received.opcode == Opcode::name_query) {
    if (const auto answer = answer_name_query(names_, received.bytes))
      say(Opcode::name_answer, received.id, *answer);
  } else if (const auto found = programs_.find(received.id); found != programs_.end()) {
    hear_of(found->second, received);
  }
}

void VmHost::hear_of(Program& program, const AgentMessage& received) {
  const std::shared_ptr<ProcessTree> tree = program.tree;
  if (received.opcode == Opcode::out) program.stdio->write(1, received.bytes);
  if (received.opcode == Opcode::err) program.stdio->write(2, received.bytes);
  if (received.opcode == Opcode::input_taken) program.stdio->allow_input();
  if (received.opcode == Opcode::usage) tree->cpu_time = received.as<Duration>();
  if (received.opcode == Opcode::first_exit) tree->first_exited(received.as<int>());
  if (received.opcode != Opcode::last_exit) return;
  tree->alive = 0;
  programs_.erase(received.id);
  tree->last_exited(received.as<int>());
}

}  // namespace vgrid::vm
