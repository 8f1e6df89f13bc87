// TCP_INFO, filled in from the model.
#pragma once

#include "interpose/net/socket_options.h"

namespace vgrid {

constexpr OptionName kTcpSegmentSize{6, 2};
constexpr OptionName kTcpInfo{6, 11};

struct TcpProgress {
  bool listening;
  bool connecting;
  bool connected;
  bool sent_end;
  bool received_end;
  /// Of a listener.
  std::size_t waiting;
  std::size_t backlog;
};

std::string encode_tcp_info(const TcpProgress& progress, const StreamStatistics& statistics);

}  // namespace vgrid
