// Loaded into QEMU, it runs the guest in the steps that the worker orders. It waits for each order in a
// timer's callback, on the thread of the guest's cores and with QEMU's big lock, so nothing of the guest
// moves meanwhile.
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "virtualizer/vm/step_protocol.h"
#include "virtualizer/vm/supervisor/plugin/qemu_internals.h"

namespace vgrid::vm {
namespace {

/// By then libvirt has finished starting the guest, and needs no more answers.
constexpr std::int64_t kFirstStop = 1'000'000;
constexpr std::int64_t kLongestSleep = 86'400'000'000'000;

[[noreturn]] void give_up(const char* reason) {
  std::fprintf(stderr, "vgrid: %s\n", reason);
  _exit(1);
}

std::int64_t clock_now() { return qemu_clock_get_ns(kVirtualClock); }

/// A virtio queue, read as the guest sees it.
struct Queue {
  void* device;
  int number;

  static Queue of(const std::string& alias, int number) {
    return {object_resolve_path(("/machine/peripheral/" + alias + "/virtio-backend").c_str(), nullptr),
            number};
  }
  bool is_set_up() const { return device && virtio_queue_get_used_addr(device, number) != 0; }
  std::uint16_t finished() const {
    std::uint16_t count = 0;
    if (is_set_up())
      cpu_physical_memory_rw(virtio_queue_get_used_addr(device, number) + 2, &count, sizeof count, false);
    return count;
  }
  bool is_working() const {
    return is_set_up() &&
           static_cast<std::uint16_t>(virtio_queue_get_last_avail_idx(device, number)) != finished();
  }
};

class Steps {
 public:
  bool connect_to(const std::string& path) {
    sockaddr_un address{AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    worker_ = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    return connect(worker_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  }

  void begin() {
    for (const char* alias : {"fs0", "fs1", "fs2", "virtio-disk0"}) storage_.push_back(Queue::of(alias, 0));
    sending_ = Queue::of("net0", 1);
    tap_ = qemu_find_netdev("hostnet0");
    agent_ = qemu_chr_find("charchannel0");
    if (!sending_.device || !storage_[0].device || !tap_ || !agent_)
      give_up("libvirt has given the devices other names");
    const auto callback = [](void* self) { static_cast<Steps*>(self)->stop(); };
    timer_init_full(timer_.data(), nullptr, kVirtualClock, 1, 0, callback, this);
    timer_mod_ns(timer_.data(), until_);
  }

  /// QEMU is about to skip an idle guest's time.
  void stop_if_idle() {
    if (has_begun_ && all_cpu_threads_idle() && qemu_clock_deadline_ns_all(kVirtualClock, kGuestTimers) > 0)
      hold_clock();
  }

 private:
  /// An idle guest's clock jumps to the next timer whenever one is set, but not past one that is due.
  void hold_clock() { timer_mod_ns(timer_.data(), clock_now()); }

  void stop() {
    if (timers_state.bias + (timers_state.instructions << timers_state.shift) != clock_now())
      give_up("this version of QEMU cannot be stepped; use `accel: tcg-paced`");
    has_begun_ = true;
    hold_clock();
    finish_device_work();
    const std::uint16_t frames = sending_.is_set_up() ? sending_.finished() - frames_told_ : 0;
    frames_told_ = sending_.finished();
    timer_del(timer_.data());
    const std::int64_t now = clock_now();
    const std::int64_t wake = now + sleep_ahead();
    // A guest that has only waited for its files goes on.
    if (wake > now || now >= until_ || frames > 0) {
      hold_clock();
      tell({now, wake, (timers_state.instructions - instructions_) << timers_state.shift, frames});
      follow_order();
    }
    timer_mod_ns(timer_.data(), until_);
  }

  // Threads do the guest's file and disk work in real time, which must not show in the guest's.
  void finish_device_work() {
    void* context = qemu_get_aio_context();
    while (aio_poll(context, false)) {
    }
    while (std::ranges::any_of(storage_, &Queue::is_working)) aio_poll(context, true);
    feed_agent();
  }

  static std::int64_t sleep_ahead() {
    if (!all_cpu_threads_idle()) return 0;
    const std::int64_t deadline = qemu_clock_deadline_ns_all(kVirtualClock, kGuestTimers);
    return deadline < 0 ? kLongestSleep : std::min(deadline, kLongestSleep);
  }

  void tell(const StepReport& report) const { send(worker_, &report, sizeof report, MSG_NOSIGNAL); }

  void follow_order() {
    const ssize_t size = TEMP_FAILURE_RETRY(recv(worker_, buffer_.data(), buffer_.size(), 0));
    if (size < static_cast<ssize_t>(sizeof(StepOrder))) _exit(0);
    const std::string_view packet(buffer_.data(), size);
    const auto order = header_at<StepOrder>(packet, 0);
    for_agent_.append(packet.substr(sizeof order));
    const std::int64_t from = std::max(order.from, clock_now());
    timers_state.shift = static_cast<std::int16_t>(order.shift);
    timers_state.bias += from - clock_now();
    instructions_ = timers_state.instructions;
    until_ = order.until;
    for (std::uint32_t i = 0; i < order.frames; ++i) pass_frame();
    feed_agent();
  }

  void pass_frame() {
    constexpr int kPatienceInMilliseconds = 50'000;
    pollfd input{tap_get_fd(tap_), POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&input, 1, kPatienceInMilliseconds)) <= 0)
      give_up("Open vSwitch has lost a frame");
    const ssize_t size = read(input.fd, buffer_.data(), buffer_.size());
    if (size > 0) qemu_send_packet(tap_, buffer_.data(), static_cast<int>(size));
  }

  void feed_agent() {
    while (const int size = for_agent_.empty()
                                ? 0
                                : std::min<std::size_t>(qemu_chr_be_can_write(agent_), for_agent_.size())) {
      qemu_chr_be_write(agent_, for_agent_.data(), size);
      for_agent_.erase(0, size);
    }
  }

  int worker_ = -1;
  /// Room for a QEMUTimer.
  std::array<std::int64_t, 16> timer_{};
  std::vector<Queue> storage_;
  Queue sending_{};
  void* tap_ = nullptr;
  void* agent_ = nullptr;
  std::string for_agent_;
  std::vector<char> buffer_ = std::vector<char>(4 * kMostBytesInOrder);
  std::int64_t until_ = kFirstStop;
  std::int64_t instructions_ = 0;
  std::uint16_t frames_told_ = 0;
  bool has_begun_ = false;
};

Steps steps;
Notifier main_loop{[](Notifier*, void*) { steps.stop_if_idle(); }};
// QEMU crashes if a timer is set before the machine is whole.
Notifier machine_made{[](Notifier*, void*) {
  steps.begin();
  main_loop_poll_add_notifier(&main_loop);
}};

}  // namespace
}  // namespace vgrid::vm

extern "C" {

int qemu_plugin_version = 1;

/// Its one argument is `socket=PATH`.
int qemu_plugin_install(std::uint64_t, const void*, int count, char** arguments) {
  const std::string argument = count == 1 ? arguments[0] : "";
  if (!vgrid::vm::steps.connect_to(argument.substr(argument.find('=') + 1))) return 1;
  vgrid::vm::qemu_add_machine_init_done_notifier(&vgrid::vm::machine_made);
  return 0;
}
}
