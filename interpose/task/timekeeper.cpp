#include "interpose/task/timekeeper.h"

namespace vgrid {

void Timekeeper::step(Duration by) {
  host_.clocks.step(host_.now(), by);
  discipline_.clear_offsets();
  follow_discipline();
  move_waits(true);
}

void Timekeeper::set_drift(double drift) {
  host_.clocks.set_drift(host_.now(), drift / 1e6);
  move_waits(false);
}

int Timekeeper::adjust(timex& request) {
  const Duration tai_offset = discipline_.tai_offset();
  discipline_.adjust(request, host_.clocks.uptime(host_.now()));
  host_.clocks.set_tai_offset(discipline_.tai_offset());
  if (discipline_.tai_offset() != tai_offset) move_waits(false);
  follow_discipline();
  return discipline_.state();
}

void Timekeeper::reboot() {
  discipline_ = {};
  correction_ = 0;
  next_second_.cancel();
  host_.clocks.reboot(host_.now());
}

void Timekeeper::follow_discipline() {
  if (discipline_.is_slewing() && !next_second_.pending()) {
    next_second_.set(host_.now() + 1s, [this] {
      discipline_.begin_second();
      follow_discipline();
    });
  }
  if (std::exchange(correction_, discipline_.correction()) == discipline_.correction()) return;
  host_.clocks.set_correction(host_.now(), correction_);
  move_waits(false);
}

// A parked loop may wait for a time too, and its proof assumed the old clock.
void Timekeeper::move_waits(bool has_stepped) {
  host_.scheduler().activity();
  for (const auto& [pid, process] : processes_.all()) {
    for (const auto& thread : process->threads) {
      thread->busy_wait.memo = {};
      if (const auto& interrupted = thread->held.interrupted_call) interrupted->follow_clocks();
      if ((thread->call() && thread->call()->follow_clocks()) || thread->spin)
        host_.scheduler().wake(*thread);
    }
  }
  host_.timers.follow_clocks(has_stepped);
}

}  // namespace vgrid
