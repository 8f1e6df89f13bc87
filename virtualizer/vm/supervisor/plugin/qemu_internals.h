// What the plugin uses of QEMU 7.2. Debian's program exports these, but they are no stable interface.
#pragma once

#include <array>
#include <cstdint>

namespace vgrid::vm {

struct Notifier {
  void (*notify)(Notifier*, void* data);
  std::array<void*, 2> list;
};

/// The virtual clock is `bias + (instructions << shift)`. The plugin checks that before it writes here.
struct TimersState {
  std::array<char, 26> unused;
  std::int16_t shift;
  std::int64_t last_delta;
  std::int64_t bias;
  std::array<std::int64_t, 2> more_unused;
  std::int64_t instructions;
};

constexpr int kVirtualClock = 1;
/// Timers for the world outside the guest are left out.
constexpr int kGuestTimers = ~1;

extern "C" {
extern TimersState timers_state;
std::int64_t qemu_clock_get_ns(int clock);
std::int64_t qemu_clock_deadline_ns_all(int clock, int attributes);
void timer_init_full(void* timer, void* group, int clock, int scale, int attributes, void (*callback)(void*),
                     void* data);
void timer_mod_ns(void* timer, std::int64_t time);
void timer_del(void* timer);
bool all_cpu_threads_idle();

void qemu_add_machine_init_done_notifier(Notifier* notifier);
void main_loop_poll_add_notifier(Notifier* notifier);
void* qemu_get_aio_context();
bool aio_poll(void* context, bool blocking);

void* object_resolve_path(const char* path, bool* ambiguous);
std::uint64_t virtio_queue_get_used_addr(void* device, int queue);
unsigned virtio_queue_get_last_avail_idx(void* device, int queue);
void cpu_physical_memory_rw(std::uint64_t address, void* bytes, std::uint64_t size, bool writes);

void* qemu_find_netdev(const char* id);
int tap_get_fd(void* netdev);
long qemu_send_packet(void* netdev, const void* bytes, int size);
void* qemu_chr_find(const char* id);
int qemu_chr_be_can_write(void* chardev);
void qemu_chr_be_write(void* chardev, const void* bytes, int size);
}

}  // namespace vgrid::vm
