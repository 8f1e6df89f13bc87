// Socket options, held against those of a real socket of this machine. That is never bound or connected.
#include "interpose/net/socket_options.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "core/bytes.h"
#include "core/call_error.h"
#include "core/fd.h"

namespace vgrid {
namespace {

constexpr NetSettings kStock;

/// What an option reads as once it has been set to `value`, or minus the errno of setting it.
int on_linux(int protocol, OptionName option, int value) {
  const Fd real(socket(AF_INET, protocol == IPPROTO_TCP ? SOCK_STREAM : SOCK_DGRAM, 0));
  socklen_t size = sizeof value;
  if (setsockopt(real.get(), option.level, option.name, &value, size) < 0) return -errno;
  getsockopt(real.get(), option.level, option.name, &value, &size);
  return value;
}

int in_vgrid(int protocol, OptionName option, int value) {
  SocketOptions options(AF_INET, protocol, kStock);
  try {
    if (!options.set(option, bytes_of(value))) return -ENOPROTOOPT;
  } catch (const CallError& error) {
    return -error.number;
  }
  return header_at<int>(options.get(option).value(), 0);
}

TEST(SocketOptions, ValuesAreCheckedAndRoundedAsOnLinux) {
  const std::vector<OptionName> options{
      {SOL_SOCKET, SO_KEEPALIVE},  {SOL_SOCKET, SO_REUSEADDR}, {SOL_SOCKET, SO_RCVBUF},
      {SOL_SOCKET, SO_SNDBUF},     {SOL_SOCKET, SO_RCVLOWAT},  {SOL_SOCKET, SO_TYPE},
      {IPPROTO_IP, IP_TTL},        {IPPROTO_IP, IP_TOS},       {IPPROTO_IP, IP_MTU_DISCOVER},
      {IPPROTO_IPV6, IPV6_V6ONLY}, {IPPROTO_TCP, TCP_NODELAY}, {IPPROTO_TCP, TCP_KEEPIDLE},
      {IPPROTO_TCP, TCP_KEEPCNT},  {IPPROTO_TCP, TCP_SYNCNT},  {IPPROTO_TCP, TCP_WINDOW_CLAMP}};
  for (const int protocol : {IPPROTO_TCP, IPPROTO_UDP}) {
    for (const OptionName& option : options) {
      for (const int value : {0, 1, 3, 127, 128, 255, 256, 32767, 32768}) {
        EXPECT_EQ(in_vgrid(protocol, option, value), on_linux(protocol, option, value))
            << "protocol " << protocol << ", option " << option.level << "/" << option.name << ", value "
            << value;
      }
    }
  }
}

TEST(SocketOptions, ABufferIsLimitedByTheHostAndNotByTheMachine) {
  const NetSettings host{.rmem_max = 1 << 20};
  SocketOptions options(AF_INET, IPPROTO_TCP, host);
  options.set({SOL_SOCKET, SO_RCVBUF}, bytes_of(1 << 30));
  EXPECT_EQ((options[{SOL_SOCKET, SO_RCVBUF}]), 2 << 20);
}

TEST(SocketOptions, TheStreamGetsWhatChangesItsTiming) {
  SocketOptions options(AF_INET, IPPROTO_TCP, kStock);
  EXPECT_FALSE(options.for_stream().no_delay);
  EXPECT_FALSE(options.for_stream().send_buffer);
  options.set({IPPROTO_TCP, TCP_NODELAY}, bytes_of(1));
  options.set({SOL_SOCKET, SO_SNDBUF}, bytes_of(50'000));
  EXPECT_TRUE(options.for_stream().no_delay);
  EXPECT_EQ(options.for_stream().send_buffer, Bytes{100'000});
}

TEST(SocketOptions, AnUnknownNameOrTooShortAValueFails) {
  SocketOptions options(AF_INET, IPPROTO_TCP, kStock);
  EXPECT_THROW(options.set({IPPROTO_TCP, TCP_CONGESTION}, "nonesuch"), CallError);
  EXPECT_THROW(options.set({SOL_SOCKET, SO_BINDTODEVICE}, "eth7"), CallError);
  EXPECT_THROW(options.set({SOL_SOCKET, SO_KEEPALIVE}, "1"), CallError);
}

}  // namespace
}  // namespace vgrid
