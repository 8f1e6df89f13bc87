#include "netsim/tcp/wire_format.h"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "core/bytes.h"

namespace vgrid::tcp {
namespace {

constexpr std::uint8_t kLargestScale = 14;

void put_option(std::string& bytes, char kind, std::string_view value) {
  bytes.append({kind, static_cast<char>(2 + value.size())}).append(value);
}

std::string two_words(std::uint32_t first, std::uint32_t second) {
  return std::string(bytes_of(std::array{htonl(first), htonl(second)}));
}

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  return ntohl(header_at<std::uint32_t>(bytes, offset));
}

void take_option(Header& header, int kind, std::string_view value) {
  if (kind == TCPOPT_MAXSEG && value.size() == 2) header.mss = ntohs(header_at<std::uint16_t>(value, 0));
  if (kind == TCPOPT_WINDOW && value.size() == 1)
    header.window_scale = std::min(static_cast<std::uint8_t>(value[0]), kLargestScale);
  if (kind == TCPOPT_SACK_PERMITTED) header.permits_sack = true;
  if (kind == TCPOPT_TIMESTAMP && value.size() == 8)
    header.timestamps = {word_at(value, 0), word_at(value, 4)};
  if (kind != TCPOPT_SACK) return;
  for (; value.size() >= sizeof(Header::Block) && header.block_count < header.blocks.size();
       value.remove_prefix(sizeof(Header::Block)))
    header.add_sack({word_at(value, 0), word_at(value, 4)});
}

}  // namespace

std::string encode(Ports ports, const Segment& segment) {
  const Header& header = segment.header;
  const std::size_t size = header.size() - sizeof(iphdr) - (header.is_over_ipv6 ? kMoreForIpv6 : 0);
  tcphdr fixed{};
  fixed.th_sport = htons(ports.source);
  fixed.th_dport = htons(ports.destination);
  fixed.th_seq = htonl(header.sequence);
  fixed.th_ack = htonl(header.acknowledgement);
  fixed.th_off = size / 4;
  fixed.th_flags = header.flags;
  fixed.th_win = htons(header.window);
  std::string bytes(bytes_of(fixed));
  if (header.mss) put_option(bytes, TCPOPT_MAXSEG, bytes_of(htons(*header.mss)));
  if (header.permits_sack) put_option(bytes, TCPOPT_SACK_PERMITTED, "");
  if (header.timestamps)
    put_option(bytes, TCPOPT_TIMESTAMP, two_words(header.timestamps->value, header.timestamps->echo));
  if (header.window_scale) put_option(bytes, TCPOPT_WINDOW, bytes_of(*header.window_scale));
  std::string blocks;
  for (const Header::Block& block : header.sacks()) blocks += two_words(block.start, block.end);
  if (!blocks.empty()) put_option(bytes, TCPOPT_SACK, blocks);
  bytes.resize(size, TCPOPT_NOP);
  return bytes + segment.payload.text();
}

std::optional<std::pair<Ports, Segment>> decode(std::string_view bytes) {
  if (bytes.size() < sizeof(tcphdr)) return std::nullopt;
  const auto fixed = header_at<tcphdr>(bytes, 0);
  const std::size_t size = 4 * std::size_t{fixed.th_off};
  if (size < sizeof fixed || size > bytes.size()) return std::nullopt;
  Header header{ntohl(fixed.th_seq), ntohl(fixed.th_ack), fixed.th_flags, ntohs(fixed.th_win)};
  for (std::string_view rest = bytes.substr(sizeof fixed, size - sizeof fixed);
       rest.size() >= 2 && rest[0] != TCPOPT_EOL;) {
    if (rest[0] == TCPOPT_NOP) {
      rest.remove_prefix(1);
      continue;
    }
    const auto length = static_cast<std::uint8_t>(rest[1]);
    if (length < 2 || length > rest.size()) break;
    take_option(header, rest[0], rest.substr(2, length - 2));
    rest.remove_prefix(length);
  }
  return {{{ntohs(fixed.th_sport), ntohs(fixed.th_dport)}, {header, ByteRope(bytes.substr(size))}}};
}

}  // namespace vgrid::tcp
