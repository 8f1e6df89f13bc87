#include "interpose/busywait/context.h"

#include <cpuid.h>
#include <sys/ptrace.h>

#include <cstring>
#include <utility>

#include "interpose/trace/registers.h"

namespace vgrid::busywait {
namespace {

using Values = user_regs_struct;
constexpr std::array kGeneral{&Values::rax, &Values::rcx, &Values::rdx, &Values::rbx,
                              &Values::rsp, &Values::rbp, &Values::rsi, &Values::rdi,
                              &Values::r8,  &Values::r9,  &Values::r10, &Values::r11,
                              &Values::r12, &Values::r13, &Values::r14, &Values::r15};
constexpr std::array kFlagBits{0, 2, 6, 7, 11};

// XSAVE keeps the vectors in four components. A header has a bit for each that is not all zero.
enum Component { low_128 = 1, high_128 = 2, high_256 = 6, upper_16 = 7 };
constexpr std::size_t kHeader = 512;
constexpr std::size_t kLargestState = 16384;
constexpr std::uint32_t kUsualControl = 0x1f80;

/// Zero for a component that this processor lacks.
std::size_t offset_of(Component component) {
  static const auto offsets = [] {
    std::array<unsigned, upper_16 + 1> found{};
    unsigned ignored = 0;
    for (const Component each : {high_128, high_256, upper_16})
      __get_cpuid_count(0xd, each, &ignored, &found[each], &ignored, &ignored);
    found[low_128] = offsetof(user_fpregs_struct, xmm_space);
    return found;
  }();
  return offsets[component];
}

}  // namespace

Context::Context(const Tracee& thread) : thread_(thread), values_(Registers(thread).raw()) {}

void Context::load_vectors() {
  if (!vectors_.empty()) return;
  static std::size_t size = kLargestState;
  vectors_.resize(size);
  std::memcpy(&vectors_[offsetof(user_fpregs_struct, mxcsr)], &kUsualControl, sizeof kUsualControl);
  if (!thread_) return;
  thread_->read_vectors(vectors_);
  size = vectors_.size();
}

std::uint32_t Context::control_of_vectors() {
  load_vectors();
  return header_at<std::uint32_t>(vectors_, offsetof(user_fpregs_struct, mxcsr));
}

bool Context::has_usual_rounding() {
  constexpr std::uint32_t kStatusBits = 0x3f;
  return (control_of_vectors() & ~kStatusBits) == kUsualControl;
}

bool Context::has_rounded() {
  constexpr std::uint32_t kInexact = 0x20;
  return (control_of_vectors() & kInexact) != 0;
}

char* Context::place_of_lane(std::size_t number, bool for_writing) {
  load_vectors();
  const std::size_t vector = (number - first_lane) / kLanes;
  const std::size_t lane = (number - first_lane) % kLanes;
  const auto [component, index] = vector >= 16 ? std::pair(upper_16, 8 * (vector - 16) + lane)
                                  : lane >= 4  ? std::pair(high_256, 4 * vector + lane - 4)
                                  : lane >= 2  ? std::pair(high_128, 2 * vector + lane - 2)
                                               : std::pair(low_128, 2 * vector + lane);
  const std::size_t offset = offset_of(component) + 8 * index;
  if (offset_of(component) == 0 || offset >= vectors_.size()) return nullptr;
  if (for_writing && vectors_.size() > kHeader)
    vectors_[kHeader] = static_cast<char>(vectors_[kHeader] | 1 << component);
  return &vectors_[offset];
}

std::uint64_t Context::get(std::size_t number) {
  if (number < carry_flag) return values_.*kGeneral[number];
  if (number < first_lane) return values_.eflags >> kFlagBits[number - carry_flag] & 1;
  std::uint64_t bits = 0;
  if (const char* place = place_of_lane(number, false)) std::memcpy(&bits, place, sizeof bits);
  return bits;
}

void Context::set(std::size_t number, std::uint64_t bits) {
  if (get(number) == bits) return;
  (number < first_lane ? values_changed_ : vectors_changed_) = true;
  if (number < carry_flag) {
    values_.*kGeneral[number] = bits;
  } else if (number < first_lane) {
    values_.eflags ^= 1ULL << kFlagBits[number - carry_flag];
  } else if (char* place = place_of_lane(number, true)) {
    std::memcpy(place, &bits, sizeof bits);
  }
}

void Context::move_to(std::uint64_t position) {
  values_changed_ = values_changed_ || position != values_.rip;
  values_.rip = position;
}

void Context::store() {
  if (thread_ && std::exchange(values_changed_, false)) {
    // Otherwise the kernel could take a new value of rax for the result of a call that it must restart.
    values_.orig_rax = -1;
    thread_->request(PTRACE_SETREGS, 0, &values_);
  }
  if (thread_ && std::exchange(vectors_changed_, false)) thread_->write_vectors(vectors_);
}

}  // namespace vgrid::busywait
