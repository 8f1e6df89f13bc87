#pragma once

namespace vgrid {

/// What a turn costs: the CPU time that it really took, or a constant.
enum class CpuMode { measured, fixed };

constexpr const char* to_text(CpuMode mode) { return mode == CpuMode::fixed ? "fixed" : "measured"; }

}  // namespace vgrid
