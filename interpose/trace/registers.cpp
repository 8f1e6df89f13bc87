#include "interpose/trace/registers.h"

#include <cpuid.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <utility>

namespace vgrid {

Registers::Registers(const Tracee& thread) : thread_(thread) { thread.request(PTRACE_GETREGS, 0, &values_); }

void Registers::store() const { thread_.request(PTRACE_SETREGS, 0, &values_); }

bool Registers::repeat_interrupted_call() {
  if (!in_call() || !was_interrupted(result())) return false;
  repeat_call();
  store();
  return true;
}

void Registers::undo_call() {
  values_.rip -= 2;
  values_.rax = std::exchange(values_.orig_rax, -1);
}

void Registers::prepare_call(GuestPtr<char> site, int number, const std::array<std::uint64_t, 6>& arguments) {
  values_.rip = site.address;
  values_.orig_rax = -1;
  values_.rax = number;
  values_.rdi = arguments[0];
  values_.rsi = arguments[1];
  values_.rdx = arguments[2];
  values_.r10 = arguments[3];
  values_.r8 = arguments[4];
  values_.r9 = arguments[5];
}

void Registers::hide_stepping() {
  if (!in_call()) return;
  constexpr std::uint64_t kTrapFlag = 0x100;
  values_.r11 &= ~kTrapFlag;
  store();
}

std::optional<Instruction> Registers::trapped_instruction() const {
  std::array<char, 3> bytes{};
  const std::string_view code(bytes.data(), thread_.memory().read_some({values_.rip}, bytes));
  if (code.starts_with(kRdtsc)) return Instruction::rdtsc;
  if (code.starts_with(kRdtscp)) return Instruction::rdtscp;
  if (code.starts_with("\x0f\xa2")) return Instruction::cpuid;
  return std::nullopt;
}

void Registers::complete_rdtsc(Instruction instruction, std::uint64_t ticks) {
  values_.rax = static_cast<std::uint32_t>(ticks);
  values_.rdx = ticks >> 32;
  if (instruction == Instruction::rdtscp) values_.rcx = 0;
  values_.rip += instruction == Instruction::rdtscp ? 3 : 2;
}

void Registers::complete_cpuid() {
  const auto leaf = static_cast<unsigned>(values_.rax);
  const auto subleaf = static_cast<unsigned>(values_.rcx);
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  __cpuid_count(leaf, subleaf, a, b, c, d);
  // This hides hardware random numbers, transactions that abort at random, and the physical core's number.
  if (leaf == 1) {
    c &= ~bit_RDRND;
    b &= 0x00ffffff;
  } else if (leaf == 7 && subleaf == 0) {
    b &= ~(bit_RDSEED | bit_RTM | bit_HLE);
    c &= ~bit_RDPID;
  } else if (leaf == 0xb || leaf == 0x1f) {
    d = 0;
  } else if (leaf == 0x8000001e) {
    a = c = 0;
    b &= ~0xffU;
  }
  values_.rax = a;
  values_.rbx = b;
  values_.rcx = c;
  values_.rdx = d;
  values_.rip += 2;
}

bool is_send(int call) {
  return call == SYS_write || call == SYS_writev || call == SYS_sendto || call == SYS_sendmsg ||
         call == SYS_pwritev2;
}

bool is_natively_in_vdso(int call) {
  return call == SYS_clock_gettime || call == SYS_gettimeofday || call == SYS_time ||
         call == SYS_clock_getres || call == SYS_getcpu;
}

void stop_for_tracer() { asm volatile("int3"); }

void read_cycle_counter() { asm volatile("rdtsc" ::: "rax", "rdx"); }

}  // namespace vgrid
