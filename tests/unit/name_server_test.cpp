// The grid's DNS server, whose answers are read back with the C library's parser.
#include "interpose/net/name_server.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <resolv.h>

#include "core/text.h"

namespace vgrid {
namespace {

/// Knows one host, node.lab at 10.1.2.3.
struct OneName : NameSource {
  std::optional<Name> look_up(std::string_view name) const override {
    return lower_case(name) == "node" || lower_case(name) == host.full ? std::optional(host) : std::nullopt;
  }
  std::optional<Name> look_up(IpAddress address) const override {
    return address == host.address ? std::optional(host) : std::nullopt;
  }

  Name host{"node.lab", Ipv4{0x0a010203}};
};

std::string query_for(const char* name, ns_type type) {
  std::array<unsigned char, NS_PACKETSZ> bytes{};
  const int size =
      res_mkquery(ns_o_query, name, ns_c_in, type, nullptr, 0, nullptr, bytes.data(), bytes.size());
  return {bytes.begin(), bytes.begin() + size};
}

/// The values of the answer's records, each followed by a space.
std::string resolve(const char* name, ns_type type) {
  const std::string query = query_for(name, type);
  const std::string answer = answer_name_query(OneName(), query).value();
  EXPECT_EQ(answer.substr(0, 2), query.substr(0, 2));
  ns_msg message;
  EXPECT_EQ(ns_initparse(reinterpret_cast<const unsigned char*>(answer.data()), std::ssize(answer), &message),
            0);
  if (ns_msg_getflag(message, ns_f_rcode) == ns_r_nxdomain) return "NXDOMAIN";
  std::string values;
  for (int i = 0; i < ns_msg_count(message, ns_s_an); ++i) {
    ns_rr record;
    EXPECT_EQ(ns_parserr(&message, ns_s_an, i, &record), 0);
    std::array<char, NS_MAXDNAME> text{};
    if (ns_rr_type(record) == ns_t_a) {
      inet_ntop(AF_INET, ns_rr_rdata(record), text.data(), text.size());
    } else {
      dn_expand(ns_msg_base(message), ns_msg_end(message), ns_rr_rdata(record), text.data(), text.size());
    }
    values.append(text.data()).append(" ");
  }
  return values;
}

TEST(NameServer, AFullNameHasItsAddressInAnyLetterCase) {
  EXPECT_EQ(resolve("Node.LAB", ns_t_a), "10.1.2.3 ");
}

TEST(NameServer, AShortNameIsAnAliasOfTheFullOne) {
  EXPECT_EQ(resolve("node", ns_t_a), "node.lab 10.1.2.3 ");
}

TEST(NameServer, AnAddressHasItsName) {
  EXPECT_EQ(resolve("3.2.1.10.in-addr.arpa", ns_t_ptr), "node.lab ");
  EXPECT_EQ(resolve("10.1.2.3.in-addr.arpa", ns_t_ptr), "NXDOMAIN");
}

// RFC 4074: to deny a name for its lack of an IPv6 address would make resolvers give up on it.
TEST(NameServer, OnlyAnUnknownNameIsDenied) {
  EXPECT_EQ(resolve("node.lab", ns_t_aaaa), "");
  EXPECT_EQ(resolve("other.lab", ns_t_a), "NXDOMAIN");
}

TEST(NameServer, AQueryThatIsCutShortGetsNoAnswerAndNorDoesAnAnswer) {
  const std::string query = query_for("node.lab", ns_t_a);
  for (std::size_t size = 0; size < query.size(); ++size)
    EXPECT_FALSE(answer_name_query(OneName(), query.substr(0, size))) << size;
  EXPECT_FALSE(answer_name_query(OneName(), answer_name_query(OneName(), query).value()));
}

}  // namespace
}  // namespace vgrid
