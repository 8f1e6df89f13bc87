#include "interpose/busywait/loop_point.h"

#include <algorithm>

namespace vgrid::busywait {
namespace {

// These tell one call of a function from another. The other registers may hold anything, such as a real time
// that vgrid's vDSO has left there.
void add_preserved_registers(LoopPoint& point, Context& context) {
  constexpr std::array<std::size_t, 7> kPreserved{rbx, rsp, rbp, 12, 13, 14, 15};
  for (const std::size_t number : kPreserved) {
    const auto is_it = [&](const LoopPoint::Value& value) {
      return !value.place.is_memory && value.place.at == number;
    };
    if (std::ranges::none_of(point.written, is_it))
      point.steady.push_back({{number, 8, false}, context.get(number)});
  }
}

}  // namespace

LoopPoint LoopPoint::of(const Period& period, Context& context) {
  LoopPoint point{period.position, {{{rsp, 8, false}, period.stack_top}}};
  for (const auto& [number, bits] : period.steady_registers)
    point.steady.push_back({{number, 8, false}, bits});
  for (const Period::Access& access : period.memory) {
    if (access.steady) point.steady.push_back({{access.address, 8, true}, access.initial, access.steady});
  }
  for (const Period::Output& output : period.outputs) point.written.push_back({output.place, output.initial});
  add_preserved_registers(point, context);
  return point;
}

LoopPoint LoopPoint::of(const WatchedMemory& memory, Context& context) {
  LoopPoint point{context.position()};
  for (const auto& [address, mask, bits] : memory.words())
    point.steady.push_back({{address, 8, true}, bits, mask});
  add_preserved_registers(point, context);
  return point;
}

bool LoopPoint::move_there(Context& context, MemoryCache& memory) const {
  const auto differs = [&](const Value& value) {
    return (((value.place.is_memory ? memory.word(value.place.at) : context.get(value.place.at)) ^
             value.bits) &
            value.mask) != 0;
  };
  try {
    if (std::ranges::any_of(steady, differs)) return false;
    Expressions none;
    Emulator writer(context, memory, none);
    for (const auto& [place, bits, mask] : written)
      place.is_memory ? writer.memory().store(place.at, place.size, {bits}) : writer.set(place.at, {bits});
    return writer.commit();
  } catch (const Halt&) {
    return false;
  }
}

}  // namespace vgrid::busywait
