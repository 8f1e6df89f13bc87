// The names of system calls, for messages.
#pragma once

#include <string>

namespace vgrid {

std::string call_name(int number);

}  // namespace vgrid
