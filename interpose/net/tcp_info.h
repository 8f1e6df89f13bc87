// TCP_INFO, filled in from the model.
#pragma once

#include "interpose/net/socket_options.h"

namespace vgrid {

constexpr OptionName kTcpSegmentSize{6, 2};
constexpr OptionName kTcpInfo{6, 11};

std::string encode_tcp_info(const StreamStatistics& statistics, const StreamOptions& options);

}  // namespace vgrid
