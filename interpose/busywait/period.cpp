#include "interpose/busywait/period.h"

#include <algorithm>
#include <utility>

namespace vgrid::busywait {
namespace {

Word peek(Emulator& emulator, const Place& place) {
  return place.is_memory ? emulator.memory().peek(place.at, place.size) : emulator.peek(place.at);
}

void note_inputs(Period& period, Emulator& emulator, Context& start, std::span<const Place> places) {
  const auto& inputs = emulator.inputs();
  for (std::size_t number = inputs._Find_first(); number < kRegisters; number = inputs._Find_next(number)) {
    if (std::ranges::count(places, Place{number, 8, false}) == 0)
      period.steady_registers.emplace_back(number, start.get(number));
  }
  for (const ShadowMemory::Entry& entry : emulator.memory().entries()) {
    std::uint64_t steady = byte_mask(entry.inputs);
    for (const Place& place : places) {
      if (place.is_memory && place.at / 8 == entry.address / 8)
        steady &= ~(cut(~0ULL, place.size) << 8 * (place.at % 8));
    }
    period.memory.push_back({entry.address, entry.original, steady, byte_mask(entry.inputs | entry.written),
                             entry.reader, entry.was_changed && entry.bits == entry.original});
  }
  std::ranges::sort(period.memory, {}, &Period::Access::address);
}

}  // namespace

std::vector<Period::Output> outputs_of(Emulator& emulator, Context& start) {
  std::vector<Period::Output> outputs;
  const auto& written = emulator.written();
  for (std::size_t number = written._Find_first(); number < kRegisters; number = written._Find_next(number))
    outputs.push_back(
        {{number, 8, false}, start.get(number), emulator.peek(number), emulator.inputs()[number]});
  for (const ShadowMemory::Entry& entry : emulator.memory().entries()) {
    for (unsigned from = 0, to = 0; entry.written >> from != 0; from = to) {
      to = from + 1;
      while (to < 8 && (entry.edges >> to & 1) == 0) ++to;
      if ((entry.written >> from & 1) == 0) continue;
      const Place place{entry.address + from, static_cast<std::uint8_t>(to - from), true};
      outputs.push_back({place, cut(entry.original >> 8 * from, place.size), peek(emulator, place),
                         (entry.inputs & ((1U << to) - (1U << from))) != 0, entry.is_atomic});
    }
  }
  return outputs;
}

Period run_period(const Subject& subject, int iterations, int most_steps, std::span<const Place> places,
                  std::span<const std::size_t> inverted) {
  if (places.size() > Expressions::kMostVariables) throw Halt();
  Period period{.position = subject.context.position(), .stack_top = subject.context.get(rsp)};
  Emulator emulator(subject.context, subject.memory, period.expressions);
  emulator.ignore_exception_flags();
  emulator.invert(inverted);
  for (const Place& place : places) {
    const Term term = period.expressions.leaf(Op::variable, place.size, period.variables.size());
    period.variables.push_back({place, peek(emulator, place).bits});
    place.is_memory ? emulator.memory().name(place.at, place.size, term) : emulator.name(place.at, term);
  }
  IdleCalls calls(subject.environment, emulator, IdleCalls::Purpose::proof);
  for (std::uint64_t stack = period.stack_top; period.iterations < iterations;) {
    if (++period.steps > most_steps) throw Halt();
    const std::uint64_t from = emulator.position();
    calls.step();
    const std::uint64_t to = emulator.position();
    const bool is_in_same_frame = std::exchange(stack, emulator.stack_top()) == emulator.stack_top();
    if (to <= from && is_in_same_frame &&
        std::pair(stack, ~to) > std::pair(period.outermost_stack, ~period.back_edge))
      std::tie(period.outermost_stack, period.back_edge) = std::pair(stack, to);
    period.iterations += to == period.position && stack == period.stack_top;
  }
  for (Period::Variable& variable : period.variables) variable.next = peek(emulator, variable.place);
  period.outputs = outputs_of(emulator, subject.context);
  period.guards = emulator.guards();
  note_inputs(period, emulator, subject.context, places);
  period.polled = calls.polled();
  period.calls = calls.count();
  period.clock_readings = calls.clock_readings();
  period.cost = calls.cost();
  period.cost_of_calls = calls.cost_of_calls();
  period.naps = calls.napped();
  period.pace = subject.environment.pace();
  return period;
}

}  // namespace vgrid::busywait
